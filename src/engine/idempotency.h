// Runs a unit once however often it is submitted: its result is kept in a hidden key, which is
// locked and logged with the unit itself. The lock scope must hold the idempotency key.
#pragma once

#include "engine/state.h"

// Returns true if the unit has its outcome and must not run: from its record, or because there is
// no room for a new one.
bool idempotency_replay(struct engine_worker *worker, struct unit *unit);
// After the unit has run. A pop that found nothing is not recorded, so that a retry runs.
void idempotency_record(struct dispatch *dispatch, struct unit *unit);
