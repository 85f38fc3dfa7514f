// Splits a unit into parts, executes each, and merges their answers. This is for a pipeline, and
// for a command that needs every primary of a cluster, such as KEYS.
#pragma once

#include "api/backend/upstream/execution.h"

struct fanout;

bool fanout_is_needed(const struct upstream_session *session, const struct unit *unit);
// As execution_start and execution_abandon.
struct fanout *fanout_start(const struct upstream_session *session, struct unit *unit,
                            execution_done *done, void *context);
void fanout_abandon(struct fanout *fanout);
