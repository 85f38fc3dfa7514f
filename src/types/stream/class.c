// The stream's value class, and its saved form:
//
//     stream      last ID, max deleted, max trimmed, [-1, producers], entries added, entries,
//                 groups
//     entry       ID, field count or 0 for the previous entry's names, [names], values
//     group       name, last delivered, entries read, consumers, pending entries by age
//     consumer    name, seen at, active at
//     pending     ID, consumer, delivered at, deliveries
//
// A list begins with its count, and an entry's milliseconds count from the previous entry's.
#include "base/memory.h"
#include "types/stream/awaited.h"
#include "types/stream/saver.h"

#define PRODUCERS_FOLLOW (-1)
#define SAMPLED_GROUPS 1000

static void save_id(struct buffer *out, struct stream_id id, struct stream_id previous) {
    encode_unsigned(out, id.ms - previous.ms);
    encode_unsigned(out, id.sequence);
}

static struct stream_id load_id(struct decoder *in, struct stream_id previous) {
    uint64_t ms = previous.ms + decode_unsigned(in);
    return (struct stream_id){ms, decode_unsigned(in)};
}

static int64_t load_at_least(struct decoder *in, int64_t least) {
    int64_t value = decode_signed(in);
    if (value < least)
        decoder_fail(in);
    return value;
}

// Strings in a block are already in encode_bytes's format, so they are saved with one copy.
static struct slice packed_run(const char *packed, size_t count) {
    const char *end = packed;
    while (count--)
        stream_packed_next(&end);
    return (struct slice){packed, (size_t)(end - packed)};
}

void stream_save_entry(struct stream_entry entry, struct stream_previous *previous,
                       struct buffer *out) {
    struct slice names = packed_run(entry.names, entry.field_count);
    bool same_names = slice_equal(names, previous->names);
    save_id(out, entry.id, previous->id);
    encode_unsigned(out, same_names ? 0 : entry.field_count);
    if (!same_names)
        buffer_append(out, names);
    buffer_append(out, packed_run(entry.values, entry.field_count));
    *previous = (struct stream_previous){entry.id, names};
}

static void load_entries(struct stream *stream, struct decoder *in) {
    struct slice *words = NULL;
    struct arena names = {0}; // later entries use them again
    size_t field_count = 0;
    struct stream_id previous = STREAM_ID_ZERO;
    for (size_t left = decode_count(in); left && !in->failed; left--) {
        struct stream_id id = load_id(in, previous);
        size_t name_count = decode_count(in);
        if (name_count) {
            field_count = name_count;
            words = memory_resize(words, 2 * field_count * sizeof *words);
            arena_reset(&names);
        }
        for (size_t i = 0; i < name_count; i++)
            words[2 * i] = arena_copy(&names, decode_bytes(in));
        for (size_t i = 0; i < field_count; i++)
            words[2 * i + 1] = decode_bytes(in);
        if (!field_count || !stream_id_less(previous, id) || stream_id_less(stream->last_id, id))
            decoder_fail(in);
        else
            stream_entries_append(&stream->entries, id, words, field_count);
        previous = id;
        decoder_discard(in);
    }
    memory_free(words);
    arena_free(&names);
}

void stream_save_consumer(const struct stream_consumer *consumer, struct buffer *out) {
    encode_bytes(out, consumer->named.name);
    encode_signed(out, consumer->seen_at);
    encode_signed(out, consumer->active_at);
}

static void load_consumer(struct stream_group *group, struct decoder *in) {
    struct slice name = decode_bytes(in);
    struct stream_consumer *consumer = stream_consumer_add(group, name, load_at_least(in, 0));
    if (consumer)
        consumer->active_at = load_at_least(in, STREAM_UNKNOWN);
    else
        decoder_fail(in);
    decoder_discard(in);
}

void stream_save_pending(const struct stream_pending *pending, struct buffer *out) {
    save_id(out, pending->id, STREAM_ID_ZERO);
    encode_bytes(out, pending->consumer->named.name);
    encode_signed(out, pending->delivered_at);
    encode_signed(out, pending->deliveries);
}

static void load_pending(struct stream_group *group, struct decoder *in) {
    struct stream_id id = load_id(in, STREAM_ID_ZERO);
    struct stream_consumer *consumer = stream_consumer_find(group, decode_bytes(in));
    int64_t delivered_at = load_at_least(in, STREAM_RELEASED);
    if (delivered_at == STREAM_RELEASED)
        consumer = &group->unowned;
    struct stream_pending *pending =
        consumer ? stream_pending_add(group, id, consumer, delivered_at) : NULL;
    if (pending)
        pending->deliveries = load_at_least(in, 0);
    else
        decoder_fail(in);
    decoder_discard(in);
}

void stream_save_group_head(const struct stream_group *group, struct buffer *out) {
    encode_bytes(out, group->named.name);
    save_id(out, group->last_delivered, STREAM_ID_ZERO);
    encode_signed(out, group->entries_read);
    encode_unsigned(out, group->consumers.size);
}

static void load_group(struct stream *stream, struct decoder *in) {
    struct stream_group *group = stream_group_add(stream, decode_bytes(in));
    if (!group) {
        decoder_fail(in);
        return;
    }
    group->last_delivered = load_id(in, STREAM_ID_ZERO);
    group->entries_read = load_at_least(in, STREAM_UNKNOWN);
    for (size_t left = decode_count(in); left && !in->failed; left--)
        load_consumer(group, in);
    for (size_t left = decode_count(in); left && !in->failed; left--)
        load_pending(group, in);
    stream_awaited_index(group, group->pending.size);
}

void stream_save_head(const struct stream *stream, struct buffer *out) {
    save_id(out, stream->last_id, STREAM_ID_ZERO);
    save_id(out, stream->max_deleted, STREAM_ID_ZERO);
    save_id(out, stream->max_trimmed, STREAM_ID_ZERO);
    if (stream->producers) {
        encode_signed(out, PRODUCERS_FOLLOW);
        stream_producers_save_head(stream->producers, out);
    }
}

void stream_save_entries_head(const struct stream *stream, struct buffer *out) {
    encode_signed(out, stream->entries_added);
    encode_unsigned(out, stream->entries.count);
}

static void class_save(const void *object, struct buffer *out) {
    const struct stream *stream = object;
    stream_save_head(stream, out);
    if (stream->producers)
        ORDERED_FOREACH (struct stream_receipt, receipt, &stream->producers->receipts, by_age)
            stream_receipt_save(receipt, out);
    stream_save_entries_head(stream, out);
    struct stream_cursor cursor;
    struct stream_previous previous = {0};
    stream_cursor_start(&cursor, &stream->entries, STREAM_ID_ZERO, STREAM_ID_MAX, false);
    for (struct stream_entry entry; stream_cursor_next(&cursor, &entry);)
        stream_save_entry(entry, &previous, out);
    encode_unsigned(out, stream->groups.size);
    STREAM_GROUP_FOREACH (group, &stream->groups) {
        stream_save_group_head(group, out);
        STREAM_CONSUMER_FOREACH (consumer, group)
            stream_save_consumer(consumer, out);
        encode_unsigned(out, group->pending.size);
        ORDERED_FOREACH (struct stream_pending, pending, &group->pending_by_age, by_age)
            stream_save_pending(pending, out);
    }
}

static void *class_load(struct decoder *in) {
    struct stream *stream = stream_new();
    stream->last_id = load_id(in, STREAM_ID_ZERO);
    stream->max_deleted = load_id(in, STREAM_ID_ZERO);
    stream->max_trimmed = load_id(in, STREAM_ID_ZERO);
    stream->entries_added = load_at_least(in, PRODUCERS_FOLLOW);
    if (stream->entries_added == PRODUCERS_FOLLOW) {
        stream->producers = stream_producers_load(in);
        stream->entries_added = load_at_least(in, 0);
    }
    load_entries(stream, in);
    if (stream->entries_added < (int64_t)stream->entries.count)
        decoder_fail(in);
    for (size_t left = decode_count(in); left && !in->failed; left--)
        load_group(stream, in);
    return stream;
}

static void class_free(void *object) {
    stream_free(object);
}

static size_t class_size(const void *object) {
    return ((const struct stream *)object)->entries.count;
}

static size_t class_allocated(const void *object) {
    const struct stream *stream = object;
    size_t bytes = memory_size(stream) + stream->entries.allocated +
                   stream_producers_allocated(stream->producers);
    size_t sampled = 0, of_groups = 0;
    STREAM_GROUP_FOREACH (group, &stream->groups) {
        of_groups += stream_group_allocated(group);
        if (++sampled == SAMPLED_GROUPS)
            return bytes + of_groups / sampled * stream->groups.size;
    }
    return bytes + of_groups;
}

static const char *class_encoding(const void *object) {
    return "stream";
}

static size_t class_blocks(const void *object) {
    const struct stream *stream = object;
    size_t blocks = stream->entries.blocks.size;
    STREAM_GROUP_FOREACH (group, &stream->groups)
        blocks += 1 + group->consumers.size + group->pending.size;
    return blocks + (stream->producers ? stream->producers->receipts.size : 0);
}

static void class_set_journal(void *object, struct journal *journal) {
    struct stream *stream = object;
    stream->journal = journal;
    stream->entries.undo = journal_undo(journal);
    stream->entries.originals = stream_saver_originals(journal_saver(journal));
}

static void class_inherit(void *copy, const void *original) {
    STREAM_GROUP_FOREACH (group, &((struct stream *)copy)->groups)
        stream_group_inherit(group, stream_group_find(&((const struct stream *)original)->groups,
                                                      group->named.name));
}

static const struct value_class stream_class = {
    .info = {TYPE_STREAM, "stream", "stream", "xlen"},
    .outlives_items = true,
    .free = class_free,
    .size = class_size,
    .allocated = class_allocated,
    .encoding = class_encoding,
    .save = class_save,
    .load = class_load,
    .start_saver = stream_start_saver,
    .set_journal = class_set_journal,
    .blocks = class_blocks,
    .inherit = class_inherit,
};

REGISTER_VALUE_CLASS(stream_class);
