// Entries are saved in order of ID, groups and consumers in order of name, and receipts and pending
// entries in order of age. Each is a merge of what the stream still has with the originals that
// were kept.
#include "types/stream/saver.h"

#include <assert.h>
#include <endian.h>

#include "base/memory.h"
#include "types/zset.h"

// A pending entry's place in the order of age. Its bytes sort in that order.
struct age {
    uint64_t delivered_at, ordinal;
};

// How far the groups, or the consumers of one, have been saved.
struct name_walk {
    struct ordered kept; // a `struct original` for each later name that has been touched
    struct buffer last;
    bool has_last;
};

struct original {
    struct stream_named named;
    struct buffer head; // its saved form, without its parts; empty if there was none of this name
};

struct saved_group {
    struct original original;
    struct name_walk consumers;
    bool has_saved_consumers;
    size_t left;            // pending entries
    struct stream_age last; // that has been seen
    struct zset *originals; // each member is a `struct age`, then the entry's saved form
};

struct saved_receipts {
    size_t left;
    uint64_t last, newest;  // ordinals: the last that was saved, and the highest at the start
    struct zset *originals; // each member is a big-endian ordinal, then the receipt's saved form
};

struct stream_saver {
    struct saver saver;
    struct saved_receipts receipts;
    struct buffer entries_head; // until the receipts, which come before it, have been saved
    struct stream_originals originals;
    size_t entries_left, group_count;
    struct stream_previous previous;
    struct name_walk groups;
    uint64_t ordinals; // a pending entry whose ordinal is above this is newer than the saver
};

static bool walk_has_passed(const struct name_walk *walk, struct slice name) {
    return walk->has_last && slice_compare(name, buffer_slice(&walk->last)) <= 0;
}

static struct original *walk_first_kept(const struct name_walk *walk) {
    return ORDERED_ITEM(ordered_first(&walk->kept), struct original, named.node);
}

// The next item of `live`, or NULL if there is none or a kept one comes first. `live` may be NULL.
static void *walk_next_live(const struct name_walk *walk, const struct ordered *live) {
    struct stream_named *next = !live ? NULL
                                : walk->has_last
                                    ? stream_named_after(live, buffer_slice(&walk->last))
                                    : ORDERED_ITEM(ordered_first(live), struct stream_named, node);
    const struct original *kept = walk_first_kept(walk);
    return next && (!kept || slice_compare(next->name, kept->named.name) < 0) ? next : NULL;
}

static void walk_pass(struct name_walk *walk, struct slice name) {
    buffer_reset(&walk->last);
    buffer_append(&walk->last, name);
    walk->has_last = true;
}

static void walk_drop(struct name_walk *walk, struct original *original) {
    walk_pass(walk, original->named.name);
    buffer_free(&original->head);
    stream_named_remove(NULL, &walk->kept, &original->named);
}

static struct stream_saver *saver_of(const struct stream *stream) {
    return (struct stream_saver *)stream->journal->saver;
}

// NULL if it has been saved.
static struct saved_group *keep_group(struct stream_saver *self, const struct stream *stream,
                                      struct slice name) {
    struct saved_group *saved = stream_named_find(&self->groups.kept, name);
    if (saved || walk_has_passed(&self->groups, name))
        return saved;
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    saved = stream_named_add(NULL, &self->groups.kept, name, sizeof *saved);
    const struct stream_group *group = stream_group_find(&stream->groups, name);
    if (group) {
        stream_save_group_head(group, &saved->original.head);
        saved->left = group->pending.size;
        saved->last.delivered_at = INT64_MIN;
    }
    saved->has_saved_consumers = !group;
    memory_set_use(use);
    return saved;
}

// NULL too if the saver has given up. Only a change may cause that, and never a slice.
static struct saved_group *keep_changing_group(const struct stream *stream, struct slice name) {
    struct stream_saver *self = saver_of(stream);
    return saver_has_room(&self->saver, 0) ? keep_group(self, stream, name) : NULL;
}

void stream_saver_keep_group(const struct stream *stream, struct slice name) {
    keep_changing_group(stream, name);
}

void stream_saver_keep_consumer(const struct stream_group *group, struct slice name) {
    struct saved_group *saved = keep_changing_group(group->stream, group->named.name);
    if (!saved || saved->has_saved_consumers || walk_has_passed(&saved->consumers, name))
        return;
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    struct original *original =
        stream_named_add(NULL, &saved->consumers.kept, name, sizeof *original);
    const struct stream_consumer *consumer = stream_consumer_find(group, name);
    if (original && consumer)
        stream_save_consumer(consumer, &original->head);
    memory_set_use(use);
}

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

static uint64_t ordinal_of_original(struct slice original) {
    uint64_t ordinal;
    memcpy(&ordinal, original.data, sizeof ordinal);
    return be64toh(ordinal);
}

static void save_receipts(struct stream_saver *self, bool all) {
    struct saved_receipts *saved = &self->receipts;
    struct buffer *out = &self->saver.out;
    struct zset_reader reader;
    zset_reader_start(&reader, saved->originals, 0, zset_size(saved->originals), false);
    const struct zset_entry *kept = zset_reader_next(&reader);
    size_t restored = 0;
    for (size_t seen = 0; saved->left && (all || !saver_slice_is_full(&self->saver, seen));
         seen++, saved->left--) {
        const struct stream_receipt *live =
            stream_receipt_after(self->saver.value.stream->producers, saved->last);
        if (kept && (!live || ordinal_of_original(kept->member) <= live->ordinal)) {
            saved->last = ordinal_of_original(kept->member);
            buffer_append(out, slice_skip(kept->member, sizeof saved->last));
            restored++;
            kept = zset_reader_next(&reader);
        } else {
            assert(live);
            saved->last = live->ordinal;
            stream_receipt_save(live, out);
        }
    }
    if (restored)
        zset_remove_ranks(&saved->originals, 0, restored);
    if (saved->left)
        return;
    buffer_append(out, buffer_slice(&self->entries_head));
    buffer_free(&self->entries_head);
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
    encode_unsigned(&self->saver.out, self->group_count);
}

// These two return how many items they have looked at. `group` is the live one, or NULL.

static size_t save_consumers(struct stream_saver *self, struct saved_group *saved,
                             const struct stream_group *group) {
    struct buffer *out = &self->saver.out;
    size_t seen = 0;
    for (; !saved->has_saved_consumers && !saver_slice_is_full(&self->saver, seen); seen++) {
        const struct stream_consumer *live =
            walk_next_live(&saved->consumers, group ? &group->consumers : NULL);
        struct original *kept = walk_first_kept(&saved->consumers);
        if (live) {
            stream_save_consumer(live, out);
            walk_pass(&saved->consumers, live->named.name);
        } else if (kept) {
            buffer_append(out, buffer_slice(&kept->head));
            walk_drop(&saved->consumers, kept);
        } else {
            encode_unsigned(out, saved->left);
            saved->has_saved_consumers = true;
        }
    }
    return seen;
}

static size_t save_pending(struct stream_saver *self, struct saved_group *saved,
                           const struct stream_group *group) {
    const struct stream_pending *live = group ? stream_pending_younger(group, saved->last) : NULL;
    struct zset_reader reader;
    zset_reader_start(&reader, saved->originals, 0, zset_size(saved->originals), false);
    const struct zset_entry *kept = zset_reader_next(&reader);
    size_t restored = 0, seen = 0;
    for (; saved->left && !saver_slice_is_full(&self->saver, seen); seen++) {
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
    return seen;
}

static void drop_group(struct stream_saver *self, struct saved_group *saved) {
    while (saved->consumers.kept.size)
        walk_drop(&saved->consumers, walk_first_kept(&saved->consumers));
    buffer_free(&saved->consumers.last);
    zset_free(saved->originals);
    walk_drop(&self->groups, &saved->original);
}

// Returns false after the last.
static bool save_groups(struct stream_saver *self) {
    const struct stream *stream = self->saver.value.stream;
    for (size_t seen = 0; !saver_slice_is_full(&self->saver, seen); seen++) {
        const struct stream_group *group = walk_next_live(&self->groups, &stream->groups);
        struct saved_group *saved = group ? keep_group(self, stream, group->named.name)
                                          : (struct saved_group *)walk_first_kept(&self->groups);
        if (!saved)
            return false;
        group = group ?: stream_group_find(&stream->groups, saved->original.named.name);
        buffer_append(&self->saver.out, buffer_slice(&saved->original.head));
        buffer_free(&saved->original.head);
        seen += save_consumers(self, saved, group);
        if (saved->has_saved_consumers && saved->left)
            seen += save_pending(self, saved, group);
        if (saved->has_saved_consumers && !saved->left)
            drop_group(self, saved);
    }
    return true;
}

static bool save_slice(struct saver *saver) {
    struct stream_saver *self = (struct stream_saver *)saver;
    if (self->receipts.left)
        save_receipts(self, false);
    else if (self->entries_left)
        save_entries(self, false);
    else
        return save_groups(self);
    return true;
}

static void free_saver(struct saver *saver) {
    struct stream_saver *self = (struct stream_saver *)saver;
    zset_free(self->receipts.originals);
    buffer_free(&self->entries_head);
    stream_entries_free(&self->originals.entries);
    while (self->groups.kept.size)
        drop_group(self, (struct saved_group *)walk_first_kept(&self->groups));
    buffer_free(&self->groups.last);
}

struct saver *stream_start_saver(const struct value *value) {
    const struct stream *stream = value->stream;
    struct stream_saver *self = saver_new(sizeof *self, save_slice, free_saver);
    self->originals.high = stream_entries_last_id(&stream->entries);
    self->originals.saver = &self->saver;
    self->entries_left = stream->entries.count;
    self->group_count = stream->groups.size;
    self->ordinals = stream->ordinals;
    stream_save_head(stream, &self->saver.out);
    if (stream->producers)
        self->receipts = (struct saved_receipts){.left = stream->producers->receipts.size,
                                                 .newest = stream->producers->ordinals};
    struct buffer *out = self->receipts.left ? &self->entries_head : &self->saver.out;
    stream_save_entries_head(stream, out);
    if (!self->entries_left)
        encode_unsigned(out, self->group_count);
    return &self->saver;
}

struct stream_originals *stream_saver_originals(struct saver *saver) {
    return saver ? &((struct stream_saver *)saver)->originals : NULL;
}

// Frees `original`.
static void keep_in_order(struct zset **originals, struct buffer *original) {
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    zset_put(originals, buffer_slice(original), &(double){0}, 0);
    memory_set_use(use);
    buffer_free(original);
}

void stream_saver_keep_receipt(struct saver *saver, const struct stream_receipt *receipt) {
    struct saved_receipts *saved = &((struct stream_saver *)saver)->receipts;
    if (receipt->ordinal <= saved->last || receipt->ordinal > saved->newest ||
        !saver_has_room(saver, 0))
        return;
    uint64_t ordinal = htobe64(receipt->ordinal);
    struct buffer original = {0};
    buffer_append(&original, (struct slice){(const char *)&ordinal, sizeof ordinal});
    stream_receipt_save(receipt, &original);
    keep_in_order(&saved->originals, &original);
}

void stream_saver_keep_pending(const struct stream_group *group,
                               const struct stream_pending *pending) {
    struct stream_saver *self = saver_of(group->stream);
    struct saved_group *saved = keep_changing_group(group->stream, group->named.name);
    if (!saved || pending->ordinal > self->ordinals ||
        stream_age_compare(stream_pending_age(pending), saved->last) <= 0)
        return;
    struct age age = sortable(stream_pending_age(pending));
    struct buffer original = {0};
    buffer_append(&original, (struct slice){(const char *)&age, sizeof age});
    stream_save_pending(pending, &original);
    keep_in_order(&saved->originals, &original);
}

// Only after XSETID has lowered the last ID can a new entry be taken for an original.
void stream_saver_before_add(struct saver *saver, struct stream_id id) {
    struct stream_saver *self = (struct stream_saver *)saver;
    if (!self->entries_left || stream_id_less(self->originals.high, id) ||
        !saver_has_room(saver, value_allocated(&saver->value)))
        return;
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    if (self->receipts.left)
        save_receipts(self, true);
    save_entries(self, true);
    memory_set_use(use);
}
