#include "storage/syncer.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"

#define SYNC_EVERY_NS (1000 * NS_PER_MS)

struct syncer {
    pthread_t thread;
    struct histogram *times;
    _Atomic int64_t busy_since; // 0 between syncs

    pthread_mutex_t lock; // never held across a call to the disk
    pthread_cond_t changed;
    struct log_file *current, *ended;
    bool stopping;
};

// Called with the lock held.
static void sync_files(struct syncer *syncer) {
    struct log_file *current = syncer->current, *ended = syncer->ended;
    syncer->busy_since = clock_monotonic_ns();
    pthread_mutex_unlock(&syncer->lock);
    if (ended) {
        log_file_sync(ended, syncer->times);
        log_file_close(ended);
    }
    log_file_sync(current, syncer->times);
    pthread_mutex_lock(&syncer->lock);
    syncer->busy_since = 0;
    if (ended)
        syncer->ended = NULL;
    pthread_cond_broadcast(&syncer->changed);
}

static void *run(void *context) {
    struct syncer *syncer = context;
    pthread_mutex_lock(&syncer->lock);
    for (int64_t due = clock_monotonic_ns() + SYNC_EVERY_NS; syncer->ended || !syncer->stopping;) {
        int64_t now = clock_monotonic_ns();
        if (now < due && !syncer->ended) {
            condition_wait_for(&syncer->changed, &syncer->lock, due - now);
            continue;
        }
        due = now + SYNC_EVERY_NS;
        sync_files(syncer);
    }
    pthread_mutex_unlock(&syncer->lock);
    return NULL;
}

struct syncer *syncer_start(struct log_file *file, struct histogram *times) {
    struct syncer *syncer = memory_alloc(sizeof *syncer);
    *syncer = (struct syncer){.times = times,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .current = file};
    syncer->thread = thread_start("syncer", run, syncer);
    return syncer;
}

void syncer_stop(struct syncer *syncer) {
    pthread_mutex_lock(&syncer->lock);
    syncer->stopping = true;
    pthread_cond_broadcast(&syncer->changed);
    pthread_mutex_unlock(&syncer->lock);
    pthread_join(syncer->thread, NULL);
    memory_free(syncer);
}

void syncer_switch(struct syncer *syncer, struct log_file *next) {
    next->synced = 0; // its frames must not vouch for the ended file: see log_reader.c
    pthread_mutex_lock(&syncer->lock);
    syncer->ended = syncer->current;
    syncer->current = next;
    pthread_cond_broadcast(&syncer->changed);
    pthread_mutex_unlock(&syncer->lock);
}

void syncer_await_switch(struct syncer *syncer) {
    pthread_mutex_lock(&syncer->lock);
    while (syncer->ended)
        pthread_cond_wait(&syncer->changed, &syncer->lock);
    pthread_mutex_unlock(&syncer->lock);
}

bool syncer_is_stalled(const struct syncer *syncer) {
    int64_t since = syncer->busy_since;
    return since && clock_monotonic_ns() - since > DISK_STALL_NS;
}

void syncer_await_disk(struct syncer *syncer) {
    pthread_mutex_lock(&syncer->lock);
    while (syncer_is_stalled(syncer))
        pthread_cond_wait(&syncer->changed, &syncer->lock);
    pthread_mutex_unlock(&syncer->lock);
}
