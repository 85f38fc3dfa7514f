// The files of a data folder. Each is named after its kind and generation, and begins with a header
// of little-endian words:
//
//     magic:8  format:8  generation:8  salt:8  checksum:8
//
// Frames follow (frame.h). A file is written under a draft name and renamed once it is synced.
#pragma once

#include "base/format.h"
#include "storage/disk.h"

#define FILE_HEADER_SIZE 40
#define FILE_DRAFT_SUFFIX ".draft"

enum file_kind { FILE_LOG, FILE_SNAPSHOT };

struct file_name {
    char text[64];
};

struct file_name file_name(enum file_kind kind, uint64_t generation, const char *suffix);

struct file {
    struct disk *disk;
    int handle;
    struct file_name name;
    const char *display_name; // if not NULL, the name that messages about damage use
    enum file_kind kind;
    uint8_t format;
    uint64_t generation;
    uint64_t salt; // seeds the checksums, so that no stored value can pass for a frame
    uint64_t size; // when it was opened
};

enum file_status {
    FILE_OK,
    FILE_DAMAGED,    // or missing
    FILE_UNREADABLE, // by this process or this release, though it may be intact
};

// The file is left open only for FILE_OK. Otherwise `failure` says what is wrong.
enum file_status file_open(struct file *file, struct disk *disk, enum file_kind kind,
                           uint64_t generation, enum disk_access access, struct failure *failure);
void file_close(struct file *file);

// Creates an empty draft, into which a backup can be copied.
bool file_create_blank(struct file *file, struct disk *disk, enum file_kind kind,
                       uint64_t generation, struct failure *failure);
// Takes the size, generation and salt from what has been written to a blank draft.
enum file_status file_read_header(struct file *file, struct failure *failure);
// Creates a draft and writes its header.
bool file_create(struct file *file, struct disk *disk, enum file_kind kind, uint64_t generation,
                 struct failure *failure);
// Gives a draft its real name, durably. It stays open.
bool file_publish(struct file *file, struct failure *failure);
// Closes and removes it.
void file_discard(struct file *file);

// As disk_check.
bool file_check(const struct file *file, int64_t result, const char *action,
                struct failure *failure);
bool file_write(const struct file *file, struct slice bytes, uint64_t offset,
                struct failure *failure);
bool file_sync(const struct file *file, struct failure *failure);
// Fills in `failure` and returns false.
bool file_damaged_at(const struct file *file, uint64_t offset, const char *why,
                     struct failure *failure);
