#include "engine/keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>

#include "base/memory.h"
#include "base/thread.h"
#include "engine/recovery.h"
#include "engine/snapshot.h"

#define DEFAULT_SNAPSHOT_FLOOR (64 * MIB)
#define LOOK_EVERY_NS (100 * NS_PER_MS)
// A recovery this short is waited for, so that a small server never answers that it is loading.
#define SHORT_RECOVERY_NS (250 * NS_PER_MS)
#define FIRST_RETRY_NS (1000 * NS_PER_MS)
#define LAST_RETRY_NS (64 * FIRST_RETRY_NS)

LIST_HEAD(requests, snapshot_request);

struct keeper {
    struct engine *engine;
    struct disk *disk;
    struct recovery recovery;
    pthread_t thread;
    _Atomic bool stop;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct failure *opener_failure; // while engine_open waits to hear of one
    bool failed, save_soon;
    struct requests waiting, served; // for the next snapshot, and for the one under way
    struct durability_status status;
    int64_t log_start; // the position from which the log has grown since the snapshot

    // The thread's own.
    size_t memory_at_snapshot;
    int64_t retry_at, retry_delay;
};

// Recovery.

static void announce_recovery(struct keeper *keeper, int64_t started) {
    const struct log_end *end = &keeper->recovery.end;
    if (end->lost_bytes)
        notice("%s/%s ended in %" PRIu64 " bytes of an unfinished write, which were cut off",
               keeper->disk->path, file_name(FILE_LOG, end->generation, "").text, end->lost_bytes);
    if (keeper->engine->options.durability.folder && !folder_is_empty(keeper->recovery.contents))
        notice("loaded %zu keys from %s in %.2f s", engine_totals(keeper->engine).keys,
               keeper->disk->path, (double)(clock_monotonic_ns() - started) / 1e9);
}

static struct log *load(struct keeper *keeper, struct failure *failure) {
    const struct durability_options *options = &keeper->engine->options.durability;
    struct recovery *recovery = &keeper->recovery;
    int64_t started = clock_monotonic_ns();
    if (!recovery_run(recovery, failure)) {
        if (recovery->end.damaged) {
            struct failure cause = *failure;
            failure_set(failure, "%s. Restore a backup, or see what `structd repair` would drop",
                        cause.message);
        }
        return NULL;
    }
    struct log_options log_options = {options->sync_every_second, options->log_reserve};
    struct log *log =
        log_open(keeper->disk, recovery->contents, recovery->end, log_options, failure);
    if (log)
        announce_recovery(keeper, started);
    return log;
}

static bool recover(struct keeper *keeper) {
    struct failure failure;
    struct log *log = load(keeper, &failure);
    pthread_mutex_lock(&keeper->lock);
    if (!log && keeper->opener_failure)
        *keeper->opener_failure = failure;
    else if (!log && !keeper->stop)
        notice_fatal("%s", failure.message);
    keeper->failed = !log;
    keeper->memory_at_snapshot = memory_used();
    keeper->log_start = -(int64_t)keeper->recovery.end.bytes;
    keeper->status.snapshot_bytes = keeper->recovery.snapshot_bytes;
    if (keeper->recovery.contents.snapshot)
        keeper->status.saved_at = keeper->recovery.snapshot_time;
    keeper->engine->log = log;
    pthread_cond_broadcast(&keeper->changed);
    pthread_mutex_unlock(&keeper->lock);
    return log;
}

// Backups.

struct backup {
    struct file file;
};

static struct backup *backup_open(struct disk *disk, uint64_t generation, struct failure *failure) {
    struct backup *backup = memory_alloc(sizeof *backup);
    if (file_open(&backup->file, disk, FILE_SNAPSHOT, generation, DISK_READ, failure) == FILE_SOUND)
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

static uint64_t log_bytes(const struct keeper *keeper) {
    return log_appended(keeper->engine->log) - keeper->log_start;
}

// The folder may be twice the size of a fresh snapshot. That is taken to be the size of the last,
// less the share of memory that has been freed since.
static bool has_outgrown_data(const struct keeper *keeper) {
    double snapshot = (double)keeper->status.snapshot_bytes;
    double kept = MIN((double)(memory_used() + 1) / (double)(keeper->memory_at_snapshot + 1), 1);
    size_t floor = keeper->engine->options.durability.snapshot_floor ?: DEFAULT_SNAPSHOT_FLOOR;
    return snapshot + (double)log_bytes(keeper) > MAX((double)floor, 2 * snapshot * kept) &&
           clock_monotonic_ns() >= keeper->retry_at;
}

static struct snapshot_request *take_first(struct requests *requests) {
    struct snapshot_request *request = LIST_FIRST(requests);
    if (request) {
        LIST_REMOVE(request, link);
        request->listed = false;
    }
    return request;
}

static void enlist(struct requests *requests, struct snapshot_request *request) {
    LIST_INSERT_HEAD(requests, request, link);
    request->listed = true;
}

// Given either an outcome or a failure.
static void answer_all(struct keeper *keeper, struct requests *requests,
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
            request->backup = backup_open(keeper->disk, outcome->generation, &request->failure);
            request->succeeded = request->backup != NULL;
        }
        request->done(request);
    }
}

static void note_success(struct keeper *keeper, const struct snapshot_outcome *outcome) {
    keeper->status.snapshots++;
    keeper->status.snapshot_bytes = outcome->bytes;
    keeper->status.saved_at = outcome->time;
    keeper->log_start = (int64_t)outcome->position;
    keeper->retry_at = keeper->retry_delay = 0;
}

static void note_failure(struct keeper *keeper, struct failure *failure) {
    if (!keeper->stop)
        notice("no snapshot was taken: %s", failure->message);
    if (disk_error_is_full(-failure->error))
        failure->error = ENOSPC;
    keeper->retry_delay = MIN(MAX(2 * keeper->retry_delay, FIRST_RETRY_NS), LAST_RETRY_NS);
    keeper->retry_at = clock_monotonic_ns() + keeper->retry_delay;
}

static void save(struct keeper *keeper) {
    for (struct snapshot_request *request; (request = take_first(&keeper->waiting));)
        enlist(&keeper->served, request);
    keeper->save_soon = false;
    keeper->status.saving = true;
    pthread_mutex_unlock(&keeper->lock);

    struct engine *engine = keeper->engine;
    struct snapshot_outcome outcome;
    struct failure failure;
    size_t memory = memory_used();
    bool taken = snapshot_take(engine->keyspace, engine->log, keeper->disk, &keeper->stop, &outcome,
                               &failure);
    struct folder_contents current = {outcome.generation, outcome.generation};
    if (taken && !folder_tidy(keeper->disk, current, &failure))
        notice("%s", failure.message);

    pthread_mutex_lock(&keeper->lock);
    keeper->status.saving = false;
    keeper->status.last_save_failed = !taken;
    if (taken) {
        keeper->memory_at_snapshot = memory;
        note_success(keeper, &outcome);
    } else {
        note_failure(keeper, &failure);
    }
    answer_all(keeper, &keeper->served, taken ? &outcome : NULL, &failure);
}

static void *keep(void *context) {
    struct keeper *keeper = context;
    bool recovered = recover(keeper);
    pthread_mutex_lock(&keeper->lock);
    while (recovered && !keeper->stop) {
        if (keeper->save_soon || !LIST_EMPTY(&keeper->waiting) || has_outgrown_data(keeper))
            save(keeper);
        else
            condition_wait_for(&keeper->changed, &keeper->lock, LOOK_EVERY_NS);
    }
    answer_all(keeper, &keeper->waiting, NULL, &(struct failure){"the server is stopping"});
    pthread_mutex_unlock(&keeper->lock);
    return NULL;
}

// Its users.

static bool await_recovery(struct keeper *keeper) {
    struct folder_contents contents;
    bool patient =
        !keeper->engine->options.durability.recovers_in_background ||
        (folder_survey(keeper->disk, &contents, &(struct failure){0}) && folder_is_empty(contents));
    pthread_mutex_lock(&keeper->lock);
    keeper->thread = thread_start("keeper", keep, keeper);
    while (!keeper->engine->log && !keeper->failed)
        if (!condition_wait_for(&keeper->changed, &keeper->lock, SHORT_RECOVERY_NS) && !patient)
            break;
    keeper->opener_failure = NULL;
    bool failed = keeper->failed;
    pthread_mutex_unlock(&keeper->lock);
    return !failed;
}

bool keeper_start(struct engine *engine, struct failure *failure) {
    const struct durability_options *options = &engine->options.durability;
    struct disk *disk = options->disk ?: disk_open(options->folder, DISK_CREATE, failure);
    if (!disk)
        return false;
    const struct clock *clock = engine->keyspace->clock;
    struct keeper *keeper = engine->keeper = memory_alloc(sizeof *keeper);
    *keeper = (struct keeper){
        .engine = engine,
        .disk = disk,
        .recovery = {engine->keyspace, disk, &keeper->stop},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .opener_failure = failure,
        .status = {.persistent = true, .saved_at = clock->now(clock)},
    };
    return await_recovery(keeper);
}

static void unlock_and_wake(struct keeper *keeper) {
    pthread_cond_broadcast(&keeper->changed);
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_stop(struct engine *engine) {
    struct keeper *keeper = engine->keeper;
    if (!keeper)
        return;
    pthread_mutex_lock(&keeper->lock);
    keeper->stop = true;
    unlock_and_wake(keeper);
    pthread_join(keeper->thread, NULL);
    if (engine->log)
        log_close(engine->log);
    if (!engine->options.durability.disk)
        disk_close(keeper->disk);
    memory_free(keeper);
}

void keeper_save_soon(struct keeper *keeper) {
    pthread_mutex_lock(&keeper->lock);
    keeper->save_soon = true;
    unlock_and_wake(keeper);
}

void engine_request_snapshot(struct engine *engine, struct snapshot_request *request) {
    pthread_mutex_lock(&engine->keeper->lock);
    enlist(&engine->keeper->waiting, request);
    unlock_and_wake(engine->keeper);
}

void engine_cancel_snapshot(struct engine *engine, struct snapshot_request *request) {
    pthread_mutex_lock(&engine->keeper->lock);
    if (request->listed)
        LIST_REMOVE(request, link);
    request->listed = false;
    pthread_mutex_unlock(&engine->keeper->lock);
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
    engine_cancel_snapshot(engine, &awaited.request); // until sem_post has returned
    *request = awaited.request;
    return request->succeeded;
}

struct durability_status engine_durability(struct engine *engine) {
    struct keeper *keeper = engine->keeper;
    if (!keeper)
        return (struct durability_status){0};
    pthread_mutex_lock(&keeper->lock);
    struct durability_status status = keeper->status;
    status.saving |= keeper->save_soon;
    status.loading = !engine->log;
    if (!status.loading) {
        status.disk_full = log_is_full(engine->log);
        status.log_bytes = log_bytes(keeper);
    }
    pthread_mutex_unlock(&keeper->lock);
    return status;
}
