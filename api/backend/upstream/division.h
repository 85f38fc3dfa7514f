// Runs a unit that need not be atomic, or that no one node can answer, as a trip for each part: a
// pipeline, or a listing across a cluster.
#pragma once

#include "api/backend/upstream/trip.h"

struct division;

bool division_is_needed(const struct upstream_session *session, const struct unit *unit);
// As trip_start and trip_abandon.
struct division *division_start(const struct upstream_session *session, struct unit *unit,
                                trip_done *done, void *context);
void division_abandon(struct division *division);
