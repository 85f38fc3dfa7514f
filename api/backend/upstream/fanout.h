// Splits a unit into parts, dispatches each, and merges their answers. This is for a pipeline, and
// for a command that needs every primary of a cluster, such as KEYS.
#pragma once

#include "api/backend/upstream/dispatch.h"

struct fanout;

bool fanout_is_needed(const struct upstream_session *session, const struct unit *unit);
// As dispatch_start and dispatch_abandon.
struct fanout *fanout_start(const struct upstream_session *session, struct unit *unit,
                            dispatch_done *done, void *context);
void fanout_abandon(struct fanout *fanout);
