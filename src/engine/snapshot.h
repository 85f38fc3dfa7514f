// Saves the keyspace as it stands at one instant, beside live traffic and without a fork.
//
// The cut locks every stripe, moves the log to a new file and flips the epoch. From then on an
// entry of the old epoch is saved by whoever reaches it first: the walk, which takes a short slice
// of one stripe at a time, or a command that is about to change it.
//
// What commands save or keep that way is scratch memory until it is written. From half of the limit
// on all scratch, the walk takes no pauses. From three quarters, writes wait for it. A unit that
// still takes scratch a quarter past the limit makes the snapshot give up.
#pragma once

#include "keyspace/keyspace.h"
#include "storage/log.h"

struct snapshot_outcome {
    uint64_t generation, keys, bytes;
    uint64_t position; // of the log at the cut
    int64_t time;
    bool gave_up; // it failed for lack of memory, and can be taken again at once
};

// One at a time. Once it has returned true, the snapshot is durable. Setting `stop` abandons it.
// With `holds_writes`, every write waits for the walk, and the snapshot never gives up.
bool snapshot_take(struct keyspace *keyspace, struct log *log, struct disk *disk,
                   const _Atomic bool *stop, bool holds_writes, struct snapshot_outcome *outcome,
                   struct failure *failure);
// Whether a write under this scope's locks should wait for the snapshot that is under way: because
// of what it holds for those stripes, or because it has been starved of them (snapshot_pace.h).
bool snapshot_is_behind(const struct lock_scope *scope);
