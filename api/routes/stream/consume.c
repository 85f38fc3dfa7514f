// Reading a stream as a consumer in a group: once as JSON, or on and on as events.
#include "api/routes/stream/stream.h"
#include "base/codec.h"

#define DEFAULT_COUNT 10
#define FIRST_WINDOW 16
// How many delayed, dead or lost entries one round passes over, so that others get a turn.
#define ROUND_EFFORT "2000"

static bool check_dead_letter(struct request *request) {
    struct slice dead_letter = request_text(request, &param_dead_letter);
    if (!dead_letter.data != !request_argument(request, &param_max_deliveries))
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "'max_deliveries' and 'dead_letter' go together: an entry that has "
                            "been delivered that often moves to that stream.");
    return !dead_letter.data || !slice_equal(dead_letter, request->key) ||
           request_fail(request, PROBLEM_BAD_REQUEST, "'dead_letter' must be another stream.");
}

static struct slice group_of(const struct request *request) {
    return request->member.data ? request->member : request_text(request, &param_group);
}

static int64_t limit_of(const struct request *request) {
    return request_integer(request, &param_limit, DEFAULT_COUNT);
}

static struct step *add_step(struct request *request, int64_t count, bool rereads) {
    struct unit *unit = request->unit;
    struct step *step =
        REQUEST_STEP(request, "XCONSUME", request->key, group_of(request),
                     stream_consumer_of(request), arena_integer(unit->arena, count));
    if (!request->in_batch)
        STEP_ADD(unit, step, SLICE("EFFORT"), SLICE(ROUND_EFFORT));
    if (rereads)
        STEP_ADD(unit, step, SLICE("PENDING"), SLICE("0"));
    if (request_argument(request, &param_claim_after))
        STEP_ADD(unit, step, SLICE("CLAIM"),
                 arena_integer(unit->arena, request_integer(request, &param_claim_after, 0)));
    if (request_argument(request, &param_dead_letter))
        STEP_ADD(unit, step, SLICE("MAXDELIVERIES"), request_text(request, &param_max_deliveries),
                 SLICE("DEADLETTER"), request_text(request, &param_dead_letter));
    if (request_flag(request, &param_delete))
        STEP_ADD(unit, step, SLICE("DELETE"), SLICE("1"));
    return step;
}

// XCONSUME's answer. Each reader is at the first item of its list.
struct consumed {
    struct reply_reader entries, lost, held;
    size_t entry_count, lost_count, held_count;
    int64_t acked, skipped, released, since, unfinished;
};

static size_t read_list(struct reply_reader *reply, struct reply_reader *items) {
    *items = *reply;
    reply_skip(reply);
    return reply_read_count(items);
}

static struct consumed read_consumed(struct reply_reader *reply) {
    struct consumed consumed = {0};
    bool has_numbers = reply_read_count(reply) > 3; // an idempotency record of 0.1.0 has none
    consumed.entry_count = read_list(reply, &consumed.entries);
    consumed.lost_count = read_list(reply, &consumed.lost);
    consumed.held_count = read_list(reply, &consumed.held);
    for (size_t left = has_numbers ? reply_read_count(reply) / 2 : 0; left; left--) {
        struct slice name = reply_read_bytes(reply);
        *(slice_is(name, "acked")      ? &consumed.acked
          : slice_is(name, "skipped")  ? &consumed.skipped
          : slice_is(name, "released") ? &consumed.released
          : slice_is(name, "since")    ? &consumed.since
                                       : &consumed.unfinished) = reply_read_integer(reply);
    }
    return consumed;
}

static void write_gap(struct json_writer *json, struct consumed *consumed) {
    JSON_WRITE_NAME(json, "lost");
    json_write_array_start(json);
    for (size_t i = 0; i < consumed->lost_count; i++)
        json_write_text(json, reply_read_bytes(&consumed->lost));
    json_write_array_end(json);
    write_integer(json, "skipped", consumed->skipped);
}

// After the first round, the request's state is how many entries that round acknowledged.
void stream_bind_consume(struct request *request) {
    if (!check_dead_letter(request))
        return;
    if (request->is_head) { // takes nothing, and only finds whether the group exists
        REQUEST_STEP(request, "XPENDING", request->key, group_of(request));
        return;
    }
    struct step *step = add_step(request, limit_of(request), request_flag(request, &param_pending));
    if (request_waits(request))
        STEP_ADD(request->unit, step, SLICE("BLOCK"),
                 arena_integer(request->arena, request_integer(request, &param_wait, 0)));
    const struct slice *ids;
    size_t count = request->state ? 0 : stream_read_ids(request, &param_ack, &ids);
    if (count) {
        STEP_ADD(request->unit, step, SLICE("ACK"), SLICE("0"));
        step_add(request->unit, step, ids, count);
    }
}

void stream_shape_consume(struct request *request, struct reply_reader *reply) {
    struct consumed consumed = request->is_head ? (struct consumed){0} : read_consumed(reply);
    if (request->state)
        consumed.acked = *(int64_t *)request->state;
    if (consumed.unfinished && !consumed.entry_count && !consumed.lost_count && !consumed.skipped) {
        request->state = request->state ?: ARENA_NEW(request->arena, int64_t);
        *(int64_t *)request->state = consumed.acked;
        request_again(request);
        return;
    }
    stream_write_entries(&request->json, &consumed.entries, consumed.entry_count);
    write_gap(&request->json, &consumed);
    if (request_argument(request, &param_ack))
        write_integer(&request->json, "acked", consumed.acked);
}

// At most `limit` entries may be unacknowledged. The window starts small and doubles towards that,
// so a client that never reads takes little.
//
// Once a named consumer has been sent all its pending entries, the group's own count of them says
// how full the window is. Until then, and for a connection that shares its name or leaves the older
// entries alone, the IDs that were sent are listed, and checked when they seem to fill the window.
struct consumer {
    struct events events;
    bool rereads;       // it may have pending entries of its own that it has not been sent
    bool owns_name;     // after `rereads`, all the pending entries of its name have been sent
    bool checks_list;   // in this round
    struct buffer sent; // the IDs that may not have been acknowledged
    int64_t held_count, window, since;
};

static struct consumer *consumer_of(struct events *events) {
    return CONTAINER_OF(events, struct consumer, events);
}

static bool needs_list(const struct consumer *consumer) {
    return consumer->rereads || !consumer->owns_name;
}

static void fit_window(struct consumer *consumer) {
    consumer->window =
        MIN(2 * consumer->held_count + FIRST_WINDOW, limit_of(consumer->events.request));
}

static bool bind_events(struct events *events) {
    struct consumer *consumer = consumer_of(events);
    struct request *request = events->request;
    struct arena *arena = &events->round;
    consumer->checks_list =
        needs_list(consumer) && (consumer->held_count >= consumer->window || consumer->rereads ||
                                 request_argument(request, &param_claim_after));
    bool counts_itself = needs_list(consumer) && !consumer->checks_list;
    if (!counts_itself)
        fit_window(consumer);
    struct step *step = add_step(
        request, consumer->window - (counts_itself ? consumer->held_count : 0), consumer->rereads);
    STEP_ADD(request->unit, step, SLICE("BLOCK"), arena_integer(arena, events_wait(events)));
    if (!needs_list(consumer) && consumer->held_count)
        STEP_ADD(request->unit, step, SLICE("WINDOW"), arena_integer(arena, consumer->held_count),
                 SLICE("SINCE"), arena_integer(arena, consumer->since));
    struct decoder sent = {buffer_slice(&consumer->sent)};
    if (consumer->checks_list && sent.rest.len)
        STEP_ADD(request->unit, step, SLICE("HOLDING"));
    while (consumer->checks_list && sent.rest.len)
        STEP_ADD(request->unit, step, decode_bytes(&sent));
    return true;
}

static void send_gap(struct events *events, struct consumed *consumed) {
    write_gap(events_begin(events, "gap", SLICE("")), consumed);
    events_finish(events);
}

static void shape_events(struct events *events, struct reply_reader *reply) {
    struct consumer *consumer = consumer_of(events);
    struct consumed consumed = read_consumed(reply);
    if (consumed.skipped) // those were older than what follows
        send_gap(events, &consumed);
    if (consumer->checks_list) {
        buffer_reset(&consumer->sent);
        consumer->held_count = (int64_t)consumed.held_count;
    }
    for (size_t i = 0; i < consumed.held_count; i++)
        encode_bytes(&consumer->sent, reply_read_bytes(&consumed.held));
    for (size_t i = 0; i < consumed.entry_count; i++) {
        struct slice id = stream_peek_entry_id(consumed.entries);
        if (needs_list(consumer))
            encode_bytes(&consumer->sent, id);
        stream_write_entry(events_begin(events, NULL, id), &consumed.entries);
        events_finish(events);
    }
    if (consumed.lost_count && !consumed.skipped)
        send_gap(events, &consumed);
    consumer->held_count += (int64_t)consumed.entry_count - consumed.released;
    consumer->since = consumed.since ?: consumer->since;
    if (consumer->held_count < consumer->window && !consumed.unfinished)
        consumer->rereads = false;
    if (consumer->checks_list)
        fit_window(consumer);
}

static void release(struct events *events) {
    buffer_free(&consumer_of(events)->sent);
}

// Those who gave no name share one, so the entries under it may be another live client's.
void stream_serve_consume(struct exchange *exchange) {
    static const struct event_source source = {bind_events, shape_events, release,
                                               .consumes = true};
    struct request *request = &exchange->request;
    struct consumer *consumer = ARENA_NEW(request->arena, struct consumer);
    bool is_named = request_argument(request, &param_consumer);
    consumer->rereads = request_integer(request, &param_pending, is_named);
    consumer->owns_name = is_named && consumer->rereads;
    check_dead_letter(request);
    stream_consumer_of(request);
    if (events_accept(&consumer->events, exchange))
        events_start(&consumer->events, &source);
}
