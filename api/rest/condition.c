#include "api/rest/condition.h"

#include <math.h>

void condition_add(struct condition *condition) {
    struct request *owner =
        condition->request->batch ? condition->request->batch : condition->request;
    *(owner->last_condition ? &owner->last_condition->next : &owner->conditions) = condition;
    owner->last_condition = condition;
}

// The first step of the batch's item that has the condition. NULL for any other condition.
static const struct step *first_step_of(const struct condition *condition) {
    const struct request *owner = condition->request;
    return owner->batch && !owner->is_condition ? owner->first_step : NULL;
}

// Whether an item writes the key of a later item that has a condition.
static bool depends_on_earlier_items(const struct request *request, const struct step *step) {
    json_t *written = NULL; // a set of names
    bool depends = false;
    for (const struct condition *condition = request->conditions; condition && !depends;
         condition = condition->next) {
        if (!first_step_of(condition))
            continue;
        written = written ? written : json_object();
        for (; step != first_step_of(condition); step = step->next) {
            struct key_positions keys = command_keys(step->command, step->argv, step->argc);
            for (size_t i = 0;
                 step->command->flags & COMMAND_WRITES && i < key_positions_total(&keys); i++) {
                struct slice key = step->argv[key_positions_at(&keys, i)];
                json_object_setn_nocheck(written, key.data, key.len, json_null());
            }
        }
        depends =
            json_object_getn(written, condition->request->key.data, condition->request->key.len);
    }
    json_decref(written);
    return depends;
}

static void make_dry_run(struct unit *unit, struct steps steps) {
    for (struct step *read = unit->steps.first; read; read = read->next)
        read->before = first_step_of(read->tag);
    unit->guards = unit->steps;
    unit->steps = steps;
    unit->mode = UNIT_STRICT;
    unit->dry_run = true;
}

void conditions_ask(struct request *request, struct steps steps) {
    struct unit *unit = request->unit;
    unit->mode = UNIT_TRANSACTION; // an error is an answer to judge, like any other
    for (struct condition *condition = request->conditions; condition;
         condition = condition->next) {
        struct steps before = unit->steps;
        condition->ask(condition, unit);
        condition->reads = before.last ? before.last->next : unit->steps.first;
        condition->read_count = unit->steps.count - before.count;
        for (struct step *read = condition->reads; read; read = read->next)
            read->tag = condition;
    }
    if (depends_on_earlier_items(request, steps.first))
        make_dry_run(unit, steps);
}

// A failed condition is stored as text: the problem's code, its extra members and its detail, with
// a space after the first two.
static struct slice failed_condition_of(struct request *verdict, const struct request *owner) {
    struct request outer = {.arena = verdict->arena};
    if (owner->batch) {
        request_fail_for_item(&outer, owner, verdict->problem, verdict->detail, 0);
        verdict = &outer;
    }
    return arena_printf(verdict->arena, "%s %.*s %s", problem_code(verdict->problem),
                        SLICE_ARGS(verdict->problem_members), verdict->detail.data);
}

struct slice conditions_judge(struct request *request) {
    struct unit *unit = request->unit;
    struct steps reads = conditions_reads(unit);
    struct request verdict = {.arena = request->arena};
    struct unit ended = *unit;
    const struct step *failed = unit->failed_step;
    bool read_failed = failed && steps_place_of(&reads, failed);
    const struct request *failed_item = failed && !read_failed ? failed->tag : NULL;
    unit->outcome = UNIT_DONE; // for the conditions whose reads did run
    for (struct condition *condition = request->conditions; condition;
         condition = condition->next) {
        // A dry run that failed at an earlier item did not get this far. If the real run does, the
        // data has changed, and a guard that never holds makes it start again.
        bool was_read = !failed_item || !first_step_of(condition) ||
                        condition->request->index <= failed_item->index;
        struct step *read = condition->reads;
        for (size_t i = 0; i < condition->read_count; i++, read = read->next) {
            read->test = was_read ? GUARD_EQUAL : GUARD_ABOVE;
            read->bound = INFINITY;
        }
        if (read_failed && failed->tag == condition)
            problem_from_unit(&verdict, &ended);
        else if (was_read)
            condition->judge(condition, unit, &verdict);
        if (verdict.problem)
            return failed_condition_of(&verdict, condition->request);
    }
    return (struct slice){0};
}
