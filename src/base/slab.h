// Small blocks in steps of 4 bytes, for base/memory.h. General allocators align to 16, which wastes
// a sixth of a 40-byte key. Any thread may free any block.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SLAB_STEP 4
#define SLAB_MIN_SIZE 8
#define SLAB_MAX_SIZE 384

// From SLAB_MIN_SIZE to SLAB_MAX_SIZE bytes, aligned to 8 if the size is a multiple of 8. NULL if
// the system gives no more room for slabs.
void *slab_alloc(size_t size);
// Returns its size.
size_t slab_free(void *block);

// For base/defrag.h. A page is sparse if more than this fraction of it is free.
#define SLAB_SPARSE_DIVISOR 32
bool slab_is_sparse(const void *block);
// If the block's page is sparse, moves it to the page that is being filled. Returns where it is.
void *slab_move(void *block);
void slab_free_uncached(void *block);
// The free bytes of the pages that are in use.
size_t slab_gaps(void);

// Moves a few of the segments that have filled up onto huge pages, and returns whether more are
// due. Each takes about a millisecond, so call it from a background thread that holds no lock.
bool slab_make_huge(void);

bool slab_owns(const void *block);
size_t slab_size(const void *block);
