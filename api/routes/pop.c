#include "api/routes/pop.h"

#include "api/routes/common.h"

// Each element that moves is a command of its own.
#define MAX_MOVED 10000

const struct param param_move_to = {"move_to", PARAM_BYTES};
const struct param param_move_side = {"move_side", PARAM_CHOICE,
                                      .choices = CHOICES("left", "right")};

struct pop pop_of(struct request *request, const struct param *side, const struct param *count) {
    return (struct pop){.side = slice_of(side->choices[request_integer(request, side, 0)]),
                        .count = request_integer(request, count, 1),
                        .blocks = request_waits(request),
                        .wait_ms = request_integer(request, &param_wait, 0)};
}

static struct slice timeout_of(struct request *request, struct pop pop) {
    return arena_double(request->arena, (double)pop.wait_ms / 1000);
}

static void bind_moves(struct request *request, struct pop pop, struct slice to) {
    if (pop.count > MAX_MOVED) {
        request_fail(request, PROBLEM_BAD_REQUEST, "With 'move_to', 'count' may be at most %d.",
                     MAX_MOVED);
        return;
    }
    struct slice to_side = request_text(request, &param_move_side);
    if (!to_side.data)
        to_side = SLICE("right");
    if (pop.blocks)
        REQUEST_STEP(request, "BLMOVE", request->key, to, pop.side, to_side,
                     timeout_of(request, pop));
    for (int64_t i = pop.blocks; i < pop.count; i++)
        REQUEST_STEP(request, "LMOVE", request->key, to, pop.side, to_side);
}

void pop_bind(struct request *request, struct pop pop) {
    const struct slice *others;
    size_t other_count = request_list(request, &param_with, &others);
    struct slice move_to = request_text(request, &param_move_to);
    if (move_to.data) {
        if (!other_count || has_at_most_one(request, &param_with, &param_move_to))
            bind_moves(request, pop, move_to);
        return;
    }
    if (request_argument(request, &param_move_side))
        request_fail(request, PROBLEM_BAD_REQUEST, "'move_side' needs 'move_to'.");

    struct slice blocking = request->route->type == TYPE_LIST ? SLICE("BLMPOP") : SLICE("BZMPOP");
    struct step *step = pop.blocks
                            ? request_step(request, SLICE_LIST(blocking, timeout_of(request, pop)))
                            : request_step(request, SLICE_LIST(slice_skip(blocking, 1)));
    STEP_ADD(request->unit, step, arena_integer(request->arena, 1 + (int64_t)other_count),
             request->key);
    step_add(request->unit, step, others, other_count);
    STEP_ADD(request->unit, step, pop.side, SLICE("COUNT"),
             arena_integer(request->arena, pop.count));
}

struct popped pop_read(const struct request *request, struct reply_reader reply) {
    struct popped popped = {request->key, 0, reply};
    if (request_argument(request, &param_move_to)) {
        for (const struct step *step = request->first_step;
             step && step->tag == request && reply_read(&reply).kind == REPLY_BYTES;
             step = step->next)
            popped.count++;
    } else if (reply_read_count(&popped.items)) {
        popped.key = reply_read_bytes(&popped.items);
        popped.count = reply_read_count(&popped.items);
    }
    return popped;
}
