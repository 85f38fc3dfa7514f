// Runs one step of a unit within the limits on memory and on the size of a reply. A step that would
// pass one changes nothing, and answers an error that names the limit.
#pragma once

#include "engine/state.h"

// Returns false if a limit refused it.
bool step_run_within_limits(struct engine_worker *worker, struct unit *unit, struct step *step);

// The parts of that, for an answer that comes from an idempotency record. The first returns the
// limit; the second replaces what was added since `mark` by an error unless it is within it.
size_t reply_limit_begin(const struct engine *engine, struct unit *unit);
bool reply_limit_end(const struct engine *engine, struct unit *unit, size_t mark, size_t limit);
