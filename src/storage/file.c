#include "storage/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/codec.h"
#include "base/digest.h"
#include "base/random.h"

static const struct {
    const char *name;
    struct slice magic;
} kinds[] = {
    [FILE_LOG] = {"log", SLICE_INIT("structdL")},
    [FILE_SNAPSHOT] = {"snapshot", SLICE_INIT("structdS")},
};

struct file_name file_name(enum file_kind kind, uint64_t generation, const char *suffix) {
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%s-%010" PRIu64 "%s", kinds[kind].name, generation,
             suffix);
    return name;
}

bool file_check(const struct file *file, int64_t result, const char *action,
                struct failure *failure) {
    return disk_check(file->disk, result, action, file->name.text, failure);
}

bool file_write(const struct file *file, struct slice bytes, uint64_t offset,
                struct failure *failure) {
    int result = file->disk->write(file->disk, file->handle, bytes, offset);
    file->disk->writes++;
    return file_check(file, result, "write", failure);
}

bool file_sync(const struct file *file, struct failure *failure) {
    return file_check(file, file->disk->sync(file->disk, file->handle), "sync", failure);
}

PRINTF_LIKE(3)
static bool fail_with_name(const struct file *file, struct failure *failure, const char *format,
                           ...) {
    char problem[sizeof failure->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    if (file->display_name)
        return failure_set(failure, "%s %s", file->display_name, problem);
    return failure_set(failure, "%s/%s %s", file->disk->path, file->name.text, problem);
}

bool file_damaged_at(const struct file *file, uint64_t offset, const char *why,
                     struct failure *failure) {
    return fail_with_name(file, failure, "is damaged at offset %" PRIu64 ": %s", offset, why);
}

static enum file_status bad_header(const struct file *file, const char *why,
                                   struct failure *failure) {
    file_damaged_at(file, 0, why, failure);
    return FILE_DAMAGED;
}

static uint64_t header_checksum(const char *header) {
    return digest_stable((struct slice){header, FILE_HEADER_SIZE - sizeof(uint64_t)}, 0);
}

enum file_status file_read_header(struct file *file, struct failure *failure) {
    struct disk *disk = file->disk;
    int64_t size = disk->size(disk, file->handle);
    if (!file_check(file, size, "measure", failure))
        return FILE_UNREADABLE;
    file->size = size;
    char header[FILE_HEADER_SIZE] = {0};
    int result = disk->read(disk, file->handle, header, MIN(sizeof header, file->size), 0);
    if (!file_check(file, result, "read", failure))
        return FILE_UNREADABLE;

    struct decoder in = {.rest = {header, sizeof header}};
    struct slice magic = kinds[file->kind].magic;
    if (!slice_equal(decode_raw(&in, magic.len), magic))
        return bad_header(file, "it does not begin as structd's files do", failure);
    uint64_t format = decode_word(&in), generation = decode_word(&in), salt = decode_word(&in);
    if (decode_word(&in) != header_checksum(header))
        return bad_header(file, "its header does not match its checksum", failure);
    if (format > DATA_FORMAT) {
        fail_with_name(file, failure,
                       "is in format %" PRIu64
                       ", from a newer structd; this one reads up to format %d",
                       format, DATA_FORMAT);
        return FILE_UNREADABLE;
    }
    if (!format)
        return bad_header(file, "its header names no format", failure);
    file->format = (uint8_t)format;
    file->generation = generation;
    file->salt = salt;
    return FILE_OK;
}

static bool open_handle(struct file *file, struct disk *disk, enum file_kind kind,
                        uint64_t generation, enum disk_access access, struct failure *failure) {
    *file = (struct file){.disk = disk, .kind = kind, .generation = generation};
    file->name = file_name(kind, generation, access == DISK_CREATE ? FILE_DRAFT_SUFFIX : "");
    file->handle = disk->open(disk, file->name.text, access);
    return file_check(file, file->handle, access == DISK_CREATE ? "create" : "open", failure);
}

enum file_status file_open(struct file *file, struct disk *disk, enum file_kind kind,
                           uint64_t generation, enum disk_access access, struct failure *failure) {
    if (!open_handle(file, disk, kind, generation, access, failure)) {
        if (file->handle != -ENOENT)
            return FILE_UNREADABLE;
        fail_with_name(file, failure, "is missing");
        return FILE_DAMAGED;
    }
    enum file_status status = file_read_header(file, failure);
    if (status == FILE_OK && file->generation != generation)
        status = bad_header(file, "it was written under another name", failure);
    if (status != FILE_OK)
        file_close(file);
    return status;
}

void file_close(struct file *file) {
    file->disk->close(file->disk, file->handle);
    file->handle = -1;
}

bool file_create_blank(struct file *file, struct disk *disk, enum file_kind kind,
                       uint64_t generation, struct failure *failure) {
    return open_handle(file, disk, kind, generation, DISK_CREATE, failure);
}

bool file_create(struct file *file, struct disk *disk, enum file_kind kind, uint64_t generation,
                 struct failure *failure) {
    if (!file_create_blank(file, disk, kind, generation, failure))
        return false;
    file->format = DATA_FORMAT;
    random_from_system(&file->salt, sizeof file->salt);
    struct buffer header = {0};
    buffer_append(&header, kinds[kind].magic);
    encode_word(&header, DATA_FORMAT);
    encode_word(&header, generation);
    encode_word(&header, file->salt);
    encode_word(&header, header_checksum(header.data));
    file->size = header.len;
    bool written = file_write(file, buffer_slice(&header), 0, failure);
    buffer_free(&header);
    if (!written)
        file_discard(file);
    return written;
}

bool file_publish(struct file *file, struct failure *failure) {
    struct disk *disk = file->disk;
    struct file_name name = file_name(file->kind, file->generation, "");
    if (!file_sync(file, failure) ||
        !file_check(file, disk->rename(disk, file->name.text, name.text), "rename", failure))
        return false;
    file->name = name;
    return file_check(file, disk->sync_folder(disk), "sync the folder of", failure);
}

void file_discard(struct file *file) {
    file_close(file);
    file->disk->remove(file->disk, file->name.text);
}
