#include "api/rest/condition.h"

void condition_add(struct condition *condition) {
    struct request *owner =
        condition->request->batch ? condition->request->batch : condition->request;
    *(owner->last_condition ? &owner->last_condition->next : &owner->conditions) = condition;
    owner->last_condition = condition;
}

void conditions_ask(struct request *request) {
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
    const struct unit *unit = request->unit;
    struct request verdict = {.arena = request->arena};
    if (unit->outcome == UNIT_WRONG_TYPE) {
        problem_from_unit(&verdict, unit);
        return failed_condition_of(&verdict,
                                   ((const struct condition *)unit->failed_step->tag)->request);
    }
    for (struct step *read = unit->steps.first; read; read = read->next)
        read->test = GUARD_EQUAL;
    for (struct condition *condition = request->conditions; condition;
         condition = condition->next) {
        condition->judge(condition, unit, &verdict);
        if (verdict.problem)
            return failed_condition_of(&verdict, condition->request);
    }
    return (struct slice){0};
}

void conditions_fail(struct request *request, struct slice failed_condition) {
    enum problem problem = problem_from_code(slice_split(&failed_condition, ' '));
    request->problem_members = arena_copy(request->arena, slice_split(&failed_condition, ' '));
    request_fail(request, problem, "%.*s", SLICE_ARGS(failed_condition));
}
