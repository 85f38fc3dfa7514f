// Small blocks in steps of 4 bytes, for base/memory.h. General allocators align to 16, which wastes
// a sixth of a 40-byte key. Any thread may free any block.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SLAB_STEP 4
#define SLAB_MIN_SIZE 8
#define SLAB_MAX_SIZE 256

// From SLAB_MIN_SIZE to SLAB_MAX_SIZE bytes, aligned to 8 if the size is a multiple of 8. NULL if
// the system gives no more room for slabs.
void *slab_alloc(size_t size);
// Returns its size.
size_t slab_free(void *block);

// Moves a few of the segments that have filled up onto huge pages, and returns whether more are
// due. Each takes about a millisecond, so call it from a background thread that holds no lock.
bool slab_make_huge(void);

bool slab_owns(const void *block);
size_t slab_size(const void *block);
