// Chooses between the hash's encodings, and defines its value class. A hash is saved as a count,
// whether there are deadlines, and then each field: name, value and, if there are deadlines, its
// own or 0.
#include "types/hash.h"

#include "base/memory.h"
#include "types/hash_packed.h"
#include "types/hash_table.h"

static enum hash_encoding encoding_of(const void *hash) {
    return hash ? *(const uint8_t *)hash : HASH_PAIRS;
}

// NULL if the hash is packed.
static struct hash_table *table_of(const void *hash) {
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
    if (table_of(hash))
        hash_table_free(table_of(hash));
    else
        hash_packed_free(pack_of(hash));
}

size_t hash_size(const struct hash *hash) {
    return table_of(hash) ? hash_table_size(table_of(hash)) : hash_packed_size(pack_of(hash));
}

bool hash_get(const struct hash *hash, struct slice name, struct hash_field *field) {
    return table_of(hash) ? hash_table_get(table_of(hash), name, field)
                          : hash_packed_get(pack_of(hash), name, field);
}

bool hash_remove(struct hash **hash, struct slice name) {
    if (table_of(*hash))
        return hash_table_remove(table_of(*hash), name);
    struct pack *pack = pack_of(*hash);
    bool removed = hash_packed_remove(&pack, name);
    *hash = (struct hash *)pack;
    return removed;
}

bool hash_put(struct hash **hash, struct hash_field field) {
    if (!table_of(*hash) && MAX(field.name.len, field.value.len) > packing_limits.hash.item_len)
        make_table(hash, hash_size(*hash) + 1);
    if (table_of(*hash))
        return hash_table_put(table_of(*hash), field);
    struct pack *pack = pack_of(*hash);
    bool added = hash_packed_put(&pack, field);
    *hash = (struct hash *)pack;
    if (added && hash_packed_size(pack) > packing_limits.hash.items)
        make_table(hash, hash_packed_size(pack));
    return added;
}

void hash_set_deadline(struct hash **hash, struct slice name, int64_t deadline) {
    struct hash_field field;
    if (!table_of(*hash)) {
        struct pack *pack = pack_of(*hash);
        hash_packed_set_deadline(&pack, name, deadline);
        *hash = (struct hash *)pack;
    } else if (hash_table_get(table_of(*hash), name, &field)) {
        field.deadline = deadline;
        hash_table_put(table_of(*hash), field);
    }
}

void hash_share_names(struct hash **hash) {
    if (table_of(*hash))
        return;
    struct pack *pack = pack_of(*hash);
    hash_packed_share_names(&pack);
    *hash = (struct hash *)pack;
}

struct hash_field hash_random(const struct hash *hash, struct random *random) {
    return table_of(hash) ? hash_table_random(table_of(hash), random)
                          : hash_packed_at(pack_of(hash), random_below(random, hash_size(hash)));
}

void hash_each(const struct hash *hash, hash_visitor *visit, void *context) {
    if (table_of(hash))
        hash_table_each(table_of(hash), visit, context);
    else
        hash_packed_each(pack_of(hash), visit, context);
}

uint64_t hash_scan(const struct hash *hash, uint64_t cursor, hash_visitor *visit, void *context) {
    if (table_of(hash))
        return hash_table_scan(table_of(hash), cursor, visit, context);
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
    return table_of(hash) ? hash_table_allocated(table_of(hash)) : memory_size(hash);
}

static const char *encoding(const void *hash) {
    return table_of(hash)                    ? "hashtable"
           : encoding_of(hash) == HASH_TIMED ? "listpackex"
                                             : "listpack";
}

static int64_t next_deadline(const void *hash) {
    return table_of(hash) ? hash_table_next_deadline(table_of(hash))
                          : hash_packed_next_deadline(hash);
}

static void *expire(void *hash, int64_t now, size_t limit) {
    if (table_of(hash)) {
        hash_table_expire(hash, now, limit);
        return hash;
    }
    struct pack *pack = hash;
    hash_packed_expire(&pack, now, limit);
    return pack;
}

static void save_field(void *out, const struct hash_field *field) {
    encode_bytes(out, field->name);
    encode_bytes(out, field->value);
}

static void save_timed_field(void *out, const struct hash_field *field) {
    save_field(out, field);
    encode_unsigned(out, field->deadline == NO_DEADLINE ? 0 : (uint64_t)field->deadline);
}

static void save(const void *hash, struct buffer *out) {
    bool timed = next_deadline(hash) != NO_DEADLINE;
    encode_unsigned(out, hash_size(hash));
    encode_unsigned(out, timed);
    hash_each(hash, timed ? save_timed_field : save_field, out);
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
    }
    hash_share_names(&hash);
    return hash;
}

static void *copy(const void *hash) {
    if (!table_of(hash))
        return hash_packed_copy(pack_of(hash));
    struct hash_table *table = hash_table_new(HASH_TABLE, hash_size(hash));
    hash_each(hash, copy_to_table, table);
    return table;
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
    .next_deadline = next_deadline,
    .expire = expire,
};
REGISTER_VALUE_CLASS(hash_class);
