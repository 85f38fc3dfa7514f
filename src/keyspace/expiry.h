// Removes expired keys and hash fields. This is not logged: replay runs each command at its
// recorded time, so the same things have expired then.
#pragma once

#include "keyspace/store.h"

// Whether the key, or an item of its value, has expired. If so, its scope remembers that it saw
// that.
static inline bool expiry_is_due(const struct key *key, int64_t now) {
    int64_t deadline = store_next_deadline(key);
    if (LIKELY(deadline >= now))
        return false;
    struct lock_scope *scope = key->scope;
    scope->latest_expired =
        MAX(scope->latest_expired, key->deadline < now ? key->deadline : deadline);
    return true;
}

// Removes the key or its expired items, and leaves `key` describing what is left. It frees up to
// `limit` items; if it has to hide others, the key stays due.
void expiry_apply(struct lock_scope *scope, struct key *key, size_t limit);

// The set of stripes in which something may have expired before `now`. It needs no lock.
uint64_t expiry_due_stripes(const struct keyspace *keyspace, int64_t now);
// Removes a short slice of what has expired in a stripe that the scope holds. Returns false if
// nothing there was due.
bool expiry_sweep(struct lock_scope *scope, size_t stripe);
// Gives back the memory that a locked stripe no longer needs to find deadlines.
void expiry_shrink_index(struct keyspace *keyspace, size_t stripe);

// What the keyspace's `deadline_base` should be: the same, or a later time that no key's deadline
// is before. Set it to that only if every stripe has been held since before the call.
int64_t expiry_next_base(const struct keyspace *keyspace, int64_t now);
