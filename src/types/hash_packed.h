// A small hash in one pack. These mirror types/hash.h, and likewise take NULL as empty.
#pragma once

#include "containers/pack.h"
#include "types/hash.h"

// The first byte of each encoding, and the items of those that are packs.
enum hash_encoding {
    HASH_PAIRS = 0, // name, value, name, value, ...
    HASH_SHARED,    // a pointer to shared names, value, value, ...
    HASH_TIMED,     // a bound on the earliest deadline, then name, value, deadline, ...
    HASH_TABLE,
};

void hash_packed_free(struct pack *pack);
struct pack *hash_packed_copy(const struct pack *pack);
size_t hash_packed_size(const struct pack *pack);
bool hash_packed_get(const struct pack *pack, struct slice name, struct hash_field *field);
bool hash_packed_remove(struct pack **pack, struct slice name);
bool hash_packed_put(struct pack **pack, struct hash_field field);
void hash_packed_set_deadline(struct pack **pack, struct slice name, int64_t deadline);
void hash_packed_share_names(struct pack **pack);
struct hash_field hash_packed_at(const struct pack *pack, size_t index);
void hash_packed_each(const struct pack *pack, hash_visitor *visit, void *context);

int64_t hash_packed_next_deadline(const struct pack *pack);
void hash_packed_expire(struct pack **pack, int64_t now);
