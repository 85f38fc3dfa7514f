// Keeps memory within its limit: by evicting keys, or by refusing what would need more. Recovery
// does neither, so a lower limit never loses data at start-up.
#pragma once

#include "engine/state.h"

// Whether the step can do without memory_limit_enforce.
bool memory_limit_allows(const struct engine *engine, const struct step *step);
// Before these steps run, with no stripe held: evicts, or has the worker refuse growth. `end`
// is the step after the last.
void memory_limit_enforce(struct engine_worker *worker, const struct step *first,
                          const struct step *end);
// For background work. Evicts until memory is under the limit or the time is up. Returns whether
// more is left to do.
bool memory_limit_evict_until(struct engine_worker *worker, int64_t until_ns);
// For a later step of an admitted unit. NULL unless the unit has gone so far beyond a limit
// that the step must not run; otherwise the error.
struct error memory_limit_error(const struct engine *engine, const struct unit *unit,
                                const struct step *step);

// How large a read's answer may be just now.
static inline size_t reply_size_limit(const struct engine *engine) {
    const struct engine_options *options = &engine->options;
    return options->buffered ? MIN(options->max_reply, quota_room(options->buffered, 0))
                             : options->max_reply;
}

// Answers a read that was cut at that limit.
void reply_size_error(const struct engine *engine, struct reply *reply, size_t limit);
