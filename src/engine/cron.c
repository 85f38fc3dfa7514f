#include "engine/cron.h"

#include <semaphore.h>
#include <time.h>

#include "base/memory.h"
#include "base/thread.h"
#include "engine/memory_limit.h"
#include "keyspace/expiry.h"

#define RESIZE_STEPS 64
// The thread works for a cycle, then sleeps: only briefly if many of the keys it saw had expired.
#define CYCLE_NS (1 * NS_PER_MS)
#define LONG_SLEEP_NS (50 * NS_PER_MS)
#define SHORT_SLEEP_NS (1 * NS_PER_MS)
#define BUSY_IF_ONE_IN 16

struct cron {
    struct engine_worker *worker;
    pthread_t thread;
    sem_t stop;
    size_t next_stripe;
};

// Returns false if the stripe needs no more work.
static bool sweep_stripe(struct cron *cron, size_t index, struct sweep_tally *total) {
    struct lock_scope *scope = &cron->worker->dispatch.scope;
    struct stripe *stripe = &scope->keyspace->stripes[index];
    worker_begin(cron->worker, UINT64_C(1) << index);
    struct sweep_tally tally = expiry_sweep(scope, stripe);
    bool resizing = false;
    for (size_t space = 0; space < SPACE_COUNT; space++)
        resizing |= table_settle(&stripe->tables[space], RESIZE_STEPS);
    worker_commit(cron->worker);
    total->visited += tally.visited;
    total->expired += tally.expired;
    return tally.visited || resizing;
}

// Returns how long to sleep.
static int64_t run_cycle(struct cron *cron) {
    if (!engine_is_ready(cron->worker->engine)) // a later record may extend an expired TTL
        return LONG_SLEEP_NS;
    int64_t end = clock_monotonic_ns() + CYCLE_NS;
    struct sweep_tally total = {0};
    for (size_t idle_in_a_row = 0; idle_in_a_row < STRIPE_COUNT && clock_monotonic_ns() < end;) {
        bool worked = sweep_stripe(cron, cron->next_stripe++ % STRIPE_COUNT, &total);
        idle_in_a_row = worked ? 0 : idle_in_a_row + 1;
    }
    if (memory_limit_evict_until(cron->worker, clock_monotonic_ns() + CYCLE_NS))
        return SHORT_SLEEP_NS;
    return total.expired * BUSY_IF_ONE_IN > total.visited ? SHORT_SLEEP_NS : LONG_SLEEP_NS;
}

static void *run(void *argument) {
    struct cron *cron = argument;
    for (int64_t pause = LONG_SLEEP_NS;; pause = run_cycle(cron)) {
        int64_t until = clock_monotonic_ns() + pause;
        struct timespec time = {until / (1000 * NS_PER_MS), until % (1000 * NS_PER_MS)};
        if (sem_clockwait(&cron->stop, CLOCK_MONOTONIC, &time) == 0)
            return NULL;
    }
}

struct cron *cron_start(struct engine *engine) {
    struct cron *cron = memory_alloc_zeroed(sizeof *cron);
    cron->worker = engine_worker_new(engine);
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
