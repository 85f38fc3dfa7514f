// Which node has which slot, and what its writes wait for. The monitor's thread keeps it up to
// date, and each worker has a copy.
#pragma once

#include <pthread.h>

#include "api/backend/upstream/link.h"
#include "api/backend/upstream/slot.h"

// Who must have a primary's write before it is answered.
struct write_quorum {
    int replicas;
    int primary_logs, replica_logs; // how many append-only files must have it synced
};

struct map_node {
    struct endpoint endpoint;
    int listed_replicas; // those that the cluster or the Sentinels might promote in its place
    struct write_quorum quorum;
};

// A server outside a cluster is a map of one primary.
struct slot_map {
    size_t primary_count, node_count;
    uint16_t owners[SLOT_COUNT];
    // The primaries by their lowest slot, an order that a failover keeps; then a cluster's
    // replicas.
    struct map_node nodes[];
};

struct topology {
    // These are settled before any worker starts.
    struct redis_url url;
    enum server_mode mode;  // of the URL's hosts
    size_t wanted_replicas; // --upstream-replicas
    struct loop *loop;
    struct task refresh; // runs on the monitor's thread

    _Atomic uint64_t version;
    pthread_mutex_t lock;
    struct slot_map *map; // the monitor's thread may read it without the lock

    _Atomic size_t unreplicated_shards;
    _Atomic uint64_t unconfirmed_writes;
    _Atomic bool notifies; // every primary sends keyspace notifications
};

struct slot_map *slot_map_of_one(const struct endpoint *node);
// From the reply that `asked` gave to CLUSTER SLOTS. NULL if that names no node.
struct slot_map *slot_map_parse(const struct resp_value *ranges, const struct endpoint *asked);
struct slot_map *slot_map_copy(const struct slot_map *map);
// The node's index, or `node_count` if it is not in the map.
size_t slot_map_find(const struct slot_map *map, const struct endpoint *node);
// The node's first slot after `previous`, which may be -1, wrapping round. -1 if it has none.
int slot_map_next_slot(const struct slot_map *map, const struct endpoint *node, int previous);

// Takes ownership of the map, and returns whether it differs from the previous one.
bool topology_update(struct topology *topology, struct slot_map *map);
// The caller frees it.
struct slot_map *topology_copy(struct topology *topology, uint64_t *version);
// From any thread: makes the monitor fetch the slot map again soon.
void topology_request_refresh(struct topology *topology);
