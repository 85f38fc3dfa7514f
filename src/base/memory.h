// The counting allocator. Allocation never fails: requests are refused before they run when memory
// is short, so a NULL from the system ends the process.
#pragma once

#include <stddef.h>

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
