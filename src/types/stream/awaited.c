#include "types/stream/awaited.h"

#include "base/memory.h"

// A trim looks up this many pending entries in well under a millisecond, so fewer need no index.
#define INDEXED_AT_ONCE 1024
#define SHORTEST_INDEXED_RUN 16

static struct stream_range *range_of(const struct ordered_node *node) {
    return ORDERED_ITEM(node, struct stream_range, node);
}

static int compare_high(const void *id, const struct ordered_node *node) {
    return stream_id_compare(*(const struct stream_id *)id, range_of(node)->high);
}

// The first range that has an ID from `low` to `high`, or NULL.
static struct stream_range *overlapping(const struct stream *stream, struct stream_id low,
                                        struct stream_id high) {
    struct stream_range *range = range_of(ordered_seek(&stream->awaited, &low, compare_high));
    return range && !stream_id_less(high, range->low) ? range : NULL;
}

static void insert(struct stream *stream, struct stream_id low, struct stream_id high) {
    struct stream_range *range = memory_alloc(sizeof *range);
    *range = (struct stream_range){.low = low, .high = high};
    ordered_insert(&stream->awaited, &range->node, &high, compare_high);
}

static struct stream_range take(struct stream *stream, struct stream_range *range) {
    struct stream_range taken = *range;
    ordered_remove(&stream->awaited, &range->node);
    memory_free(range);
    return taken;
}

void stream_awaited_free(struct stream *stream) {
    while (stream->awaited.last)
        take(stream, range_of(stream->awaited.last));
}

const struct stream_range *stream_awaited_find(const struct stream *stream, struct stream_id id) {
    return overlapping(stream, id, id);
}

static bool has_pending(const struct stream *stream, struct stream_id low, struct stream_id high) {
    STREAM_GROUP_FOREACH (group, &stream->groups) {
        const struct stream_pending *pending = stream_pending_seek(group, NULL, low);
        if (pending && !group->holds_finished && !stream_id_less(high, pending->id))
            return true;
    }
    return false;
}

// What is left of a range is kept only if it has a pending entry, so ranges never outnumber those.
void stream_awaited_remove(struct stream *stream, struct stream_id low, struct stream_id high) {
    struct stream_id before = low, after = high;
    stream_id_decrement(&before);
    stream_id_increment(&after);
    for (struct stream_range *range; (range = overlapping(stream, low, high));) {
        struct stream_range old = take(stream, range);
        if (stream_id_less(old.low, low) && has_pending(stream, old.low, before))
            insert(stream, old.low, before);
        if (stream_id_less(high, old.high) && has_pending(stream, after, old.high))
            insert(stream, after, old.high);
    }
}

struct added_range {
    struct stream *stream;
    struct stream_id low, high;
};

// A rollback may bring back a deleted entry of the range, which is not pending.
static void revert_add(void *payload) {
    const struct added_range *added = payload;
    stream_awaited_remove(added->stream, added->low, added->high);
}

void stream_awaited_add(struct stream *stream, struct stream_id low, struct stream_id high) {
    if (stream_undo(stream))
        UNDO_PUSH(stream_undo(stream), revert_add, NULL, struct added_range, stream, low, high);
    struct stream_id before = low, after = high;
    if (!stream_id_decrement(&before))
        before = low;
    if (!stream_id_increment(&after))
        after = high;
    for (struct stream_range *range; (range = overlapping(stream, before, after));) {
        struct stream_range old = take(stream, range);
        low = stream_id_less(old.low, low) ? old.low : low;
        high = stream_id_less(high, old.high) ? old.high : high;
    }
    insert(stream, low, high);
}

// Walks the pending entries and the stream's entries side by side.
void stream_awaited_index(struct stream_group *group, size_t count) {
    if (count < INDEXED_AT_ONCE || group->holds_finished)
        return;
    const struct ordered_node *node = group->pending.last;
    if (count >= group->pending.size)
        node = ordered_first(&group->pending);
    for (size_t i = 0; count < group->pending.size && i < count; i++)
        node = ordered_previous(node); // one more, to overlap the range that was added last time
    const struct stream_pending *pending = ORDERED_ITEM(node, struct stream_pending, in_group);
    while (pending) {
        struct stream_id low = pending->id, high = low;
        struct stream_cursor cursor;
        struct stream_entry entry;
        stream_cursor_start(&cursor, &group->stream->entries, low, STREAM_ID_MAX, false);
        bool more = stream_cursor_next(&cursor, &entry);
        size_t run = 0;
        for (; pending && !(more && stream_id_less(entry.id, pending->id)); run++) {
            high = pending->id;
            if (more && stream_id_equal(entry.id, high))
                more = stream_cursor_next(&cursor, &entry);
            pending = stream_pending_next(pending, NULL);
        }
        if (run >= SHORTEST_INDEXED_RUN)
            stream_awaited_add(group->stream, low, high);
    }
}

void stream_awaited_gained(struct stream_group *group) {
    if (group->pending.size < INDEXED_AT_ONCE || ++group->unindexed < INDEXED_AT_ONCE)
        return;
    group->unindexed = 0;
    stream_awaited_index(group, INDEXED_AT_ONCE);
}

void stream_awaited_lost(struct stream *stream, struct stream_id id) {
    if (stream_awaited_find(stream, id) && !has_pending(stream, id, id))
        stream_awaited_remove(stream, id, id);
}
