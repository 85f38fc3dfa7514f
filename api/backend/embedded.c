#include "api/backend/embedded.h"

#include "base/memory.h"

// Group commit. An fsync costs as much as a dozen requests, so one is requested only when this many
// passes of the event loop have brought no new job, or after this long.
#define QUIET_PASSES 2
#define MAX_COMMIT_DELAY_NS NS_PER_MS

#define QUICK_RETRIES 16
// About what a waiter takes for each key, beside its name.
#define WAIT_BYTES_PER_KEY 192

struct embedded {
    struct backend backend;
    struct engine *engine;
    struct engine_worker *worker;
    struct loop *loop;
    TAILQ_HEAD(jobs, job) uncommitted; // in order of position
    struct task request_commit, committed;
    int quiet_passes;
    int64_t commit_deadline;
};

static struct embedded *embedded_of(struct backend *backend) {
    return CONTAINER_OF(backend, struct embedded, backend);
}

static void log_advanced(void *context) {
    struct embedded *embedded = context;
    loop_post(embedded->loop, &embedded->committed);
}

static void request_commit(struct task *task) {
    struct embedded *embedded = CONTAINER_OF(task, struct embedded, request_commit);
    const struct job *first = TAILQ_FIRST(&embedded->uncommitted);
    if (!first)
        return;
    if (embedded->quiet_passes++ < QUIET_PASSES &&
        clock_monotonic_ns() < embedded->commit_deadline &&
        first->position > engine_committed(embedded->engine))
        loop_post(embedded->loop, task);
    else if (!engine_notify_at(embedded->worker, first->position, log_advanced, embedded))
        log_advanced(embedded);
}

static void await_commit(struct embedded *embedded) {
    embedded->quiet_passes = 0;
    embedded->commit_deadline = clock_monotonic_ns() + MAX_COMMIT_DELAY_NS;
    loop_post(embedded->loop, &embedded->request_commit);
}

static bool start_job(struct embedded *embedded, struct job *job);

static void resume_deferred(struct embedded *embedded, struct job *job) {
    if (job->unit.may_wait && job->is_wanted && !job->is_wanted(job)) {
        job->unit.outcome = UNIT_CANCELLED;
        job->unit.gave_way_at = NULL;
        job->done(job);
    } else if (start_job(embedded, job)) {
        job->done(job);
    } else if (job->state == JOB_WAITING && job->waits) {
        job->waits(job);
    }
}

static void release_committed(struct task *task) {
    struct embedded *embedded = CONTAINER_OF(task, struct embedded, committed);
    uint64_t committed = engine_committed(embedded->engine);
    for (struct job *job;
         (job = TAILQ_FIRST(&embedded->uncommitted)) && job->position <= committed;) {
        TAILQ_REMOVE(&embedded->uncommitted, job, siblings);
        job->state = JOB_IDLE;
        if (job->deferred)
            resume_deferred(embedded, job);
        else
            job->done(job);
    }
    await_commit(embedded);
}

static void queue_until_committed(struct embedded *embedded, struct job *job) {
    job->state = JOB_PENDING;
    embedded->quiet_passes = 0;
    // Keep the list sorted. A write goes last; a read that saw an earlier write may go before it.
    struct job *before = TAILQ_LAST(&embedded->uncommitted, jobs);
    while (before && before->position > job->position)
        before = TAILQ_PREV(before, jobs, siblings);
    if (before) {
        TAILQ_INSERT_AFTER(&embedded->uncommitted, before, job, siblings);
    } else {
        TAILQ_INSERT_HEAD(&embedded->uncommitted, job, siblings);
        await_commit(embedded);
    }
}

// Returns true if the unit's reply may be shown now. Otherwise queues the job until the log has
// committed what the unit saw.
static bool finish_or_await_commit(struct embedded *embedded, struct job *job) {
    job->position = MAX(job->position, job->unit.position);
    job->state = JOB_IDLE;
    if (job->provisional || job->position <= engine_committed(embedded->engine))
        return true;
    queue_until_committed(embedded, job);
    return false;
}

static void stop_waiting(struct embedded *embedded, struct job *job) {
    engine_stop_waiting(embedded->worker, &job->waiter);
    job_cancel_wakeups(job, embedded->loop);
    quota_hold(embedded->backend.buffered, &job->wait_share, 0);
}

// The woken waiter usually runs within a turn or two of the loop, unless its worker is busy.
static void retry_soon(struct embedded *embedded, struct job *job) {
    if (job->state != JOB_WAITING)
        job->state = JOB_PENDING;
    if (++job->retries < QUICK_RETRIES)
        loop_post(embedded->loop, &job->woken);
    else
        loop_start_timer(embedded->loop, &job->recheck, 1);
}

// Returns false if the job has to wait, or to give way.
static bool run_job(struct embedded *embedded, struct job *job) {
    engine_continue_from(embedded->worker, job->position);
    const struct step *stood_at = job->unit.gave_way_at;
    bool finished = engine_run(embedded->worker, &job->unit, &job->waiter);
    if (job->unit.gave_way_at != stood_at)
        job->retries = 0;
    if (UNLIKELY(job->unit.gave_way_at)) {
        retry_soon(embedded, job);
        return false;
    }
    if (finished)
        return true;
    if (job->unit.recheck_ms)
        loop_start_timer(embedded->loop, &job->recheck, job->unit.recheck_ms);
    if (job->state != JOB_WAITING && job->unit.wait_ms)
        loop_start_timer(embedded->loop, &job->timeout, job->unit.wait_ms);
    job->state = JOB_WAITING;
    return false;
}

static void try_again(struct job *job) {
    struct embedded *embedded = embedded_of(job->backend);
    bool was_waiting = job->state == JOB_WAITING;
    if ((was_waiting || job->unit.may_wait) && job->is_wanted && !job->is_wanted(job)) {
        job->unit.outcome = UNIT_CANCELLED;
        job->unit.gave_way_at = NULL;
    } else if (!run_job(embedded, job)) {
        if (!was_waiting && job->state == JOB_WAITING && job->waits)
            job->waits(job);
        return;
    }
    stop_waiting(embedded, job);
    if (finish_or_await_commit(embedded, job))
        job->done(job);
}

static void wake(struct waiter *waiter) {
    struct job *job = CONTAINER_OF(waiter, struct job, waiter);
    loop_post(embedded_of(job->backend)->loop, &job->woken);
}

static size_t cost_of_waiting(const struct unit *unit) {
    size_t cost = 0;
    for (const struct step *step = unit->steps.first; step; step = step->next) {
        struct key_positions keys = command_named_keys(step->command, step->argv, step->argc);
        for (size_t i = 0; i < key_positions_total(&keys); i++)
            cost += WAIT_BYTES_PER_KEY + step->argv[key_positions_at(&keys, i)].len;
    }
    return cost;
}

static void refuse_wait(struct job *job) {
    reply_reset(&job->unit.reply);
    reply_error_as(&job->unit.reply, ERROR_UNAVAILABLE,
                   "UNAVAILABLE clients hold too much of --max-buffered to wait for so many keys");
    job->unit.outcome = UNIT_REFUSED;
    job->state = JOB_IDLE;
}

static bool start_job(struct embedded *embedded, struct job *job) {
    uint64_t congested_until = engine_congested_until(embedded->engine, &job->unit);
    job->deferred = congested_until;
    if (UNLIKELY(job->deferred)) {
        job->position = MAX(job->position, congested_until);
        queue_until_committed(embedded, job);
        return false;
    }
    struct quota *buffered = embedded->backend.buffered;
    size_t cost = job->unit.may_wait ? cost_of_waiting(&job->unit) : 0;
    if (UNLIKELY(cost > QUOTA_UNCOUNTED) && cost > quota_room(buffered, 0)) {
        refuse_wait(job);
        return true;
    }
    if (run_job(embedded, job))
        return finish_or_await_commit(embedded, job);
    quota_hold(buffered, &job->wait_share, cost);
    return false;
}

static bool submit(struct backend *backend, struct job *job) {
    job->backend = backend;
    job->waiter.wake = wake;
    job->waiter.gives_way = true;
    job_init_wakeups(job, try_again);
    return start_job(embedded_of(backend), job);
}

static void cancel(struct backend *backend, struct job *job) {
    struct embedded *embedded = embedded_of(backend);
    if (job->state == JOB_WAITING || job->unit.gave_way_at)
        stop_waiting(embedded, job);
    else
        TAILQ_REMOVE(&embedded->uncommitted, job, siblings);
    job->unit.gave_way_at = NULL;
    job->state = JOB_IDLE;
}

static bool watch(struct backend *backend, struct slice key, struct waiter *waiter) {
    return engine_watch(embedded_of(backend)->worker, key, waiter);
}

static void unwatch(struct backend *backend, struct waiter *waiter) {
    engine_stop_waiting(embedded_of(backend)->worker, waiter);
}

static void prefetch_key(struct backend *backend, struct slice key, bool with_value) {
    engine_prefetch(embedded_of(backend)->engine, key, with_value);
}

static uint64_t committed_position(struct backend *backend) {
    return engine_committed(embedded_of(backend)->engine);
}

static void wake_observer(struct waiter *waiter) {
    struct observer *observer = CONTAINER_OF(waiter, struct observer, waiter);
    loop_post(observer->loop, &observer->changed);
}

static void observe(struct backend *backend, struct observer *observer) {
    if (!observer->loop) {
        observer->loop = embedded_of(backend)->loop;
        observer->waiter.wake = wake_observer;
    }
    engine_observe(embedded_of(backend)->worker, observer->keys, observer->key_count,
                   &observer->waiter);
}

static void stop_observing(struct backend *backend, struct observer *observer) {
    engine_stop_observing(embedded_of(backend)->worker, &observer->waiter);
}

static int64_t next_expiry(struct backend *backend, const struct observer *observer) {
    return engine_next_expiry(embedded_of(backend)->worker, observer->keys, observer->key_count);
}

static void embedded_free(struct backend *backend) {
    struct embedded *embedded = embedded_of(backend);
    engine_worker_free(embedded->worker);
    loop_cancel(embedded->loop, &embedded->request_commit);
    loop_cancel(embedded->loop, &embedded->committed);
    memory_free(embedded);
}

struct backend *embedded_new(struct engine *engine, struct loop *loop) {
    struct embedded *embedded = memory_alloc(sizeof *embedded);
    *embedded = (struct embedded){
        .backend = {submit, cancel, embedded_free, watch, unwatch, .prefetch = prefetch_key,
                    .committed = committed_position, .observe = observe,
                    .stop_observing = stop_observing, .next_expiry = next_expiry},
        .engine = engine,
        .worker = engine_worker_new(engine),
        .loop = loop,
        .request_commit = {request_commit},
        .committed = {release_committed}};
    TAILQ_INIT(&embedded->uncommitted);
    return &embedded->backend;
}
