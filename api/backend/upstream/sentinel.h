// Asks a Sentinel where the primary is, and how many replicas could be promoted in its place.
#pragma once

#include "api/backend/upstream/topology.h"

struct sentinel {
    // Gets ownership of the map. If there is none, the link is closed with the reason instead.
    void (*found)(struct sentinel *sentinel, struct slot_map *map);
    struct buffer primary_name; // if it is empty, the only primary that the Sentinel watches

    // Only these functions change the rest.
    struct buffer peers; // the endpoints of all the Sentinels
    struct endpoint primary;
    struct buffer promotable; // the endpoints of its replicas
};

void sentinel_ask(struct sentinel *sentinel, struct link *link);
void sentinel_free(struct sentinel *sentinel);
