#include "engine/cron.h"

#include <semaphore.h>
#include <time.h>

#include "base/memory.h"
#include "base/slab.h"
#include "base/thread.h"
#include "engine/memory_limit.h"
#include "keyspace/expiry.h"

#define RESIZE_STEPS 64
// The thread works for a cycle, then sleeps: only briefly if it has left work undone.
#define CYCLE_NS (1 * NS_PER_MS)
#define LONG_SLEEP_NS (50 * NS_PER_MS)
#define SHORT_SLEEP_NS (1 * NS_PER_MS)

struct cron {
    struct engine_worker *worker;
    pthread_t thread;
    sem_t stop;
    size_t next_stripe;
    int64_t boot_time;
    bool behind;
};

// Returns the time up to which to sweep. That is a committed one (time.h), so that no reader has to
// wait for the disk because of a removal. A newer one is logged for the next cycle.
static int64_t log_time_if_due(struct cron *cron) {
    struct engine *engine = cron->worker->engine;
    struct lock_scope *scope = &cron->worker->dispatch.scope;
    worker_begin(cron->worker, UINT64_C(1) << cron->next_stripe % STRIPE_COUNT);
    int64_t now = scope->now;
    if (!cron->behind && expiry_due_stripes(engine->keyspace, now))
        scope->latest_expired = now - 1;
    int64_t committed = time_committed(engine);
    worker_commit(cron->worker);
    return MIN(now, committed);
}

// Returns false if the stripe needs no more work.
static bool sweep_stripe(struct cron *cron, size_t index, int64_t until) {
    struct engine *engine = cron->worker->engine;
    struct lock_scope *scope = &cron->worker->dispatch.scope;
    worker_begin(cron->worker, UINT64_C(1) << index);
    scope->now = MIN(scope->now, until);
    bool worked = expiry_sweep(scope, index);
    for (size_t space = 0; space < SPACE_COUNT; space++)
        worked |= table_rehash(&engine->keyspace->stripes[index].tables[space], RESIZE_STEPS);
    expiry_shrink_index(engine->keyspace, index);
    worker_commit(cron->worker);
    return worked;
}

// About once a day, so that the deadlines of the next seven weeks go on fitting in 32 bits.
static void advance_deadline_base(struct cron *cron, int64_t now) {
    struct keyspace *keyspace = cron->worker->engine->keyspace;
    if (expiry_next_base(keyspace, now) == keyspace->deadline_base)
        return;
    worker_begin(cron->worker, ALL_STRIPES);
    keyspace->deadline_base = expiry_next_base(keyspace, now);
    worker_commit(cron->worker);
}

// Returns how long to sleep.
static int64_t run_cycle(struct cron *cron) {
    struct engine *engine = cron->worker->engine;
    if (!engine_is_ready(engine)) // a later record may extend an expired TTL
        return LONG_SLEEP_NS;
    time_report_step_forward(engine, &cron->boot_time);
    int64_t until = log_time_if_due(cron), end = clock_monotonic_ns() + CYCLE_NS;
    for (size_t idle_in_a_row = 0; idle_in_a_row < STRIPE_COUNT && clock_monotonic_ns() < end;) {
        bool worked = sweep_stripe(cron, cron->next_stripe++ % STRIPE_COUNT, until);
        idle_in_a_row = worked ? 0 : idle_in_a_row + 1;
    }
    advance_deadline_base(cron, engine->keyspace->latest_time);
    cron->behind = expiry_due_stripes(engine->keyspace, until);
    cron->behind |= memory_limit_evict_until(cron->worker, clock_monotonic_ns() + CYCLE_NS);
    bool defragments = defragger_work_until(&engine->defragger, clock_monotonic_ns() + CYCLE_NS);
    return cron->behind || defragments ? SHORT_SLEEP_NS : LONG_SLEEP_NS;
}

static void *run(void *argument) {
    struct cron *cron = argument;
    for (int64_t pause = LONG_SLEEP_NS;; pause = run_cycle(cron)) {
        if (slab_make_huge())
            pause = SHORT_SLEEP_NS;
        int64_t until = clock_monotonic_ns() + pause;
        struct timespec time = {until / (1000 * NS_PER_MS), until % (1000 * NS_PER_MS)};
        if (sem_clockwait(&cron->stop, CLOCK_MONOTONIC, &time) == 0)
            return NULL;
    }
}

struct cron *cron_start(struct engine *engine) {
    struct cron *cron = memory_alloc_zeroed(sizeof *cron);
    cron->worker = engine_worker_new(engine);
    cron->boot_time = clock_boot_time_ms();
    sem_init(&cron->stop, 0, 0);
    cron->thread = thread_start("cron", run, cron);
    return cron;
}

void cron_stop(struct cron *cron) {
    sem_post(&cron->stop);
    pthread_join(cron->thread, NULL);
    engine_worker_free(cron->worker);
    memory_free(cron);
}
