// GET /events?NAME=PATH&NAME=PATH: many subscriptions on one connection.
#include "api/events/live.h"
#include "api/rest/url.h"
#include "base/utf8.h"

#define MAX_SUBSCRIPTIONS 100
#define LONGEST_NAME 128
// A reconnection adds a Last-Event-ID, and the request must still fit in the connection's memory.
#define LONGEST_QUERY_WITH_POSITIONS (11 * KIB)
#define POSITION_LEN 28

// Parameters of event requests, structd's own events, and EventSource's.
static const char *const reserved_names[] = {"ticket", "lastEventId", "every",   "encoding",
                                             "gap",    "problem",     "timeout", "shutdown",
                                             "open",   "error",       "message"};

// What an `event:` line carries unchanged.
static bool is_event_name(struct slice name) {
    for (size_t i = 0; i < name.len; i++)
        if ((uint8_t)name.data[i] < ' ')
            return false;
    return name.len && name.len <= LONGEST_NAME && utf8_valid(name);
}

static bool check_name(struct request *request, const struct url_pair *pairs, size_t index) {
    struct slice name = pairs[index].name;
    if (!is_event_name(name))
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "A subscription's name is 1 to %d bytes of UTF-8, with no control "
                            "characters.",
                            LONGEST_NAME);
    for (size_t i = 0; i < COUNT_OF(reserved_names); i++)
        if (slice_equal(name, slice_of(reserved_names[i])))
            return request_fail(request, PROBLEM_BAD_REQUEST,
                                "'%s' is a parameter or a built-in event, so it cannot name a "
                                "subscription. A subscription's own parameters go in its path.",
                                reserved_names[i]);
    for (size_t i = 0; i < index; i++)
        if (slice_equal(name, pairs[i].name))
            return request_fail(request, PROBLEM_BAD_REQUEST,
                                "'%.*s' is given twice. Give it once.", SLICE_ARGS(name));
    return true;
}

static struct subscription *subscribe(struct request *item) {
    if (!slice_starts_with(item->path, SLICE("/")) || slice_has(item->path, '\0') ||
        (item->query.len && slice_has(item->query, '\0'))) {
        request_fail(item, PROBLEM_BAD_REQUEST,
                     "It must be a path like /hash/user:42, percent-encoded with its own query.");
        return NULL;
    }
    if (!route_find(item))
        return NULL;
    if (route_is_live(item->route))
        return live_subscribe(item);
    if (item->route->subscribe)
        return params_read(item) ? item->route->subscribe(item) : NULL;
    request_fail(item, PROBLEM_BAD_REQUEST,
                 "Only a live read, a stream, a channel or /watch can be a subscription. A pop "
                 "needs a connection of its own.");
    return NULL;
}

// Whether the problem is in how the request was written, so that no retry can help.
static bool is_malformed(enum problem problem) {
    return problem == PROBLEM_BAD_REQUEST || problem == PROBLEM_NO_ROUTE ||
           problem == PROBLEM_METHOD_NOT_ALLOWED || problem == PROBLEM_TOO_LARGE;
}

// Returns whether the subscription follows a stream.
static bool add(struct subscription_set *set, struct request *request, struct url_pair pair,
                struct arena *arena) {
    struct unit unit = {arena, .access = request->unit->access};
    struct request item = {request->worker, arena, &unit, .method = GET, .in_batch = true};
    item.query = pair.value.data ? pair.value : SLICE("");
    item.path = slice_split(&item.query, '?');
    struct subscription *subscription = subscribe(&item);
    if (subscription)
        subscription_set_add(set, subscription, pair.name);
    else if (is_malformed(item.problem))
        request_fail(request, PROBLEM_BAD_REQUEST, "Subscription '%.*s': %.*s",
                     SLICE_ARGS(pair.name), SLICE_ARGS(item.detail));
    else
        subscription_set_add_failure(set, &item, pair.name);
    request_release(&item);
    return subscription && subscription->position_tag;
}

static void serve_events(struct exchange *exchange) {
    struct request *request = &exchange->request;
    struct subscription_set *set = subscription_set_new(exchange);
    struct arena arena = {0}; // an idle subscription keeps nothing of its request
    struct url_pair *pairs;
    size_t count, streams = 0;
    if (!url_split_query(request->query, &arena, &pairs, &count))
        request_fail(request, PROBLEM_BAD_REQUEST, "The query has " URL_BAD_ESCAPE);
    if (!count || count > MAX_SUBSCRIPTIONS)
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "Give 1 to %d subscriptions, as in /events?top=/zset/board.",
                     MAX_SUBSCRIPTIONS);
    for (size_t i = 0; i < count && !request->problem && check_name(request, pairs, i); i++)
        streams += add(set, request, pairs[i], &arena);
    if (exchange->query_len + streams * POSITION_LEN > LONGEST_QUERY_WITH_POSITIONS)
        request_fail(request, PROBLEM_TOO_LARGE,
                     "The query, with %d bytes for each stream, may have %zu bytes. Use shorter "
                     "names, or two connections.",
                     POSITION_LEN, LONGEST_QUERY_WITH_POSITIONS);
    arena_free(&arena);
    subscription_set_serve(set);
}

static const struct route event_routes[] = {
    {GET, "/events", TYPE_NONE, ROUTE_NO_BATCH | ROUTE_OWN_QUERY, .serve = serve_events,
     .serve_events = serve_events},
};

REGISTER_ROUTES(event_routes);
