#include "api/events/live.h"

#include "api/events/feed.h"
#include "api/rest/url.h"

#define DEFAULT_EVERY_MS 50
#define LONGEST_EVERY_MS (24 * 3600 * 1000)

static const struct param param_every = {"every", PARAM_SECONDS};

struct live {
    struct subscription subscription;
    struct feed_reader reader;
    struct shared_bytes *body; // taken and not yet sent
    bool is_missing;           // `body` is that of a 404
    int32_t every_ms;
    struct timer pause; // runs for `every_ms` after each event
};

static struct live *live_of(struct subscription *subscription) {
    return CONTAINER_OF(subscription, struct live, subscription);
}

static bool take(struct subscription *subscription) {
    struct live *live = live_of(subscription);
    struct feed_result result;
    if (!feed_take(&live->reader, &result))
        return false;
    bool was_missing = live->is_missing;
    live->is_missing = result.problem == PROBLEM_NOT_FOUND;
    // Two 404s may differ in their detail, but both are null.
    if (!result.problem || (live->is_missing && !was_missing)) {
        live->body = result.body;
        return true;
    }
    if (!live->is_missing)
        subscription_fail(subscription, result.problem, shared_bytes_slice(result.body), false);
    shared_bytes_release(result.body);
    return true;
}

static bool pull(struct subscription *subscription) {
    struct live *live = live_of(subscription);
    if (live->pause.place || (!live->body && !take(subscription)))
        return false;
    if (!live->body)
        return true;
    if (live->is_missing)
        subscription_send(subscription, NULL, SLICE("null"), false);
    else
        subscription_send(subscription, live->body, shared_bytes_slice(live->body), false);
    shared_bytes_release(live->body);
    live->body = NULL;
    if (live->every_ms)
        loop_start_timer(subscription->worker->loop, &live->pause, live->every_ms);
    return true;
}

static void pause_ended(struct timer *timer) {
    struct subscription *subscription = &CONTAINER_OF(timer, struct live, pause)->subscription;
    loop_post(subscription->worker->loop, &subscription->woken);
}

static void stop(struct subscription *subscription) {
    struct live *live = live_of(subscription);
    feed_leave(&live->reader);
    loop_stop_timer(subscription->worker->loop, &live->pause);
    shared_bytes_release(live->body);
    live->body = NULL;
}

// A live read's feed is named by its path and query.
static void prepare(struct request *request, struct slice target, size_t hint) {
    request->query = target;
    request->path = slice_split(&request->query, '?');
    route_find(request);
    params_read(request);
}

// The path's key, and any others that the bound steps name.
static size_t list_keys(struct request *request, struct slice **keys) {
    size_t limit = 1, count = 1;
    for (const struct step *step = request->first_step; step; step = step->next)
        limit += step->argc;
    *keys = ARENA_ARRAY(request->arena, struct slice, limit);
    (*keys)[0] = request->key;
    for (const struct step *step = request->first_step; step; step = step->next) {
        struct key_positions positions = command_keys(step->command, step->argv, step->argc);
        for (size_t i = 0; i < key_positions_total(&positions); i++) {
            struct slice key = step->argv[key_positions_at(&positions, i)];
            if (!slice_equal(key, request->key))
                (*keys)[count++] = key;
        }
    }
    return count;
}

static int64_t take_every(struct request *request) {
    struct slice text = url_take_pair(&request->query, param_every.name, request->arena);
    struct argument every = {.integer = DEFAULT_EVERY_MS};
    if (text.data)
        param_from_text(request, &param_every, text, &every);
    return MIN(every.integer, LONGEST_EVERY_MS);
}

struct subscription *live_subscribe(struct request *request) {
    static const struct subscription_type type = {take, pull, NULL, stop};
    int64_t every_ms = take_every(request);
    if (request_has_body(request))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "A live read takes its parameters in the query.");
    if (request->problem || !params_read(request) || !request_bind(request))
        return NULL;
    if (unit_has_flag(request->unit, COMMAND_WRITES | COMMAND_BLOCKS | COMMAND_ALL_KEYS))
        request_fail(request, PROBLEM_BAD_REQUEST, "Only a plain read of named keys can be live.");
    if (!request_check_access(request))
        return NULL;

    struct live *live = subscription_new(request, &type, sizeof *live);
    live->reader = (struct feed_reader){request->worker, &live->subscription.woken};
    live->every_ms = (int32_t)every_ms;
    live->pause.fire = pause_ended;
    struct slice *keys, query = request->query.data ? request->query : SLICE("");
    size_t key_count = list_keys(request, &keys);
    struct slice target =
        arena_printf(request->arena, "%.*s?%.*s", SLICE_ARGS(request->path), SLICE_ARGS(query));
    feed_join(&live->reader,
              &(struct feed_spec){prepare, target, keys, key_count, .interval_ms = live->every_ms,
                                  .rereads_at_expiry = true});
    return &live->subscription;
}

void live_serve(struct exchange *exchange) {
    subscription_serve_with(exchange, live_subscribe);
}
