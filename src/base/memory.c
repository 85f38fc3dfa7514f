#include "base/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/notice.h"
#include "base/slab.h"

#if !MEMORY_IS_SANITIZED
#include <jemalloc/jemalloc.h>
#endif

#define USES_SLABS (!MEMORY_IS_SANITIZED)

// jemalloc serves the larger blocks. This has it give freed memory back within a second, even when
// the server is idle; but not at once for the largest, whose pages the next request would fault in.
__attribute__((used)) const char *malloc_conf =
    "background_thread:true,max_background_threads:1,dirty_decay_ms:1000,oversize_threshold:0";

#define ALIGNMENT 8

// Threads count privately and publish in batches, so that they do not contend for one cache line.
#define PUBLISH_AT ((int64_t)(32 * KIB))

static _Atomic int64_t published[MEMORY_USE_COUNT];
static _Atomic int64_t in_progress; // the part of the data that guarded work has added so far
static _Thread_local int64_t unpublished[MEMORY_USE_COUNT];
static _Thread_local enum memory_use current_use;
static _Thread_local struct memory_guard *guard;
static _Thread_local bool bypasses_caches;

// Adds to the process's total, and returns whether the guarded work is still within its limit.
static bool publish_guarded(enum memory_use use, int64_t change) {
    if (use == MEMORY_KEPT)
        in_progress += change;
    int64_t total = atomic_fetch_add_explicit(&published[use], change, memory_order_relaxed);
    guard->grown[use] += change;
    return change <= 0 || guard->grown[use] <= MEMORY_UNGUARDED_BYTES ||
           (size_t)MAX(total + change, 0) <= guard->limits->bytes[use];
}

static void note_shortage(enum memory_use use, int64_t more) {
    if (guard->shortage.wanted)
        return;
    guard->shortage = (struct memory_shortage){use, (size_t)(guard->grown[use] + more)};
}

RARE static void publish(enum memory_use use) {
    int64_t change = unpublished[use];
    unpublished[use] = 0;
    if (!guard) {
        atomic_fetch_add_explicit(&published[use], change, memory_order_relaxed);
        return;
    }
    int64_t prepaid = MIN(MAX(change, 0), guard->reserved[use]);
    guard->reserved[use] -= prepaid;
    if (!publish_guarded(use, change - prepaid))
        note_shortage(use, 0);
}

static inline void count(int64_t change) {
    int64_t own = unpublished[current_use] += change;
    if (UNLIKELY(own > PUBLISH_AT || own < -PUBLISH_AT))
        publish(current_use);
}

static void *counted(void *block, size_t size) {
    if (UNLIKELY(!block))
        notice_fatal("out of memory while allocating %zu bytes", size);
    count((int64_t)memory_size(block));
    return block;
}

static bool is_small(size_t size) {
    return USES_SLABS && size <= SLAB_MAX_SIZE;
}

static bool is_in_slab(const void *block) {
    return USES_SLABS && slab_owns(block);
}

void *memory_alloc_tight(size_t size) {
    size = MAX(size, SLAB_MIN_SIZE);
    void *block = is_small(size) ? slab_alloc(size) : NULL;
    if (!block)
        return counted(malloc(size), size);
    count((int64_t)roundup(size, SLAB_STEP));
    return block;
}

void *memory_alloc(size_t size) {
    return memory_alloc_tight(is_small(size) ? roundup(size, ALIGNMENT) : size);
}

void *memory_alloc_zeroed(size_t size) {
    if (is_small(size))
        return memset(memory_alloc(size), 0, size);
    return counted(calloc(1, MAX(size, 1)), size);
}

void *memory_alloc_aligned(size_t alignment, size_t size) {
    return counted(aligned_alloc(alignment, roundup(MAX(size, 1), alignment)), size);
}

void *memory_resize(void *block, size_t size) {
    if (!block)
        return memory_alloc(size);
    size_t held = memory_size(block);
    if (!is_small(size) && !is_in_slab(block)) {
        count(-(int64_t)held);
        return counted(realloc(block, MAX(size, 1)), size);
    }
    if (size <= held && held - size < ALIGNMENT)
        return block;
    void *moved = memcpy(memory_alloc(size), block, MIN(size, held));
    memory_free(block);
    return moved;
}

void memory_bypass_caches(bool bypass) {
    bypasses_caches = bypass;
}

RARE static void free_uncached(void *block) {
    count(-(int64_t)memory_size(block));
#if MEMORY_IS_SANITIZED
    free(block);
#else
    if (slab_owns(block))
        slab_free_uncached(block);
    else
        dallocx(block, MALLOCX_TCACHE_NONE);
#endif
}

void memory_free(void *block) {
    if (!block)
        return;
    if (UNLIKELY(bypasses_caches)) {
        free_uncached(block);
        return;
    }
    if (is_in_slab(block)) {
        count(-(int64_t)slab_free(block));
        return;
    }
    count(-(int64_t)malloc_usable_size(block));
    free(block);
}

const char *memory_discard_pages(const char *from, const char *to) {
    size_t size = (size_t)(to - from), page = (size_t)getpagesize();
    size_t before_page = -(uintptr_t)from % page;
    if (size < before_page + 2 * page)
        return from;
    size = (size - before_page) / page * page;
    madvise((char *)from + before_page, size, MADV_DONTNEED);
    return from + before_page + size;
}

void memory_discard(void *block) {
    if (block)
        memory_discard_pages(block, (char *)block + memory_size(block));
    memory_free(block);
}

size_t memory_size(const void *block) {
    if (!block)
        return 0;
    return is_in_slab(block) ? slab_size(block) : malloc_usable_size((void *)block);
}

enum memory_use memory_set_use(enum memory_use use) {
    enum memory_use before = current_use;
    current_use = use;
    return before;
}

void *memory_resize_scratch(void *block, size_t size) {
    enum memory_use before = memory_set_use(MEMORY_SCRATCH);
    block = memory_resize(block, size);
    memory_set_use(before);
    return block;
}

void memory_free_scratch(void *block) {
    enum memory_use before = memory_set_use(MEMORY_SCRATCH);
    memory_free(block);
    memory_set_use(before);
}

static int64_t held_for(enum memory_use use) {
    return atomic_load_explicit(&published[use], memory_order_relaxed) + unpublished[use];
}

size_t memory_used(void) {
    int64_t used = held_for(MEMORY_KEPT) + held_for(MEMORY_SCRATCH);
    return used > 0 ? (size_t)used : 0;
}

size_t memory_scratch(void) {
    int64_t scratch = held_for(MEMORY_SCRATCH);
    return scratch > 0 ? (size_t)scratch : 0;
}

size_t memory_kept(void) {
    int64_t kept = held_for(MEMORY_KEPT);
    return kept > 0 ? (size_t)kept : 0;
}

size_t memory_kept_settled(void) {
    int64_t unsettled = in_progress;
    int64_t kept = held_for(MEMORY_KEPT) - MAX(unsettled, 0);
    return kept > 0 ? (size_t)kept : 0;
}

void memory_promise(int64_t change) {
    atomic_fetch_add_explicit(&published[MEMORY_SCRATCH], change, memory_order_relaxed);
}

void memory_count_as_scratch(int64_t change) {
    atomic_fetch_add_explicit(&published[MEMORY_KEPT], -change, memory_order_relaxed);
    memory_promise(change);
}

void memory_guard_begin(struct memory_guard *begun, const struct memory_limits *limits) {
    *begun = (struct memory_guard){.limits = limits};
    guard = begun;
}

void memory_guard_end(void) {
    for (enum memory_use use = 0; use < MEMORY_USE_COUNT; use++)
        if (UNLIKELY(guard->reserved[use]))
            publish_guarded(use, -guard->reserved[use]);
    if (UNLIKELY(guard->grown[MEMORY_KEPT]))
        in_progress -= guard->grown[MEMORY_KEPT];
    guard = NULL;
}

bool memory_exhausted(void) {
    return guard && (guard->gave_up = guard->shortage.wanted > 0);
}

bool memory_reserve(enum memory_use use, size_t bytes) {
    if (!guard || bytes <= PUBLISH_AT)
        return !memory_exhausted();
    int64_t more = (int64_t)MIN(bytes, INT64_MAX / 4);
    // What can never fit is not published even for a moment: other threads would evict for it.
    if (bytes > guard->limits->bytes[use]) {
        note_shortage(use, more);
    } else if (publish_guarded(use, more)) {
        guard->reserved[use] += more;
    } else {
        publish_guarded(use, -more);
        note_shortage(use, more);
    }
    return !memory_exhausted();
}

size_t memory_guarded_growth(void) {
    return guard ? (size_t)MAX(guard->grown[MEMORY_KEPT] - guard->reserved[MEMORY_KEPT], 0) : 0;
}

size_t memory_guarded_limit(enum memory_use use) {
    return guard ? guard->limits->bytes[use] : SIZE_MAX;
}
