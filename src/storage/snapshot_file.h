// A snapshot on disk: blocks that can be checked and decoded independently, then a last frame that
// shows the file to be whole. A backup is the same bytes.
#pragma once

#include <pthread.h>

#include "storage/frame.h"

struct snapshot_writer {
    struct file file; // its size follows what is written
    uint64_t written_back;
};

bool snapshot_writer_start(struct snapshot_writer *writer, struct disk *disk, uint64_t generation,
                           struct failure *failure);
// `block` was started with frame_begin.
bool snapshot_writer_add(struct snapshot_writer *writer, struct buffer *block,
                         struct failure *failure);
// Makes the snapshot durable under its name. Close the file after this; discard it after a failure.
bool snapshot_writer_finish(struct snapshot_writer *writer, struct failure *failure);

// Hands out the blocks of a file to several threads.
struct snapshot_reader {
    const struct file *file;
    pthread_mutex_t lock;
    uint64_t next;
    bool ended;
};

enum snapshot_step { SNAPSHOT_BLOCK, SNAPSHOT_END, SNAPSHOT_FAILED };

struct snapshot_block {
    uint64_t offset;
    struct slice bytes; // in the frame_reader's buffer
};

void snapshot_reader_start(struct snapshot_reader *reader, const struct file *file);
// Each thread passes its own frame_reader for the file.
enum snapshot_step snapshot_reader_next(struct snapshot_reader *reader, struct frame_reader *window,
                                        struct snapshot_block *block, struct failure *failure);
