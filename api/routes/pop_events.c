// Pops from lists and sorted sets, as events.
#include "api/http/events.h"
#include "api/routes/pop.h"

#define MAX_PER_ROUND 100
#define ENDLESS (-1)

static const struct param param_count = {"count", PARAM_TEXT};

struct pop_stream {
    struct events events;
    int64_t left; // to deliver, or ENDLESS
};

static struct pop_stream *pop_stream_of(struct events *events) {
    return CONTAINER_OF(events, struct pop_stream, events);
}

static bool is_of_list(const struct request *request) {
    return request->route->type == TYPE_LIST;
}

// An endless pop takes one item at a time, so that it shares a burst with the other waiters.
static bool bind_pop(struct events *events) {
    int64_t left = pop_stream_of(events)->left;
    pop_bind(events->request, (struct pop){.side = events->request->member,
                                           .count = left == ENDLESS ? 1 : MIN(left, MAX_PER_ROUND),
                                           .blocks = true,
                                           .wait_ms = events_wait(events)});
    return true;
}

static void send_item(struct events *events, struct slice key, struct reply_reader *reply) {
    struct json_writer *json = events_begin(events, NULL, SLICE(""));
    json_add_bytes(json, "key", key);
    if (is_of_list(events->request)) {
        json_add_bytes(json, "value", reply_read_bytes(reply));
    } else {
        reply_read_count(reply);
        json_add_bytes(json, "member", reply_read_bytes(reply));
        json_add_double(json, "score", reply_read_double(reply));
    }
    events_finish(events);
}

static void shape_pop(struct events *events, struct reply_reader *reply) {
    struct pop_stream *pop_stream = pop_stream_of(events);
    struct popped popped = pop_read(events->request, *reply);
    for (size_t i = 0; i < popped.count; i++)
        send_item(events, popped.key, &popped.items);
    if (pop_stream->left != ENDLESS && (pop_stream->left -= (int64_t)popped.count) == 0)
        events_end(events);
}

static bool has_known_side(struct request *request) {
    const char *first = is_of_list(request) ? "left" : "min";
    const char *second = is_of_list(request) ? "right" : "max";
    return slice_is(request->member, first) || slice_is(request->member, second) ||
           request_fail(request, PROBLEM_NO_ROUTE, "The path must end in /pop/%s or /pop/%s.",
                        first, second);
}

static int64_t read_count(struct request *request) {
    struct slice text = request_text(request, &param_count);
    int64_t count = 1;
    if (slice_is(text, "all"))
        return ENDLESS;
    if (text.data && (!number_parse_integer(text, &count) || count < 1))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "'count' must be a whole number, 1 or more, or all.");
    return count;
}

static void serve_pop(struct exchange *exchange) {
    static const struct event_source source = {bind_pop, shape_pop, .consumes = true};
    struct pop_stream *pop_stream = ARENA_NEW(exchange->request.arena, struct pop_stream);
    if (has_known_side(&exchange->request))
        pop_stream->left = read_count(&exchange->request);
    if (events_accept(&pop_stream->events, exchange))
        events_start(&pop_stream->events, &source);
}

// A plain GET must not pop, or a link preview would consume a job.
static void refuse_plain_get(struct request *request) {
    if (has_known_side(request))
        request_fail(request, PROBLEM_NOT_ACCEPTABLE,
                     "A pop on GET needs Accept: text/event-stream. For JSON, use POST "
                     "/%s/{key}/pop.",
                     value_type_name(request->route->type));
}

static const struct route pop_event_routes[] = {
    {GET, "/list/{key}/pop/{side}", TYPE_LIST, 0, refuse_plain_get,
     .takes = PARAMS(&param_count, &param_wait, &param_with, &param_move_to, &param_move_side),
     .role = ROLE_WRITE, .serve_events = serve_pop},
    {GET, "/zset/{key}/pop/{side}", TYPE_ZSET, 0, refuse_plain_get,
     .takes = PARAMS(&param_count, &param_wait, &param_with), .role = ROLE_WRITE,
     .serve_events = serve_pop},
};

REGISTER_ROUTES(pop_event_routes);
