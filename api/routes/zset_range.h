// A range of a sorted set, as a request's parameters give it.
#pragma once

#include "api/routes/page.h"

extern const struct param param_order, param_min, param_max, param_min_lex, param_max_lex,
    param_prefix, param_min_exclusive, param_max_exclusive;

#define RANGE_PARAMS                                                                               \
    &param_order, &param_start, &param_stop, &param_min, &param_max, &param_min_lex,               \
        &param_max_lex, &param_prefix, &param_min_exclusive, &param_max_exclusive

enum range_kind { RANGE_OF_RANKS, RANGE_OF_SCORES, RANGE_OF_TEXT };

struct range {
    enum range_kind kind;
    bool bounded, descending;
    struct slice min, max; // of scores or text, as a command takes them
};

// Returns false if the request has failed.
bool range_read(struct request *request, struct range *range);

// A range of text means something only if all scores are equal, so these two steps read the ends.
void common_score_bind(struct request *request);
// Fails the request if they differ.
bool common_score_read(struct request *request, struct reply_reader *reply, double *score);
