// Following a stream as events, without a group.
#include "api/routes/stream/stream.h"

#define LARGEST_BATCH 128

struct follow {
    struct events events;
    enum { FROM_OLDEST, FROM_END, FROM_ID } start;
    struct stream_id after;
    bool has_start; // the first round, which only finds where to start, is over
    int64_t passed; // entries ever added up to `after`, as far as is known
    int64_t left;   // of the request's `limit`
    int64_t batch;  // grows while entries prove small
};

static struct follow *follow_of(struct events *events) {
    return CONTAINER_OF(events, struct follow, events);
}

static bool bind_follow(struct events *events) {
    const struct follow *follow = follow_of(events);
    struct arena *arena = &events->round;
    struct slice key = events->request->key;
    REQUEST_STEP(events->request, "XBOUNDS", key);
    if (follow->has_start)
        REQUEST_STEP(events->request, "XREAD", SLICE("COUNT"),
                     arena_integer(arena, MIN(follow->batch, follow->left)), SLICE("BLOCK"),
                     arena_integer(arena, events_wait(events)), SLICE("STREAMS"), key,
                     stream_id_text(follow->after, arena));
    return true;
}

static void find_start(struct follow *follow, struct stream_bounds bounds) {
    if (follow->start != FROM_ID)
        follow->after = follow->start == FROM_END ? bounds.last : bounds.max_trimmed;
    if (follow->start == FROM_OLDEST)
        follow->passed = bounds.removed;
    follow->has_start = true;
    events_send_id(&follow->events, stream_id_text(follow->after, &follow->events.round));
}

static void send_gap(struct follow *follow, struct stream_id through) {
    struct events *events = &follow->events;
    struct slice id = stream_id_text(through, &events->round);
    struct json_writer *json = events_begin(events, "gap", id);
    JSON_WRITE_NAME(json, "after");
    json_write_text(json, stream_id_text(follow->after, &events->round));
    JSON_WRITE_NAME(json, "through");
    json_write_text(json, id);
    events_finish(events);
    follow->after = through;
}

// Those that do not fit in this round are read again in the next.
static void send_entries(struct follow *follow, struct reply_reader *reply, size_t count) {
    struct events *events = &follow->events;
    int64_t sent = 0;
    for (; (size_t)sent < count && !events_are_backed_up(events); sent++) {
        struct slice id = stream_peek_entry_id(*reply);
        stream_id_parse(id, 0, &follow->after);
        stream_write_entry(events_begin(events, NULL, id), reply);
        events_finish(events);
    }
    follow->batch =
        events_are_backed_up(events) ? MAX(sent, 1) : MIN(2 * follow->batch, LARGEST_BATCH);
    follow->passed += sent;
    follow->left -= sent;
    if (!follow->left)
        events_end(events);
}

static bool has_missed(const struct follow *follow, struct stream_bounds bounds) {
    bool all_were_passed = bounds.removed && bounds.removed == follow->passed;
    return !all_were_passed && stream_id_less(follow->after, bounds.max_trimmed);
}

static void read_on(struct follow *follow, struct stream_bounds bounds,
                    struct reply_reader *reply) {
    if (has_missed(follow, bounds)) {
        send_gap(follow, bounds.max_trimmed);
        follow->passed = bounds.removed;
    }
    if (!reply_read_count(reply))
        return;
    if (reply_is_container(reply_peek(*reply))) // RESP2 nests the key with its entries
        reply_read_count(reply);
    reply_skip(reply);
    send_entries(follow, reply, reply_read_count(reply));
}

static void shape_follow(struct events *events, struct reply_reader *reply) {
    struct follow *follow = follow_of(events);
    struct stream_bounds bounds = stream_reply_bounds(reply);
    if (follow->has_start)
        read_on(follow, bounds, reply);
    else
        find_start(follow, bounds);
    if (!stream_id_less(follow->after, bounds.last))
        follow->passed = bounds.removed + bounds.size;
}

static void read_start(struct request *request, struct follow *follow) {
    struct slice resumed = request->headers[HEADER_LAST_EVENT_ID];
    if (resumed.len) {
        follow->start = FROM_ID;
        stream_read_id(request, "Last-Event-ID", resumed, &follow->after);
    } else if (slice_is(request_text(request, &param_after), "$")) {
        follow->start = FROM_END;
    } else if (stream_optional_id(request, &param_after, &follow->after)) {
        follow->start = stream_id_is_zero(follow->after) ? FROM_OLDEST : FROM_ID;
    }
}

void stream_serve_follow(struct exchange *exchange) {
    static const struct event_source source = {bind_follow, shape_follow};
    struct request *request = &exchange->request;
    struct follow *follow = ARENA_NEW(request->arena, struct follow);
    follow->left = request_integer(request, &param_limit, INT64_MAX);
    follow->batch = 1;
    stream_refuse_params(request, PARAMS(&param_before, &param_cursor), "cannot go with events");
    if (request_integer(request, &param_stream_order, 0))
        request_fail(request, PROBLEM_BAD_REQUEST, "Events come in one 'order' only: asc.");
    read_start(request, follow);
    if (events_accept(&follow->events, exchange))
        events_start(&follow->events, &source);
}
