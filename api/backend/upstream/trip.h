// One unit's way to one node and back: as a lone command, in MULTI, or in the unit script.
#pragma once

#include "api/backend/upstream/answer.h"
#include "api/backend/upstream/router.h"

struct trip;

// The unit has its outcome, unless `waiting` names a step that has to wait. The trip is gone.
typedef void trip_done(void *context, struct step *waiting);

// Returns NULL if the unit has its outcome already. `to` is for a unit that names no key.
struct trip *trip_start(const struct upstream_session *session, struct unit *unit,
                        struct destination to, trip_done *done, void *context);
// `done` is not called after this, and the unit may go. What a blocking pop takes is put back.
void trip_abandon(struct trip *trip);

// Whether a step by itself is sent as the one command that it is.
bool trip_is_direct(const struct step *step);
