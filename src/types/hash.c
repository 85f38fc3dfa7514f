// Chooses between the hash's encodings, and defines its value class. A hash is saved as a count,
// whether there are deadlines, and then each field: name, value and, if there are deadlines, its
// own or 0.
#include "types/hash.h"

#include "base/defrag.h"
#include "base/memory.h"
#include "types/hash_packed.h"
#include "types/hash_table.h"

static enum hash_encoding encoding_of(const void *hash) {
    return hash ? *(const uint8_t *)hash : HASH_PAIRS;
}

struct hash_table *hash_as_table(const void *hash) {
    return encoding_of(hash) == HASH_TABLE ? (struct hash_table *)hash : NULL;
}

static struct pack *pack_of(const void *hash) {
    return (struct pack *)hash;
}

static void copy_to_table(void *table, const struct hash_field *field) {
    hash_table_put(table, *field);
}

static void make_table(struct hash **hash, size_t count) {
    struct hash_table *table = hash_table_new(HASH_TABLE, count);
    hash_packed_each(pack_of(*hash), copy_to_table, table);
    hash_packed_free(pack_of(*hash));
    *hash = (struct hash *)table;
}

static void hash_free(struct hash *hash) {
    if (hash_as_table(hash))
        hash_table_free(hash_as_table(hash));
    else
        hash_packed_free(pack_of(hash));
}

size_t hash_size(const struct hash *hash) {
    return hash_as_table(hash) ? hash_table_size(hash_as_table(hash))
                               : hash_packed_size(pack_of(hash));
}

bool hash_get(const struct hash *hash, struct slice name, struct hash_field *field) {
    return hash_as_table(hash) ? hash_table_get(hash_as_table(hash), name, field)
                               : hash_packed_get(pack_of(hash), name, field);
}

bool hash_remove(struct hash **hash, struct slice name) {
    if (hash_as_table(*hash))
        return hash_table_remove(hash_as_table(*hash), name);
    struct pack *pack = pack_of(*hash);
    bool removed = hash_packed_remove(&pack, name);
    *hash = (struct hash *)pack;
    return removed;
}

bool hash_put(struct hash **hash, struct hash_field field) {
    if (!hash_as_table(*hash) &&
        MAX(field.name.len, field.value.len) > packing_limits.hash.item_len)
        make_table(hash, hash_size(*hash) + 1);
    if (hash_as_table(*hash))
        return hash_table_put(hash_as_table(*hash), field);
    struct pack *pack = pack_of(*hash);
    bool added = hash_packed_put(&pack, field);
    *hash = (struct hash *)pack;
    if (added && hash_packed_size(pack) > packing_limits.hash.items)
        make_table(hash, hash_packed_size(pack));
    return added;
}

void hash_set_deadline(struct hash **hash, struct slice name, int64_t deadline) {
    struct hash_field field;
    if (!hash_as_table(*hash)) {
        struct pack *pack = pack_of(*hash);
        hash_packed_set_deadline(&pack, name, deadline);
        *hash = (struct hash *)pack;
    } else if (hash_table_get(hash_as_table(*hash), name, &field)) {
        field.deadline = deadline;
        hash_table_put(hash_as_table(*hash), field);
    }
}

void hash_share_names(struct hash **hash) {
    if (hash_as_table(*hash))
        return;
    struct pack *pack = pack_of(*hash);
    hash_packed_share_names(&pack);
    *hash = (struct hash *)pack;
}

struct hash_field hash_random(const struct hash *hash, struct random *random) {
    return hash_as_table(hash)
               ? hash_table_random(hash_as_table(hash), random)
               : hash_packed_at(pack_of(hash), random_below(random, hash_size(hash)));
}

void hash_each(const struct hash *hash, hash_visitor *visit, void *context) {
    if (hash_as_table(hash))
        hash_table_each(hash_as_table(hash), visit, context);
    else
        hash_packed_each(pack_of(hash), visit, context);
}

uint64_t hash_scan(const struct hash *hash, uint64_t cursor, hash_visitor *visit, void *context) {
    if (hash_as_table(hash))
        return hash_table_scan(hash_as_table(hash), cursor, visit, context);
    hash_packed_each(pack_of(hash), visit, context);
    return 0;
}

static void free_object(void *hash) {
    hash_free(hash);
}

static size_t size_of(const void *hash) {
    return hash_size(hash);
}

static size_t allocated(const void *hash) {
    return hash_as_table(hash) ? hash_table_allocated(hash_as_table(hash)) : memory_size(hash);
}

static const char *encoding(const void *hash) {
    return hash_as_table(hash)               ? "hashtable"
           : encoding_of(hash) == HASH_TIMED ? "listpackex"
                                             : "listpack";
}

static int64_t next_deadline(const void *hash) {
    return hash_as_table(hash) ? hash_table_next_deadline(hash_as_table(hash))
                               : hash_packed_next_deadline(hash);
}

static void expire(struct value *value, int64_t now, size_t limit) {
    if (hash_as_table(value->hash)) {
        hash_table_expire(value->object, now, limit, hash_before_freeing, value);
        return;
    }
    struct pack *pack = value->object;
    hash_packed_expire(&pack, now);
    value->object = pack;
}

static size_t stored(const void *hash) {
    return hash_as_table(hash) ? hash_table_stored(hash) : hash_size(hash);
}

bool hash_save_header(const struct hash *hash, struct buffer *out) {
    bool timed = next_deadline(hash) != NO_DEADLINE;
    encode_unsigned(out, hash_size(hash));
    encode_unsigned(out, timed);
    return timed;
}

void hash_save_field(struct buffer *out, const struct hash_field *field, bool timed) {
    encode_bytes(out, field->name);
    encode_bytes(out, field->value);
    if (timed)
        encode_unsigned(out, field->deadline == NO_DEADLINE ? 0 : (uint64_t)field->deadline);
}

static void save_field(void *out, const struct hash_field *field) {
    hash_save_field(out, field, false);
}

static void save_timed_field(void *out, const struct hash_field *field) {
    hash_save_field(out, field, true);
}

static void save(const void *hash, struct buffer *out) {
    hash_each(hash, hash_save_header(hash, out) ? save_timed_field : save_field, out);
}

static void *load(struct decoder *in) {
    size_t count = decode_count(in);
    bool timed = decode_unsigned(in);
    struct hash *hash = NULL;
    if (count > packing_limits.hash.items)
        make_table(&hash, count);
    for (size_t i = 0; i < count && !in->failed; i++) {
        struct hash_field field = {.name = decode_bytes(in)};
        field.value = decode_bytes(in);
        uint64_t deadline = timed ? decode_unsigned(in) : 0;
        field.deadline = deadline ? (int64_t)deadline : NO_DEADLINE;
        if (deadline > HASH_MAX_DEADLINE || !hash_put(&hash, field))
            decoder_fail(in);
        decoder_discard(in);
    }
    hash_share_names(&hash);
    return hash;
}

static void *copy(const void *hash) {
    if (!hash_as_table(hash))
        return hash_packed_copy(pack_of(hash));
    return hash_table_copy(hash_as_table(hash));
}

static struct table *table_of(void *object) {
    return hash_as_table(object) ? hash_table_fields(object) : NULL;
}

static uint64_t defrag(struct value *value, uint64_t cursor) {
    value->object = cursor ? value->object : defrag_block(value->object);
    return hash_as_table(value->hash) ? hash_table_defrag(value->object, cursor) : 0;
}

static void prefetch_fields(const void *hash, const struct member_use *uses, size_t count) {
    if (hash_as_table(hash))
        hash_table_prefetch(hash, uses, count);
}

static const struct value_class hash_class = {
    .info = {TYPE_HASH, "hash", "hash", "hlen"},
    .free = free_object,
    .size = size_of,
    .allocated = allocated,
    .encoding = encoding,
    .save = save,
    .load = load,
    .copy = copy,
    .start_saver = hash_start_saver,
    .blocks = stored,
    .prefetch = prefetch_fields,
    .table = table_of,
    .defrag = defrag,
    .next_deadline = next_deadline,
    .expire = expire,
};
REGISTER_VALUE_CLASS(hash_class);
