// An index that lets a trim with ACKED skip a backlog of pending entries, instead of looking each
// one up. It is a set of ranges of IDs, in which every entry that exists is pending in some group.
//
// It is only a hint: a pending entry need not be in any range. It is not saved.
#pragma once

#include "types/stream/stream.h"

struct stream_range {
    struct ordered_node node;
    struct stream_id low, high; // both included
};

// NULL if no range has this ID.
const struct stream_range *stream_awaited_find(const struct stream *stream, struct stream_id id);
// Every entry from `low` to `high` must be pending.
void stream_awaited_add(struct stream *stream, struct stream_id low, struct stream_id high);
void stream_awaited_remove(struct stream *stream, struct stream_id low, struct stream_id high);
// Adds the ranges that the `count` highest pending entries of a group form.
void stream_awaited_index(struct stream_group *group, size_t count);
// Call these when a group has gained a pending entry, or lost one.
void stream_awaited_gained(struct stream_group *group);
void stream_awaited_lost(struct stream *stream, struct stream_id id);
void stream_awaited_free(struct stream *stream);
