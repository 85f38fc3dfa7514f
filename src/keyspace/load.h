// Fills a keyspace that nobody uses yet, from any number of threads. Keys are gathered by stripe,
// so that each lock is taken once for many keys and their cache misses overlap.
#pragma once

#include "keyspace/keyspace.h"

// Each thread has its own. Set the first two fields and zero the rest.
struct loader {
    struct keyspace *keyspace;
    int64_t now;
    struct buffer gathered[STRIPE_COUNT];
};

// Sizes the tables for about this many keys.
void load_reserve(struct keyspace *keyspace, enum key_space space, size_t count);
// Takes the key's space, name, value and deadline, even if that has passed.
void loader_add(struct loader *loader, const struct key *key);
// Puts what was added in the tables. False if a name was there already.
bool loader_flush(struct loader *loader);
// Call loader_flush first.
void loader_free(struct loader *loader);
