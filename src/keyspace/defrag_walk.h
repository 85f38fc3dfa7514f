// A walk over all keys that passes their blocks through base/defrag.h, in steps that each hold one
// stripe briefly. It changes no value, and so logs nothing and tells no watcher.
#pragma once

#include "keyspace/keyspace.h"

// Zeroed, it is at the start.
struct defrag_walk {
    size_t stripe;
    enum key_space space;
    uint64_t cursor;
    bool table_is_done;
    struct buffer large;   // the keys that one step did not finish: each a name, then its length
    uint64_t value_cursor; // in the last of those
};

// The caller holds the stripe that the walk is at. False once the walk has ended, and is at the
// start again.
bool defrag_walk_step(struct defrag_walk *walk, struct keyspace *keyspace);
void defrag_walk_free(struct defrag_walk *walk);
