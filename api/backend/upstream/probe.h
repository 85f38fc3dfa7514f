// Polls each primary for its replicas and settings, and from those and the slot map works out what
// its writes wait for. It also receives keyspace notifications. It runs on the monitor's thread.
#pragma once

#include "api/backend/upstream/topology.h"
#include "channels/hub.h"

struct probes {
    struct topology *topology;
    struct hub *hub;
    // Called when the topology has been brought up to date. `changed` if that gave it a new map.
    void (*updated)(struct probes *probes, bool changed);

    // Only these functions change the rest, which is zero at first.
    struct slot_map *map;
    LIST_HEAD(, probe) list;
    struct timer poll;
    bool is_complete;       // every primary has answered or failed
    struct failure refusal; // if not empty, why a primary cannot be used
};

// Takes ownership of a map that has no quorums yet.
void probes_set_map(struct probes *probes, struct slot_map *map);
void probes_free(struct probes *probes);
