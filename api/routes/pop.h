// Taking from an end of a list or a sorted set, for a JSON reply or for events.
#pragma once

#include "api/rest/request.h"

extern const struct param param_move_to, param_move_side;

struct pop {
    struct slice side; // left, right, min or max
    int64_t count;
    bool blocks;
    int64_t wait_ms; // if it blocks: for how long at most, or 0 for ever
};

// What a pop took: `count` strings from a list, or arrays of a member and its score.
struct popped {
    struct slice key;
    size_t count;
    struct reply_reader items;
};

// As a JSON request asks, with `count` and `wait`.
struct pop pop_of(struct request *request, const struct param *side, const struct param *count);
// Takes from the path's key or else those in `with`, by the route's type, and honours `move_to`.
void pop_bind(struct request *request, struct pop pop);
struct popped pop_read(const struct request *request, struct reply_reader reply);
