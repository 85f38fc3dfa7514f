#include "storage/log_repair.h"

#include <errno.h>
#include <stdio.h>

#include "base/memory.h"
#include "storage/log_file.h"

#define COPY_STEP MIB

// An earlier repair may have used a name already.
static struct file_name unused_name(struct disk *disk, enum file_kind kind, uint64_t generation) {
    for (unsigned number = 1;; number++) {
        char suffix[24];
        snprintf(suffix, sizeof suffix, ".original-%u", number);
        struct file_name name = file_name(kind, generation, suffix);
        int handle = disk->open(disk, name.text, DISK_READ);
        if (handle < 0)
            return name;
        disk->close(disk, handle);
    }
}

static int copy_handles(struct disk *disk, int from, int to) {
    int64_t size = disk->size(disk, from);
    int error = size < 0 ? (int)size : 0;
    char *bytes = memory_alloc(COPY_STEP);
    for (int64_t at = 0; !error && at < size; at += COPY_STEP) {
        size_t len = MIN(COPY_STEP, (size_t)(size - at));
        error = disk->read(disk, from, bytes, len, at);
        if (!error)
            error = disk->write(disk, to, (struct slice){bytes, len}, at);
    }
    memory_free(bytes);
    return error ? error : disk->sync(disk, to);
}

static int copy_file(struct disk *disk, const char *from_name, const char *to_name) {
    int from = disk->open(disk, from_name, DISK_READ);
    if (from < 0)
        return from;
    int to = disk->open(disk, to_name, DISK_CREATE);
    int error = to < 0 ? to : copy_handles(disk, from, to);
    disk->close(disk, from);
    if (to >= 0)
        disk->close(disk, to);
    if (to >= 0 && error)
        disk->remove(disk, to_name);
    return error;
}

static bool keep_original(struct disk *disk, enum file_kind kind, uint64_t generation,
                          int (*move)(struct disk *, const char *, const char *),
                          struct buffer *kept, struct failure *failure) {
    struct file_name name = file_name(kind, generation, "");
    struct file_name original = unused_name(disk, kind, generation);
    int error = move(disk, name.text, original.text);
    if (error == -ENOENT)
        return true;
    if (!error)
        buffer_printf(kept, "%s/%s\n", disk->path, original.text);
    return disk_check(disk, error ? error : disk->sync_folder(disk), "keep", name.text, failure);
}

bool log_repair(struct disk *disk, struct folder_contents contents, struct log_end end,
                struct buffer *kept, struct failure *failure) {
    if (!keep_original(disk, FILE_LOG, end.generation, copy_file, kept, failure))
        return false;
    for (uint64_t later = contents.last_log; later > end.generation; later--)
        if (!keep_original(disk, FILE_LOG, later, disk->rename, kept, failure))
            return false;
    struct log_file *file = end.offset ? log_file_resume(disk, end.generation, end.offset, failure)
                                       : log_file_create(disk, end.generation, failure);
    if (!file)
        return false;
    log_file_sync_and_seal(file);
    log_file_close(file);
    return true;
}

bool log_repair_keep_all(struct disk *disk, struct folder_contents contents, struct buffer *kept,
                         struct failure *failure) {
    for (uint64_t log = folder_first_log(contents); log <= contents.last_log; log++)
        if (!keep_original(disk, FILE_LOG, log, copy_file, kept, failure))
            return false;
    return keep_original(disk, FILE_SNAPSHOT, contents.snapshot, copy_file, kept, failure);
}
