// Removing what has expired. It is not logged: replay runs at the recorded time, and sees the same.
#pragma once

#include "keyspace/store.h"

// Whether the key, or an item of its value, has expired.
static inline bool expiry_is_due(const struct key *key, int64_t now) {
    return store_next_deadline(key) < now;
}

// Removes the key or up to `limit` of its items, and leaves `key` describing what is left.
void expiry_apply(struct lock_scope *scope, struct key *key, size_t limit);

struct sweep_tally {
    size_t visited, expired;
};

// One short slice of the pass over a stripe, which the transaction holds. It does nothing while
// nothing there can have expired.
struct sweep_tally expiry_sweep(struct lock_scope *scope, struct stripe *stripe);
