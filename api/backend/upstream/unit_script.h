// Our side of the one Lua script that runs a unit upstream: lua/unit.lua describes its arguments
// and result.
#pragma once

#include "api/backend/upstream/answer.h"
#include "api/backend/upstream/router.h"

// Adds the command that runs the unit. `by_name` sends EVALSHA, and not the script's text.
void unit_script_call(struct node_request *request, const struct unit *unit, size_t max_reply,
                      bool by_name);
// Fills in the outcome from the script's result. Returns the step that has to wait, or NULL.
struct step *unit_script_read(const struct upstream_session *session, struct unit *unit,
                              struct slice text);
// Adds only the first step's answer, or null if there is none.
void unit_script_read_first(struct reply *to, struct slice text);
