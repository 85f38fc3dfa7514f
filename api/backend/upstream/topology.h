// Which node has which slot. The monitor's thread keeps it up to date, and each worker has a copy.
#pragma once

#include <pthread.h>

#include "api/backend/upstream/link.h"
#include "api/backend/upstream/slot.h"

// A lone server is a map of one primary.
struct slot_map {
    size_t primary_count, node_count;
    uint16_t owners[SLOT_COUNT];
    // The primaries by their lowest slot, an order that a failover keeps; then the replicas.
    struct endpoint nodes[];
};

struct topology {
    struct redis_url url;
    bool is_cluster; // settled before any worker starts
    struct loop *loop;
    struct task refresh; // runs on the monitor's thread

    _Atomic uint64_t version;
    pthread_mutex_t lock;
    struct slot_map *map; // the monitor's thread may read it without the lock
};

struct slot_map *slot_map_of_one(const struct endpoint *node);
// From the reply that `asked` gave to CLUSTER SLOTS. NULL if that names no node.
struct slot_map *slot_map_parse(const redisReply *ranges, const struct endpoint *asked);
// The node's index, or `node_count` if it is not in the map.
size_t slot_map_find(const struct slot_map *map, const struct endpoint *node);

// Takes ownership of the map, and returns whether it differs from the previous one.
bool topology_update(struct topology *topology, struct slot_map *map);
// The caller frees it.
struct slot_map *topology_copy(struct topology *topology, uint64_t *version);
// From any thread: makes the monitor fetch the slot map again soon.
void topology_request_refresh(struct topology *topology);
