// Checking, repairing and restoring a data folder while no server uses it.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/rdb.h"
#include "engine/durability.h"
#include "engine/recovery.h"
#include "engine/snapshot.h"
#include "storage/log_file.h"
#include "storage/log_repair.h"

#define COPY_STEP MIB

// A folder with a keyspace to load it into.
struct task {
    struct recovery recovery;
    struct buffer *report;
    struct failure *failure;
};

static bool task_start(struct task *task, const char *folder, enum disk_access access) {
    task->recovery.disk = disk_open(folder, access, task->failure);
    if (task->recovery.disk)
        task->recovery.keyspace = keyspace_new(&system_clock);
    return task->recovery.disk;
}

static bool task_end(struct task *task, bool result) {
    keyspace_free(task->recovery.keyspace);
    disk_close(task->recovery.disk);
    return result;
}

static void report_contents(const struct task *task) {
    const struct recovery *recovery = &task->recovery;
    time_t seconds =
        (recovery->end.records ? recovery->last_write_time : recovery->snapshot_time) / 1000;
    struct tm parts;
    char time[32];
    buffer_printf(task->report, "%zu keys", recovery_key_count(&task->recovery));
    if (seconds && gmtime_r(&seconds, &parts) && strftime(time, sizeof time, "%F %T", &parts))
        buffer_printf(task->report, ", as of %s UTC", time);
    buffer_printf(task->report, ".\n");
}

static bool check(struct task *task) {
    struct recovery *recovery = &task->recovery;
    const char *path = recovery->disk->path;
    if (!recovery_run(recovery, task->failure))
        return false;
    if (folder_is_empty(recovery->contents))
        return failure_set(task->failure, "%s holds no data", path);
    buffer_printf(task->report, "%s is sound. It holds ", path);
    report_contents(task);
    if (recovery->end.lost_bytes)
        buffer_printf(task->report,
                      "%s ends in %" PRIu64 " bytes of an unfinished write, which the next start "
                      "will cut off.\n",
                      file_name(FILE_LOG, recovery->end.generation, "").text,
                      recovery->end.lost_bytes);
    return true;
}

bool data_check(const char *folder, struct buffer *report, struct failure *failure) {
    struct task task = {.report = report, .failure = failure};
    return task_start(&task, folder, DISK_READ) && task_end(&task, check(&task));
}

// Replaces the folder's files with a snapshot of what was loaded.
static bool save_as_loaded(struct recovery *recovery, struct failure *failure) {
    struct disk *disk = recovery->disk;
    struct log *log =
        log_open(disk, recovery->contents, recovery->end, (struct log_options){0}, failure);
    if (!log)
        return false;
    struct snapshot_outcome outcome;
    _Atomic bool stop = false;
    bool taken = snapshot_take(recovery->keyspace, log, disk, &stop, true, &outcome, failure);
    log_close(log);
    struct folder_contents current = {outcome.generation, outcome.generation};
    return taken && folder_remove_obsolete(disk, current, failure);
}

static bool repair(struct task *task, bool confirmed) {
    struct recovery *recovery = &task->recovery;
    const struct log_end *end = &recovery->end;
    recovery->skipped = task->report;
    if (!recovery_run(recovery, task->failure) && !end->damaged)
        return false;
    if (!end->damaged && !recovery->failed_commands) {
        buffer_printf(task->report, "%s needs no repair.\n", recovery->disk->path);
        return true;
    }
    if (recovery->failed_commands)
        buffer_printf(task->report,
                      "A repair skips the logged commands that fail, %" PRIu64
                      " in all, and keeps the writes after them.\n",
                      recovery->failed_commands);
    if (end->damaged)
        buffer_printf(task->report,
                      "%s.\nA repair drops the log from there on: %" PRIu64
                      " bytes, with the damaged writes and %" PRIu64 " later ones.\n",
                      task->failure->message, end->lost_bytes, end->lost_records);
    buffer_printf(task->report, "It leaves ");
    report_contents(task);
    if (!confirmed)
        return failure_set(task->failure, "nothing was changed; add --yes to repair");
    buffer_printf(task->report, "The originals are kept as:\n");
    if (!recovery->failed_commands)
        return log_repair(recovery->disk, recovery->contents, *end, task->report, task->failure);
    return log_repair_keep_all(recovery->disk, recovery->contents, task->report, task->failure) &&
           save_as_loaded(recovery, task->failure);
}

bool data_repair(const char *folder, bool confirmed, struct buffer *report,
                 struct failure *failure) {
    struct task task = {.report = report, .failure = failure};
    return task_start(&task, folder, confirmed ? DISK_WRITE : DISK_READ) &&
           task_end(&task, repair(&task, confirmed));
}

static bool copy_in(FILE *source, const char *name, struct file *draft, struct failure *failure) {
    char *bytes = memory_alloc(COPY_STEP);
    bool copied = true;
    for (size_t len; copied && (len = fread(bytes, 1, COPY_STEP, source)); draft->size += len)
        copied = (draft->size ||
                  rdb_check_head((struct slice){bytes, len}, name, draft->disk->path, failure)) &&
                 file_write(draft, (struct slice){bytes, len}, draft->size, failure);
    if (copied && ferror(source))
        copied = failure_set(failure, "cannot read %s: %s", name, strerror(errno));
    memory_free(bytes);
    return copied;
}

// Errors name the backup, not the draft that it was copied to.
static bool verify(struct task *task, struct file *draft, const char *name) {
    draft->display_name = name;
    task->recovery.bytes_in_all = draft->size;
    bool valid = file_read_header(draft, task->failure) == FILE_OK &&
                 recovery_load_snapshot(&task->recovery, draft, task->failure);
    draft->display_name = NULL;
    return valid;
}

// The log is created first, so that an interrupted restore leaves a folder that fails to open, and
// not one that looks empty.
static bool install(struct file *draft, struct failure *failure) {
    struct log_file *log = log_file_create(draft->disk, draft->generation, failure);
    if (!log)
        return false;
    bool installed = file_publish(draft, failure);
    if (!installed)
        draft->disk->remove(draft->disk, log->file.name.text);
    log_file_close(log);
    return installed;
}

static bool restore(struct task *task, FILE *source, const char *name) {
    struct disk *disk = task->recovery.disk;
    struct folder_contents contents;
    if (!folder_scan(disk, &contents, task->failure))
        return false;
    if (!folder_is_empty(contents))
        return failure_set(task->failure, "%s holds data already; restore into an empty folder",
                           disk->path);
    struct file draft;
    if (!file_create_blank(&draft, disk, FILE_SNAPSHOT, 0, task->failure))
        return false;
    if (!copy_in(source, name, &draft, task->failure) || !verify(task, &draft, name) ||
        !install(&draft, task->failure)) {
        file_discard(&draft);
        return false;
    }
    file_close(&draft);
    buffer_printf(task->report, "%s now holds ", disk->path);
    report_contents(task);
    return true;
}

bool data_is_empty(const char *folder) {
    struct failure failure;
    struct disk *disk = disk_open(folder, DISK_READ, &failure);
    if (!disk)
        return access(folder, F_OK) != 0 && errno == ENOENT;
    struct folder_contents contents;
    bool empty = folder_scan(disk, &contents, &failure) && folder_is_empty(contents);
    disk_close(disk);
    return empty;
}

bool data_discard(const char *folder, struct failure *failure) {
    struct disk *disk = disk_open(folder, DISK_WRITE, failure);
    if (!disk)
        return false;
    bool removed =
        folder_remove_obsolete(disk, (struct folder_contents){.snapshot = UINT64_MAX}, failure);
    disk_close(disk);
    return removed;
}

bool data_restore(const char *folder, const char *backup, struct buffer *report,
                  struct failure *failure) {
    FILE *source = fopen(strcmp(backup, "-") == 0 ? "/dev/stdin" : backup, "re");
    if (!source)
        return failure_set(failure, "cannot open %s: %s", backup, strerror(errno));
    struct task task = {.report = report, .failure = failure};
    bool restored =
        task_start(&task, folder, DISK_CREATE) && task_end(&task, restore(&task, source, backup));
    fclose(source);
    return restored;
}
