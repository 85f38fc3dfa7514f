// Reading a stream as a consumer in a group: once as JSON, or on and on as events.
#include "api/routes/stream/stream.h"
#include "base/random.h"

#define DEFAULT_COUNT 10
#define FIRST_WINDOW 16

static bool check_dead_letter(struct request *request) {
    struct slice dead_letter = request_text(request, &param_dead_letter);
    if (!dead_letter.data != !request_argument(request, &param_max_deliveries))
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "'max_deliveries' and 'dead_letter' go together: an entry that has "
                            "been delivered that often moves to that stream.");
    return !dead_letter.data || !slice_equal(dead_letter, request->key) ||
           request_fail(request, PROBLEM_BAD_REQUEST, "'dead_letter' must be another stream.");
}

static int64_t limit_of(const struct request *request) {
    return request_integer(request, &param_limit, DEFAULT_COUNT);
}

static struct step *add_step(struct request *request, int64_t count) {
    struct unit *unit = request->unit;
    struct step *step =
        REQUEST_STEP(request, "XCONSUME", request->key, stream_group_of(request),
                     stream_consumer_of(request), arena_integer(unit->arena, count));
    if (!request->in_batch)
        STEP_ADD(unit, step, SLICE("EFFORT"), SLICE(STREAM_ROUND_EFFORT));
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
    struct reply_reader entries, lost;
    size_t entry_count, lost_count;
    int64_t acked, skipped, released, unfinished;
};

static size_t read_list(struct reply_reader *reply, struct reply_reader *items) {
    *items = *reply;
    reply_skip(reply);
    return reply_read_count(items);
}

static struct consumed read_consumed(struct reply_reader *reply) {
    struct consumed consumed = {0};
    reply_read_count(reply);
    consumed.entry_count = read_list(reply, &consumed.entries);
    consumed.lost_count = read_list(reply, &consumed.lost);
    for (size_t left = reply_read_count(reply) / 2; left; left--) {
        struct slice name = reply_read_bytes(reply);
        *(slice_is(name, "acked")      ? &consumed.acked
          : slice_is(name, "skipped")  ? &consumed.skipped
          : slice_is(name, "released") ? &consumed.released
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
    json_add_integer(json, "skipped", consumed->skipped);
}

// A retry cannot tell again what was acknowledged, so such a read is recorded even if it is empty.
static bool records_acks(struct request *request) {
    const struct slice *ids;
    return request->headers[HEADER_IDEMPOTENCY_KEY].data && request_list(request, &param_ack, &ids);
}

// A unit that waits leaves no record, so the acknowledgements then get a round of their own.
static bool waits_in_next_round(struct request *request) {
    return !request->state && records_acks(request) && stream_may_take_rounds(request) &&
           request_integer(request, &param_wait, 0) && !request_flag(request, &param_pending);
}

// After the first round, the request's state is how many entries that round acknowledged.
void stream_bind_consume(struct request *request) {
    if (!check_dead_letter(request))
        return;
    if (request->is_head) { // takes nothing, and only finds whether the group exists
        REQUEST_STEP(request, "XPENDING", request->key, stream_group_of(request));
        return;
    }
    request->records_empty = records_acks(request);
    struct step *step = add_step(request, limit_of(request));
    if (request_flag(request, &param_pending))
        STEP_ADD(request->unit, step, SLICE("PENDING"), SLICE("0"));
    if (!waits_in_next_round(request) && request_waits(request))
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
    if ((consumed.unfinished || waits_in_next_round(request)) && !consumed.entry_count &&
        !consumed.lost_count && !consumed.skipped) {
        request->state = request->state ?: ARENA_NEW(request->arena, int64_t);
        *(int64_t *)request->state = consumed.acked;
        request_again(request);
        return;
    }
    stream_write_entries(&request->json, &consumed.entries, consumed.entry_count);
    write_gap(&request->json, &consumed);
    if (request_argument(request, &param_ack))
        json_add_integer(&request->json, "acked", consumed.acked);
}

// At most `limit` entries may be unacknowledged. The window starts small and doubles towards that,
// so a client that never reads takes little.
//
// Once a named consumer has been sent all its pending entries, the group's count of them says how
// full the window is. Until then, and for a connection that shares its name or leaves the older
// entries alone, the group counts what it has delivered under the connection's number.
struct consumer {
    struct events events;
    bool rereads;   // it may have pending entries of its own that it has not been sent
    bool owns_name; // after `rereads`, all the pending entries of its name have been sent
    struct stream_id reread_after;
    int64_t connection, held_count, window;
};

static struct consumer *consumer_of(struct events *events) {
    return CONTAINER_OF(events, struct consumer, events);
}

static bool bind_events(struct events *events) {
    struct consumer *consumer = consumer_of(events);
    struct request *request = events->request;
    struct unit *unit = request->unit;
    struct arena *arena = &events->round;
    consumer->window = MIN(2 * consumer->held_count + FIRST_WINDOW, limit_of(request));
    struct step *step = add_step(request, consumer->window);
    STEP_ADD(unit, step, SLICE("BLOCK"), arena_integer(arena, events_wait(events)));
    if (consumer->rereads)
        STEP_ADD(unit, step, SLICE("PENDING"), stream_id_text(consumer->reread_after, arena));
    if (consumer->rereads || !consumer->owns_name)
        STEP_ADD(unit, step, SLICE("CONNECTION"), arena_integer(arena, consumer->connection));
    if (consumer->held_count)
        STEP_ADD(unit, step, SLICE("WINDOW"), arena_integer(arena, consumer->held_count));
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
    for (size_t i = 0; i < consumed.entry_count; i++) {
        struct slice id = stream_peek_entry_id(consumed.entries);
        if (consumer->rereads)
            stream_id_parse(id, 0, &consumer->reread_after);
        stream_write_entry(events_begin(events, NULL, id), &consumed.entries);
        events_finish(events);
    }
    if (consumed.lost_count && !consumed.skipped)
        send_gap(events, &consumed);
    consumer->held_count += (int64_t)consumed.entry_count - consumed.released;
    if (consumer->held_count < consumer->window && !consumed.unfinished)
        consumer->rereads = false;
}

// Those who gave no name share one, so the entries under it may be another live client's.
void stream_serve_consume(struct exchange *exchange) {
    static const struct event_source source = {bind_events, shape_events, .consumes = true};
    struct request *request = &exchange->request;
    struct consumer *consumer = ARENA_NEW(request->arena, struct consumer);
    bool is_named = request_argument(request, &param_consumer);
    consumer->rereads = request_integer(request, &param_pending, is_named);
    consumer->owns_name = is_named && consumer->rereads;
    // Front ends that share an upstream must not choose the same.
    uint64_t bits;
    random_from_system(&bits, sizeof bits);
    consumer->connection = (int64_t)(bits >> 1 | 1);
    check_dead_letter(request);
    stream_group_of(request);
    stream_consumer_of(request);
    if (events_accept(&consumer->events, exchange))
        events_start(&consumer->events, &source);
}
