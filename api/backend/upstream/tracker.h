// Learns of changes to the keys that waiters want, by the upstream's client tracking, which needs
// no setting there. Where that does not work, the waiters poll. It runs on the monitor's thread.
#pragma once

#include "api/backend/upstream/blocked.h"
#include "api/backend/upstream/topology.h"

// Initialises `blocked` too.
struct tracker *tracker_new(struct topology *topology, struct blocked_keys *blocked);
// Tracks every key afresh, for when keys may have moved to other nodes.
void tracker_reset(struct tracker *tracker);
void tracker_free(struct tracker *tracker);
