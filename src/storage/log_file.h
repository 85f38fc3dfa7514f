// One file of the log, open for appending. Space is allocated well ahead of the frames, so that a
// full disk shows before a write is accepted. The nearest part of it is also filled with zeros:
// a sync of blocks that were written before has no metadata to commit, and costs half as much.
//
// A write or a sync that fails for any reason but space ends the process. Memory already holds what
// the log could not take, and a failed sync cannot be retried: the kernel has dropped the pages.
#pragma once

#include <stdatomic.h>

#include "storage/frame.h"

struct log_file {
    struct file file;
    _Atomic uint64_t allocated;
    // Only the writing thread uses the rest.
    uint64_t end, synced, written_back, zeroed;
    bool sealed; // a frame says that every record is synced
};

struct log_file *log_file_create(struct disk *disk, uint64_t generation, struct failure *failure);
// Opens a file for appending at `end`. Truncates it there, and syncs it.
struct log_file *log_file_resume(struct disk *disk, uint64_t generation, uint64_t end,
                                 struct failure *failure);
// Gives back the space that was not used.
void log_file_close(struct log_file *log);

// False if the disk is full. One thread at a time may call it, even while another appends.
bool log_file_allocate(struct log_file *log, uint64_t size);
// `frame` was started with frame_begin. False if the disk is full; it may be tried again.
bool log_file_append(struct log_file *log, struct buffer *frame, enum frame_kind kind);
// For a log that is synced after every frame: call before the sync.
void log_file_zero_ahead(struct log_file *log, size_t last_frame_len);
// For a log that is synced once a second: spreads the work of the next sync.
void log_file_write_back(struct log_file *log);
void log_file_sync(struct log_file *log);
// Syncs, then appends an empty frame that records the sync. Without it, damage to the last frame
// could not be told from a torn tail.
void log_file_seal(struct log_file *log);
