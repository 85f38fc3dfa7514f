#include "engine/persistence.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>

#include "base/memory.h"
#include "base/thread.h"
#include "engine/recovery.h"
#include "engine/snapshot.h"

#define DEFAULT_SNAPSHOT_FLOOR (64 * MIB)
// Less than the 2 s that are promised, because the log goes on growing during the snapshot.
#define DEFAULT_REPLAY_LIMIT_NS (1500 * NS_PER_MS)
// Reading and decoding the log, which the commands did not have to do when they first ran.
#define REPLAY_NS_PER_BYTE 2
#define MAX_LOG_BACKLOG (64 * MIB)
#define STOP_PATIENCE_NS (5000 * NS_PER_MS)
#define CHECK_EVERY_NS (100 * NS_PER_MS)
// A recovery this short is waited for, so that a small server never answers that it is loading.
#define SHORT_RECOVERY_NS (250 * NS_PER_MS)
// The writes that made a snapshot give up may keep coming, so after this many they wait for it.
#define MOST_RESTARTS 2
#define FIRST_RETRY_NS (1000 * NS_PER_MS)
#define LAST_RETRY_NS (64 * FIRST_RETRY_NS)

LIST_HEAD(requests, snapshot_request);

struct persistence {
    struct engine *engine;
    struct disk *disk;
    struct recovery recovery;
    pthread_t thread;
    _Atomic bool stop, abandon; // the second ends a snapshot that is under way

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct failure *opener_failure; // where to report a failure, while engine_open waits
    bool failed, save_soon, stopped;
    struct requests waiting, active; // for the next snapshot, and for the one under way
    struct durability_status status;
    int64_t log_start; // the position from which the log has grown since the snapshot

    // Used only by the persistence thread.
    size_t memory_at_snapshot;
    int64_t work_at_snapshot; // of engine->write_ns
    int64_t load_ns;          // about how long the snapshot takes to load
    int64_t retry_at, retry_delay;
};

// Recovery.

static void report_recovery(struct persistence *persistence, int64_t started) {
    const struct log_end *end = &persistence->recovery.end;
    if (end->lost_bytes)
        notice_warning("%s/%s ended in %" PRIu64
                       " bytes of an unfinished write, which were cut off",
                       persistence->disk->path, file_name(FILE_LOG, end->generation, "").text,
                       end->lost_bytes);
    if (persistence->engine->options.durability.folder &&
        !folder_is_empty(persistence->recovery.contents))
        notice("loaded %zu keys from %s in %.2f s", recovery_key_count(&persistence->recovery),
               persistence->disk->path, (double)(clock_monotonic_ns() - started) / 1e9);
}

static struct log *load(struct persistence *persistence, struct failure *failure) {
    const struct durability_options *options = &persistence->engine->options.durability;
    struct recovery *recovery = &persistence->recovery;
    int64_t started = clock_monotonic_ns();
    if (!recovery_run(recovery, failure)) {
        if (recovery->end.damaged || recovery->failed_commands) {
            struct failure cause = *failure;
            failure_set(failure, "%s. Restore a backup, or see what `structd repair` would drop",
                        cause.message);
        }
        return NULL;
    }
    const struct quota *buffered = persistence->engine->options.buffered;
    struct log_options log_options = {options->sync_every_second, options->log_reserve,
                                      buffered ? MIN(buffered->limit / 2, MAX_LOG_BACKLOG)
                                               : MAX_LOG_BACKLOG};
    struct log *log =
        log_open(persistence->disk, recovery->contents, recovery->end, log_options, failure);
    if (log)
        report_recovery(persistence, started);
    return log;
}

static bool recover(struct persistence *persistence) {
    struct failure failure;
    struct log *log = load(persistence, &failure);
    pthread_mutex_lock(&persistence->lock);
    if (!log && persistence->opener_failure)
        *persistence->opener_failure = failure;
    else if (!log && !persistence->stop)
        notice_fatal("%s", failure.message);
    persistence->failed = !log;
    persistence->memory_at_snapshot = memory_used();
    persistence->work_at_snapshot = -persistence->recovery.replay_ns;
    persistence->load_ns = persistence->recovery.snapshot_ns;
    persistence->log_start = -(int64_t)persistence->recovery.end.bytes;
    persistence->status.snapshot_bytes = persistence->recovery.snapshot_bytes;
    if (persistence->recovery.contents.snapshot)
        persistence->status.saved_at = persistence->recovery.snapshot_time;
    persistence->engine->log = log;
    pthread_cond_broadcast(&persistence->changed);
    pthread_mutex_unlock(&persistence->lock);
    return log;
}

// Backups.

struct backup {
    struct file file;
};

static struct backup *backup_open(struct disk *disk, uint64_t generation, struct failure *failure) {
    struct backup *backup = memory_alloc(sizeof *backup);
    if (file_open(&backup->file, disk, FILE_SNAPSHOT, generation, DISK_READ, failure) == FILE_OK)
        return backup;
    memory_free(backup);
    return NULL;
}

bool backup_read(struct backup *backup, char *bytes, size_t len, uint64_t offset) {
    struct disk *disk = backup->file.disk;
    return disk->read(disk, backup->file.handle, bytes, len, offset) == 0;
}

void backup_close(struct backup *backup) {
    file_close(&backup->file);
    memory_free(backup);
}

// Snapshots. These are called with the lock held.

static uint64_t log_bytes(const struct persistence *persistence) {
    return log_appended(persistence->engine->log) - persistence->log_start;
}

// Whether the folder is twice the size that a new snapshot would have. That size is estimated as
// the last snapshot's, scaled down by the share of memory that has been freed since.
static bool folder_is_too_large(const struct persistence *persistence) {
    double snapshot = (double)persistence->status.snapshot_bytes;
    double kept =
        MIN((double)(memory_used() + 1) / (double)(persistence->memory_at_snapshot + 1), 1);
    size_t floor = persistence->engine->options.durability.snapshot_floor ?: DEFAULT_SNAPSHOT_FLOOR;
    return snapshot + (double)log_bytes(persistence) > MAX((double)floor, 2 * snapshot * kept);
}

// Replay repeats the work of the commands, however few bytes they took to log.
static bool replay_is_too_long(const struct persistence *persistence) {
    const struct engine *engine = persistence->engine;
    int64_t bytes = (int64_t)log_bytes(persistence);
    int64_t replay_ns =
        engine->write_ns - persistence->work_at_snapshot + bytes * REPLAY_NS_PER_BYTE;
    int64_t limit = engine->options.durability.replay_limit_ns ?: DEFAULT_REPLAY_LIMIT_NS;
    return bytes && replay_ns > MAX(limit, persistence->load_ns);
}

static bool snapshot_is_due(const struct persistence *persistence) {
    return (folder_is_too_large(persistence) || replay_is_too_long(persistence)) &&
           clock_monotonic_ns() >= persistence->retry_at;
}

static struct snapshot_request *take_first(struct requests *requests) {
    struct snapshot_request *request = LIST_FIRST(requests);
    if (request) {
        LIST_REMOVE(request, link);
        request->listed = false;
    }
    return request;
}

static void enqueue(struct requests *requests, struct snapshot_request *request) {
    LIST_INSERT_HEAD(requests, request, link);
    request->listed = true;
}

// Given either an outcome or a failure.
static void answer_all(struct persistence *persistence, struct requests *requests,
                       const struct snapshot_outcome *outcome, const struct failure *failure) {
    for (struct snapshot_request *request; (request = take_first(requests));) {
        request->succeeded = outcome != NULL;
        if (outcome) {
            request->keys = outcome->keys;
            request->bytes = outcome->bytes;
        } else {
            request->failure = *failure;
        }
        if (outcome && request->wants_backup) {
            request->backup =
                backup_open(persistence->disk, outcome->generation, &request->failure);
            request->succeeded = request->backup != NULL;
        }
        request->done(request);
    }
}

static void note_success(struct persistence *persistence, const struct snapshot_outcome *outcome) {
    persistence->status.snapshots++;
    persistence->status.snapshot_bytes = outcome->bytes;
    persistence->status.saved_at = outcome->time;
    persistence->log_start = (int64_t)outcome->position;
    persistence->retry_at = persistence->retry_delay = 0;
}

static void note_failure(struct persistence *persistence, struct failure *failure) {
    if (!persistence->abandon)
        notice_error("no snapshot was taken: %s", failure->message);
    if (disk_error_is_full(-failure->error))
        failure->error = ENOSPC;
    persistence->retry_delay =
        MIN(MAX(2 * persistence->retry_delay, FIRST_RETRY_NS), LAST_RETRY_NS);
    persistence->retry_at = clock_monotonic_ns() + persistence->retry_delay;
}

static void save(struct persistence *persistence) {
    for (struct snapshot_request *request; (request = take_first(&persistence->waiting));)
        enqueue(&persistence->active, request);
    persistence->save_soon = false;
    persistence->status.saving = true;
    pthread_mutex_unlock(&persistence->lock);

    struct engine *engine = persistence->engine;
    struct snapshot_outcome outcome;
    struct failure failure;
    size_t memory;
    int64_t work, cpu_before;
    bool taken;
    int restarts = 0;
    do {
        memory = memory_used();
        work = engine->write_ns;
        cpu_before = clock_thread_cpu_ns();
        taken =
            snapshot_take(engine->keyspace, engine->log, persistence->disk, &persistence->abandon,
                          restarts++ == MOST_RESTARTS, &outcome, &failure);
        if (outcome.gave_up)
            notice("the snapshot starts again, because %s", failure.message);
    } while (outcome.gave_up);
    struct folder_contents current = {outcome.generation, outcome.generation};
    if (taken && !folder_remove_obsolete(persistence->disk, current, &failure))
        notice_warning("%s", failure.message);

    pthread_mutex_lock(&persistence->lock);
    persistence->status.saving = false;
    persistence->status.last_save_failed = !taken;
    if (taken) {
        persistence->memory_at_snapshot = memory;
        persistence->work_at_snapshot = work;
        persistence->load_ns = clock_thread_cpu_ns() - cpu_before; // loading costs about as much
        note_success(persistence, &outcome);
    } else {
        note_failure(persistence, &failure);
    }
    answer_all(persistence, &persistence->active, taken ? &outcome : NULL, &failure);
}

static void unlock_and_wake(struct persistence *persistence) {
    pthread_cond_broadcast(&persistence->changed);
    pthread_mutex_unlock(&persistence->lock);
}

static void *run(void *context) {
    struct persistence *persistence = context;
    bool recovered = recover(persistence);
    pthread_mutex_lock(&persistence->lock);
    while (recovered && !persistence->stop) {
        if (persistence->save_soon || !LIST_EMPTY(&persistence->waiting) ||
            snapshot_is_due(persistence))
            save(persistence);
        else
            condition_wait_for(&persistence->changed, &persistence->lock, CHECK_EVERY_NS);
    }
    if (recovered && !persistence->abandon && log_bytes(persistence))
        save(persistence);
    answer_all(persistence, &persistence->waiting, NULL,
               &(struct failure){"the server is stopping"});
    pthread_mutex_unlock(&persistence->lock);
    if (recovered)
        log_close(persistence->engine->log);
    pthread_mutex_lock(&persistence->lock);
    persistence->stopped = true;
    unlock_and_wake(persistence);
    return NULL;
}

// Called from other threads.

static bool await_recovery(struct persistence *persistence) {
    struct folder_contents contents;
    bool must_wait = !persistence->engine->options.durability.recovers_in_background ||
                     (folder_scan(persistence->disk, &contents, &(struct failure){0}) &&
                      folder_is_empty(contents));
    pthread_mutex_lock(&persistence->lock);
    persistence->thread = thread_start("persistence", run, persistence);
    while (!persistence->engine->log && !persistence->failed)
        if (!condition_wait_for(&persistence->changed, &persistence->lock, SHORT_RECOVERY_NS) &&
            !must_wait)
            break;
    persistence->opener_failure = NULL;
    bool failed = persistence->failed;
    pthread_mutex_unlock(&persistence->lock);
    return !failed;
}

bool persistence_start(struct engine *engine, struct failure *failure) {
    const struct durability_options *options = &engine->options.durability;
    struct disk *disk = options->disk ?: disk_open(options->folder, DISK_CREATE, failure);
    if (!disk)
        return false;
    const struct clock *clock = engine->keyspace->clock;
    struct persistence *persistence = engine->persistence = memory_alloc(sizeof *persistence);
    *persistence = (struct persistence){
        .engine = engine,
        .disk = disk,
        .recovery = {engine->keyspace, disk, &persistence->stop, .defragger = &engine->defragger},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .opener_failure = failure,
        .status = {.persistent = true, .saved_at = clock->now(clock)},
    };
    return await_recovery(persistence);
}

// A disk call cannot be interrupted, so the only way past one that hangs is to end the process.
static void exit_if_disk_stalls(struct persistence *persistence) {
    uint64_t writes = persistence->disk->writes;
    for (int64_t stalled_ns = 0; !persistence->stopped; stalled_ns += CHECK_EVERY_NS) {
        if (writes != persistence->disk->writes) {
            writes = persistence->disk->writes;
            stalled_ns = 0;
        }
        if (stalled_ns >= STOP_PATIENCE_NS)
            notice_fatal("the disk has stalled; stopping without it. The next start will recover "
                         "from the log");
        condition_wait_for(&persistence->changed, &persistence->lock, CHECK_EVERY_NS);
    }
}

void persistence_stop(struct engine *engine) {
    struct persistence *persistence = engine->persistence;
    if (!persistence)
        return;
    pthread_mutex_lock(&persistence->lock);
    persistence->stop = true;
    persistence->abandon = !engine->options.durability.saves_on_close;
    pthread_cond_broadcast(&persistence->changed);
    if (!persistence->abandon)
        exit_if_disk_stalls(persistence);
    pthread_mutex_unlock(&persistence->lock);
    pthread_join(persistence->thread, NULL);
    if (!engine->options.durability.disk)
        disk_close(persistence->disk);
    memory_free(persistence);
}

void persistence_request_snapshot(struct persistence *persistence) {
    pthread_mutex_lock(&persistence->lock);
    persistence->save_soon = true;
    unlock_and_wake(persistence);
}

void engine_request_snapshot(struct engine *engine, struct snapshot_request *request) {
    pthread_mutex_lock(&engine->persistence->lock);
    enqueue(&engine->persistence->waiting, request);
    unlock_and_wake(engine->persistence);
}

void engine_cancel_snapshot(struct engine *engine, struct snapshot_request *request) {
    pthread_mutex_lock(&engine->persistence->lock);
    if (request->listed)
        LIST_REMOVE(request, link);
    request->listed = false;
    pthread_mutex_unlock(&engine->persistence->lock);
}

struct awaited_request {
    struct snapshot_request request;
    sem_t done;
};

static void end_wait(struct snapshot_request *request) {
    sem_post(&CONTAINER_OF(request, struct awaited_request, request)->done);
}

bool engine_snapshot(struct engine *engine, struct snapshot_request *request) {
    struct awaited_request awaited = {{.done = end_wait, .wants_backup = request->wants_backup}};
    sem_init(&awaited.done, 0, 0);
    engine_request_snapshot(engine, &awaited.request);
    while (sem_wait(&awaited.done) != 0)
        continue;
    engine_cancel_snapshot(engine, &awaited.request); // waits until sem_post has returned
    *request = awaited.request;
    return request->succeeded;
}

struct durability_status engine_durability(struct engine *engine) {
    struct persistence *persistence = engine->persistence;
    if (!persistence)
        return (struct durability_status){0};
    pthread_mutex_lock(&persistence->lock);
    struct durability_status status = persistence->status;
    status.saving |= persistence->save_soon;
    status.loading = !engine->log;
    if (!status.loading) {
        status.disk_full = log_is_full(engine->log);
        status.disk_stalled = log_is_stalled(engine->log);
        status.log_bytes = log_bytes(persistence);
    }
    pthread_mutex_unlock(&persistence->lock);
    return status;
}
