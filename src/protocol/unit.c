#include "protocol/unit.h"

#include <assert.h>

#include "base/number.h"

#define SPARE_ARGUMENTS 4

static struct step *append(struct unit *unit, struct steps *steps, const struct command *command) {
    struct step *added = ARENA_NEW(unit->arena, struct step);
    added->command = command;
    *(steps->last ? &steps->last->next : &steps->first) = added;
    steps->last = added;
    steps->count++;
    return added;
}

struct step *unit_add_resolved(struct unit *unit, const struct command *command, struct slice *argv,
                               size_t argc) {
    struct step *step = append(unit, &unit->steps, command);
    step->argv = argv;
    step->argc = step->capacity = argc;
    return step;
}

struct step *unit_add(struct unit *unit, struct steps *steps, const struct slice *argv,
                      size_t argc) {
    const struct command *command = command_find(argv[0]);
    if (!command) {
        struct slice error;
        command = command_resolve(argv, argc, unit->arena, &error);
    }
    assert(command);
    struct step *step = append(unit, steps, command);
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

static bool is_within(struct reply_item number, const struct slice range[2]) {
    char digits[NUMBER_TEXT_MAX];
    struct slice text = number.kind == REPLY_INTEGER ? number_format_integer(number.integer, digits)
                        : number.kind == REPLY_DOUBLE ? number_format_double(number.number, digits)
                                                      : number.bytes;
    return !number_text_is_below(text, range[0]) && !number_text_is_below(range[1], text);
}

bool step_passes(const struct step *step, struct reply_reader answer) {
    struct reply_item item = reply_peek(answer);
    double number;
    switch (step->test) {
    case GUARD_EQUAL:
        return reply_equal(answer, step->expected);
    case GUARD_PRESENT:
        return item.kind == REPLY_BYTES || item.kind == REPLY_DOUBLE;
    case GUARD_BELOW:
        return reply_item_number(item, &number) && number < step->bound;
    case GUARD_ABOVE:
        return reply_item_number(item, &number) && number > step->bound;
    case GUARD_WITHIN:
        return is_within(item, step->range);
    default:
        return true;
    }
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
