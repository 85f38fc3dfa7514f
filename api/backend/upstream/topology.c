#include "api/backend/upstream/topology.h"

#include <stdlib.h>

#include "base/memory.h"

// A range is its first slot, its last, its primary, and then its replicas.
enum { RANGE_FIRST, RANGE_LAST, RANGE_PRIMARY };

static size_t size_for(size_t node_count) {
    return sizeof(struct slot_map) + node_count * sizeof(struct map_node);
}

size_t slot_map_find(const struct slot_map *map, const struct endpoint *node) {
    size_t index = 0;
    while (index < map->node_count && !endpoint_equal(&map->nodes[index].endpoint, node))
        index++;
    return index;
}

int slot_map_next_slot(const struct slot_map *map, const struct endpoint *node, int previous) {
    size_t index = slot_map_find(map, node);
    for (int slot = previous + 1; slot <= previous + SLOT_COUNT; slot++)
        if (map->owners[slot % SLOT_COUNT] == index)
            return slot % SLOT_COUNT;
    return -1;
}

struct slot_map *slot_map_copy(const struct slot_map *map) {
    size_t size = size_for(map->node_count);
    return memcpy(memory_alloc(size), map, size);
}

static size_t include(struct slot_map **map, const struct endpoint *node) {
    size_t index = slot_map_find(*map, node);
    if (index == (*map)->node_count) {
        *map = memory_resize(*map, size_for(index + 1));
        (*map)->nodes[(*map)->node_count++] = (struct map_node){*node};
    }
    return index;
}

struct slot_map *slot_map_of_one(const struct endpoint *node) {
    struct slot_map *map = memory_alloc_zeroed(size_for(0));
    include(&map, node);
    map->primary_count = 1;
    return map;
}

// A node that does not know its own host leaves it empty.
static size_t include_listed(struct slot_map **map, const struct resp_value *listed,
                             const struct endpoint *asked) {
    struct slice host = link_text(listed->element[0]);
    struct endpoint node =
        endpoint_of(host.len ? host : slice_of(asked->host), (int)listed->element[1]->integer);
    return include(map, &node);
}

static bool is_range(const struct resp_value *range) {
    if (range->elements <= RANGE_PRIMARY)
        return false;
    for (size_t i = RANGE_PRIMARY; i < range->elements; i++)
        if (range->element[i]->elements < 2)
            return false;
    return range->element[RANGE_FIRST]->integer >= 0 &&
           range->element[RANGE_LAST]->integer < SLOT_COUNT;
}

static int compare_ranges(const void *a, const void *b) {
    long long first = (*(struct resp_value *const *)a)->element[RANGE_FIRST]->integer;
    long long second = (*(struct resp_value *const *)b)->element[RANGE_FIRST]->integer;
    return (first > second) - (first < second);
}

struct slot_map *slot_map_parse(const struct resp_value *ranges, const struct endpoint *asked) {
    for (size_t i = 0; i < ranges->elements; i++)
        if (!is_range(ranges->element[i]))
            return NULL;
    if (!ranges->elements)
        return NULL;
    qsort(ranges->element, ranges->elements, sizeof(struct resp_value *), compare_ranges);
    struct slot_map *map = memory_alloc_zeroed(size_for(0));
    for (size_t i = 0; i < ranges->elements; i++) {
        struct resp_value **range = ranges->element[i]->element;
        size_t owner = include_listed(&map, range[RANGE_PRIMARY], asked);
        map->nodes[owner].listed_replicas = (int)(ranges->element[i]->elements - RANGE_PRIMARY - 1);
        for (long long slot = range[RANGE_FIRST]->integer; slot <= range[RANGE_LAST]->integer;)
            map->owners[slot++] = (uint16_t)owner;
    }
    map->primary_count = map->node_count;
    for (size_t i = 0; i < ranges->elements; i++)
        for (size_t at = RANGE_PRIMARY + 1; at < ranges->element[i]->elements; at++)
            include_listed(&map, ranges->element[i]->element[at], asked);
    return map;
}

bool topology_update(struct topology *topology, struct slot_map *map) {
    struct slot_map *old = topology->map;
    if (old && old->node_count == map->node_count &&
        memcmp(old, map, size_for(map->node_count)) == 0) {
        memory_free(map);
        return false;
    }
    pthread_mutex_lock(&topology->lock);
    topology->map = map;
    topology->version++;
    pthread_mutex_unlock(&topology->lock);
    memory_free(old);
    return true;
}

struct slot_map *topology_copy(struct topology *topology, uint64_t *version) {
    pthread_mutex_lock(&topology->lock);
    struct slot_map *copy = slot_map_copy(topology->map);
    *version = topology->version;
    pthread_mutex_unlock(&topology->lock);
    return copy;
}

void topology_request_refresh(struct topology *topology) {
    loop_post(topology->loop, &topology->refresh);
}
