// Puts together the keys that a snapshot holds in parts. Blocks are loaded on several threads, so
// the parts of a key may arrive in any order.
#pragma once

#include <pthread.h>

#include "engine/snapshot_format.h"

// Set `lock`, and zero the rest.
struct part_store {
    pthread_mutex_t lock;
    struct partial_key *keys;
};

// If this completes a key, sets `whole` to its bytes, for the caller to free. False if its parts do
// not fit together.
bool part_store_add(struct part_store *store, struct snapshot_part part, struct slice *whole);
// False if a key was incomplete.
bool part_store_free(struct part_store *store);
