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

static size_t query[3], query_len = COUNT_OF(query);

__attribute__((constructor)) static void look_up_query(void) {
    if (mallctlnametomib("experimental.utilization.batch_query", query, &query_len) != 0)
        query_len = 0;
}

bool defrag_is_due(const void *block) {
    if (slab_owns(block))
        return slab_is_sparse(block);
    struct {
        size_t free, blocks, bytes;
    } page;
    return query_len &&
           mallctlbymib(query, query_len, &page, &(size_t){sizeof page}, &block, sizeof block) ==
               0 &&
           page.free * SLAB_SPARSE_DIVISOR > page.blocks;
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
