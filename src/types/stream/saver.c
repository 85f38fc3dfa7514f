// Entries are saved in order of ID, and each group's pending entries in order of age. Both are
// merges of what the stream still has with the originals that were kept of the rest.
#include "types/stream/saver.h"

#include <assert.h>
#include <endian.h>

#include "base/memory.h"
#include "types/zset.h"

// A pending entry's place in the order of age. Its bytes sort in that order.
struct age {
    uint64_t delivered_at, ordinal;
};

struct saved_group {
    struct stream_named named;
    struct buffer head; // until it is saved
    size_t left;
    struct stream_age last; // that has been seen
    struct zset *originals; // each member is a `struct age`, then the entry's saved form
};

struct stream_saver {
    struct saver saver;
    struct stream_originals originals;
    size_t entries_left;
    struct stream_previous previous;
    struct ordered groups; // those that are not saved yet
    uint64_t ordinals;     // a pending entry whose ordinal is above this is newer than the saver
};

static struct age sortable(struct stream_age age) {
    return (struct age){htobe64((uint64_t)age.delivered_at + ((uint64_t)1 << 63)),
                        htobe64(age.ordinal)};
}

static struct stream_age age_of_original(struct slice original) {
    struct age age;
    memcpy(&age, original.data, sizeof age);
    return (struct stream_age){(int64_t)(be64toh(age.delivered_at) - ((uint64_t)1 << 63)),
                               be64toh(age.ordinal)};
}

static void save_entries(struct stream_saver *self, bool all) {
    struct stream_originals *originals = &self->originals;
    struct stream_cursor live_cursor, kept_cursor;
    struct stream_entry live, kept;
    stream_cursor_start(&live_cursor, &self->saver.value.stream->entries, originals->low,
                        originals->high, false);
    stream_cursor_start(&kept_cursor, &originals->entries, originals->low, originals->high, false);
    bool has_live = stream_cursor_next(&live_cursor, &live);
    bool has_kept = stream_cursor_next(&kept_cursor, &kept);
    self->previous.names = (struct slice){0};
    for (size_t seen = 0; self->entries_left && (all || !saver_slice_is_full(&self->saver, seen));
         seen++, self->entries_left--) {
        struct stream_entry entry =
            has_kept && (!has_live || stream_id_less(kept.id, live.id)) ? kept : live;
        stream_save_entry(entry, &self->previous, &self->saver.out);
        originals->low = entry.id;
        stream_id_increment(&originals->low);
        if (has_live && stream_id_equal(live.id, entry.id))
            has_live = stream_cursor_next(&live_cursor, &live);
        if (has_kept && stream_id_equal(kept.id, entry.id))
            has_kept = stream_cursor_next(&kept_cursor, &kept);
    }
    if (self->entries_left)
        return;
    originals->low = originals->high = STREAM_ID_ZERO;
    encode_unsigned(&self->saver.out, self->groups.size);
}

static void save_pending(struct stream_saver *self, struct saved_group *saved) {
    const struct stream_group *group =
        stream_group_find(&self->saver.value.stream->groups, saved->named.name);
    const struct stream_pending *live = group ? stream_pending_younger(group, saved->last) : NULL;
    struct zset_reader reader;
    zset_reader_start(&reader, saved->originals, 0, zset_size(saved->originals), false);
    const struct zset_entry *kept = zset_reader_next(&reader);
    size_t restored = 0;
    for (size_t seen = 0; saved->left && !saver_slice_is_full(&self->saver, seen); seen++) {
        if (kept && (!live || stream_age_compare(age_of_original(kept->member),
                                                 stream_pending_age(live)) <= 0)) {
            saved->last = age_of_original(kept->member);
            buffer_append(&self->saver.out, slice_skip(kept->member, sizeof(struct age)));
            saved->left--;
            restored++;
            kept = zset_reader_next(&reader);
        } else {
            assert(live);
            saved->last = stream_pending_age(live);
            if (live->ordinal <= self->ordinals) {
                stream_save_pending(live, &self->saver.out);
                saved->left--;
            }
        }
        if (live && stream_age_compare(stream_pending_age(live), saved->last) == 0)
            live = stream_pending_next_oldest(live);
    }
    if (restored)
        zset_remove_ranks(&saved->originals, 0, restored);
}

static void drop_group(struct stream_saver *self, struct saved_group *saved) {
    buffer_free(&saved->head);
    zset_free(saved->originals);
    stream_named_remove(NULL, &self->groups, &saved->named);
}

static struct saved_group *first_group(const struct stream_saver *self) {
    return ORDERED_ITEM(ordered_first(&self->groups), struct saved_group, named.node);
}

static bool save_slice(struct saver *saver) {
    struct stream_saver *self = (struct stream_saver *)saver;
    struct saved_group *saved = first_group(self);
    if (self->entries_left) {
        save_entries(self, false);
    } else if (saved) {
        buffer_append(&saver->out, buffer_slice(&saved->head));
        buffer_free(&saved->head);
        save_pending(self, saved);
        if (!saved->left)
            drop_group(self, saved);
    }
    return self->entries_left || self->groups.size;
}

static void free_saver(struct saver *saver) {
    struct stream_saver *self = (struct stream_saver *)saver;
    stream_entries_free(&self->originals.entries);
    while (self->groups.size)
        drop_group(self, first_group(self));
}

struct saver *stream_start_saver(const struct value *value) {
    const struct stream *stream = value->stream;
    struct stream_saver *self = saver_new(sizeof *self, save_slice, free_saver);
    self->originals.high = stream_entries_last_id(&stream->entries);
    self->entries_left = stream->entries.count;
    self->ordinals = stream->ordinals;
    stream_save_head(stream, &self->saver.out);
    if (!self->entries_left)
        encode_unsigned(&self->saver.out, stream->groups.size);
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    STREAM_GROUP_FOREACH (group, &stream->groups) {
        struct saved_group *saved =
            stream_named_add(NULL, &self->groups, group->named.name, sizeof *saved);
        stream_save_group_head(group, &saved->head);
        saved->left = group->pending.size;
        saved->last.delivered_at = INT64_MIN;
    }
    memory_set_use(use);
    return &self->saver;
}

struct stream_originals *stream_saver_originals(struct saver *saver) {
    return saver ? &((struct stream_saver *)saver)->originals : NULL;
}

void stream_saver_keep_pending(struct saver *saver, const struct stream_group *group,
                               const struct stream_pending *pending) {
    struct stream_saver *self = (struct stream_saver *)saver;
    struct saved_group *saved = stream_named_find(&self->groups, group->named.name);
    if (!saved || pending->ordinal > self->ordinals ||
        stream_age_compare(stream_pending_age(pending), saved->last) <= 0)
        return;
    struct age age = sortable(stream_pending_age(pending));
    struct buffer original = {0};
    buffer_append(&original, (struct slice){(const char *)&age, sizeof age});
    stream_save_pending(pending, &original);
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    zset_put(&saved->originals, buffer_slice(&original), &(double){0}, 0);
    memory_set_use(use);
    buffer_free(&original);
}

// Only after XSETID has lowered the last ID can a new entry be taken for an original.
void stream_saver_before_add(struct saver *saver, struct stream_id id) {
    struct stream_saver *self = (struct stream_saver *)saver;
    if (self->entries_left && !stream_id_less(self->originals.high, id))
        save_entries(self, true);
}
