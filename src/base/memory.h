// The counting allocator. Allocation never fails: requests are refused before they run when memory
// is short, so a NULL from the system ends the process.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Blocks are aligned to 8 bytes; ask memory_alloc_aligned for more.
__attribute__((malloc, returns_nonnull)) void *memory_alloc(size_t size);
// Aligned only to 4 bytes, and so tighter: for the items that a server holds millions of.
__attribute__((malloc, returns_nonnull)) void *memory_alloc_tight(size_t size);
__attribute__((malloc, returns_nonnull)) void *memory_alloc_zeroed(size_t size);
__attribute__((malloc, returns_nonnull)) void *memory_alloc_aligned(size_t alignment, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t size);
void memory_free(void *block);
// Frees a block and gives its pages straight back: for a size that will not be wanted soon.
void memory_discard(void *block);

// The bytes that a block really occupies, all of which its owner may use. 0 for NULL.
size_t memory_size(const void *block);

// Bytes held by the whole process. Each other thread's share may lag by a few dozen KiB.
size_t memory_used(void);

// Scratch is what work in progress holds: buffers, arenas, parsed requests. It never causes an
// eviction or a refused write. A block must be resized and freed for the use that it was allocated
// for.
enum memory_use { MEMORY_KEPT, MEMORY_SCRATCH, MEMORY_USE_COUNT };

// Sets the use that this thread's allocations and frees count against. Returns the previous one.
enum memory_use memory_set_use(enum memory_use use);
__attribute__((returns_nonnull)) void *memory_resize_scratch(void *block, size_t size);
void memory_free_scratch(void *block);
// The part of memory_used that is not scratch, which is what --max-memory limits.
size_t memory_kept(void);
// What this thread has ever allocated as scratch, less what it has freed. Only differences matter.
int64_t memory_scratch_balance(void);
