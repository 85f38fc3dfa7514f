// Translates the upstream's replies into a unit's reply.
#pragma once

#include "api/backend/upstream/answer_budget.h"
#include "api/backend/upstream/link.h"
#include "channels/hub.h"
#include "protocol/unit.h"

// What one worker needs to run units upstream.
struct upstream_session {
    struct router *router;
    struct engine_worker *local; // an engine with no keys, which answers PUBSUB and SELECT
    struct hub *hub;
    size_t max_reply;
    struct answer_budget budget;
};

void answer_copy(struct reply *to, const struct resp_value *reply);
// Adds the step's answer to the unit's reply. Returns false if that is an error which stops a
// strict unit.
bool answer_step(const struct upstream_session *session, struct unit *unit, struct step *step,
                 const struct resp_value *reply);
// ERROR_NONE unless it is an error.
enum error_code answer_error_code(const struct resp_value *reply);

// Clears the unit's reply and outcome before an attempt.
void answer_begin(struct unit *unit);
void answer_refusal(struct unit *unit, struct step *failed_step, const char *error);
