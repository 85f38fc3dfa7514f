#include "protocol/unit.h"

#include <assert.h>

#define SPARE_ARGUMENTS 4

static struct step *append(struct unit *unit, struct steps *steps, struct step step) {
    struct step *added = arena_alloc(unit->arena, sizeof *added);
    *added = step;
    *(steps->last ? &steps->last->next : &steps->first) = added;
    steps->last = added;
    steps->count++;
    return added;
}

struct step *unit_add_resolved(struct unit *unit, const struct command *command, struct slice *argv,
                               size_t argc) {
    return append(unit, &unit->steps,
                  (struct step){.command = command, .argv = argv, .argc = argc, .capacity = argc});
}

struct step *unit_add(struct unit *unit, struct steps *steps, const struct slice *argv,
                      size_t argc) {
    const struct command *command = command_find(argv[0]);
    if (!command) {
        struct slice error;
        command = command_resolve(argv, argc, unit->arena, &error);
    }
    assert(command);
    struct step *step = append(unit, steps, (struct step){.command = command});
    step_add(unit, step, argv, argc);
    return step;
}

void step_add(struct unit *unit, struct step *step, const struct slice *arguments, size_t count) {
    if (step->argc + count > step->capacity) {
        step->capacity = MAX(step->argc + count + SPARE_ARGUMENTS, 2 * step->capacity);
        struct slice *grown = ARENA_ARRAY(unit->arena, struct slice, step->capacity);
        for (size_t i = 0; i < step->argc; i++)
            grown[i] = step->argv[i];
        step->argv = grown;
    }
    for (size_t i = 0; i < count; i++)
        step->argv[step->argc++] = arguments[i];
}

size_t steps_place_of(const struct steps *steps, const struct step *step) {
    size_t place = 1;
    for (const struct step *other = steps->first; step && other; other = other->next, place++)
        if (other == step)
            return place;
    return 0;
}

bool unit_has_flag(const struct unit *unit, unsigned flags) {
    for (const struct step *step = unit->steps.first; step; step = step->next)
        if (step->command->flags & flags)
            return true;
    return false;
}

void unit_reset(struct unit *unit) {
    reply_reset(&unit->reply);
    *unit = (struct unit){
        .arena = unit->arena, .access = unit->access, .resp3 = unit->resp3, .reply = unit->reply};
}
