// A large hash: a table of fields, and a heap of their deadlines. These mirror types/hash.h.
#pragma once

#include "types/hash.h"

struct hash_table;

// With room for `count` fields. `label` becomes its first byte.
struct hash_table *hash_table_new(uint8_t label, size_t count);
void hash_table_free(struct hash_table *hash);
size_t hash_table_size(const struct hash_table *hash);
size_t hash_table_allocated(const struct hash_table *hash);
bool hash_table_get(const struct hash_table *hash, struct slice name, struct hash_field *field);
bool hash_table_remove(struct hash_table *hash, struct slice name);
// Here the field's bytes may be the hash's own.
bool hash_table_put(struct hash_table *hash, struct hash_field field);
struct hash_field hash_table_random(const struct hash_table *hash, struct random *random);
void hash_table_each(const struct hash_table *hash, hash_visitor *visit, void *context);
uint64_t hash_table_scan(const struct hash_table *hash, uint64_t cursor, hash_visitor *visit,
                         void *context);

int64_t hash_table_next_deadline(const struct hash_table *hash);
void hash_table_expire(struct hash_table *hash, int64_t now, size_t limit);
