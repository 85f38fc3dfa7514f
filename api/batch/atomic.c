#include "api/batch/atomic.h"

#include "api/batch/expectation.h"
#include "api/batch/item.h"

// A pop with `move_to` is a command for each element, so a body's size does not bound these.
#define MOST_STEPS 500000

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
    return item->unit->steps.count <= MOST_STEPS ||
           request_fail(item, PROBLEM_TOO_LARGE,
                        "An atomic batch runs at most %d commands, and each element to move or "
                        "string to set is one. Split it.",
                        MOST_STEPS);
}

static bool mixes_types(const struct unit *unit) {
    enum value_type seen = TYPE_NONE;
    for (const struct step *step = unit->steps.first; step; step = step->next) {
        if (step->expects != TYPE_NONE && seen != TYPE_NONE && step->expects != seen)
            return true;
        seen = step->expects != TYPE_NONE ? step->expects : seen;
    }
    return false;
}

// `made` has the type of each key that earlier steps add to, unless a later one may have removed
// it.
static bool agrees_with_earlier(json_t *made, const struct step *step) {
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    for (size_t i = 0; i < key_positions_total(&keys); i++) {
        struct slice key = step->argv[key_positions_at(&keys, i)];
        enum value_type type = json_integer_value(json_object_getn(made, key.data, key.len));
        if (type != TYPE_NONE && step->expects != TYPE_NONE && type != step->expects)
            return request_fail(step->tag, PROBLEM_WRONG_TYPE,
                                "An earlier request gives the key '%.*s' the type %s, not %s. Use "
                                "another key.",
                                SLICE_ARGS(slice_head(key, REQUEST_LONGEST_QUOTE)),
                                value_type_name(type), value_type_name(step->expects));
        if (step->command->flags & COMMAND_GROWS)
            json_object_setn_new_nocheck(made, key.data, key.len, json_integer(step->expects));
        else if (step->command->flags & COMMAND_WRITES && !slice_is(step->argv[0], "pexpire"))
            json_object_deln(made, key.data, key.len);
    }
    return true;
}

// The backend checks the types that keys have now, which says nothing of those yet to be made.
static void check_new_types(struct request *batch) {
    json_t *made = json_object();
    const struct step *step = batch->unit->steps.first;
    while (step && agrees_with_earlier(made, step))
        step = step->next;
    if (step)
        fail_with(batch, step->tag, 0);
    json_decref(made);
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
        struct step *last_step = unit->steps.last, *last_guard = unit->guards.last;
        set_up(item, batch, i);
        if (!item_read(item, batch, json_array_get(items, i), NULL) || !request_bind(item) ||
            !fits(item))
            fail_with(batch, item, 0);
        for (struct step *step = last_step ? last_step->next : unit->steps.first; step;
             step = step->next)
            step->tag = item;
        for (struct step *step = last_guard ? last_guard->next : unit->guards.first; step;
             step = step->next)
            step->tag = item;
    }
    unit->mode = UNIT_STRICT;
    if (!batch->problem && mixes_types(unit))
        check_new_types(batch);
}

static void report_stop(struct request *batch) {
    const struct unit *unit = batch->unit;
    // A step that was refused before anything ran may be a condition's.
    if (!steps_place_of(&unit->steps, unit->failed_step) && unit->outcome != UNIT_GUARD_FAILED) {
        problem_from_unit(batch, unit);
        return;
    }
    struct request *item = unit->failed_step->tag;
    problem_from_unit(item, unit);
    bool began = unit->applied > 0 ||
                 ((unit->outcome == UNIT_STOPPED || unit->outcome == UNIT_GUARD_FAILED) &&
                  item->problem != PROBLEM_NOT_IMPLEMENTED);
    if (began && problem_status(item->problem) != problem_status(PROBLEM_CONFLICT))
        item->problem = PROBLEM_CONFLICT;
    fail_with(batch, item, began ? item->index : 0);
}

void atomic_shape(struct request *batch) {
    if (batch->unit->outcome != UNIT_DONE) {
        report_stop(batch);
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
    JSON_WRITE_NAME(&batch->json, "failed");
    json_write_integer(&batch->json, (int64_t)failed);
    buffer_free(&body);
}
