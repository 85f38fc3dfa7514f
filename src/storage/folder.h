// What a data folder holds. Snapshot N is the data as it stood when log N began, so the data is the
// newest snapshot and the logs from its generation on. With no snapshot the logs begin at 1.
#pragma once

#include "storage/file.h"

struct folder_contents {
    uint64_t snapshot; // the newest generation of each, or 0
    uint64_t last_log;
};

static inline uint64_t folder_first_log(struct folder_contents contents) {
    return MAX(contents.snapshot, 1);
}

static inline bool folder_is_empty(struct folder_contents contents) {
    return !contents.snapshot && !contents.last_log;
}

// Only logs and snapshots are looked at: files with other names are never touched.
bool folder_scan(struct disk *disk, struct folder_contents *contents, struct failure *failure);
// The bytes of the files that recovery reads, as far as they can be measured.
uint64_t folder_data_size(struct disk *disk, struct folder_contents contents);
// Removes drafts, the files that `keep.snapshot` replaces and the logs after `keep.last_log`.
bool folder_remove_obsolete(struct disk *disk, struct folder_contents keep,
                            struct failure *failure);
