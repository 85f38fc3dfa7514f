#include "api/batch/atomic.h"

#include "api/batch/expectation.h"
#include "api/batch/item.h"

// A pop with `move_to` is a command for each element, so a body's size does not bound these.
#define MAX_STEPS 500000

struct atomic {
    struct request *items;
    size_t count;
};

static void set_up(struct request *item, struct request *batch, size_t index) {
    *item = (struct request){.arena = batch->arena,
                             .unit = batch->unit,
                             .batch = batch,
                             .index = index,
                             .one_round = true};
}

// As the batch's own status, a 404 or a 405 would say that /batch is the route at fault.
static void fail_with(struct request *batch, const struct request *item, size_t applied) {
    bool is_misrouted =
        item->problem == PROBLEM_NO_ROUTE || item->problem == PROBLEM_METHOD_NOT_ALLOWED;
    request_fail_for_item(batch, item, is_misrouted ? PROBLEM_BAD_REQUEST : item->problem,
                          item->detail, applied);
}

static bool fits(struct request *item) {
    return item->unit->steps.count <= MAX_STEPS ||
           request_fail(item, PROBLEM_TOO_LARGE,
                        "An atomic batch runs at most %d commands, and each element to move or "
                        "string to set is one. Split it.",
                        MAX_STEPS);
}

void atomic_bind(struct request *batch, const json_t *items, const json_t *conditions) {
    for (size_t i = 0; i < json_array_size(conditions) && !batch->problem; i++) {
        struct request *item = ARENA_NEW(batch->arena, struct request);
        set_up(item, batch, i);
        if (!expectation_add(item, json_array_get(conditions, i)))
            fail_with(batch, item, 0);
    }

    struct atomic *atomic = batch->state = ARENA_NEW(batch->arena, struct atomic);
    atomic->count = json_array_size(items);
    atomic->items = ARENA_ARRAY(batch->arena, struct request, atomic->count);
    struct unit *unit = batch->unit;
    for (size_t i = 0; i < atomic->count && !batch->problem; i++) {
        struct request *item = &atomic->items[i];
        set_up(item, batch, i);
        items_prefetch(batch, items, i);
        if (!item_read(item, batch, json_array_get(items, i), NULL) || !request_bind(item) ||
            !item_is_well_formed(item) || !fits(item))
            fail_with(batch, item, 0);
    }
    unit->mode = UNIT_STRICT;
}

static void report_failure(struct request *batch) {
    const struct unit *unit = batch->unit;
    // The failure may be that of the whole unit, or of a condition's read.
    if (!steps_place_of(&unit->steps, unit->failed_step)) {
        problem_from_unit(batch, unit);
        return;
    }
    struct request *item = unit->failed_step->tag;
    problem_from_unit(item, unit);
    // Only an idempotency record of format 1, which had no rollback, can say that steps were
    // applied.
    fail_with(batch, item, unit->applied && unit_has_flag(unit, COMMAND_WRITES) ? item->index : 0);
}

void atomic_shape(struct request *batch) {
    if (batch->unit->outcome != UNIT_DONE) {
        report_failure(batch);
        return;
    }
    const struct atomic *atomic = batch->state;
    struct buffer body = {0};
    size_t failed = 0;
    JSON_WRITE_NAME(&batch->json, "responses");
    json_write_array_start(&batch->json);
    for (struct request *item = atomic->items; item < atomic->items + atomic->count; item++) {
        item->json.out = &body;
        request_shape(item);
        failed += item_respond(item, &batch->json);
    }
    json_write_array_end(&batch->json);
    json_add_integer(&batch->json, "failed", (int64_t)failed);
    buffer_free(&body);
}
