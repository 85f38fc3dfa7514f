// The counting allocator. Allocation never fails: requests are refused before they run when memory
// is short, so a NULL from the system ends the process.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The sanitizers can only watch blocks that come from their own malloc.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MEMORY_IS_SANITIZED 1
#else
#define MEMORY_IS_SANITIZED 0
#endif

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
// Gives back the whole pages within part of a block, whose bytes are then lost. Returns their end.
const char *memory_discard_pages(const char *from, const char *to);
// While this is set, the blocks that this thread frees go straight back to their pages.
void memory_bypass_caches(bool bypass);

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
// The same without what commands still running have added, since they may yet be refused.
size_t memory_kept_settled(void);
size_t memory_scratch(void);
// Counts scratch that will be allocated later; a negative change takes the promise back.
void memory_promise(int64_t change);
// Counts bytes that were allocated as data as scratch instead; a negative change takes that back.
void memory_count_as_scratch(int64_t change);

// A guard holds one piece of work, such as a command, to limits on the whole process's memory.
// Allocation still never fails, so the work has to ask: with memory_reserve before it allocates a
// size that it knows, or with memory_exhausted as it goes. With no guard both always say go on.
struct memory_limits {
    size_t bytes[MEMORY_USE_COUNT];
};

// A guard lets this much through unchecked, so that small requests work while memory is short.
#define MEMORY_UNGUARDED_BYTES (INT64_C(128) << 10)

struct memory_shortage {
    enum memory_use use;
    size_t wanted; // by the guarded work in all; 0 if there was no shortage
};

struct memory_guard {
    struct memory_shortage shortage; // the first time that a limit was passed
    bool gave_up;                    // the work asked, and was told to stop
    const struct memory_limits *limits;
    int64_t grown[MEMORY_USE_COUNT], reserved[MEMORY_USE_COUNT];
};

// For this thread. Guards do not nest.
void memory_guard_begin(struct memory_guard *begun, const struct memory_limits *limits);
void memory_guard_end(void);
// Sets bytes aside until they are allocated or the guard ends. False if the work must stop.
bool memory_reserve(enum memory_use use, size_t bytes);
bool memory_exhausted(void);
// The limit that guarded work has, or SIZE_MAX.
size_t memory_guarded_limit(enum memory_use use);
// How much the guarded work has added to the data, give or take a few dozen KiB.
size_t memory_guarded_growth(void);
