// Runs one unit on one node: as a lone command, in MULTI, or in the unit script.
#pragma once

#include "api/backend/upstream/answer.h"
#include "api/backend/upstream/router.h"

struct execution;

// The unit has its outcome, unless `waiting` names a step that has to wait. The execution is freed.
typedef void execution_done(void *context, struct step *waiting);

// Returns NULL if the unit has its outcome already. `to` is for a unit that names no key.
struct execution *execution_start(const struct upstream_session *session, struct unit *unit,
                                  struct destination to, execution_done *done, void *context);
// `done` is not called after this, and the unit may be freed. What a blocking pop takes is put
// back.
void execution_abandon(struct execution *execution);

// Whether it may change the data, so that replicas must confirm it.
bool execution_writes(const struct unit *unit);
// Whether a step by itself is sent as the one command that it is.
bool execution_is_direct(const struct step *step);
