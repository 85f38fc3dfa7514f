// VSIM with a FILTER. Redis gives the same text another meaning: it compares dates as zeros, and
// has no `true`. So the upstream is asked for the nearest members with their attributes, more each
// time, and the engine's own filter picks from them.
#pragma once

#include "api/backend/upstream/router.h"
#include "protocol/unit.h"

struct filtered_search;

bool filtered_search_is(const struct step *step);
// It lives in the arena. NULL for a bad argument, with the error in `*refusal`.
struct filtered_search *filtered_search_new(const struct step *step, struct arena *arena,
                                            const char **refusal);
// Adds the command for the next attempt, which must be answered in RESP2.
void filtered_search_ask(struct filtered_search *search, struct node_request *request);
// Adds the step's answer, or returns false if that takes another attempt.
bool filtered_search_answer(const struct filtered_search *search, const struct resp_value *nearest,
                            struct reply *to);
