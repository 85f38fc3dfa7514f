// Rebuilds the keyspace from a data folder: the newest snapshot, then the log. It changes no file.
#pragma once

#include <stdatomic.h>

#include "keyspace/keyspace.h"
#include "storage/log_reader.h"

#define RECOVERY_NOTICE_NS (1000 * NS_PER_MS)

// Set the first group of fields and zero the rest.
struct recovery {
    struct keyspace *keyspace; // empty, and not in use
    struct disk *disk;
    const _Atomic bool *stop; // abandons the recovery; may be NULL
    // If set, a logged command that fails is described here and skipped. Otherwise recovery fails.
    struct buffer *skipped;
    struct defragger *defragger; // may be NULL

    // Shared by the threads that load.
    _Atomic uint64_t bytes_read, bytes_in_all;
    _Atomic int64_t next_notice;

    struct folder_contents contents;
    uint64_t snapshot_bytes;
    int64_t snapshot_time, last_write_time;
    int64_t snapshot_ns, replay_ns; // how long each took
    struct log_end end;
    uint64_t failed_commands; // logged, but answered with an error when replayed
};

bool recovery_run(struct recovery *recovery, struct failure *failure);
// After recovery_run, and before the keyspace is put to use.
size_t recovery_key_count(const struct recovery *recovery);

// The steps of recovery_run.
bool recovery_load_snapshot(struct recovery *recovery, const struct file *file,
                            struct failure *failure);
bool recovery_replay_log(struct recovery *recovery, struct failure *failure);
// Counts bytes as read, and prints progress once a second. False if `stop` is set.
bool recovery_advance(struct recovery *recovery, uint64_t bytes, struct failure *failure);
