#include "keyspace/keyspace.h"

#include "base/memory.h"
#include "keyspace/entry.h"
#include "keyspace/reclaimer.h"
#include "keyspace/wait_queue.h"

struct keyspace *keyspace_new(const struct clock *clock) {
    struct keyspace *keyspace = memory_alloc_aligned(_Alignof(struct keyspace), sizeof *keyspace);
    memset(keyspace, 0, sizeof *keyspace);
    keyspace->clock = clock;
    keyspace->deadline_base = clock->now(clock);
    keyspace->reclaimer = reclaimer_start();

    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        struct stripe *stripe = &keyspace->stripes[i];
        for (size_t space = 0; space < SPACE_COUNT; space++)
            table_init(&stripe->tables[space], entry_name);
        table_init(&stripe->waits, wait_queue_name);
        for (size_t kind = 0; kind < DEADLINE_KINDS; kind++)
            keyspace->deadlines[kind][i].earliest = NO_DEADLINE;
    }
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
    }
    memory_free(keyspace);
}
