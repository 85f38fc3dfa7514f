// Saves the keyspace as it stands at one instant, beside live traffic and without a fork.
//
// The cut locks every stripe, moves the log to a new file and flips the epoch. From then on an
// entry of the old epoch is saved by whoever reaches it first: the walk, which takes a short slice
// of one stripe at a time, or a command that is about to change it.
#pragma once

#include "keyspace/keyspace.h"
#include "storage/log.h"

struct snapshot_outcome {
    uint64_t generation, keys, bytes;
    uint64_t position; // of the log at the cut
    int64_t time;
};

// One at a time. Once it has returned true, the snapshot is durable. Setting `stop` abandons it.
bool snapshot_take(struct keyspace *keyspace, struct log *log, struct disk *disk,
                   const _Atomic bool *stop, struct snapshot_outcome *outcome,
                   struct failure *failure);
