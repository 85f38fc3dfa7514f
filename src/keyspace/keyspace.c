#include "keyspace/keyspace.h"

#include "base/memory.h"
#include "keyspace/entry.h"
#include "keyspace/reclaimer.h"
#include "keyspace/wait_queue.h"

struct keyspace *keyspace_new(const struct clock *clock) {
    struct keyspace *keyspace = memory_alloc_aligned(_Alignof(struct keyspace), sizeof *keyspace);
    memset(keyspace, 0, sizeof *keyspace);
    keyspace->clock = clock;
    keyspace->reclaimer = reclaimer_start();

    // A stripe is held for well under a microsecond, so spinning briefly beats sleeping.
    pthread_mutexattr_t adaptive;
    pthread_mutexattr_init(&adaptive);
    pthread_mutexattr_settype(&adaptive, PTHREAD_MUTEX_ADAPTIVE_NP);
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        struct stripe *stripe = &keyspace->stripes[i];
        pthread_mutex_init(&stripe->lock, &adaptive);
        for (size_t space = 0; space < SPACE_COUNT; space++)
            table_init(&stripe->tables[space], entry_name);
        table_init(&stripe->waits, wait_queue_name);
        for (size_t kind = 0; kind < DEADLINE_KINDS; kind++)
            keyspace->deadlines[kind][i].earliest = NO_DEADLINE;
    }
    pthread_mutexattr_destroy(&adaptive);
    return keyspace;
}

void keyspace_free(struct keyspace *keyspace) {
    reclaimer_stop(keyspace->reclaimer);
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        struct stripe *stripe = &keyspace->stripes[i];
        for (size_t space = 0; space < SPACE_COUNT; space++)
            table_free(&stripe->tables[space], entry_free);
        enum memory_use use = memory_set_use(MEMORY_SCRATCH);
        table_free(&stripe->waits, NULL);
        memory_set_use(use);
        for (size_t kind = 0; kind < DEADLINE_KINDS; kind++)
            deadlines_free(&keyspace->deadlines[kind][i]);
        pthread_mutex_destroy(&stripe->lock);
    }
    memory_free(keyspace);
}

void keyspace_prefetch_bucket(struct keyspace *keyspace, uint64_t hash) {
    struct stripe *stripe = keyspace_stripe(keyspace, hash);
    if (pthread_mutex_trylock(&stripe->lock) != 0)
        return;
    table_prefetch(&stripe->tables[SPACE_KEYS], hash);
    pthread_mutex_unlock(&stripe->lock);
}

void keyspace_prefetch_entry(struct keyspace *keyspace, uint64_t hash) {
    struct stripe *stripe = keyspace_stripe(keyspace, hash);
    if (pthread_mutex_trylock(&stripe->lock) != 0)
        return;
    table_prefetch_item(&stripe->tables[SPACE_KEYS], hash);
    pthread_mutex_unlock(&stripe->lock);
}
