#include "types/stream/stream.h"

#include "base/memory.h"
#include "types/stream/awaited.h"
#include "types/stream/saver.h"

struct stream *stream_new(void) {
    return memory_alloc_zeroed(sizeof(struct stream));
}

void stream_free(struct stream *stream) {
    stream_awaited_free(stream);
    stream_entries_free(&stream->entries);
    while (stream->groups.last)
        stream_group_remove(CONTAINER_OF(stream->groups.last, struct stream_group, named.node));
    stream_producers_free(stream->producers);
    memory_free(stream);
}

bool stream_next_id(const struct stream *stream, int64_t now, struct stream_id *id) {
    *id = (struct stream_id){(uint64_t)now, 0};
    if (stream->last_id.ms < id->ms)
        return true;
    *id = stream->last_id;
    return stream_id_increment(id);
}

static int64_t one_more(int64_t count) {
    return count + (count < INT64_MAX);
}

void stream_add(struct stream *stream, struct stream_id id, const struct slice *words,
                size_t field_count) {
    if (journal_saver(stream->journal))
        stream_saver_before_add(stream->journal->saver, id);
    if (stream->awaited.size) // an ID may have been pending before its entry exists
        stream_awaited_remove(stream, id, id);
    stream_entries_append(&stream->entries, id, words, field_count);
    STREAM_SET(stream, stream->last_id, id);
    STREAM_SET(stream, stream->entries_added, one_more(stream->entries_added));
}

static void raise_to(struct stream *stream, struct stream_id *highest, struct stream_id id) {
    if (stream_id_less(*highest, id))
        STREAM_SET(stream, *highest, id);
}

bool stream_delete(struct stream *stream, struct stream_id id) {
    if (!stream_entries_remove(&stream->entries, id))
        return false;
    raise_to(stream, &stream->max_deleted, id);
    return true;
}

// The highest ID that every group has read.
static struct stream_id read_by_all(const struct stream *stream) {
    struct stream_id lowest = STREAM_ID_MAX;
    STREAM_GROUP_FOREACH (group, &stream->groups)
        if (stream_id_less(group->last_delivered, lowest))
            lowest = group->last_delivered;
    return lowest;
}

bool stream_is_awaited(const struct stream *stream, struct stream_id id) {
    STREAM_GROUP_FOREACH (group, &stream->groups)
        if (!group->holds_finished &&
            (stream_id_less(group->last_delivered, id) || stream_pending_find(group, id)))
            return true;
    return false;
}

bool stream_remove_pending(struct stream *stream, struct stream_id id) {
    bool found = false;
    STREAM_GROUP_FOREACH (group, &stream->groups) {
        struct stream_pending *pending = stream_pending_find(group, id);
        if (pending)
            stream_pending_remove(group, pending);
        found |= pending != NULL;
    }
    return found;
}

// If the entry is pending, moves the cursor past it and past any pending ones that are known to
// follow. There are no entries between `*from` and it; `*from` becomes the next ID to look at.
static bool skip_pending(struct stream *stream, struct stream_cursor *cursor, struct stream_id id,
                         struct stream_id *from) {
    const struct stream_range *known = stream_awaited_find(stream, id);
    if (!known && !stream_is_awaited(stream, id))
        return false;
    struct stream_id high = known ? known->high : id;
    if (!known || stream_id_less(*from, known->low))
        stream_awaited_add(stream, *from, known ? known->low : id);
    *from = high;
    if (!stream_id_increment(from))
        cursor->block = NULL;
    else if (!stream_id_equal(high, id))
        stream_cursor_start(cursor, &stream->entries, *from, cursor->high, false);
    return true;
}

// Collects the IDs first, because a removal would invalidate the cursor.
static size_t trim_one_by_one(struct stream *stream, struct stream_prefix prefix,
                              enum stream_references references) {
    struct buffer chosen = {0};
    size_t count = 0;
    struct stream_cursor cursor;
    struct stream_id from = STREAM_ID_ZERO;
    stream_cursor_start(&cursor, &stream->entries, from,
                        references == STREAM_ACKED ? read_by_all(stream) : STREAM_ID_MAX, false);
    for (struct stream_entry entry; count < prefix.count && stream_cursor_next(&cursor, &entry);) {
        if (prefix.bounded && !stream_id_less(entry.id, prefix.below))
            break;
        if (references == STREAM_ACKED && skip_pending(stream, &cursor, entry.id, &from))
            continue;
        buffer_append(&chosen, (struct slice){(const char *)&entry.id, sizeof entry.id});
        count++;
        from = entry.id;
        stream_id_increment(&from);
    }
    const struct stream_id *ids = (const struct stream_id *)chosen.data;
    for (size_t i = 0; i < count; i++) {
        stream_remove_pending(stream, ids[i]);
        stream_entries_remove(&stream->entries, ids[i]);
        if (!stream->entries.count ||
            stream_id_less(ids[i], stream_entries_first_id(&stream->entries)))
            raise_to(stream, &stream->max_trimmed, ids[i]);
    }
    buffer_free(&chosen);
    return count;
}

size_t stream_trim(struct stream *stream, struct stream_prefix prefix,
                   enum stream_references references) {
    if (references != STREAM_KEEPREF && stream->groups.size)
        return trim_one_by_one(stream, prefix, references);
    struct stream_id last = STREAM_ID_ZERO;
    size_t removed = stream_entries_remove_prefix(&stream->entries, prefix, &last);
    raise_to(stream, &stream->max_trimmed, last);
    return removed;
}

// Counting what a group has read. No entry records its ordinal, so one is known only at the ends
// of the stream, or by counting on from a known one across a run without deletions.

static bool has_deletion_from(const struct stream *stream, struct stream_id id) {
    return stream->entries.count && !stream_id_is_zero(stream->max_deleted) &&
           !stream_id_less(stream->max_deleted, id);
}

// How many entries were ever added up to `id`.
static int64_t ordinal_of(const struct stream *stream, struct stream_id id) {
    int to_last = stream_id_compare(id, stream->last_id);
    if (!stream->entries_added || (!stream->entries.count && to_last <= 0))
        return stream->entries_added;
    if (to_last > 0 || (!stream_id_is_zero(id) && stream_id_less(id, stream->max_deleted)))
        return STREAM_UNKNOWN;
    if (to_last == 0)
        return stream->entries_added;
    struct stream_id first = stream_entries_first_id(&stream->entries);
    if (has_deletion_from(stream, first) || stream_id_less(first, id))
        return STREAM_UNKNOWN;
    return stream->entries_added - (int64_t)stream->entries.count + stream_id_equal(id, first);
}

static bool can_count_on(const struct stream *stream, const struct stream_group *group) {
    return group->entries_read != STREAM_UNKNOWN &&
           !has_deletion_from(stream, group->last_delivered);
}

void stream_advance_group(struct stream *stream, struct stream_group *group, struct stream_id id) {
    bool counts_on =
        can_count_on(stream, group) &&
        !stream_id_less(group->last_delivered, stream_entries_first_id(&stream->entries));
    stream_group_move(group, id,
                      counts_on ? one_more(group->entries_read) : ordinal_of(stream, id));
}

bool stream_lag(const struct stream *stream, const struct stream_group *group, int64_t *lag) {
    *lag = (int64_t)stream->entries.count;
    struct stream_id first = stream_entries_first_id(&stream->entries);
    if (!stream->entries.count ||
        (stream_id_less(group->last_delivered, first) && !has_deletion_from(stream, first)))
        return true;
    int64_t read = can_count_on(stream, group) ? group->entries_read
                                               : ordinal_of(stream, group->last_delivered);
    if (read != STREAM_UNKNOWN)
        *lag = stream->entries_added - read;
    return read != STREAM_UNKNOWN;
}
