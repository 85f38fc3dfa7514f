// Runs a unit once however often it is submitted: what came of it is kept in a hidden key, which is
// locked and logged with the unit itself. The transaction must hold the memo's key.
#pragma once

#include "commands/dispatch.h"
#include "protocol/unit.h"

// If there is a record, gives the unit its outcome and reply from that, and returns true.
bool idempotency_replay(struct dispatch *dispatch, struct unit *unit);
// After the unit has run. One that found nothing to take is left to be tried again.
void idempotency_record(struct dispatch *dispatch, struct unit *unit);
