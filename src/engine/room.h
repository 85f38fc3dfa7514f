// Keeps memory within its limit: by evicting keys, or by refusing what would need more. Recovery
// does neither, so a lower limit never loses data at start-up.
#pragma once

#include "engine/state.h"

// Whether the step can do without room_prepare.
bool room_is_ample(const struct engine *engine, const struct step *step);
// Before these steps run, with no stripe held: makes room, or has the worker refuse growth. `end`
// is the step after the last.
void room_prepare(struct engine_worker *worker, const struct step *first, const struct step *end);
// For background work. Evicts until there is room or the time is up, and returns whether to go on.
bool room_catch_up(struct engine_worker *worker, int64_t until_ns);
// For a later step of a unit that was let in. NULL unless the unit has gone so far beyond a limit
// that the step must not run; otherwise the error.
const char *room_overrun(const struct engine *engine, const struct unit *unit,
                         const struct step *step);

// How large a read's answer may be just now.
static inline size_t room_for_reply(const struct engine *engine) {
    const struct engine_options *options = &engine->options;
    return options->buffered ? MIN(options->max_reply, quota_room(options->buffered, 0))
                             : options->max_reply;
}

// Answers a read that was cut at that limit.
void room_refuse_reply(const struct engine *engine, struct reply *reply, size_t limit);
