// Learns of changes to the keys that waiters want, by the upstream's client tracking, which needs
// no setting there. Where that does not work, the waiters poll. It runs on the monitor's thread.
#pragma once

#include "api/backend/upstream/lobby.h"
#include "api/backend/upstream/topology.h"

// Sets up the lobby too.
struct tracker *tracker_new(struct topology *topology, struct lobby *lobby);
// For when keys may have moved to other nodes.
void tracker_start_over(struct tracker *tracker);
void tracker_free(struct tracker *tracker);
