// Runs a unit once however often it is submitted: its result is kept in a hidden key, which is
// locked and logged with the unit itself. The lock scope must hold the idempotency key.
#pragma once

#include "commands/dispatch.h"
#include "protocol/unit.h"

// If there is a record, gives the unit its outcome and reply from that, and returns true.
bool idempotency_replay(struct dispatch *dispatch, struct unit *unit);
// After the unit has run. A pop that found nothing is not recorded, so that a retry runs.
void idempotency_record(struct dispatch *dispatch, struct unit *unit);
