#include "api/backend/upstream/upstream.h"

#include "api/backend/upstream/fanout.h"
#include "api/backend/upstream/monitor.h"
#include "api/backend/upstream/policy.h"
#include "api/backend/upstream/put_back.h"
#include "base/memory.h"

struct upstream {
    struct monitor monitor;
    struct engine *local;
    size_t max_reply;
    struct answer_budget budget;
};

struct upstream_backend {
    struct backend backend;
    struct upstream_session session;
    struct blocked_keys *blocked;
    struct loop *loop;
};

// The backend's state for a job that is pending or waiting.
struct upstream_job {
    struct execution *execution;
    struct fanout *fanout;
    struct blocked_client *client; // if it may wait
    bool wants_lock;    // so it must not overtake an older waiter, even when a timer wakes both
    bool is_stale;      // it was woken during this attempt
    int64_t recheck_ms; // if not 0, it grows up to what the unit asks for
};

static struct upstream_backend *upstream_of(struct backend *backend) {
    return CONTAINER_OF(backend, struct upstream_backend, backend);
}

static void finish_job(struct job *job) {
    struct upstream_backend *self = upstream_of(job->backend);
    if (job->upstream->client) {
        blocked_remove(self->blocked, job->upstream->client);
        job_cancel_wakeups(job, self->loop);
    }
    memory_free(job->upstream);
    job->upstream = NULL;
    job->state = JOB_IDLE;
}

// Waiting.

static bool has_left(struct job *job) {
    return job->state == JOB_WAITING && job->is_wanted && !job->is_wanted(job);
}

static execution_done on_executed;

static bool attempt(struct job *job) {
    job->upstream->is_stale = false;
    job->unit.resumed = job->state == JOB_WAITING;
    job->unit.is_behind =
        job->upstream->wants_lock &&
        !blocked_is_first(upstream_of(job->backend)->blocked, job->upstream->client);
    job->upstream->execution = execution_start(&upstream_of(job->backend)->session, &job->unit,
                                               (struct destination){ANY_SLOT}, on_executed, job);
    return job->upstream->execution != NULL;
}

static void try_again(struct job *job) {
    if (job->upstream->execution) {
        job->upstream->is_stale = true;
        return;
    }
    if (has_left(job))
        job->unit.outcome = UNIT_CANCELLED;
    else if (attempt(job))
        return;
    finish_job(job);
    job->done(job);
}

static void keep_waiting(struct job *job) {
    struct upstream_backend *self = upstream_of(job->backend);
    struct upstream_job *state = job->upstream;
    if (job->unit.recheck_ms) {
        state->recheck_ms = MIN(2 * state->recheck_ms, job->unit.recheck_ms);
        loop_start_timer(self->loop, &job->recheck, state->recheck_ms ?: job->unit.recheck_ms);
    }
    if (state->is_stale)
        loop_post(self->loop, &job->woken);
    if (job->state == JOB_WAITING)
        return;
    job->state = JOB_WAITING;
    if (job->unit.wait_ms)
        loop_start_timer(self->loop, &job->timeout, job->unit.wait_ms);
    blocked_wait(self->blocked, state->client);
    if (job->waits)
        job->waits(job);
}

// XCONSUME has this option only if the consumer holds entries.
static bool holds_entries(const struct step *step) {
    for (size_t i = 5; i + 1 < step->argc; i += 2)
        if (slice_is(step->argv[i], "window"))
            return true;
    return false;
}

static void block_on_keys(struct job *job) {
    const struct step *step = job->unit.steps.first;
    while (!(step->command->flags & COMMAND_BLOCKS))
        step = step->next;
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    struct upstream_backend *self = upstream_of(job->backend);
    struct block_request request = {self->loop, &job->woken, step->argv + keys.first, keys.count};
    if (step->command->type == TYPE_NONE) {
        job->upstream->wants_lock = strcmp(step->command->name, "awaitabsent") == 0;
        request.queue = job->upstream->wants_lock ? SLICE("absent") : (struct slice){0};
    } else if (policy_of(step->command) == POLICY_EMULATED) {
        // A consumer that holds entries may have a full window, so it must not head a queue. It
        // rechecks early, since an acknowledgement is likely to come soon.
        job->upstream->recheck_ms = holds_entries(step);
        request.queue = holds_entries(step) ? (struct slice){0} : step->argv[2];
    } else if (step->command->type != TYPE_STREAM) {
        request.queue = SLICE("");
        if (step->command->keys.last == 2) // a move waits for its source alone
            request.key_count = 1;
    }
    job_init_wakeups(job, try_again);
    job->upstream->client = blocked_add(self->blocked, &request);
}

// Running.

// As in Redis, a key that changes type is no error for a client that is blocked in XREAD. For pops,
// see pops.lua.
static bool key_changed_type(const struct job *job) {
    const struct unit *unit = &job->unit;
    const struct step *step = unit->steps.first;
    return job->state == JOB_WAITING && unit->outcome == UNIT_DONE && !step->expects &&
           strcmp(step->command->name, "xread") == 0 &&
           reply_peek(step_reply(unit, step)).error == ERROR_WRONG_TYPE;
}

static void on_executed(void *context, struct step *waiting) {
    struct job *job = context;
    struct unit *unit = &job->unit;
    job->upstream->execution = NULL;
    if (waiting || (unit->may_wait && key_changed_type(job))) {
        keep_waiting(job);
        return;
    }
    if (key_changed_type(job)) { // and the time is up
        reply_rewind(&unit->reply, unit->steps.first->mark);
        reply_null_array(&unit->reply);
    }
    if (unit->outcome == UNIT_DONE && put_back_command(unit) && has_left(job)) {
        put_back(upstream_of(job->backend)->session.router, put_back_command(unit),
                 step_reply(unit, unit->steps.first));
        unit->outcome = UNIT_CANCELLED;
    }
    finish_job(job);
    job->done(job);
}

static bool admit(struct unit *unit, const struct steps *steps) {
    for (struct step *step = steps->first; step; step = step->next) {
        const char *refusal = policy_refusal(unit->access, step);
        if (refusal) {
            answer_refusal(unit, step, refusal);
            return false;
        }
    }
    return true;
}

// Returns false if the unit has its outcome without the upstream.
static bool needs_upstream(struct unit *unit) {
    answer_begin(unit);
    if (unit->mode != UNIT_PIPELINE && !(admit(unit, &unit->guards) && admit(unit, &unit->steps)))
        return false;
    if (unit->idempotency.key.data)
        return true;
    if (!unit->failed_condition.data)
        return unit->steps.count || unit->guards.count;
    reply_bytes(&unit->reply, unit->failed_condition);
    unit->outcome = UNIT_CONDITION_FAILED;
    return false;
}

static bool submit(struct backend *backend, struct job *job) {
    struct upstream_session *session = &upstream_of(backend)->session;
    struct unit *unit = &job->unit;
    if (!needs_upstream(unit))
        return true;
    job->backend = backend;
    job->state = JOB_PENDING;
    struct upstream_job *state = job->upstream = memory_alloc_zeroed(sizeof *state);
    if (fanout_is_needed(session, unit)) {
        state->fanout = fanout_start(session, unit, on_executed, job);
    } else {
        if (unit->may_wait && unit_has_flag(unit, COMMAND_BLOCKS))
            block_on_keys(job);
        attempt(job);
    }
    if (state->execution || state->fanout)
        return false;
    finish_job(job);
    return true;
}

static void cancel(struct backend *backend, struct job *job) {
    if (job->upstream->execution)
        execution_abandon(job->upstream->execution);
    if (job->upstream->fanout)
        fanout_abandon(job->upstream->fanout);
    finish_job(job);
}

static bool is_idle(struct backend *backend) {
    return router_is_idle(upstream_of(backend)->session.router);
}

static void observe(struct backend *backend, struct observer *observer) {
    struct upstream_backend *self = upstream_of(backend);
    if (observer->client)
        return;
    observer->client = blocked_add(
        self->blocked, &(struct block_request){self->loop, &observer->changed, observer->keys,
                                               observer->key_count, .observes = true});
    blocked_wait(self->blocked, observer->client);
}

static void stop_observing(struct backend *backend, struct observer *observer) {
    if (observer->client)
        blocked_remove(upstream_of(backend)->blocked, observer->client);
}

static void backend_free(struct backend *backend) {
    struct upstream_backend *self = upstream_of(backend);
    router_free(self->session.router);
    engine_worker_free(self->session.local);
    memory_free(self);
}

struct backend *upstream_backend_new(struct upstream *upstream, struct loop *loop) {
    struct upstream_backend *self = memory_alloc(sizeof *self);
    *self = (struct upstream_backend){
        .backend = {submit, cancel, backend_free, .is_idle = is_idle, .observe = observe,
                    .stop_observing = stop_observing},
        .session = {router_new(&upstream->monitor.topology, loop),
                    engine_worker_new(upstream->local), upstream_hub(upstream), upstream->max_reply,
                    upstream->budget},
        .blocked = &upstream->monitor.blocked,
        .loop = loop};
    return &self->backend;
}

struct upstream *upstream_open(const struct config *config, struct failure *failure) {
    struct redis_url url;
    if (!redis_url_open(config->upstream, config, &url, failure))
        return NULL;
    struct upstream *upstream = memory_alloc(sizeof *upstream);
    // With the limit, its cron thread gives back the pages of large answers when they are needed.
    upstream->local =
        engine_open(&(struct engine_options){.max_memory = config->engine.max_memory}, failure);
    upstream->max_reply = config->engine.max_reply ?: ENGINE_DEFAULT_MAX_REPLY;
    upstream->budget = answer_budget_of(config);
    if (monitor_start(&upstream->monitor, &url, config, upstream_hub(upstream), failure))
        return upstream;
    tls_context_free(url.tls);
    engine_close(upstream->local);
    memory_free(upstream);
    return NULL;
}

void upstream_close(struct upstream *upstream) {
    monitor_stop(&upstream->monitor);
    tls_context_free(upstream->monitor.topology.url.tls);
    engine_close(upstream->local);
    memory_free(upstream);
}

struct hub *upstream_hub(const struct upstream *upstream) {
    return engine_hub(upstream->local);
}

bool upstream_reload_tls(struct upstream *upstream, struct failure *failure) {
    struct tls_context *tls = upstream->monitor.topology.url.tls;
    return !tls || tls_reload(tls, failure);
}

struct upstream_status upstream_status(const struct upstream *upstream) {
    const struct topology *topology = &upstream->monitor.topology;
    return (struct upstream_status){topology->unreplicated_shards, topology->unconfirmed_writes,
                                    topology->notifies, upstream->monitor.blocked.waiter_count};
}
