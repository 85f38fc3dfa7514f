// The hash: fields with a name, a value and perhaps a deadline. A small one is packed in one block
// ("listpack", or "listpackex" with deadlines); a larger one is a table ("hashtable").
//
// NULL is the empty hash. Bytes that go in are copied, and must not be the hash's own. Those that
// come out are borrowed until it next changes. Nothing here reads the clock.
#pragma once

#include "base/random.h"
#include "types/value.h"

// Redis's limit, which also lets a deadline fit in six bytes.
#define HASH_MAX_DEADLINE (((int64_t)1 << 46) - 1)
// In place of a deadline: the one that the field has, if any.
#define HASH_KEEP_DEADLINE 0

struct hash_field {
    struct slice name, value;
    int64_t deadline; // from 1 to HASH_MAX_DEADLINE, or NO_DEADLINE
};

size_t hash_size(const struct hash *hash);

// These return false if there is no such field.
bool hash_get(const struct hash *hash, struct slice name, struct hash_field *field);
bool hash_remove(struct hash **hash, struct slice name);

// Returns whether the field is new.
bool hash_put(struct hash **hash, struct hash_field field);
// The field exists.
void hash_set_deadline(struct hash **hash, struct slice name, int64_t deadline);
// Value mutators (see journal.h): the same, for a hash that a key holds.
bool hash_value_put(struct value *value, struct hash_field field);
bool hash_value_remove(struct value *value, struct slice name);
void hash_value_set_deadline(struct value *value, struct slice name, int64_t deadline);
// Call after a run of additions or removals: if other hashes have the same names, it shares theirs.
void hash_share_names(struct hash **hash);

// Each field is equally likely. The hash is not empty.
struct hash_field hash_random(const struct hash *hash, struct random *random);

// Must not change the hash that is being visited.
typedef void hash_visitor(void *context, const struct hash_field *field);

// Visits every field: those of a packed hash in the order in which they were added.
void hash_each(const struct hash *hash, hash_visitor *visit, void *context);
// Visits a few fields and returns the next cursor; 0 starts and ends a walk. A field that exists
// throughout a walk is visited at least once.
uint64_t hash_scan(const struct hash *hash, uint64_t cursor, hash_visitor *visit, void *context);
