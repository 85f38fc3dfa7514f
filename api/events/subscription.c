#include "api/events/subscription.h"

#include <inttypes.h>

#include "base/digest.h"

// A worker writes to this many responses and then polls again. Writes that arrive meanwhile join
// what has gathered for the others, so under load each client gets many events in one system call.
#define RESPONSES_PER_PASS 64
// With this much in one write, gathering more saves nothing and would let the clients fall behind.
#define LARGE_WRITE (4 * KIB)
// How often one response may fill and send its buffer before the others have their turn.
#define WRITES_PER_VISIT 16
#define TAG_DIGITS 8

struct subscription_set {
    struct events events;
    struct subscription *first, **last_link;
    TAILQ_HEAD(, subscription) ready; // those that may have an event, in the order of their turns
    size_t unstarted, working;        // subscriptions; a working one is neither failing nor ended
    bool is_queued;
    TAILQ_ENTRY(subscription_set) in_queue;
};

static struct subscription_set *set_of(struct events *events) {
    return CONTAINER_OF(events, struct subscription_set, events);
}

struct events *subscription_events(const struct subscription *subscription) {
    return &subscription->set->events;
}

static void set_ready(struct subscription *subscription, bool ready) {
    if (ready && !subscription->is_ready)
        TAILQ_INSERT_TAIL(&subscription->set->ready, subscription, in_ready);
    if (!ready && subscription->is_ready)
        TAILQ_REMOVE(&subscription->set->ready, subscription, in_ready);
    subscription->is_ready = ready;
}

// Positions. A lone follower's event ID is its entry's. In /events it is TAG:ID,TAG:ID for all the
// streams, because a client remembers only the last ID of the whole response.

static void write_positions(struct subscription_set *set) {
    struct buffer *out = set->events.request->json.out;
    struct slice separator = SLICE("id: ");
    for (const struct subscription *one = set->first; one; one = one->next) {
        if (!one->has_position)
            continue;
        buffer_append(out, separator);
        separator = SLICE(",");
        for (int shift = 4 * TAG_DIGITS; one->name && (shift -= 4) >= 0;)
            buffer_append_byte(out, "0123456789abcdef"[one->position_tag >> shift & 15]);
        if (one->name)
            buffer_append_byte(out, ':');
        char text[STREAM_ID_TEXT_MAX];
        buffer_append(out, stream_id_format(one->position, text));
    }
    if (separator.len == 1)
        buffer_append_byte(out, '\n');
}

// Tags that match no subscription are ignored, so a page may reconnect with other subscriptions.
static bool read_position(struct subscription_set *set, struct slice text) {
    struct slice tag = set->first->name ? slice_split(&text, ':') : SLICE("");
    struct stream_id id;
    if (!text.data || !stream_id_parse(text, 0, &id))
        return false;
    for (struct subscription *one = set->first; one; one = one->next) {
        char digits[TAG_DIGITS + 1];
        snprintf(digits, sizeof digits, "%08" PRIx32, one->position_tag);
        if (one->position_tag && !one->has_position && (!one->name || slice_is(tag, digits))) {
            one->position = id;
            one->has_position = true;
            break;
        }
    }
    return true;
}

static void read_positions(struct subscription_set *set) {
    struct request *request = set->events.request;
    struct slice all = request->headers[HEADER_LAST_EVENT_ID];
    if (!set->first->name && !set->first->position_tag)
        return;
    for (struct slice rest = all; rest.len;)
        if (!read_position(set, set->first->name ? slice_split(&rest, ',') : slice_split(&rest, 0)))
            request_fail(request, PROBLEM_BAD_REQUEST,
                         "'Last-Event-ID' must be the ID of an event of this route, not '%.*s'.",
                         SLICE_ARGS(slice_head(all, REQUEST_LONGEST_QUOTE)));
}

void subscription_send_position(struct subscription *subscription) {
    write_positions(subscription->set);
    buffer_append_byte(subscription->set->events.request->json.out, '\n');
}

// Sending.

static struct json_writer *begin_event(struct subscription *subscription, const char *event,
                                       bool moved) {
    struct json_writer *json = &subscription->set->events.request->json;
    if (event) {
        buffer_append(json->out, SLICE("event: "));
        buffer_append(json->out, slice_of(event));
        buffer_append_byte(json->out, '\n');
    }
    if (moved)
        write_positions(subscription->set);
    buffer_append(json->out, SLICE("data: "));
    return json;
}

void subscription_recover(struct subscription *subscription) {
    subscription->set->working += subscription->is_failing;
    subscription->is_failing = false;
}

void subscription_send(struct subscription *subscription, struct shared_bytes *owner,
                       struct slice json, bool moved) {
    struct buffer *out = begin_event(subscription, subscription->name, moved)->out;
    if (owner)
        exchange_send_shared(subscription->set->events.exchange, owner, json);
    else
        buffer_append(out, json);
    buffer_append(out, SLICE("\n\n"));
    subscription_recover(subscription);
}

struct json_writer *subscription_begin_own_event(struct subscription *subscription,
                                                 const char *event, bool moved) {
    struct json_writer *json = begin_event(subscription, event, moved);
    json->needs_comma = false;
    json_write_object_start(json);
    return json;
}

void subscription_finish_own_event(struct subscription *subscription) {
    struct json_writer *json = &subscription->set->events.request->json;
    if (subscription->name)
        json_add_text(json, "subscription", slice_of(subscription->name));
    buffer_append(json->out, SLICE("}\n\n"));
}

// Failing.

static void stop(struct subscription *subscription) {
    if (subscription->ended)
        return;
    subscription->ended = true;
    set_ready(subscription, false);
    if (subscription->type->stop)
        subscription->type->stop(subscription);
    loop_cancel(subscription->worker->loop, &subscription->woken);
}

static void send_problem(struct subscription *subscription, enum problem problem,
                         struct slice detail) {
    problem_write_members(subscription_begin_own_event(subscription, "problem", false), problem,
                          detail);
    subscription_finish_own_event(subscription);
}

static void fail_response(struct subscription_set *set, enum problem problem, struct slice detail) {
    request_fail(set->events.request, problem, "%.*s", SLICE_ARGS(detail));
    events_fail(&set->events);
}

static bool all_have_ended(const struct subscription_set *set) {
    const struct subscription *one = set->first;
    while (one && one->ended)
        one = one->next;
    return !one;
}

// Whether the client should connect again later, perhaps to another server.
static bool should_reconnect(const struct subscription_set *set, enum problem problem) {
    return problem == PROBLEM_LOADING ||
           (!set->working && (problem_is_temporary(problem) || all_have_ended(set)));
}

void subscription_fail(struct subscription *subscription, enum problem problem, struct slice detail,
                       bool final) {
    struct subscription_set *set = subscription->set;
    if (!subscription->name) {
        fail_response(set, problem, detail);
        return;
    }
    set->working -= !subscription->is_failing;
    subscription->is_failing = true;
    if (set->events.open) {
        send_problem(subscription, problem, detail);
    } else {
        subscription->first_problem = (uint8_t)problem;
        subscription->first_detail = arena_copy(set->events.request->arena, detail).data;
    }
    if (final)
        stop(subscription);
    if (set->events.open && should_reconnect(set, problem))
        events_end_for_now(&set->events);
}

// The worker's queue of responses that have something to send.

static void enqueue(struct subscription_set *set) {
    struct worker *worker = set->events.request->worker;
    if (set->is_queued)
        return;
    set->is_queued = true;
    if (TAILQ_EMPTY(&worker->event_queue))
        loop_post(worker->loop, &worker->send_events);
    TAILQ_INSERT_TAIL(&worker->event_queue, set, in_queue);
}

static void dequeue(struct subscription_set *set) {
    if (set->is_queued)
        TAILQ_REMOVE(&set->events.request->worker->event_queue, set, in_queue);
    set->is_queued = false;
}

// One event from each in turn, so that a busy subscription does not starve a quiet one.
static void gather(struct events *events) {
    struct subscription_set *set = set_of(events);
    for (struct subscription *next;
         (next = TAILQ_FIRST(&set->ready)) && !events_are_backed_up(events);) {
        set_ready(next, false);
        if (next->type->pull(next) && !next->ended)
            set_ready(next, true);
    }
}

// Returns how many bytes were written or left for libmicrohttpd.
static size_t visit(struct subscription_set *set) {
    struct exchange *exchange = set->events.exchange;
    size_t total = 0;
    for (size_t writes = 0; writes < WRITES_PER_VISIT; writes++) {
        gather(&set->events);
        total += exchange_unsent(exchange);
        if (!exchange_flush_now(exchange) || TAILQ_EMPTY(&set->ready))
            return total;
    }
    enqueue(set);
    return total;
}

static void send_events(struct task *task) {
    struct worker *worker = CONTAINER_OF(task, struct worker, send_events);
    const struct subscription_set *last = TAILQ_LAST(&worker->event_queue, subscription_queue);
    size_t small_writes = 0;
    for (struct subscription_set *set = NULL; set != last && small_writes < RESPONSES_PER_PASS;) {
        set = TAILQ_FIRST(&worker->event_queue);
        dequeue(set);
        small_writes += visit(set) < LARGE_WRITE;
    }
    if (!TAILQ_EMPTY(&worker->event_queue))
        loop_post(worker->loop, task);
}

bool subscription_is_committed(struct subscription *subscription, uint64_t position) {
    struct backend *backend = subscription->worker->backend;
    struct job *job = subscription->set->events.job;
    if (backend_has_committed(backend, position))
        return true;
    if (job->state == JOB_IDLE) {
        job->position = position; // a unit with no steps only waits for the log
        if (backend_submit(backend, job))
            return true;
    }
    subscription->awaits_commit = true;
    return false;
}

static void committed(struct events *events) {
    struct subscription_set *set = set_of(events);
    for (struct subscription *one = set->first; one; one = one->next) {
        if (one->awaits_commit && !one->ended)
            set_ready(one, true);
        one->awaits_commit = false;
    }
    enqueue(set);
}

// Starting.

static void begin_response(struct subscription_set *set) {
    if (all_have_ended(set)) {
        fail_response(set, set->first->first_problem, slice_of(set->first->first_detail));
        return;
    }
    write_positions(set);
    events_begin_response(&set->events);
    bool reconnects = false;
    for (struct subscription *one = set->first; one; one = one->next) {
        set_ready(one, !one->ended);
        if (one->first_problem) {
            send_problem(one, one->first_problem, slice_of(one->first_detail));
            reconnects |= should_reconnect(set, one->first_problem);
        }
    }
    if (reconnects)
        events_end_for_now(&set->events);
}

static void try_to_start(struct subscription *subscription) {
    struct subscription_set *set = subscription->set;
    const struct subscription_type *type = subscription->type;
    if (subscription->started || (type->start && !type->start(subscription)))
        return;
    subscription->started = true;
    if (--set->unstarted == 0 && !set->events.ended)
        begin_response(set);
}

static void woken(struct task *task) {
    struct subscription *subscription = CONTAINER_OF(task, struct subscription, woken);
    if (!subscription->set->events.open) {
        try_to_start(subscription);
        return;
    }
    if (subscription->type->check)
        subscription->type->check(subscription);
    if (subscription->ended)
        return;
    set_ready(subscription, true);
    enqueue(subscription->set);
}

static void stop_all(struct events *events) {
    struct subscription_set *set = set_of(events);
    dequeue(set);
    for (struct subscription *one = set->first; one; one = one->next)
        stop(one);
}

// Later than stop_all, which a subscription's own `pull` may lead to.
static void free_all(struct events *events) {
    struct subscription_set *set = set_of(events);
    for (struct subscription *one; (one = set->first);) {
        set->first = one->next;
        quota_free(one->worker->server->buffered, one);
    }
}

void *subscription_new(struct request *request, const struct subscription_type *type, size_t size) {
    struct subscription *subscription =
        memset(quota_alloc(request->worker->server->buffered, size), 0, size);
    *subscription = (struct subscription){{woken}, request->worker, .type = type};
    return subscription;
}

struct subscription_set *subscription_set_new(struct exchange *exchange) {
    struct subscription_set *set = ARENA_NEW(&exchange->arena, struct subscription_set);
    set->events.exchange = exchange;
    set->events.request = &exchange->request;
    set->last_link = &set->first;
    TAILQ_INIT(&set->ready);
    exchange->request.worker->send_events.run = send_events;
    return set;
}

void subscription_set_add(struct subscription_set *set, struct subscription *subscription,
                          struct slice name) {
    subscription->set = set;
    if (name.data)
        subscription->name = arena_copy(set->events.request->arena, name).data;
    if (subscription->position_tag)
        subscription->position_tag =
            (uint32_t)digest_stable(name.data ? name : SLICE(""), subscription->position_tag) | 1;
    *set->last_link = subscription;
    set->last_link = &subscription->next;
    set->unstarted++;
    set->working++;
}

void subscription_set_add_failure(struct subscription_set *set, const struct request *failed,
                                  struct slice name) {
    static const struct subscription_type nothing = {0};
    struct subscription *subscription =
        subscription_new(set->events.request, &nothing, sizeof *subscription);
    subscription_set_add(set, subscription, name);
    subscription_fail(subscription, failed->problem, failed->detail, true);
}

void subscription_set_serve(struct subscription_set *set) {
    static const struct event_source source = {
        .release = stop_all, .gather = gather, .committed = committed, .free = free_all};
    struct events *events = &set->events;
    struct request *request = events->request;
    if (!request->problem)
        read_positions(set);
    if (!quota_fits(request->worker->server->buffered, 0, 0))
        request_fail(request, PROBLEM_UNAVAILABLE,
                     "Clients hold too much of --max-buffered for another subscription.");
    unit_reset(request->unit);
    if (!events_accept(events, events->exchange)) {
        stop_all(events);
        free_all(events);
        return;
    }
    exchange_keep_socket_short(events->exchange);
    events_start(events, &source);
    for (struct subscription *one = set->first; one && !events->ended; one = one->next)
        try_to_start(one);
}

void subscription_serve_with(struct exchange *exchange,
                             struct subscription *(*subscribe)(struct request *request)) {
    struct subscription_set *set = subscription_set_new(exchange);
    struct subscription *only = exchange->request.problem ? NULL : subscribe(&exchange->request);
    if (only)
        subscription_set_add(set, only, (struct slice){0});
    subscription_set_serve(set);
}

void subscription_serve(struct exchange *exchange) {
    subscription_serve_with(exchange, exchange->request.route->subscribe);
}
