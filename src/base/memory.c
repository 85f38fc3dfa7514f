#include "base/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/macros.h"
#include "base/notice.h"

// Threads count privately and publish in lumps, so that they do not fight over one cache line.
#define PUBLISH_AT ((int64_t)(32 * KIB))

static _Atomic int64_t published;
static _Thread_local int64_t unpublished;

static void count(int64_t change) {
    unpublished += change;
    if (UNLIKELY(unpublished > PUBLISH_AT || unpublished < -PUBLISH_AT)) {
        atomic_fetch_add_explicit(&published, unpublished, memory_order_relaxed);
        unpublished = 0;
    }
}

static void *counted(void *block, size_t size) {
    if (UNLIKELY(!block))
        notice_fatal("out of memory while allocating %zu bytes", size);
    count((int64_t)memory_size(block));
    return block;
}

void *memory_alloc(size_t size) {
    return counted(malloc(MAX(size, 1)), size);
}

void *memory_alloc_zeroed(size_t size) {
    return counted(calloc(1, MAX(size, 1)), size);
}

void *memory_alloc_aligned(size_t alignment, size_t size) {
    return counted(aligned_alloc(alignment, roundup(MAX(size, 1), alignment)), size);
}

void *memory_resize(void *block, size_t size) {
    count(-(int64_t)memory_size(block));
    return counted(realloc(block, MAX(size, 1)), size);
}

void memory_free(void *block) {
    if (!block)
        return;
    count(-(int64_t)memory_size(block));
    free(block);
}

size_t memory_size(const void *block) {
    return block ? malloc_usable_size((void *)block) : 0;
}

size_t memory_used(void) {
    int64_t used = atomic_load_explicit(&published, memory_order_relaxed) + unpublished;
    return used > 0 ? (size_t)used : 0;
}
