// Reading a stream as a consumer in a group: once as JSON, or continuously as events.
#include "api/routes/stream/stream.h"
#include "base/codec.h"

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

static struct slice group_of(const struct request *request) {
    return request->member.data ? request->member : request_text(request, &param_group);
}

static int64_t limit_of(const struct request *request) {
    return request_integer(request, &param_limit, DEFAULT_COUNT);
}

static struct step *add_step(struct request *request, int64_t count, bool rereads) {
    struct unit *unit = request->unit;
    struct step *step = REQUEST_STEP(request, "XCONSUME", request->key);
    struct slice consumer = request_text(request, &param_consumer);
    STEP_ADD(unit, step, group_of(request), consumer.data ? consumer : SLICE("default"),
             arena_integer(unit->arena, count));
    if (rereads)
        STEP_ADD(unit, step, SLICE("PENDING"), SLICE("0"));
    if (request_argument(request, &param_claim_after))
        STEP_ADD(unit, step, SLICE("CLAIM"),
                 arena_integer(unit->arena, request_integer(request, &param_claim_after, 0)));
    if (request_argument(request, &param_dead_letter))
        STEP_ADD(unit, step, SLICE("MAXDELIVERIES"), request_text(request, &param_max_deliveries),
                 SLICE("DEADLETTER"), request_text(request, &param_dead_letter));
    return step;
}

static void write_lost(struct json_writer *json, struct reply_reader *reply, size_t count) {
    JSON_WRITE_NAME(json, "lost");
    json_write_array_start(json);
    while (count--)
        json_write_text(json, reply_read_bytes(reply));
    json_write_array_end(json);
}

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
}

void stream_shape_consume(struct request *request, struct reply_reader *reply) {
    reply_read_count(reply);
    stream_write_entries(&request->json, reply, request->is_head ? 0 : reply_read_count(reply));
    write_lost(&request->json, reply, request->is_head ? 0 : reply_read_count(reply));
}

// Asking which of the held entries are still pending takes time for each. So the window starts
// small and doubles towards `limit`, and they are reviewed only once they seem to fill it. A client
// that never reads also takes little that way.
struct consumer {
    struct events events;
    bool rereads;       // it may have pending entries of its own that it has not been sent
    bool reviews;       // in this round
    struct buffer held; // the IDs that this connection has been sent and may not have acknowledged
    int64_t held_count, window;
};

static struct consumer *consumer_of(struct events *events) {
    return CONTAINER_OF(events, struct consumer, events);
}

static void fit_window(struct consumer *consumer) {
    consumer->window =
        MIN(2 * consumer->held_count + FIRST_WINDOW, limit_of(consumer->events.request));
}

static bool bind_events(struct events *events) {
    struct consumer *consumer = consumer_of(events);
    struct request *request = events->request;
    consumer->reviews = consumer->held_count >= consumer->window || consumer->rereads ||
                        request_argument(request, &param_claim_after);
    if (consumer->reviews)
        fit_window(consumer);
    int64_t count = consumer->window - (consumer->reviews ? 0 : consumer->held_count);
    struct step *step = add_step(request, count, consumer->rereads);
    STEP_ADD(request->unit, step, SLICE("BLOCK"),
             arena_integer(&events->round, events_wait(events)), SLICE("HOLDING"));
    struct decoder held = {buffer_slice(&consumer->held)};
    while (consumer->reviews && held.rest.len)
        STEP_ADD(request->unit, step, decode_bytes(&held));
    return true;
}

static void shape_events(struct events *events, struct reply_reader *reply) {
    struct consumer *consumer = consumer_of(events);
    if (consumer->reviews) {
        buffer_reset(&consumer->held);
        consumer->held_count = 0;
    }
    reply_read_count(reply);
    size_t delivered = reply_read_count(reply);
    for (size_t i = 0; i < delivered; i++) {
        struct slice id = stream_peek_entry_id(*reply);
        encode_bytes(&consumer->held, id);
        stream_write_entry(events_begin(events, NULL, id), reply);
        events_finish(events);
    }
    size_t lost = reply_read_count(reply);
    if (lost) {
        write_lost(events_begin(events, "gap", SLICE("")), reply, lost);
        events_finish(events);
    }
    size_t kept = reply_read_count(reply);
    for (size_t i = 0; i < kept; i++)
        encode_bytes(&consumer->held, reply_read_bytes(reply));
    consumer->held_count += (int64_t)(delivered + kept);
    if (consumer->held_count < consumer->window)
        consumer->rereads = false;
    if (consumer->reviews)
        fit_window(consumer);
}

static void release(struct events *events) {
    buffer_free(&consumer_of(events)->held);
}

// Clients that give no consumer name share one, so its pending entries may belong to another
// connected client.
void stream_serve_consume(struct exchange *exchange) {
    static const struct event_source source = {bind_events, shape_events, release,
                                               .consumes = true};
    struct request *request = &exchange->request;
    struct consumer *consumer = ARENA_NEW(request->arena, struct consumer);
    consumer->rereads = request_integer(request, &param_pending,
                                        request_argument(request, &param_consumer) != NULL);
    check_dead_letter(request);
    if (events_accept(&consumer->events, exchange))
        events_start(&consumer->events, &source);
}
