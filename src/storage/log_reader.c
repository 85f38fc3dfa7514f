#include "storage/log_reader.h"

#include <inttypes.h>

#include "base/codec.h"
#include "storage/frame.h"

#define READ_AHEAD MIB

static bool visit_group(const struct file *file, struct slice group, log_visitor *visit,
                        void *context, uint64_t *records, struct failure *failure) {
    for (struct decoder in = {.rest = group}; in.rest.len; ++*records) {
        struct slice record = decode_bytes(&in);
        if (in.failed)
            return failure_set(failure, "a record runs past the end of its frame");
        if (visit && !visit(context, file, record, failure))
            return false;
    }
    return true;
}

// Counts what lies beyond the end. Returns how far its frames say that the file was synced, or 0
// if there are none.
static uint64_t count_lost(struct frame_reader *reader, uint64_t offset, struct log_end *end) {
    uint64_t synced = 0, used = frame_reader_used_after(reader, offset);
    end->lost_bytes += used;
    struct frame frame;
    while (used && frame_search(reader, offset, &frame)) {
        struct slice group;
        synced = MAX(synced, frame.synced);
        offset = frame.offset + 1;
        if (frame_read_payload(reader, &frame, &group)) {
            visit_group(reader->file, group, NULL, NULL, &end->lost_records, &(struct failure){0});
            offset = frame_end(&frame);
        }
    }
    return synced;
}

static bool finish_reading(struct frame_reader *reader, struct failure *failure) {
    frame_reader_free(reader);
    return file_check(reader->file, reader->error, "read", failure);
}

static bool read_file(const struct file *file, log_visitor *visit, void *context,
                      struct log_end *end, bool *continues, struct failure *failure) {
    struct frame_reader reader = {.file = file, .read_ahead = READ_AHEAD};
    struct frame frame;
    struct slice group;
    end->offset = FILE_HEADER_SIZE;
    while (!*continues && frame_read_header(&reader, end->offset, &frame) &&
           frame_read_payload(&reader, &frame, &group)) {
        struct failure cause;
        if (!visit_group(file, group, visit, context, &end->records, &cause)) {
            frame_reader_free(&reader);
            return failure_set(failure, "cannot replay %s/%s at offset %" PRIu64 ": %s",
                               file->disk->path, file->name.text, frame.offset, cause.message);
        }
        end->bytes += frame_end(&frame) - frame.offset;
        end->offset = frame_end(&frame);
        *continues = frame.kind == FRAME_LAST;
    }
    if (!*continues)
        end->damaged = count_lost(&reader, end->offset, end) > end->offset;
    return finish_reading(&reader, failure);
}

// A log file is created ahead of time, and its frames claim nothing as synced until the previous
// file has been ended and synced. So any such claim proves that the end which was found is damage.
static bool scan_later_file(struct disk *disk, uint64_t generation, struct log_end *end,
                            struct failure *failure) {
    struct file file;
    struct failure cause;
    enum file_status status = file_open(&file, disk, FILE_LOG, generation, DISK_READ, &cause);
    if (status == FILE_UNREADABLE)
        return failure_set(failure, "%s", cause.message);
    if (status == FILE_DAMAGED) {
        end->damaged = true;
        return true;
    }
    struct frame_reader reader = {.file = &file, .read_ahead = READ_AHEAD};
    end->damaged |= count_lost(&reader, FILE_HEADER_SIZE, end) > 0;
    bool scanned = finish_reading(&reader, failure);
    file_close(&file);
    return scanned;
}

bool log_read(struct disk *disk, struct folder_contents contents, log_visitor *visit, void *context,
              struct log_end *end, struct failure *failure) {
    *end = (struct log_end){.generation = folder_first_log(contents)};
    if (folder_is_empty(contents))
        return true;
    struct file file;
    for (;; end->generation++) {
        end->offset = 0;
        enum file_status status =
            file_open(&file, disk, FILE_LOG, end->generation, DISK_READ, failure);
        if (status == FILE_UNREADABLE)
            return false;
        if (status == FILE_DAMAGED) {
            end->damaged = true;
            end->lost_bytes = file.size;
            break;
        }
        bool continues = false, read = read_file(&file, visit, context, end, &continues, failure);
        file_close(&file);
        if (!read)
            return end->damaged = false;
        if (!continues)
            break;
    }
    for (uint64_t later = end->generation + 1; later <= contents.last_log; later++)
        if (!scan_later_file(disk, later, end, failure))
            return end->damaged = false;
    if (end->damaged && end->offset)
        file_damaged_at(&file, end->offset, "data that had been synced has changed", failure);
    return !end->damaged;
}
