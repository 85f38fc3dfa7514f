#include "base/defrag.h"

#include <stdint.h>
#include <string.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/slab.h"

static _Thread_local struct defrag_totals totals;

#if MEMORY_IS_SANITIZED

bool defrag_is_due(const void *block) {
    return true;
}

static void *move_if_due(void *block) {
    void *moved = memcpy(memory_alloc(memory_size(block)), block, memory_size(block));
    memory_free(block);
    return moved;
}

struct defrag_waste defrag_measure(void) {
    return (struct defrag_waste){0};
}

void defrag_purge(void) {
}

#else

#include <jemalloc/jemalloc.h>

#define TEXT_OF(number) #number
#define OF_ARENAS(index, name) TEXT_OF(index) "." name

// The second takes a lock, so it is asked only about pages that the first finds sparse.
static struct query {
    const char *name;
    size_t path[3], len;
} page_query = {"experimental.utilization.batch_query"},
  class_query = {"experimental.utilization.query"};

static void look_up(struct query *query) {
    query->len = COUNT_OF(query->path);
    if (mallctlnametomib(query->name, query->path, &query->len) != 0)
        query->len = 0;
}

__attribute__((constructor)) static void look_up_queries(void) {
    look_up(&page_query);
    look_up(&class_query);
}

static bool ask(const struct query *query, const void *block, void *answer, size_t size) {
    return query->len &&
           mallctlbymib(query->path, query->len, answer, &size, &block, sizeof block) == 0;
}

// A block of that page would only move within it, in every walk, and so none would seem futile.
static bool is_in_page_being_filled(const void *block) {
    struct {
        const void *being_filled;
        size_t free, blocks, bytes, free_in_class, blocks_in_class;
    } page;
    return !ask(&class_query, block, &page, sizeof page) ||
           (uintptr_t)block - (uintptr_t)page.being_filled < page.bytes;
}

bool defrag_is_due(const void *block) {
    if (slab_owns(block))
        return slab_is_sparse(block);
    struct {
        size_t free, blocks, bytes;
    } page;
    return ask(&page_query, block, &page, sizeof page) &&
           page.free * SLAB_SPARSE_DIVISOR > page.blocks && !is_in_page_being_filled(block);
}

// jemalloc fills its oldest pages first, so that the others empty.
static void *move_if_due(void *block) {
    if (slab_owns(block))
        return slab_move(block);
    size_t size = memory_size(block);
    void *moved = defrag_is_due(block) ? mallocx(size, MALLOCX_TCACHE_NONE) : NULL;
    if (!moved)
        return block;
    memcpy(moved, block, size);
    dallocx(block, MALLOCX_TCACHE_NONE);
    return moved;
}

static size_t statistic(const char *name) {
    size_t value = 0;
    mallctl(name, &value, &(size_t){sizeof value}, NULL, 0);
    return value;
}

struct defrag_waste defrag_measure(void) {
    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t)); // refreshes the statistics
    size_t active = statistic("stats.active"), allocated = statistic("stats.allocated");
    size_t dirty_pages = statistic("stats.arenas." OF_ARENAS(MALLCTL_ARENAS_ALL, "pdirty"));
    return (struct defrag_waste){slab_gaps() + active - MIN(active, allocated),
                                 dirty_pages * statistic("arenas.page")};
}

void defrag_purge(void) {
    mallctl("arena." OF_ARENAS(MALLCTL_ARENAS_ALL, "purge"), NULL, NULL, NULL, 0);
}

#endif

void *defrag_block(void *block) {
    size_t size = memory_size(block);
    void *moved = block ? move_if_due(block) : NULL;
    totals.seen += size;
    totals.moved += moved != block ? size : 0;
    return moved;
}

void defrag_discard(void (*free_all)(void *context), void *context, size_t bytes) {
    memory_bypass_caches(true);
    free_all(context);
    memory_bypass_caches(false);
    totals.seen += bytes;
    totals.moved += bytes;
}

struct defrag_totals defrag_totals(void) {
    return totals;
}
