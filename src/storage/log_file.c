#include "storage/log_file.h"

#include "base/clock.h"
#include "base/memory.h"

#define ZEROS_AHEAD (256 * KIB)
// Writing a large frame's blocks twice would cost more than the metadata does.
#define SMALL_FRAME (16 * KIB)

static struct log_file *log_file_new(struct file file, uint64_t end) {
    struct log_file *log = memory_alloc(sizeof *log);
    *log = (struct log_file){
        .file = file,
        .allocate_lock = PTHREAD_MUTEX_INITIALIZER,
        .allocated = end,
        .end = end,
        .synced = end,
        .sealed = end == FILE_HEADER_SIZE,
    };
    return log;
}

struct log_file *log_file_create(struct disk *disk, uint64_t generation, struct failure *failure) {
    struct file file;
    if (!file_create(&file, disk, FILE_LOG, generation, failure))
        return NULL;
    if (file_publish(&file, failure))
        return log_file_new(file, FILE_HEADER_SIZE);
    file_discard(&file);
    return NULL;
}

struct log_file *log_file_resume(struct disk *disk, uint64_t generation, uint64_t end,
                                 struct failure *failure) {
    struct file file;
    if (file_open(&file, disk, FILE_LOG, generation, DISK_WRITE, failure) != FILE_OK)
        return NULL;
    end = MIN(end, file.size);
    if (file_check(&file, disk->truncate(disk, file.handle, end), "cut", failure) &&
        file_sync(&file, failure))
        return log_file_new(file, end);
    file_close(&file);
    return NULL;
}

void log_file_close(struct log_file *log) {
    log->file.disk->truncate(log->file.disk, log->file.handle, log->end);
    file_close(&log->file);
    memory_free(log);
}

static void require(const struct log_file *log, int result, const char *action) {
    struct failure failure;
    if (!file_check(&log->file, result, action, &failure))
        notice_fatal("%s; stopping, so that no write is acknowledged and then lost",
                     failure.message);
}

static bool had_space(const struct log_file *log, int result, const char *action) {
    if (disk_error_is_full(result))
        return false;
    require(log, result, action);
    return true;
}

static bool write_at(struct log_file *log, struct slice bytes, uint64_t offset) {
    struct disk *disk = log->file.disk;
    return had_space(log, disk->write(disk, log->file.handle, bytes, offset), "write");
}

bool log_file_allocate(struct log_file *log, uint64_t size) {
    struct disk *disk = log->file.disk;
    if (size <= log->allocated)
        return true;
    pthread_mutex_lock(&log->allocate_lock);
    uint64_t from = log->allocated;
    bool fits = size <= from ||
                had_space(log, disk->allocate(disk, log->file.handle, from, size - from), "extend");
    if (fits)
        log->allocated = MAX(from, size);
    pthread_mutex_unlock(&log->allocate_lock);
    return fits;
}

bool log_file_append(struct log_file *log, struct buffer *frame, enum frame_kind kind) {
    frame_finish(frame, &log->file, kind, log->end, log->synced);
    if (!log_file_allocate(log, log->end + frame->len) ||
        !write_at(log, buffer_slice(frame), log->end))
        return false;
    log->end += frame->len;
    log->sealed = false;
    return true;
}

void log_file_zero_ahead(struct log_file *log, size_t last_frame_len) {
    static char zeros[ZEROS_AHEAD];
    if (last_frame_len > SMALL_FRAME || log->zeroed >= log->end + last_frame_len)
        return;
    uint64_t from = MAX(log->zeroed, log->end), to = MIN(from + sizeof zeros, log->allocated);
    if (from < to && write_at(log, (struct slice){zeros, to - from}, from))
        log->zeroed = to;
}

void log_file_sync(struct log_file *log, struct histogram *times) {
    uint64_t end = log->end;
    if (log->synced == end)
        return;
    int64_t began = clock_monotonic_ns();
    require(log, log->file.disk->sync(log->file.disk, log->file.handle), "sync");
    log->synced = end;
    if (times)
        histogram_add(times, clock_monotonic_ns() - began);
}

void log_file_seal(struct log_file *log) {
    if (log->sealed || log->synced != log->end)
        return;
    struct buffer empty = {0};
    frame_begin(&empty);
    log_file_append(log, &empty, FRAME_DATA);
    log->sealed = true;
    buffer_free(&empty);
}

void log_file_sync_and_seal(struct log_file *log) {
    log_file_sync(log, NULL);
    log_file_seal(log);
    log_file_sync(log, NULL);
}
