// The stream: a log of entries with rising IDs, and the groups that read it. Unlike the other
// collections it exists while it is empty, because its groups and its last ID must outlast entries.
#pragma once

#include "types/journal.h"
#include "types/stream/entries.h"
#include "types/stream/group.h"
#include "types/stream/producers.h"

struct stream {
    struct stream_entries entries;
    struct ordered groups;
    struct stream_id last_id;     // new entries go above it
    struct stream_id max_deleted; // the highest that was deleted by its ID
    struct stream_id max_trimmed; // the highest that a trim took off the front
    int64_t entries_added;
    struct stream_producers *producers; // or NULL
    uint64_t ordinals;                  // deliveries so far, since it was loaded
    struct ordered awaited;             // see awaited.h
    struct journal *journal;            // while its key is open to write, if it has one
};

// The functions that change a stream, its groups or its pending entries record that themselves.
static inline struct undo_log *stream_undo(const struct stream *stream) {
    return journal_undo(stream->journal);
}

// Assigns to a field of the stream, or of one of its producers.
#define STREAM_SET(stream, field, value)                                                           \
    (undo_save(stream_undo(stream), &(field), sizeof(field)), (field) = (value))

struct stream *stream_new(void);
void stream_free(struct stream *stream);

// The ID for an entry that is added at `now`. False if none is left.
bool stream_next_id(const struct stream *stream, int64_t now, struct stream_id *id);
// `id` is above the last. `words` holds each field's name and then its value.
void stream_add(struct stream *stream, struct stream_id id, const struct slice *words,
                size_t field_count);
// False if there is no such entry.
bool stream_delete(struct stream *stream, struct stream_id id);

// Whether a group has yet to read the entry, or to acknowledge it.
bool stream_is_awaited(const struct stream *stream, struct stream_id id);
// Takes an ID off the pending list of every group. False if it was on none.
bool stream_remove_pending(struct stream *stream, struct stream_id id);

// What removing an entry does about the groups, as in Redis's options of these names.
enum stream_references {
    STREAM_KEEPREF, // it stays on their pending lists
    STREAM_DELREF,  // it leaves them
    STREAM_ACKED,   // it is not removed while it is awaited
};

// Removes a prefix, and returns its size. With STREAM_ACKED, it passes over awaited entries.
size_t stream_trim(struct stream *stream, struct stream_prefix prefix,
                   enum stream_references references);

// Moves a group on to `id`, the first entry after those that it has read.
void stream_advance_group(struct stream *stream, struct stream_group *group, struct stream_id id);
// How many entries the group has yet to read, unless deletions hide that.
bool stream_lag(const struct stream *stream, const struct stream_group *group, int64_t *lag);
