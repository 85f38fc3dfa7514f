#include "keyspace/reclaimer.h"

#include <pthread.h>

#include "base/memory.h"
#include "base/thread.h"
#include "keyspace/entry.h"

// Up to these sizes, freeing takes less time than handing over.
#define MAX_ITEMS_FREED_AT_ONCE 512
#define MAX_BYTES_FREED_AT_ONCE (4 * MIB)

struct garbage {
    struct garbage *next;
    struct value value;
    struct table entries;
};

struct reclaimer {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct garbage *queue;
    bool working, stopping;
};

static void *reclaim_until_stopped(void *argument) {
    struct reclaimer *reclaimer = argument;
    pthread_mutex_lock(&reclaimer->lock);
    while (reclaimer->queue || !reclaimer->stopping) {
        struct garbage *garbage = reclaimer->queue;
        reclaimer->working = garbage != NULL;
        if (!garbage) {
            pthread_cond_broadcast(&reclaimer->changed);
            pthread_cond_wait(&reclaimer->changed, &reclaimer->lock);
            continue;
        }
        reclaimer->queue = garbage->next;
        pthread_mutex_unlock(&reclaimer->lock);
        value_free(&garbage->value);
        table_free(&garbage->entries, entry_free);
        memory_free(garbage);
        pthread_mutex_lock(&reclaimer->lock);
    }
    pthread_mutex_unlock(&reclaimer->lock);
    return NULL;
}

struct reclaimer *reclaimer_start(void) {
    struct reclaimer *reclaimer = memory_alloc(sizeof *reclaimer);
    *reclaimer =
        (struct reclaimer){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    reclaimer->thread = thread_start("reclaimer", reclaim_until_stopped, reclaimer);
    return reclaimer;
}

void reclaimer_stop(struct reclaimer *reclaimer) {
    pthread_mutex_lock(&reclaimer->lock);
    reclaimer->stopping = true;
    pthread_cond_broadcast(&reclaimer->changed);
    pthread_mutex_unlock(&reclaimer->lock);
    pthread_join(reclaimer->thread, NULL);
    memory_free(reclaimer);
}

static struct garbage *garbage_new(void) {
    struct garbage *garbage = memory_alloc_zeroed(sizeof *garbage);
    table_init(&garbage->entries, entry_name);
    return garbage;
}

static void hand_over(struct reclaimer *reclaimer, struct garbage *garbage) {
    pthread_mutex_lock(&reclaimer->lock);
    garbage->next = reclaimer->queue;
    reclaimer->queue = garbage;
    pthread_cond_broadcast(&reclaimer->changed);
    pthread_mutex_unlock(&reclaimer->lock);
}

void reclaim_value(struct reclaimer *reclaimer, struct value *value) {
    bool small = value->type == TYPE_STRING ? value_allocated(value) <= MAX_BYTES_FREED_AT_ONCE
                                            : value_blocks(value) <= MAX_ITEMS_FREED_AT_ONCE;
    if (small) {
        value_free(value);
        return;
    }
    struct garbage *garbage = garbage_new();
    garbage->value = *value;
    *value = (struct value){.type = value->type};
    hand_over(reclaimer, garbage);
}

void reclaim_entries(struct reclaimer *reclaimer, struct table *entries) {
    if (table_size(entries) == 0)
        return;
    struct garbage *garbage = garbage_new();
    garbage->entries = *entries;
    table_init(entries, entry_name);
    hand_over(reclaimer, garbage);
}

bool reclaimer_is_busy(struct reclaimer *reclaimer) {
    pthread_mutex_lock(&reclaimer->lock);
    bool busy = reclaimer->queue || reclaimer->working;
    pthread_mutex_unlock(&reclaimer->lock);
    return busy;
}

void reclaimer_drain(struct reclaimer *reclaimer) {
    pthread_mutex_lock(&reclaimer->lock);
    while (reclaimer->queue || reclaimer->working)
        pthread_cond_wait(&reclaimer->changed, &reclaimer->lock);
    pthread_mutex_unlock(&reclaimer->lock);
}
