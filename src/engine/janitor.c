#include "engine/janitor.h"

#include <semaphore.h>
#include <time.h>

#include "base/memory.h"
#include "base/thread.h"
#include "engine/room.h"
#include "keyspace/expiry.h"

#define RESIZE_STEPS 64
// It works for a shift, then rests: long while it finds little, and briefly while it finds much.
#define SHIFT_NS (1 * NS_PER_MS)
#define LONG_REST_NS (50 * NS_PER_MS)
#define SHORT_REST_NS (1 * NS_PER_MS)
#define MUCH_IS_ONE_IN 16

struct janitor {
    struct engine_worker *worker;
    pthread_t thread;
    sem_t stop;
    size_t next_stripe;
};

// Returns false if the stripe needs no more work.
static bool tidy(struct janitor *janitor, size_t index, struct sweep_tally *total) {
    struct transaction *transaction = &janitor->worker->dispatch.transaction;
    struct stripe *stripe = &transaction->keyspace->stripes[index];
    worker_begin(janitor->worker, UINT64_C(1) << index);
    struct sweep_tally tally = expiry_sweep(transaction, stripe);
    bool resizing = false;
    for (size_t space = 0; space < SPACE_COUNT; space++)
        resizing |= table_settle(&stripe->tables[space], RESIZE_STEPS);
    worker_commit(janitor->worker);
    total->visited += tally.visited;
    total->expired += tally.expired;
    return tally.visited || resizing;
}

// Returns how long to rest.
static int64_t work_a_shift(struct janitor *janitor) {
    if (!engine_is_ready(janitor->worker->engine)) // the log may yet renew what has expired
        return LONG_REST_NS;
    int64_t end = clock_monotonic_ns() + SHIFT_NS;
    struct sweep_tally total = {0};
    for (size_t tidy_in_a_row = 0; tidy_in_a_row < STRIPE_COUNT && clock_monotonic_ns() < end;) {
        bool worked = tidy(janitor, janitor->next_stripe++ % STRIPE_COUNT, &total);
        tidy_in_a_row = worked ? 0 : tidy_in_a_row + 1;
    }
    if (room_catch_up(janitor->worker, clock_monotonic_ns() + SHIFT_NS))
        return SHORT_REST_NS;
    return total.expired * MUCH_IS_ONE_IN > total.visited ? SHORT_REST_NS : LONG_REST_NS;
}

static void *work_until_stopped(void *argument) {
    struct janitor *janitor = argument;
    for (int64_t rest = LONG_REST_NS;; rest = work_a_shift(janitor)) {
        int64_t until = clock_monotonic_ns() + rest;
        struct timespec time = {until / (1000 * NS_PER_MS), until % (1000 * NS_PER_MS)};
        if (sem_clockwait(&janitor->stop, CLOCK_MONOTONIC, &time) == 0)
            return NULL;
    }
}

struct janitor *janitor_start(struct engine *engine) {
    struct janitor *janitor = memory_alloc_zeroed(sizeof *janitor);
    janitor->worker = engine_worker_new(engine);
    sem_init(&janitor->stop, 0, 0);
    janitor->thread = thread_start("janitor", work_until_stopped, janitor);
    return janitor;
}

void janitor_stop(struct janitor *janitor) {
    sem_post(&janitor->stop);
    pthread_join(janitor->thread, NULL);
    engine_worker_free(janitor->worker);
    memory_free(janitor);
}
