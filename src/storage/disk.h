// The data folder, behind calls that a test can replace to fill, slow down or crash the disk.
// Each may be made from any thread, and fails by returning a negated errno.
#pragma once

#include <stdint.h>

#include "base/notice.h"
#include "base/slice.h"

enum disk_access {
    DISK_READ,
    DISK_WRITE,
    DISK_CREATE, // to write: a file starts out empty, and a folder is made if there is none
};

typedef void disk_visitor(void *context, const char *name);

struct disk {
    const char *path;        // for messages
    _Atomic uint64_t writes; // by file_write, to tell a slow snapshot from a stalled disk

    // Returns a handle.
    int (*open)(struct disk *disk, const char *name, enum disk_access access);
    void (*close)(struct disk *disk, int handle);
    int64_t (*size)(struct disk *disk, int handle);
    // read and write transfer all of the bytes, or fail.
    int (*read)(struct disk *disk, int handle, char *bytes, size_t len, uint64_t offset);
    int (*write)(struct disk *disk, int handle, struct slice bytes, uint64_t offset);
    // Preallocates space, which reads as zeros.
    int (*allocate)(struct disk *disk, int handle, uint64_t offset, uint64_t len);
    int (*truncate)(struct disk *disk, int handle, uint64_t size);
    // Starts writing dirty pages, so that a later sync is short. It makes nothing durable.
    void (*write_back)(struct disk *disk, int handle);
    int (*sync)(struct disk *disk, int handle);

    int (*list)(struct disk *disk, disk_visitor *visit, void *context);
    int (*rename)(struct disk *disk, const char *from, const char *to);
    int (*remove)(struct disk *disk, const char *name);
    // Until this returns, a crash may undo any create, rename or remove.
    int (*sync_folder)(struct disk *disk);
};

// Opens and locks a real folder. The lock is shared for DISK_READ, and otherwise exclusive.
struct disk *disk_open(const char *path, enum disk_access access, struct failure *failure);
void disk_close(struct disk *disk);

bool disk_error_is_full(int error);
// If `result` is an error, fills in "cannot ACTION PATH/NAME: why" and returns false.
bool disk_check(const struct disk *disk, int64_t result, const char *action, const char *name,
                struct failure *failure);
