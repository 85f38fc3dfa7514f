// Removes expired keys and hash fields. This is not logged: replay runs each command at its
// recorded time, so the same things have expired then.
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

// Active expiry: scans a few keys of a stripe, which the scope must hold. It returns at once if the
// stripe's earliest deadline is still ahead.
struct sweep_tally expiry_sweep(struct lock_scope *scope, struct stripe *stripe);
