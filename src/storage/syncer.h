// The thread that syncs the log once a second under --fsync everysec, so that the log's own thread
// can go on writing meanwhile.
#pragma once

#include "storage/log_file.h"

// A disk call that has taken this long counts as a stalled disk.
#define DISK_STALL_NS (2000 * NS_PER_MS)

struct syncer;

struct syncer *syncer_start(struct log_file *file, struct histogram *times);
// Leaves the current file open, and perhaps unsynced.
void syncer_stop(struct syncer *syncer);

// Takes the current file, which has been ended, to sync and close it. `next` replaces it. The
// previous switch must have been awaited.
void syncer_switch(struct syncer *syncer, struct log_file *next);
void syncer_await_switch(struct syncer *syncer);

bool syncer_is_stalled(const struct syncer *syncer);
// Returns once it is not stalled. Waiting for that bounds what a power cut can lose.
void syncer_await_disk(struct syncer *syncer);
