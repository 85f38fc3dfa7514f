// The set's value class. A set is saved as a form, a count and the members:
//
//     SAVED_STRINGS    length-prefixed bytes
//     SAVED_INTEGERS   in ascending order, each as its distance from the last, or from INT64_MIN
#include "base/defrag.h"
#include "base/memory.h"
#include "types/set_encoding.h"

enum { SAVED_STRINGS, SAVED_INTEGERS };

static void free_object(void *set) {
    set_free(set);
}

static size_t size_of(const void *set) {
    return set_size(set);
}

static size_t allocated(const void *set) {
    switch (set_encoding_of(set)) {
    case SET_INTEGERS:
        return intset_allocated(set);
    case SET_PACKED:
        return memory_size(set);
    default:
        return memory_size(set) + table_allocated(set_table_of(set)) +
               table_items_allocated(set_table_of(set));
    }
}

static const char *encoding(const void *set) {
    enum set_encoding kind = set_encoding_of(set);
    return kind == SET_INTEGERS ? "intset" : kind == SET_PACKED ? "listpack" : "hashtable";
}

static void save_member(void *out, struct slice member) {
    encode_bytes(out, member);
}

void set_save_header(const struct set *set, struct buffer *out) {
    encode_unsigned(out, set_encoding_of(set) == SET_INTEGERS ? SAVED_INTEGERS : SAVED_STRINGS);
    encode_unsigned(out, set_size(set));
}

static void save(const void *set, struct buffer *out) {
    set_save_header(set, out);
    if (set_encoding_of(set) != SET_INTEGERS) {
        set_each(set, save_member, out);
        return;
    }
    struct intset_reader reader;
    intset_reader_start(&reader, set, INT64_MIN);
    for (int64_t value, last = INT64_MIN; intset_reader_next(&reader, &value); last = value)
        encode_unsigned(out, (uint64_t)value - (uint64_t)last);
}

static struct intset *load_integers(struct decoder *in, size_t count) {
    struct intset *integers = NULL;
    int64_t batch[INTSET_CHUNK_MAX], value = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        uint64_t gap = decode_unsigned(in);
        if ((i && !gap) || __builtin_add_overflow(value, gap, &value)) {
            decoder_fail(in);
            break;
        }
        size_t index = i % INTSET_CHUNK_MAX;
        batch[index] = value;
        if (index + 1 == INTSET_CHUNK_MAX || i + 1 == count) {
            intset_append(&integers, batch, index + 1);
            decoder_discard(in);
        }
    }
    return integers;
}

static void *load(struct decoder *in) {
    uint64_t form = decode_unsigned(in);
    size_t count = decode_count(in);
    if (form == SAVED_INTEGERS)
        return load_integers(in, count);
    struct set *set = NULL;
    if (form != SAVED_STRINGS)
        decoder_fail(in);
    else if (count > packing_limits.set.items)
        set_make_table(&set, count);
    for (size_t i = 0; i < count && !in->failed; i++) {
        if (!set_add(&set, decode_bytes(in)))
            decoder_fail(in);
        decoder_discard(in);
    }
    return set;
}

static void *copy(const void *set) {
    if (set_encoding_of(set) == SET_INTEGERS)
        return intset_copy(set);
    return set_encoding_of(set) == SET_PACKED ? pack_copy(set) : NULL;
}

static struct table *table_of(void *object) {
    return set_encoding_of(object) == SET_TABLE ? set_table_of(object) : NULL;
}

static uint64_t defrag(struct value *value, uint64_t cursor) {
    if (set_encoding_of(value->set) == SET_INTEGERS) {
        struct intset *integers = value->object;
        cursor = intset_defrag(&integers, cursor);
        value->object = integers;
        return cursor;
    }
    value->object = cursor ? value->object : defrag_block(value->object);
    bool is_table = set_encoding_of(value->set) == SET_TABLE;
    return is_table ? table_defrag(set_table_of(value->set), cursor, NULL, NULL) : 0;
}

static void prefetch_members(const void *set, const struct member_use *uses, size_t count) {
    uint64_t hashes[PREFETCH_WINDOW];
    if (set_encoding_of(set) == SET_TABLE)
        table_prefetch_members(set_table_of(set), uses, count, hashes);
}

static const struct value_class set_class = {
    .info = {TYPE_SET, "set", "set", "scard"},
    .free = free_object,
    .size = size_of,
    .allocated = allocated,
    .encoding = encoding,
    .save = save,
    .load = load,
    .copy = copy,
    .start_saver = set_start_saver,
    .prefetch = prefetch_members,
    .table = table_of,
    .defrag = defrag,
};
REGISTER_VALUE_CLASS(set_class);
