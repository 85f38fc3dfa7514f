// One reserved range of addresses is cut into pages, each of which holds blocks of one size and no
// headers. A block passes through three levels, and each takes a lock less often than the last:
//
//     a thread's cache  <-- batches -->  its size's partial pages  <-- pages -->  the region
//
// A page whose blocks are all free goes back to the system.
#include "base/slab.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/macros.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 // Linux 6.1; an older kernel refuses it, which is harmless
#endif

#define PAGE_BYTES (16 * KIB)
#define SEGMENT_BYTES (2 * MIB) // one huge page
#define CLASS_COUNT (SLAB_MAX_SIZE / SLAB_STEP + 1)
#define BATCH 32
// Empty pages that stay resident, so that a size on the edge of a page makes no system calls.
#define SPARE_PAGES 32

struct __attribute__((packed, aligned(SLAB_STEP))) block {
    struct block *next;
};

struct page {
    TAILQ_ENTRY(page) link;
    struct block *free;
    uint16_t used;
    uint16_t carved;  // bytes that have ever been allocated
    bool is_released; // to the system; guarded by the region's lock
};

TAILQ_HEAD(page_list, page);

// Only `start`, `size` and the two arrays are read without the lock: they are set at start-up.
static struct {
    char *start;
    size_t size;
    struct page *pages;
    uint8_t *page_classes; // apart from the pages, so that it stays in the processor's cache
    pthread_key_t thread_exit;

    _Alignas(64) pthread_mutex_t lock;
    size_t opened, made_huge; // bytes
    struct page_list spare, released;
    size_t spare_count;
} region;

// Pages are filled in the order in which they gained a free block, which gives the others time to
// empty.
static struct size_class {
    _Alignas(64) pthread_mutex_t lock;
    struct page_list partial;
    size_t free_blocks; // in those pages
} classes[CLASS_COUNT];

static _Thread_local struct cache {
    struct block *blocks;
    size_t count;
} caches[CLASS_COUNT];

static size_t page_number(const void *block) {
    return (size_t)((const char *)block - region.start) / PAGE_BYTES;
}

static char *page_start(const struct page *page) {
    return region.start + (size_t)(page - region.pages) * PAGE_BYTES;
}

static size_t blocks_per_page(size_t steps) {
    return PAGE_BYTES / (steps * SLAB_STEP);
}

static bool is_full(const struct page *page, size_t steps) {
    return !page->free && page->carved + steps * SLAB_STEP > PAGE_BYTES;
}

// The next segment that is full, or NULL. One that has emptied again meanwhile is passed over.
static char *next_full_segment(void) {
    char *segment = NULL;
    pthread_mutex_lock(&region.lock);
    for (; !segment && region.made_huge + SEGMENT_BYTES < region.opened;
         region.made_huge += SEGMENT_BYTES) {
        segment = region.start + region.made_huge;
        const struct page *pages = &region.pages[page_number(segment)];
        for (size_t i = 0; segment && i < SEGMENT_BYTES / PAGE_BYTES; i++)
            segment = pages[i].is_released ? NULL : segment;
    }
    pthread_mutex_unlock(&region.lock);
    return segment;
}

// Huge pages spare lookups most of their TLB misses. Left to itself the kernel would also fill up
// segments that are mostly free, so it is asked only for those that have just become full.
// One can take 5 ms, for which a worker on the same core waits.
bool slab_make_huge(void) {
    char *segment = region.size ? next_full_segment() : NULL;
    if (!segment)
        return false;
    madvise(segment, SEGMENT_BYTES, MADV_HUGEPAGE);
    madvise(segment, SEGMENT_BYTES, MADV_COLLAPSE);
    madvise(segment, SEGMENT_BYTES, MADV_NOHUGEPAGE);
    return true;
}

static struct page *open_page(void) {
    char *start = region.start + region.opened;
    if (region.opened == region.size ||
        (region.opened % SEGMENT_BYTES == 0 &&
         mprotect(start, SEGMENT_BYTES, PROT_READ | PROT_WRITE) != 0))
        return NULL;
    region.opened += PAGE_BYTES;
    return &region.pages[page_number(start)];
}

static struct page *take_page(size_t steps) {
    pthread_mutex_lock(&region.lock);
    struct page_list *list = region.spare_count ? &region.spare : &region.released;
    region.spare_count -= region.spare_count > 0;
    struct page *page = TAILQ_FIRST(list);
    if (page)
        TAILQ_REMOVE(list, page, link);
    else
        page = open_page();
    if (page) {
        *page = (struct page){0};
        region.page_classes[page - region.pages] = (uint8_t)steps;
    }
    pthread_mutex_unlock(&region.lock);
    return page;
}

static void give_page(struct page *page) {
    pthread_mutex_lock(&region.lock);
    if (region.spare_count < SPARE_PAGES) {
        TAILQ_INSERT_HEAD(&region.spare, page, link);
        region.spare_count++;
    } else {
        page->is_released = true;
        pthread_mutex_unlock(&region.lock);
        madvise(page_start(page), PAGE_BYTES, MADV_DONTNEED);
        pthread_mutex_lock(&region.lock);
        TAILQ_INSERT_HEAD(&region.released, page, link);
    }
    pthread_mutex_unlock(&region.lock);
}

static void push(struct block **list, struct block *block) {
    block->next = *list;
    *list = block;
}

static struct block *pop(struct block **list) {
    struct block *block = *list;
    *list = block->next;
    return block;
}

// These three need the lock of the size.

// From the first partial page.
static struct block *take_block(size_t steps) {
    struct size_class *shared = &classes[steps];
    struct page *page = TAILQ_FIRST(&shared->partial);
    struct block *block = (struct block *)(page_start(page) + page->carved);
    if (page->free)
        block = pop(&page->free);
    else
        page->carved += steps * SLAB_STEP;
    page->used++;
    shared->free_blocks--;
    if (is_full(page, steps))
        TAILQ_REMOVE(&shared->partial, page, link);
    return block;
}

// Returns its page if that is now empty, for give_page.
static struct page *put_block(size_t steps, struct block *block) {
    struct size_class *shared = &classes[steps];
    struct page *page = &region.pages[page_number(block)];
    if (is_full(page, steps))
        TAILQ_INSERT_TAIL(&shared->partial, page, link);
    push(&page->free, block);
    shared->free_blocks++;
    if (--page->used)
        return NULL;
    TAILQ_REMOVE(&shared->partial, page, link);
    shared->free_blocks -= blocks_per_page(steps);
    return page;
}

// The first partial page is being filled, so it is not to be emptied.
static bool is_sparse(size_t steps, const void *block) {
    const struct page *page = &region.pages[page_number(block)];
    size_t free_bytes = PAGE_BYTES - (size_t)page->used * steps * SLAB_STEP;
    return free_bytes > PAGE_BYTES / SLAB_SPARSE_DIVISOR &&
           page != TAILQ_FIRST(&classes[steps].partial);
}

static void drain_at_thread_exit(void) {
    pthread_setspecific(region.thread_exit, caches);
}

__attribute__((noinline)) static bool refill(size_t steps) {
    if (!region.size)
        return false;
    drain_at_thread_exit();
    struct size_class *shared = &classes[steps];
    struct cache *cache = &caches[steps];
    pthread_mutex_lock(&shared->lock);
    if (TAILQ_EMPTY(&shared->partial)) {
        pthread_mutex_unlock(&shared->lock);
        struct page *fresh = take_page(steps);
        if (!fresh)
            return false;
        pthread_mutex_lock(&shared->lock);
        TAILQ_INSERT_HEAD(&shared->partial, fresh, link);
        shared->free_blocks += blocks_per_page(steps);
    }
    struct block head, *last = &head;
    for (; cache->count < BATCH && !TAILQ_EMPTY(&shared->partial); cache->count++) {
        last->next = take_block(steps);
        last = last->next;
    }
    last->next = NULL;
    cache->blocks = head.next;
    pthread_mutex_unlock(&shared->lock);
    return cache->blocks;
}

__attribute__((noinline)) static void drain(size_t steps, size_t kept) {
    struct size_class *shared = &classes[steps];
    struct cache *cache = &caches[steps];
    struct page *emptied[2 * BATCH];
    size_t emptied_count = 0;
    pthread_mutex_lock(&shared->lock);
    for (; cache->count > kept; cache->count--) {
        struct page *page = put_block(steps, pop(&cache->blocks));
        if (page)
            emptied[emptied_count++] = page;
    }
    pthread_mutex_unlock(&shared->lock);
    while (emptied_count)
        give_page(emptied[--emptied_count]);
}

static void drain_all(void *unused) {
    for (size_t steps = 1; steps < CLASS_COUNT; steps++)
        drain(steps, 0);
}

static void *reserve(size_t size, int protection) {
    return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

// Reserves as many addresses as the machine has memory. If that fails, there are no slabs.
__attribute__((constructor)) static void reserve_region(void) {
    size_t system_page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = roundup((size_t)sysconf(_SC_PHYS_PAGES) * system_page, SEGMENT_BYTES);
    size_t page_count = size / PAGE_BYTES;
    if (system_page > PAGE_BYTES || pthread_key_create(&region.thread_exit, drain_all) != 0)
        return;
    struct page *pages = reserve(page_count * (sizeof *pages + 1), PROT_READ | PROT_WRITE);
    char *start = pages == MAP_FAILED ? MAP_FAILED : reserve(size + SEGMENT_BYTES, PROT_NONE);
    if (start == MAP_FAILED)
        return;
    pthread_mutex_init(&region.lock, NULL);
    TAILQ_INIT(&region.spare);
    TAILQ_INIT(&region.released);
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        pthread_mutex_init(&classes[i].lock, NULL);
        TAILQ_INIT(&classes[i].partial);
    }
    region.pages = pages;
    region.page_classes = (uint8_t *)(pages + page_count);
    region.start = start + -(uintptr_t)start % SEGMENT_BYTES;
    region.size = size;
    madvise(region.start, size, MADV_NOHUGEPAGE);
}

void *slab_alloc(size_t size) {
    size_t steps = howmany(size, SLAB_STEP);
    struct cache *cache = &caches[steps];
    if (UNLIKELY(!cache->blocks) && !refill(steps))
        return NULL;
    cache->count--;
    return pop(&cache->blocks);
}

size_t slab_free(void *block) {
    size_t steps = region.page_classes[page_number(block)];
    struct cache *cache = &caches[steps];
    if (UNLIKELY(!cache->count))
        drain_at_thread_exit();
    push(&cache->blocks, block);
    if (UNLIKELY(++cache->count == 2 * BATCH))
        drain(steps, BATCH);
    return steps * SLAB_STEP;
}

void slab_free_uncached(void *block) {
    size_t steps = region.page_classes[page_number(block)];
    pthread_mutex_lock(&classes[steps].lock);
    struct page *emptied = put_block(steps, block);
    pthread_mutex_unlock(&classes[steps].lock);
    if (emptied)
        give_page(emptied);
}

bool slab_is_sparse(const void *block) {
    size_t steps = region.page_classes[page_number(block)];
    pthread_mutex_lock(&classes[steps].lock);
    bool sparse = is_sparse(steps, block);
    pthread_mutex_unlock(&classes[steps].lock);
    return sparse;
}

void *slab_move(void *block) {
    size_t steps = region.page_classes[page_number(block)];
    pthread_mutex_lock(&classes[steps].lock);
    void *moved = is_sparse(steps, block) ? take_block(steps) : NULL;
    pthread_mutex_unlock(&classes[steps].lock);
    if (!moved)
        return block;
    memcpy(moved, block, steps * SLAB_STEP);
    slab_free_uncached(block);
    return moved;
}

size_t slab_gaps(void) {
    size_t bytes = 0;
    for (size_t steps = 1; region.size && steps < CLASS_COUNT; steps++) {
        pthread_mutex_lock(&classes[steps].lock);
        bytes += classes[steps].free_blocks * steps * SLAB_STEP;
        pthread_mutex_unlock(&classes[steps].lock);
    }
    return bytes;
}

bool slab_owns(const void *block) {
    return (uintptr_t)block - (uintptr_t)region.start < region.size;
}

size_t slab_size(const void *block) {
    return (size_t)region.page_classes[page_number(block)] * SLAB_STEP;
}
