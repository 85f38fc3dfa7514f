#include "storage/log.h"

#include <errno.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/codec.h"
#include "base/memory.h"
#include "base/thread.h"
#include "storage/log_file.h"

#define DEFAULT_RESERVE (16 * MIB)
// This fraction of the reserve is held back, because a command may log more than its arguments.
#define MARGIN_DIVISOR 16
#define LARGE_GROUP MIB
#define KEPT_GROUP_CAPACITY (4 * MIB)

#define TICK_NS (10 * NS_PER_MS)
#define SEAL_AFTER_NS (50 * NS_PER_MS)
#define SYNC_EVERY_NS (1000 * NS_PER_MS)

struct log {
    // Guards this group of fields. It is never held across a call to the disk.
    pthread_mutex_t lock;
    struct buffer pending; // a frame that has been begun
    struct buffer ending;  // the last frame of the current file, while `switching`
    uint64_t ending_position;
    LIST_HEAD(, log_watcher) watchers;
    uint64_t wanted;
    bool switching, waits_for_space, idle, closing;
    pthread_cond_t work, switched;
    _Atomic uint64_t appended;

    // Held while watchers are called.
    pthread_mutex_t notify_lock;
    _Atomic uint64_t committed;

    // Guards allocation, and the thread's changes of `current` and `next`.
    pthread_mutex_t space_lock;
    struct log_file *current, *next;
    _Atomic int64_t offset_of_zero; // add a position to get its offset in the current file
    _Atomic uint64_t allocated;     // of the current file
    _Atomic bool full;

    // Used only by the log's thread.
    pthread_t thread;
    struct log_options options;
    struct buffer writing, due_watchers;
    int64_t written_at, synced_at;
    struct histogram sync_times;
};

// Space.

static size_t margin(const struct log *log) {
    return log->options.reserve / MARGIN_DIVISOR;
}

static uint64_t file_size_plus(const struct log *log, size_t extra) {
    return log->offset_of_zero + log->appended + extra;
}

static bool allocate(struct log *log, size_t extra) {
    pthread_mutex_lock(&log->space_lock);
    bool fits = log_file_allocate(log->current, file_size_plus(log, extra));
    log->allocated = log->current->allocated;
    pthread_mutex_unlock(&log->space_lock);
    return fits;
}

static void set_full(struct log *log, bool full) {
    if (atomic_exchange(&log->full, full) != full)
        notice(full ? "the disk is full: writes are refused until there is space"
                    : "the disk has space again");
}

// If the disk has no space for the whole reserve, twice the margin is enough to accept writes.
static void extend_reserve(struct log *log) {
    size_t reserve = log->options.reserve;
    if (file_size_plus(log, reserve / 2) > log->allocated)
        set_full(log, !allocate(log, reserve) && !allocate(log, 2 * margin(log)));
    else if (log->full)
        set_full(log, false);
}

bool log_has_space(struct log *log, size_t len) {
    if (UNLIKELY(log->full))
        return false;
    size_t extra = len + margin(log);
    return LIKELY(file_size_plus(log, extra) <= log->allocated) ||
           allocate(log, len + log->options.reserve) || allocate(log, extra);
}

bool log_is_full(const struct log *log) {
    return log->full;
}

// The log's thread.

struct due_watcher {
    void (*advanced)(void *context);
    void *context;
};

static void unwatch(struct log_watcher *watcher) {
    if (watcher->position)
        LIST_REMOVE(watcher, link);
    watcher->position = 0;
}

// Watchers are called outside `lock`: on a shared core, a worker that is woken runs at once.
static void commit(struct log *log, uint64_t position) {
    struct buffer *due = &log->due_watchers;
    pthread_mutex_lock(&log->notify_lock);
    pthread_mutex_lock(&log->lock);
    log->committed = position;
    for (struct log_watcher *watcher = LIST_FIRST(&log->watchers), *next; watcher; watcher = next) {
        next = LIST_NEXT(watcher, link);
        if (watcher->position > position)
            continue;
        struct due_watcher call = {watcher->advanced, watcher->context};
        buffer_append(due, (struct slice){(const char *)&call, sizeof call});
        unwatch(watcher);
    }
    pthread_mutex_unlock(&log->lock);
    for (; due->len; due->len -= sizeof(struct due_watcher)) {
        const struct due_watcher *call = (const struct due_watcher *)(due->data + due->len) - 1;
        call->advanced(call->context);
    }
    pthread_mutex_unlock(&log->notify_lock);
}

// Waits for space as long as it takes. False if the log was closed meanwhile.
static bool write_frame(struct log *log, struct buffer *frame, enum frame_kind kind) {
    bool waits_for_space = false;
    while (!log_file_append(log->current, frame, kind)) {
        set_full(log, true);
        pthread_mutex_lock(&log->lock);
        log->waits_for_space = waits_for_space = true;
        pthread_cond_broadcast(&log->switched);
        bool closing = log->closing;
        if (!closing)
            condition_wait_for(&log->work, &log->lock, TICK_NS);
        pthread_mutex_unlock(&log->lock);
        if (closing)
            return false;
    }
    if (waits_for_space) {
        pthread_mutex_lock(&log->lock);
        log->waits_for_space = false;
        pthread_mutex_unlock(&log->lock);
    }
    return true;
}

static void sync_current(struct log *log) {
    if (log->current->synced == log->current->end)
        return;
    int64_t began = clock_monotonic_ns();
    log_file_sync(log->current);
    histogram_add(&log->sync_times, clock_monotonic_ns() - began);
}

const struct histogram *log_sync_times(const struct log *log) {
    return &log->sync_times;
}

static bool finish_switch(struct log *log) {
    struct log_file *old = log->current;
    if (!write_frame(log, &log->ending, FRAME_LAST))
        return false;
    sync_current(log);
    commit(log, log->ending_position);
    buffer_free(&log->ending);

    pthread_mutex_lock(&log->space_lock);
    log->current = log->next;
    log->next = NULL;
    log->offset_of_zero = (int64_t)(log->current->end - log->ending_position);
    log->allocated = log->current->allocated;
    pthread_mutex_unlock(&log->space_lock);
    log_file_close(old);

    pthread_mutex_lock(&log->lock);
    log->switching = false;
    pthread_cond_broadcast(&log->switched);
    pthread_mutex_unlock(&log->lock);
    return true;
}

static bool write_group(struct log *log, uint64_t position) {
    if (!write_frame(log, &log->writing, FRAME_DATA))
        return false;
    log->offset_of_zero = (int64_t)(log->current->end - position);
    if (!log->options.sync_every_second) {
        log_file_zero_ahead(log->current, log->writing.len);
        sync_current(log);
    }
    commit(log, position);
    if (log->options.sync_every_second)
        log_file_write_back(log->current);
    if (log->writing.capacity > KEPT_GROUP_CAPACITY)
        buffer_free(&log->writing);
    frame_begin(&log->writing);
    return true;
}

static void run_periodic_tasks(struct log *log, bool wrote) {
    int64_t now = clock_monotonic_ns();
    if (wrote)
        log->written_at = now;
    extend_reserve(log);
    if (log->options.sync_every_second && now - log->synced_at < SYNC_EVERY_NS)
        return;
    log->synced_at = now;
    sync_current(log);
    if (now - log->written_at >= SEAL_AFTER_NS)
        log_file_seal(log->current);
}

// With `lock` held. Sleeps for at most a tick, or until woken if the log is idle.
static void await_work(struct log *log) {
    size_t gathered = frame_payload_len(&log->pending);
    if (log->closing || log->switching || log->wanted > log->committed || gathered >= LARGE_GROUP)
        return;
    log->idle = !gathered && log->current->sealed && !log->full;
    if (log->idle)
        pthread_cond_wait(&log->work, &log->lock);
    else
        condition_wait_for(&log->work, &log->lock, TICK_NS);
    log->idle = false;
}

static void *run(void *context) {
    struct log *log = context;
    for (bool closing = false; !closing;) {
        pthread_mutex_lock(&log->lock);
        await_work(log);
        struct buffer group = log->pending;
        log->pending = log->writing;
        log->writing = group;
        uint64_t position = log->appended;
        bool switching = log->switching, writes = frame_payload_len(&group) > 0;
        closing = log->closing;
        pthread_mutex_unlock(&log->lock);

        if ((switching && !finish_switch(log)) || (writes && !write_group(log, position)))
            break;
        run_periodic_tasks(log, writes);
    }
    log_file_seal(log->current);
    return NULL;
}

// Called from other threads.

// Syncs every log file first: a killed process may have left some unsynced, and clients are about
// to see the data that was read from them.
static struct log_file *resume(struct disk *disk, struct folder_contents contents,
                               struct log_end end, struct failure *failure) {
    for (uint64_t earlier = folder_first_log(contents); earlier < end.generation; earlier++) {
        struct log_file *file = log_file_resume(disk, earlier, UINT64_MAX, failure);
        if (!file)
            return NULL;
        log_file_close(file);
    }
    if (!folder_remove_obsolete(disk, (struct folder_contents){contents.snapshot, end.generation},
                                failure))
        return NULL;
    return end.offset ? log_file_resume(disk, end.generation, end.offset, failure)
                      : log_file_create(disk, end.generation, failure);
}

struct log *log_open(struct disk *disk, struct folder_contents contents, struct log_end end,
                     struct log_options options, struct failure *failure) {
    struct log_file *file = resume(disk, contents, end, failure);
    if (!file)
        return NULL;
    struct log *log = memory_alloc(sizeof *log);
    *log = (struct log){
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .notify_lock = PTHREAD_MUTEX_INITIALIZER,
        .space_lock = PTHREAD_MUTEX_INITIALIZER,
        .work = PTHREAD_COND_INITIALIZER,
        .switched = PTHREAD_COND_INITIALIZER,
        .current = file,
        .offset_of_zero = (int64_t)file->end,
        .options = options,
    };
    if (!options.reserve)
        log->options.reserve = DEFAULT_RESERVE;
    frame_begin(&log->pending);
    frame_begin(&log->writing);
    extend_reserve(log);
    log->thread = thread_start("log", run, log);
    return log;
}

static void unlock_and_wake(struct log *log, bool wake) {
    pthread_mutex_unlock(&log->lock);
    if (wake)
        pthread_cond_signal(&log->work);
}

void log_close(struct log *log) {
    pthread_mutex_lock(&log->lock);
    log->closing = true;
    unlock_and_wake(log, true);
    pthread_join(log->thread, NULL);
    log_file_close(log->current);
    if (log->next)
        log_file_close(log->next);
    buffer_free(&log->pending);
    buffer_free(&log->ending);
    buffer_free(&log->writing);
    buffer_free(&log->due_watchers);
    memory_free(log);
}

uint64_t log_append(struct log *log, struct slice record) {
    pthread_mutex_lock(&log->lock);
    size_t before = log->pending.len;
    encode_bytes(&log->pending, record);
    uint64_t position = log->appended + (log->pending.len - before);
    atomic_store_explicit(&log->appended, position, memory_order_relaxed);
    bool wake = log->idle || (before < LARGE_GROUP && log->pending.len >= LARGE_GROUP);
    log->idle = false;
    unlock_and_wake(log, wake);
    return position;
}

uint64_t log_appended(const struct log *log) {
    return log->appended;
}

uint64_t log_committed(const struct log *log) {
    return log->committed;
}

bool log_notify_at(struct log *log, struct log_watcher *watcher, uint64_t position,
                   void (*advanced)(void *), void *context) {
    pthread_mutex_lock(&log->lock);
    unwatch(watcher);
    bool waits = position > log->committed, wake = waits && position > log->wanted;
    if (waits) {
        *watcher =
            (struct log_watcher){.position = position, .advanced = advanced, .context = context};
        LIST_INSERT_HEAD(&log->watchers, watcher, link);
        log->wanted = MAX(log->wanted, position);
    }
    unlock_and_wake(log, wake);
    return waits;
}

void log_cancel_notify(struct log *log, struct log_watcher *watcher) {
    pthread_mutex_lock(&log->notify_lock);
    pthread_mutex_lock(&log->lock);
    unwatch(watcher);
    pthread_mutex_unlock(&log->lock);
    pthread_mutex_unlock(&log->notify_lock);
}

static bool fail_for_space(struct failure *failure) {
    failure_set(failure, "the disk is full");
    failure->error = ENOSPC;
    return false;
}

bool log_await_switch(struct log *log, struct failure *failure) {
    pthread_mutex_lock(&log->lock);
    while (log->switching && !log->waits_for_space)
        pthread_cond_wait(&log->switched, &log->lock);
    bool switched = !log->switching;
    pthread_mutex_unlock(&log->lock);
    return switched || fail_for_space(failure);
}

uint64_t log_prepare_switch(struct log *log, struct failure *failure) {
    if (!log_await_switch(log, failure))
        return 0;
    if (log->full)
        return fail_for_space(failure);
    const struct file *current = &log->current->file;
    if (!log->next) // otherwise an abandoned switch has made it already
        log->next = log_file_create(current->disk, current->generation + 1, failure);
    if (!log->next)
        return 0;
    // If this fails, the new file gets the space that the old one gives back.
    log_file_allocate(log->next, log->options.reserve);
    return log->next->file.generation;
}

uint64_t log_switch(struct log *log) {
    pthread_mutex_lock(&log->lock);
    log->ending = log->pending;
    uint64_t position = log->ending_position = log->appended;
    log->pending = (struct buffer){0};
    frame_begin(&log->pending);
    log->switching = true;
    unlock_and_wake(log, true);
    return position;
}
