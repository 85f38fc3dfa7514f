// Holds an upstream's answers to the limits on memory. An answer cannot be refused before it has
// been made, so one that does not fit is dropped, and replaced by an error.
//
// They are scratch memory. A front end has no data, so it also has --max-memory to spend. That is
// kept for writes, whose answers cannot be asked for again, and half of it for small reads.
#pragma once

#include "api/backend/upstream/resp_reader.h"
#include "api/config/config.h"
#include "protocol/unit.h"

// What all scratch memory may come to, with an answer of each kind.
struct answer_budget {
    size_t large_read, small_read, write;
};

struct answer_budget answer_budget_of(const struct config *config);
// Sets aside what it takes to copy the reply into the unit and to render it, as the promise of the
// unit's reply. Returns the reply, or else an error from `unit->arena`. If `is_packed`, a string
// is a unit script's result.
const struct resp_value *answer_budget_admit(const struct answer_budget *budget, struct unit *unit,
                                             bool writes, const struct resp_value *reply,
                                             bool is_packed);
// Once the reply has been copied: leaves only its rendering promised.
void answer_budget_settle(struct unit *unit);
