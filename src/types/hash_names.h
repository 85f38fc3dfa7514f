// Lists of field names that small hashes share, so that a million users do not each store "email".
// There is one pool for the process, as there is one allocator, and any thread may use it.
#pragma once

#include "containers/pack.h"

struct hash_names {
    struct pack *list; // never changes

    uint64_t digest;
    _Atomic size_t references;
};

// Takes a reference to names equal to `list`. NULL if the list has not been seen lately: names that
// only one hash has are cheaper inside it.
struct hash_names *hash_names_acquire(const struct pack *list);
// The caller has a reference already.
void hash_names_retain(struct hash_names *names);
void hash_names_release(struct hash_names *names);
