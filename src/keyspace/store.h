// Moves keys in and out of their stripe's table, and updates the snapshot, the expiry sweep, the
// waiters and the scope's list of changes. For the keyspace's own files.
#pragma once

#include "keyspace/lock_scope.h"

// The key that an entry holds, without its hash. Its name borrows from the entry.
struct key store_view(struct lock_scope *scope, enum key_space space, struct entry *entry);
// Lets a snapshot under way save the key, before its entry or value changes.
void store_preserve(const struct key *key);

// That, and it gives the value its journal if it needs one. End with store_put, store_remove or, if
// nothing has changed, store_close.
static inline void store_open(struct key *key) {
    store_preserve(key);
    if (UNLIKELY(key->scope->rollback.depth || key->scope->keyspace->preserve))
        rollback_open(key);
}

// Takes the journal off the value, and tells the journal and any saver where the value is now.
void store_close_journal(struct key *key);

static inline void store_close(struct key *key) {
    if (UNLIKELY(key->written || key->value.journal))
        store_close_journal(key);
}
// Writes the key to its entry, which it makes or moves as needed.
void store_put(struct key *key);
// Frees the entry, but not the value, and leaves the key absent.
void store_remove(struct key *key, enum change_kind why);
// Adds a hidden key to `hidden_bytes`. store_put does this itself.
void store_count_hidden(struct keyspace *keyspace, struct entry *entry, const struct value *value);

static inline int64_t store_item_deadline(const struct key *key) {
    return key->value.type == TYPE_STRING ? NO_DEADLINE : value_next_deadline(&key->value);
}

static inline int64_t store_next_deadline(const struct key *key) {
    int64_t of_items = store_item_deadline(key);
    return MIN(key->deadline, of_items);
}

// Lets the sweep find a key that is in its table.
static inline void store_index_deadlines(struct keyspace *keyspace, enum key_space space,
                                         uint64_t hash, int64_t of_key, int64_t of_items) {
    size_t index = stripe_index(hash);
    const struct table *table = &keyspace->stripes[index].tables[space];
    bool hidden = space == SPACE_HIDDEN;
    if (of_key != NO_DEADLINE)
        deadlines_add(&keyspace->deadlines[hidden ? DEADLINES_OF_HIDDEN : DEADLINES_OF_KEYS][index],
                      table, hash, of_key);
    if (of_items != NO_DEADLINE)
        deadlines_add(
            &keyspace->deadlines[hidden ? DEADLINES_OF_HIDDEN : DEADLINES_OF_ITEMS][index], table,
            hash, of_items);
}
