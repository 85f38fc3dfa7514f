#include "api/http/events.h"

#include "api/rest/ticket_limits.h"
#include "api/state/worker.h"

#define HEARTBEAT_MS 15000
#define ROUND_BYTES (32 * KIB)
// What EventSource is told to wait before it reconnects.
#define RETRY_SOON "retry: 50\n\n"

static struct loop *loop_of(const struct events *events) {
    return events->request->worker->loop;
}

static void append(struct events *events, struct slice text) {
    buffer_append(&events->exchange->output, text);
}

static void beat(struct timer *timer) {
    struct events *events = CONTAINER_OF(timer, struct events, heartbeat);
    if (!exchange_unsent(events->exchange)) {
        append(events, SLICE(": heartbeat\n\n"));
        exchange_flush(events->exchange);
    }
    loop_start_timer(loop_of(events), timer, HEARTBEAT_MS);
}

static void send_headers(struct exchange *exchange) {
    exchange->request.content_type = "text/event-stream; charset=utf-8";
    // Without this, nginx holds events back until its buffer is full.
    request_add_header(&exchange->request, "X-Accel-Buffering", "no");
    exchange_start_stream(exchange);
}

void events_begin_response(struct events *events) {
    if (events->open)
        return;
    events->open = true;
    send_headers(events->exchange);
    append(events, SLICE(": connected\n\n"));
    loop_start_timer(loop_of(events), &events->heartbeat, HEARTBEAT_MS);
}

// Writing.

static void write_id(struct events *events, struct slice id) {
    append(events, SLICE("id: "));
    append(events, id);
    append(events, SLICE("\n"));
}

struct json_writer *events_begin(struct events *events, const char *name, struct slice id) {
    struct json_writer *json = &events->request->json;
    events_begin_response(events);
    if (name)
        buffer_printf(json->out, "event: %s\n", name);
    if (id.len)
        write_id(events, id);
    json->needs_comma = false;
    json_write_opening(json, SLICE("data: {"));
    return json;
}

void events_finish(struct events *events) {
    append(events, SLICE("}\n\n"));
    events->deadline_ns = 0;
}

bool events_are_backed_up(const struct events *events) {
    return exchange_unsent(events->exchange) >= ROUND_BYTES || events->exchange->outbox.owner;
}

// Ending.

static void stop_working(struct events *events) {
    if (events->ended)
        return;
    events->ended = true;
    backend_cancel(events->request->worker->backend, events->job);
    loop_cancel(loop_of(events), &events->next_round);
    loop_stop_timer(loop_of(events), &events->heartbeat);
    if (events->source->release)
        events->source->release(events);
}

static void end_with(struct events *events, const char *name, struct slice retry) {
    events_begin_response(events);
    if (name) {
        struct json_writer *json = events_begin(events, name, SLICE(""));
        if (events->request->problem)
            problem_write_members(json, events->request->problem, events->request->detail);
        events_finish(events);
    }
    append(events, retry);
    stop_working(events);
    exchange_end_stream(events->exchange);
}

void events_end(struct events *events) {
    end_with(events, NULL, SLICE(RETRY_SOON));
}

void events_time_out(struct events *events) {
    end_with(events, "timeout", SLICE(RETRY_SOON));
}

void events_end_for_now(struct events *events) {
    end_with(events, NULL, SLICE(EVENTS_RETRY_LATER));
}

void events_fail(struct events *events) {
    if (events->open) {
        end_with(events, "problem", SLICE(EVENTS_RETRY_LATER));
        return;
    }
    stop_working(events);
    exchange_answer(events->exchange);
}

static void end_for_shutdown(struct events *events) {
    if (!events->exchange->ticket_expired) {
        end_with(events, "shutdown", SLICE(EVENTS_RETRY_LATER));
        return;
    }
    request_fail(events->request, PROBLEM_UNAUTHORIZED, TICKET_EXPIRED);
    events_fail(events);
}

// Rounds.

int64_t events_wait(struct events *events) {
    int64_t wait_ms =
        MIN(request_integer(events->request, &param_wait, 0), INT64_MAX / 2 / NS_PER_MS);
    events->job->unit.may_wait = true;
    if (!wait_ms)
        return 0;
    int64_t now = clock_monotonic_ns();
    if (!events->deadline_ns)
        events->deadline_ns = now + wait_ms * NS_PER_MS;
    return MAX((events->deadline_ns - now + NS_PER_MS - 1) / NS_PER_MS, 1);
}

static void end_round(struct events *events) {
    struct unit *unit = &events->job->unit;
    if (unit->outcome == UNIT_CANCELLED) {
        exchange_abandon(events->exchange);
        return;
    }
    if (unit->outcome != UNIT_DONE) {
        problem_from_unit(events->request, unit);
        events_fail(events);
        return;
    }
    struct reply_reader reply = {0};
    if (unit->steps.first)
        reply = step_reply(unit, unit->steps.first);
    events->source->shape(events, &reply);
    unit_reset(unit);
    if (events->ended)
        return;
    events_begin_response(events);
    if (events->stopping)
        end_for_shutdown(events);
    else if (events->deadline_ns && clock_monotonic_ns() >= events->deadline_ns)
        events_time_out(events);
    else if (exchange_unsent(events->exchange))
        exchange_flush(events->exchange);
    else
        loop_post(loop_of(events), &events->next_round);
}

static bool bind_round(struct events *events) {
    struct request *request = events->request;
    struct arena *lasting = request->arena;
    arena_reset(&events->round);
    request->arena = request->unit->arena = &events->round;
    request->first_step = NULL;
    bool has_work = events->source->bind(events);
    request->arena = lasting;
    if (events->source->consumes && request_ticket(request) && !request->problem)
        ticket_allows_write(request);
    return has_work;
}

void events_advance(struct events *events) {
    if (events->source->gather) {
        if (events->open)
            events->source->gather(events);
        return;
    }
    if (events->ended || events->job->state != JOB_IDLE || exchange_unsent(events->exchange))
        return;
    if (events->source->consumes && !exchange_has_client(events->exchange)) {
        exchange_abandon(events->exchange);
        return;
    }
    if (!bind_round(events))
        return;
    if (events->request->problem)
        events_fail(events);
    else if (backend_submit(events->request->worker->backend, events->job))
        end_round(events);
    else if (events->job->state == JOB_WAITING)
        events_begin_response(events);
}

static void job_done(struct job *job) {
    struct events *events = CONTAINER_OF(job, struct exchange, run.job)->state;
    (events->source->gather ? events->source->committed : end_round)(events);
}

static void job_waits(struct job *job) {
    struct events *events = CONTAINER_OF(job, struct exchange, run.job)->state;
    (events->stopping ? end_for_shutdown : events_begin_response)(events);
}

static void next_round(struct task *task) {
    events_advance(CONTAINER_OF(task, struct events, next_round));
}

static void drained(struct exchange *exchange) {
    events_advance(exchange->state);
}

// A round that is pending may have taken something, which the client must get first.
static void shut_down(struct exchange *exchange) {
    struct events *events = exchange->state;
    events->stopping = true;
    if (!events->ended && (events->job->state != JOB_PENDING || events->source->gather))
        end_for_shutdown(events);
}

static void closed(struct exchange *exchange) {
    struct events *events = exchange->state;
    stop_working(events);
    arena_free(&events->round);
    if (events->source->free)
        events->source->free(events);
}

bool events_accept(struct events *events, struct exchange *exchange) {
    events->exchange = exchange;
    events->request = &exchange->request;
    if (exchange->request.problem)
        exchange_answer(exchange);
    else if (exchange->request.is_head)
        send_headers(exchange);
    else
        return true;
    return false;
}

void events_start(struct events *events, const struct event_source *source) {
    static const struct exchange_owner owner = {
        .drained = drained, .shut_down = shut_down, .closed = closed};
    events->exchange->owner = &owner;
    events->exchange->state = events;
    events->source = source;
    events->heartbeat.fire = beat;
    events->next_round.run = next_round;
    events->job = &events->exchange->run.job;
    events->job->done = job_done;
    events->job->waits = job_waits;
    if (!source->consumes)
        events->job->is_wanted = NULL; // which saves a system call for each reader of an entry
    events_advance(events);
}
