#include "storage/log.h"

#include <errno.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/codec.h"
#include "base/memory.h"
#include "base/thread.h"
#include "storage/syncer.h"

#define DEFAULT_RESERVE (16 * MIB)
// This fraction of the reserve is held back, because a command may log more than its arguments.
#define MARGIN_DIVISOR 16
#define LARGE_GROUP MIB
#define KEPT_GROUP_CAPACITY (4 * MIB)

#define TICK_NS (10 * NS_PER_MS)
#define SEAL_AFTER_NS (50 * NS_PER_MS)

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

    // Keeps `current` from being replaced while space is allocated in it.
    pthread_mutex_t space_lock;
    struct log_file *current, *next;
    _Atomic int64_t offset_of_zero; // add a position to get its offset in the current file
    _Atomic uint64_t allocated;     // of the current file
    _Atomic bool full;

    struct syncer *syncer;      // NULL if the log's thread syncs every group itself
    _Atomic int64_t busy_since; // when the log's thread began to write a group; 0 while it sleeps

    // Used only by the log's thread.
    pthread_t thread;
    struct log_options options;
    struct buffer writing, due_watchers;
    int64_t written_at;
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
        notice_at(full ? NOTICE_ERROR : NOTICE_INFO,
                  full ? "the disk is full: writes are refused until there is space"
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

bool log_is_congested(const struct log *log, size_t len) {
    uint64_t committed = log->committed, backlog = log->appended - committed;
    return backlog && !log->full &&
           (backlog >= log->options.max_backlog ||
            file_size_plus(log, len + margin(log)) > log->allocated);
}

bool log_is_stalled(const struct log *log) {
    int64_t since = log->busy_since;
    return (since && clock_monotonic_ns() - since > DISK_STALL_NS) ||
           (log->syncer && syncer_is_stalled(log->syncer));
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

const struct histogram *log_sync_times(const struct log *log) {
    return &log->sync_times;
}

static bool finish_switch(struct log *log) {
    struct log_file *old = log->current;
    if (!write_frame(log, &log->ending, FRAME_LAST))
        return false;
    if (!log->syncer)
        log_file_sync(old, &log->sync_times);
    commit(log, log->ending_position);
    buffer_free(&log->ending);

    pthread_mutex_lock(&log->space_lock);
    log->current = log->next;
    log->next = NULL;
    log->offset_of_zero = (int64_t)(log->current->end - log->ending_position);
    log->allocated = log->current->allocated;
    pthread_mutex_unlock(&log->space_lock);
    if (log->syncer)
        syncer_switch(log->syncer, log->current);
    else
        log_file_close(old);

    pthread_mutex_lock(&log->lock);
    log->switching = false;
    pthread_cond_broadcast(&log->switched);
    pthread_mutex_unlock(&log->lock);
    return true;
}

static bool write_group(struct log *log, uint64_t position) {
    extend_reserve(log); // for the records that will gather during this write
    if (!write_frame(log, &log->writing, FRAME_DATA))
        return false;
    log->offset_of_zero = (int64_t)(log->current->end - position);
    if (!log->syncer) {
        log_file_zero_ahead(log->current, log->writing.len);
        log_file_sync(log->current, &log->sync_times);
    }
    commit(log, position);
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
    if (now - log->written_at < SEAL_AFTER_NS)
        return;
    if (log->syncer)
        log_file_seal(log->current);
    else
        log_file_sync_and_seal(log->current);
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

        log->busy_since = clock_monotonic_ns();
        if (log->syncer)
            syncer_await_disk(log->syncer);
        if ((switching && !finish_switch(log)) || (writes && !write_group(log, position)))
            break;
        run_periodic_tasks(log, writes);
        log->busy_since = 0;
    }
    return NULL;
}

// Called from other threads.

static bool fail_for_space(struct failure *failure) {
    failure_set(failure, "the disk is full");
    failure->error = ENOSPC;
    return false;
}

// The format in a file's header says what its commands mean, so one file never holds two.
static struct log_file *continue_in_new_file(struct log_file *old, struct failure *failure) {
    struct log_file *next = log_file_create(old->file.disk, old->file.generation + 1, failure);
    struct buffer last = {0};
    frame_begin(&last);
    if (next && !log_file_append(old, &last, FRAME_LAST)) {
        fail_for_space(failure);
        log_file_close(next);
        next = NULL;
    }
    log_file_sync(old, NULL);
    log_file_close(old);
    buffer_free(&last);
    return next;
}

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
    if (!end.offset)
        return log_file_create(disk, end.generation, failure);
    struct log_file *file = log_file_resume(disk, end.generation, end.offset, failure);
    return file && file->file.format != DATA_FORMAT ? continue_in_new_file(file, failure) : file;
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
    if (options.sync_every_second)
        log->syncer = syncer_start(file, &log->sync_times);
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
    if (log->syncer)
        syncer_stop(log->syncer);
    log_file_sync_and_seal(log->current);
    log_file_close(log->current);
    if (log->next)
        log_file_close(log->next);
    buffer_free(&log->pending);
    buffer_free(&log->ending);
    buffer_free(&log->writing);
    buffer_free(&log->due_watchers);
    memory_free(log);
}

// A large record's buffer becomes the pending frame, so that the record is never in memory twice.
static void adopt_record(struct buffer *pending, struct buffer *record) {
    size_t len = record->len;
    encode_unsigned(pending, len);
    buffer_extend(record, pending->len);
    memmove(record->data + pending->len, record->data, len);
    memcpy(record->data, pending->data, pending->len);
    buffer_free(pending);
    *pending = *record;
    *record = (struct buffer){0};
}

uint64_t log_append(struct log *log, struct buffer *record) {
    pthread_mutex_lock(&log->lock);
    size_t before = log->pending.len;
    if (UNLIKELY(record->len > MAX(KEPT_GROUP_CAPACITY, before)))
        adopt_record(&log->pending, record);
    else
        encode_bytes(&log->pending, buffer_slice(record));
    uint64_t position = log->appended + (log->pending.len - before);
    atomic_store_explicit(&log->appended, position, memory_order_relaxed);
    bool wake = log->idle || (before < LARGE_GROUP && log->pending.len >= LARGE_GROUP);
    log->idle = false;
    unlock_and_wake(log, wake);
    buffer_reset(record);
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

bool log_await_switch(struct log *log, struct failure *failure) {
    pthread_mutex_lock(&log->lock);
    while (log->switching && !log->waits_for_space)
        pthread_cond_wait(&log->switched, &log->lock);
    bool switched = !log->switching;
    pthread_mutex_unlock(&log->lock);
    if (switched && log->syncer)
        syncer_await_switch(log->syncer);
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
