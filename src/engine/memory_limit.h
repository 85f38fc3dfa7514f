// Keeps memory within its limit: by evicting keys, or by refusing what would need more. Recovery
// does neither, so a lower limit never loses data at start-up.
#pragma once

#include "engine/state.h"

// What no single command may take the process past.
struct memory_limits memory_limit_for_commands(const struct engine_options *options);
// Whether the step can do without memory_limit_enforce.
bool memory_limit_allows(const struct engine *engine, const struct step *step);
// Before these steps run, with no stripe held: evicts, or has the worker refuse growth. `end`
// is the step after the last.
void memory_limit_enforce(struct engine_worker *worker, const struct step *first,
                          const struct step *end);
// For background work. Evicts until memory is under the limit or the time is up. Returns whether
// more is left to do.
bool memory_limit_evict_until(struct engine_worker *worker, int64_t until_ns);
// For a step of an admitted unit. No error unless the earlier steps have taken the data so far
// beyond the limit that this one must not run. A small unit is never stopped for what others add.
struct error memory_limit_error(const struct engine_worker *worker, const struct step *step);
// For a write that cannot add this many bytes. It is told to try again if eviction would make room.
struct error memory_limit_refusal(const struct engine *engine, size_t growth);
