// The entries of a stream, in order of ID. Fields that go in are copied, and those that come out
// are borrowed until the entries next change.
#pragma once

#include "base/codec.h"
#include "base/stream_id.h"
#include "base/undo.h"
#include "containers/ordered.h"

#define STREAM_BLOCK_MAX_ENTRIES 200

// Zeroed, there are none.
struct stream_entries {
    struct ordered blocks;
    size_t count;
    size_t allocated;
    // If not NULL, removals and additions are recorded in these.
    struct undo_log *undo;
    struct stream_originals *originals;
};

// For a saver: copies of the blocks that had entries from `low` to `high` and then lost some.
struct stream_originals {
    struct stream_entries entries;
    struct stream_id low, high;
    struct saver *saver;
};

struct stream_entry {
    struct stream_id id;
    size_t field_count;
    const char *names, *values; // for stream_entry_next_field
};

struct stream_field {
    struct slice name, value;
};

static inline struct slice stream_packed_next(const char **at) {
    uint64_t len;
    const char *data = varint_read(*at, &len);
    *at = data + len;
    return (struct slice){data, len};
}

// Call it at most `field_count` times.
static inline struct stream_field stream_entry_next_field(struct stream_entry *entry) {
    return (struct stream_field){stream_packed_next(&entry->names),
                                 stream_packed_next(&entry->values)};
}

void stream_entries_free(struct stream_entries *entries);
// `id` is above all that were ever added. `words` holds each field's name and then its value.
void stream_entries_append(struct stream_entries *entries, struct stream_id id,
                           const struct slice *words, size_t field_count);
bool stream_entries_find(const struct stream_entries *entries, struct stream_id id,
                         struct stream_entry *entry);
bool stream_entries_remove(struct stream_entries *entries, struct stream_id id);
// 0-0 if there are none.
struct stream_id stream_entries_first_id(const struct stream_entries *entries);
struct stream_id stream_entries_last_id(const struct stream_entries *entries);

// Some of the oldest entries: at most `count`, all with IDs below `below` if it is `bounded`.
struct stream_prefix {
    size_t count;
    bool bounded;
    struct stream_id below;
};

// How many of the prefix's entries fill whole blocks, and so are the cheapest to remove.
size_t stream_entries_count_whole_blocks(const struct stream_entries *entries,
                                         struct stream_prefix prefix);
// Returns how many it removed, and sets `*last` to the highest of their IDs if there is one.
size_t stream_entries_remove_prefix(struct stream_entries *entries, struct stream_prefix prefix,
                                    struct stream_id *last);

struct stream_cursor {
    const struct stream_block *block;
    struct stream_id low, high;
    bool descending;
    size_t next; // ascending, an offset in the block; descending, how many `offsets` are left
    uint16_t offsets[STREAM_BLOCK_MAX_ENTRIES];
};

// Over the entries from `low` to `high`, both included.
void stream_cursor_start(struct stream_cursor *cursor, const struct stream_entries *entries,
                         struct stream_id low, struct stream_id high, bool descending);
bool stream_cursor_next(struct stream_cursor *cursor, struct stream_entry *entry);
