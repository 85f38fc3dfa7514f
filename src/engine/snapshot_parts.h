// Puts together the keys that a snapshot holds in parts. Blocks are loaded on several threads, so
// the parts of a key may arrive in any order.
#pragma once

#include <pthread.h>

#include "engine/snapshot_format.h"

// Set `lock` and `most_bytes`, and zero the rest.
struct part_store {
    pthread_mutex_t lock;
    uint64_t most_bytes; // that the keys can have together: the size of the file
    struct partial_key *keys;
};

// If this completes a key, moves its bytes to `whole`, which must be empty. False if the part is
// impossible.
bool part_store_add(struct part_store *store, struct snapshot_part part, struct buffer *whole);
// False if a key was incomplete.
bool part_store_free(struct part_store *store);
