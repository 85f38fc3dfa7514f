// Moves keys in and out of their stripe's table, and updates the snapshot, the expiry sweep, the
// waiters and the scope's list of changes. For the keyspace's own files.
#pragma once

#include "keyspace/lock_scope.h"

// The key that an entry holds, without its hash. Its name borrows from the entry.
struct key store_view(struct lock_scope *scope, enum key_space space, struct entry *entry);
// Call before the key's entry or value changes.
void store_preserve(const struct key *key);
// Writes the key to its entry, which it makes or moves as needed.
void store_put(struct key *key);
// Frees the entry, but not the value, and leaves the key absent.
void store_remove(struct key *key, enum change_kind why);

static inline int64_t store_next_deadline(const struct key *key) {
    int64_t of_items =
        key->value.type == TYPE_STRING ? NO_DEADLINE : value_next_deadline(&key->value);
    return MIN(key->deadline, of_items);
}
