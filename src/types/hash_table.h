// A large hash: a table of fields, and a tree of those that have deadlines. These mirror
// types/hash.h, and do not see fields that have expired, unless they say "stored".
#pragma once

#include "types/hash.h"

struct hash_table;

// NULL if the hash is packed.
struct hash_table *hash_as_table(const void *hash);

// With room for `count` fields. `label` becomes its first byte.
struct hash_table *hash_table_new(uint8_t label, size_t count);
struct hash_table *hash_table_copy(const struct hash_table *hash);
void hash_table_free(struct hash_table *hash);
size_t hash_table_size(const struct hash_table *hash);
size_t hash_table_allocated(const struct hash_table *hash);
bool hash_table_get(const struct hash_table *hash, struct slice name, struct hash_field *field);
bool hash_table_remove(struct hash_table *hash, struct slice name);
void hash_table_prefetch(const struct hash_table *hash, const struct member_use *uses,
                         size_t count);
// Here the field's bytes may be the hash's own.
bool hash_table_put(struct hash_table *hash, struct hash_field field);
struct hash_field hash_table_random(const struct hash_table *hash, struct random *random);
void hash_table_each(const struct hash_table *hash, hash_visitor *visit, void *context);
uint64_t hash_table_scan(const struct hash_table *hash, uint64_t cursor, hash_visitor *visit,
                         void *context);

int64_t hash_table_next_deadline(const struct hash_table *hash);
// Hides all the fields that expired before `now`, and frees up to `limit` of the hidden ones.
void hash_table_expire(struct hash_table *hash, int64_t now, size_t limit,
                       hash_visitor *before_freeing, void *context);
// Fields with an earlier deadline are hidden.
int64_t hash_table_expired_before(const struct hash_table *hash);

size_t hash_table_stored(const struct hash_table *hash);
bool hash_table_get_stored(const struct hash_table *hash, struct slice name,
                           struct hash_field *field);
uint64_t hash_table_scan_stored(const struct hash_table *hash, uint64_t cursor, hash_visitor *visit,
                                void *context);
bool hash_table_scan_has_passed(const struct hash_table *hash, uint64_t cursor, struct slice name);

// Shared by hash.c and hash_journal.c.

// Returns whether the fields are to be saved with deadlines.
bool hash_save_header(const struct hash *hash, struct buffer *out);
void hash_save_field(struct buffer *out, const struct hash_field *field, bool timed);
struct saver *hash_start_saver(const struct value *value);
// A hash_visitor for an expired field, with the `struct value` as its context.
void hash_before_freeing(void *value, const struct hash_field *field);

struct table *hash_table_fields(struct hash_table *hash);
// As a value class's `defrag`, for all but the struct itself.
uint64_t hash_table_defrag(struct hash_table *hash, uint64_t cursor);
