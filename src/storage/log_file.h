// One file of the log, open for appending. Space is allocated well ahead of the frames, so that a
// full disk shows before a write is accepted. The nearest part of it is also filled with zeros:
// a sync of blocks that were written before has no metadata to commit, and costs half as much.
//
// A write or a sync that fails for any reason but space ends the process. Memory already holds what
// the log could not take, and a failed sync cannot be retried: the kernel has dropped the pages.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/histogram.h"
#include "storage/frame.h"

struct log_file {
    struct file file;
    // Where the file system lacks fallocate, glibc allocates by writing zeros. So one thread at a
    // time allocates, always beyond `allocated`, and frames are only ever written below it.
    pthread_mutex_t allocate_lock;
    _Atomic uint64_t allocated;
    _Atomic uint64_t end, synced;
    // Only the writing thread uses the rest.
    uint64_t zeroed;
    bool sealed; // a frame says that every record is synced
};

struct log_file *log_file_create(struct disk *disk, uint64_t generation, struct failure *failure);
// Opens a file for appending at `end`. Truncates it there, and syncs it.
struct log_file *log_file_resume(struct disk *disk, uint64_t generation, uint64_t end,
                                 struct failure *failure);
// Gives back the space that was not used.
void log_file_close(struct log_file *log);

// False if the disk is full. Any thread may call it, even while another appends.
bool log_file_allocate(struct log_file *log, uint64_t size);
// `frame` was started with frame_begin. False if the disk is full; it may be tried again.
bool log_file_append(struct log_file *log, struct buffer *frame, enum frame_kind kind);
// For a log that is synced after every frame: call before the sync.
void log_file_zero_ahead(struct log_file *log, size_t last_frame_len);
// May run on another thread than the one that appends. Adds the time taken to `times`, if given.
void log_file_sync(struct log_file *log, struct histogram *times);
// Once every frame is synced: appends an empty frame that says so. Without it, damage to the last
// frame could not be told from a torn tail.
void log_file_seal(struct log_file *log);
void log_file_sync_and_seal(struct log_file *log);
