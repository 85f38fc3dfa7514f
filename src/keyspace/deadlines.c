#include "keyspace/deadlines.h"

#include "base/memory.h"

#define FEWEST_BUCKETS_PER_RANGE 2

static size_t ranges_for(const struct table *table) {
    size_t limit = table->current.count / FEWEST_BUCKETS_PER_RANGE;
    return (size_t)1 << (63 - __builtin_clzll(limit | 1));
}

// Each new range takes the time of the old node that covers it.
static void resize(struct deadlines *deadlines, size_t ranges) {
    int64_t *nodes = memory_alloc(2 * ranges * sizeof *nodes);
    for (size_t node = 1; node < 2 * ranges; node++)
        nodes[node] = node < 2 * deadlines->ranges ? deadlines->nodes[node]
                      : node > 1                   ? nodes[node / 2]
                                                   : NO_DEADLINE;
    memory_free(deadlines->nodes);
    deadlines->nodes = nodes;
    deadlines->ranges = ranges;
}

static void grow(struct deadlines *deadlines, const struct table *table) {
    if (UNLIKELY(ranges_for(table) > deadlines->ranges))
        resize(deadlines, ranges_for(table));
}

void deadlines_free(struct deadlines *deadlines) {
    memory_free(deadlines->nodes);
    deadlines->nodes = NULL;
    deadlines->ranges = 0;
    deadlines->earliest = NO_DEADLINE;
}

void deadlines_shrink(struct deadlines *deadlines, const struct table *table) {
    if (deadlines->nodes && (deadlines->earliest == NO_DEADLINE || !table_size(table)))
        deadlines_free(deadlines);
    else if (ranges_for(table) < deadlines->ranges)
        resize(deadlines, ranges_for(table));
}

void deadlines_add(struct deadlines *deadlines, const struct table *table, uint64_t hash,
                   int64_t deadline) {
    grow(deadlines, table);
    size_t node = deadlines->ranges + (table_position(table, hash) * deadlines->ranges >> 32);
    for (; node && deadline < deadlines->nodes[node]; node /= 2)
        deadlines->nodes[node] = deadline;
    if (!node)
        deadlines->earliest = deadline;
}

struct range_scan {
    deadline_visitor *visit;
    void *context;
    int64_t earliest;
};

static void visit_item(void *context, void *item) {
    struct range_scan *scan = context;
    int64_t deadline = scan->visit(scan->context, item);
    scan->earliest = MIN(scan->earliest, deadline);
}

void deadlines_scan_earliest(struct deadlines *deadlines, const struct table *table,
                             deadline_visitor *visit, void *context) {
    grow(deadlines, table);
    int64_t *nodes = deadlines->nodes;
    size_t node = 1;
    while (node < deadlines->ranges)
        node = 2 * node + (nodes[2 * node] != nodes[node]);

    struct range_scan scan = {visit, context, NO_DEADLINE};
    int width_bits = 32 - __builtin_ctzll(deadlines->ranges);
    uint64_t cursor = (node - deadlines->ranges) << width_bits;
    uint64_t end = cursor + (UINT64_C(1) << width_bits);
    do
        cursor = table_scan(table, cursor, visit_item, &scan);
    while (cursor && cursor < end);

    nodes[node] = scan.earliest;
    for (node /= 2; node; node /= 2)
        nodes[node] = MIN(nodes[2 * node], nodes[2 * node + 1]);
    deadlines->earliest = nodes[1];
}
