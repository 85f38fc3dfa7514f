// Shares time between a snapshot and the writes beside it.
//
// While writes go on, the snapshot alternates between working and sleeping, to leave them the CPU.
// Slow writes would starve it instead, with one slice for each, while the log that a restart must
// replay grows. So a stripe that it has to wait for is then reserved for it, for half as long.
#pragma once

#include "keyspace/keyspace.h"

// Start it zeroed, but for `log_position`.
struct snapshot_pace {
    uint64_t log_position; // at the last pause
    int64_t work_ends, pauses_end;
    struct {
        _Atomic int64_t from, until;
    } reserved[STRIPE_COUNT];
};

// These two are for the snapshot's thread. The second is called between slices, and may sleep.
void pace_lock(struct snapshot_pace *pace, struct keyspace *keyspace, size_t stripe);
void pace_pause(struct snapshot_pace *pace, uint64_t log_position);

// Whether writes should leave the stripe to the snapshot for now.
bool pace_is_reserved(const struct snapshot_pace *pace, size_t stripe);
