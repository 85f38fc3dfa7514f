// Checking, repairing and restoring a data folder while no server uses it.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/memory.h"
#include "engine/durability.h"
#include "engine/recovery.h"
#include "storage/log_file.h"
#include "storage/log_repair.h"

#define COPY_STEP MIB

// A folder with a keyspace to load it into.
struct visit {
    struct recovery recovery;
    struct buffer *report;
    struct failure *failure;
};

static bool visit_start(struct visit *visit, const char *folder, enum disk_access access) {
    visit->recovery.disk = disk_open(folder, access, visit->failure);
    if (visit->recovery.disk)
        visit->recovery.keyspace = keyspace_new(&system_clock);
    return visit->recovery.disk;
}

static bool visit_end(struct visit *visit, bool result) {
    keyspace_free(visit->recovery.keyspace);
    disk_close(visit->recovery.disk);
    return result;
}

static size_t key_count(const struct visit *visit) {
    size_t count = 0;
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        count += table_size(&visit->recovery.keyspace->stripes[i].tables[SPACE_KEYS]);
    return count;
}

static void report_contents(const struct visit *visit) {
    const struct recovery *recovery = &visit->recovery;
    time_t seconds =
        (recovery->end.records ? recovery->last_write_time : recovery->snapshot_time) / 1000;
    struct tm parts;
    char time[32];
    buffer_printf(visit->report, "%zu keys", key_count(visit));
    if (seconds && gmtime_r(&seconds, &parts) && strftime(time, sizeof time, "%F %T", &parts))
        buffer_printf(visit->report, ", as of %s UTC", time);
    buffer_printf(visit->report, ".\n");
}

static bool check(struct visit *visit) {
    struct recovery *recovery = &visit->recovery;
    const char *path = recovery->disk->path;
    if (!recovery_run(recovery, visit->failure))
        return false;
    if (folder_is_empty(recovery->contents))
        return failure_set(visit->failure, "%s holds no data", path);
    if (recovery->failed_commands)
        return failure_set(visit->failure, "%" PRIu64 " logged commands fail when replayed",
                           recovery->failed_commands);
    buffer_printf(visit->report, "%s is sound. It holds ", path);
    report_contents(visit);
    if (recovery->end.lost_bytes)
        buffer_printf(visit->report,
                      "%s ends in %" PRIu64 " bytes of an unfinished write, which the next start "
                      "will cut off.\n",
                      file_name(FILE_LOG, recovery->end.generation, "").text,
                      recovery->end.lost_bytes);
    return true;
}

bool data_check(const char *folder, struct buffer *report, struct failure *failure) {
    struct visit visit = {.report = report, .failure = failure};
    return visit_start(&visit, folder, DISK_READ) && visit_end(&visit, check(&visit));
}

static bool repair(struct visit *visit, bool confirmed) {
    struct recovery *recovery = &visit->recovery;
    const struct log_end *end = &recovery->end;
    if (recovery_run(recovery, visit->failure)) {
        buffer_printf(visit->report, "%s needs no repair.\n", recovery->disk->path);
        return true;
    }
    if (!end->damaged)
        return false;
    buffer_printf(visit->report,
                  "%s.\nA repair drops the log from there on: %" PRIu64
                  " bytes, with the damaged writes and %" PRIu64 " later ones.\nIt leaves ",
                  visit->failure->message, end->lost_bytes, end->lost_records);
    report_contents(visit);
    if (!confirmed)
        return failure_set(visit->failure, "nothing was changed; add --yes to repair");
    buffer_printf(visit->report, "The originals are kept as:\n");
    return log_repair(recovery->disk, recovery->contents, *end, visit->report, visit->failure);
}

bool data_repair(const char *folder, bool confirmed, struct buffer *report,
                 struct failure *failure) {
    struct visit visit = {.report = report, .failure = failure};
    return visit_start(&visit, folder, confirmed ? DISK_WRITE : DISK_READ) &&
           visit_end(&visit, repair(&visit, confirmed));
}

static bool copy_in(FILE *source, const char *name, struct file *draft, struct failure *failure) {
    char *bytes = memory_alloc(COPY_STEP);
    bool copied = true;
    for (size_t len; copied && (len = fread(bytes, 1, COPY_STEP, source)); draft->size += len)
        copied = file_write(draft, (struct slice){bytes, len}, draft->size, failure);
    if (copied && ferror(source))
        copied = failure_set(failure, "cannot read %s: %s", name, strerror(errno));
    memory_free(bytes);
    return copied;
}

// A failure names the backup, and not the draft that it was copied to.
static bool verify(struct visit *visit, struct file *draft, const char *name) {
    draft->known_as = name;
    visit->recovery.bytes_in_all = draft->size;
    bool sound = file_read_header(draft, visit->failure) == FILE_SOUND &&
                 recovery_load_snapshot(&visit->recovery, draft, visit->failure);
    draft->known_as = NULL;
    return sound;
}

// The log comes first: if this is interrupted, the folder is refused and not taken to be empty.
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

static bool restore(struct visit *visit, FILE *source, const char *name) {
    struct disk *disk = visit->recovery.disk;
    struct folder_contents contents;
    if (!folder_survey(disk, &contents, visit->failure))
        return false;
    if (!folder_is_empty(contents))
        return failure_set(visit->failure, "%s holds data already; restore into an empty folder",
                           disk->path);
    struct file draft;
    if (!file_create_blank(&draft, disk, FILE_SNAPSHOT, 0, visit->failure))
        return false;
    if (!copy_in(source, name, &draft, visit->failure) || !verify(visit, &draft, name) ||
        !install(&draft, visit->failure)) {
        file_discard(&draft);
        return false;
    }
    file_close(&draft);
    buffer_printf(visit->report, "%s now holds ", disk->path);
    report_contents(visit);
    return true;
}

bool data_restore(const char *folder, const char *backup, struct buffer *report,
                  struct failure *failure) {
    FILE *source = fopen(strcmp(backup, "-") == 0 ? "/dev/stdin" : backup, "re");
    if (!source)
        return failure_set(failure, "cannot open %s: %s", backup, strerror(errno));
    struct visit visit = {.report = report, .failure = failure};
    bool restored = visit_start(&visit, folder, DISK_CREATE) &&
                    visit_end(&visit, restore(&visit, source, backup));
    fclose(source);
    return restored;
}
