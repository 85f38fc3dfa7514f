#include "engine/cron.h"

#include <semaphore.h>
#include <time.h>

#include "base/memory.h"
#include "base/thread.h"
#include "engine/memory_limit.h"
#include "keyspace/expiry.h"

#define RESIZE_STEPS 64
// It works for a shift, then rests: long while it finds little, and briefly while it finds much.
#define SHIFT_NS (1 * NS_PER_MS)
#define LONG_REST_NS (50 * NS_PER_MS)
#define SHORT_REST_NS (1 * NS_PER_MS)
#define MUCH_IS_ONE_IN 16

struct cron {
    struct engine_worker *worker;
    pthread_t thread;
    sem_t stop;
    size_t next_stripe;
};

// Returns false if the stripe needs no more work.
static bool tidy(struct cron *cron, size_t index, struct sweep_tally *total) {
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

// Returns how long to rest.
static int64_t work_a_shift(struct cron *cron) {
    if (!engine_is_ready(cron->worker->engine)) // the log may yet renew what has expired
        return LONG_REST_NS;
    int64_t end = clock_monotonic_ns() + SHIFT_NS;
    struct sweep_tally total = {0};
    for (size_t tidy_in_a_row = 0; tidy_in_a_row < STRIPE_COUNT && clock_monotonic_ns() < end;) {
        bool worked = tidy(cron, cron->next_stripe++ % STRIPE_COUNT, &total);
        tidy_in_a_row = worked ? 0 : tidy_in_a_row + 1;
    }
    if (memory_limit_evict_until(cron->worker, clock_monotonic_ns() + SHIFT_NS))
        return SHORT_REST_NS;
    return total.expired * MUCH_IS_ONE_IN > total.visited ? SHORT_REST_NS : LONG_REST_NS;
}

static void *work_until_stopped(void *argument) {
    struct cron *cron = argument;
    for (int64_t rest = LONG_REST_NS;; rest = work_a_shift(cron)) {
        int64_t until = clock_monotonic_ns() + rest;
        struct timespec time = {until / (1000 * NS_PER_MS), until % (1000 * NS_PER_MS)};
        if (sem_clockwait(&cron->stop, CLOCK_MONOTONIC, &time) == 0)
            return NULL;
    }
}

struct cron *cron_start(struct engine *engine) {
    struct cron *cron = memory_alloc_zeroed(sizeof *cron);
    cron->worker = engine_worker_new(engine);
    sem_init(&cron->stop, 0, 0);
    cron->thread = thread_start("cron", work_until_stopped, cron);
    return cron;
}

void cron_stop(struct cron *cron) {
    sem_post(&cron->stop);
    pthread_join(cron->thread, NULL);
    engine_worker_free(cron->worker);
    memory_free(cron);
}
