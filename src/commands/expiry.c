#include "commands/expiry.h"

#include "commands/arguments.h"

enum expiry_form expiry_form_of(struct slice word) {
    static const struct slice names[] = {
        [EXPIRY_PERSIST] = SLICE_INIT("persist"), [EXPIRY_KEEPTTL] = SLICE_INIT("keepttl"),
        [EXPIRY_EX] = SLICE_INIT("ex"),           [EXPIRY_PX] = SLICE_INIT("px"),
        [EXPIRY_EXAT] = SLICE_INIT("exat"),       [EXPIRY_PXAT] = SLICE_INIT("pxat"),
    };
    for (enum expiry_form form = EXPIRY_PERSIST; form <= EXPIRY_PXAT; form++)
        if (word.len == names[form].len && slice_is(word, names[form].data))
            return form;
    return EXPIRY_NONE;
}

static bool counts_seconds(enum expiry_form form) {
    return form == EXPIRY_EX || form == EXPIRY_EXAT;
}

static int64_t origin_of(enum expiry_form form, int64_t now) {
    return form == EXPIRY_EX || form == EXPIRY_PX ? now : 0;
}

bool expiry_to_deadline(enum expiry_form form, int64_t time, int64_t now, int64_t *deadline) {
    if (__builtin_mul_overflow(time, counts_seconds(form) ? 1000 : 1, deadline) ||
        __builtin_add_overflow(*deadline, origin_of(form, now), deadline))
        return false;
    *deadline = MIN(*deadline, NO_DEADLINE - 1);
    return true;
}

int64_t expiry_from_deadline(enum expiry_form form, int64_t deadline, int64_t now) {
    int64_t time = MAX(deadline - origin_of(form, now), 0);
    return counts_seconds(form) ? time / 1000 + (time % 1000 >= 500) : time;
}

bool expiry_fail(struct call *call) {
    return reply_error(call->reply, "ERR invalid expire time in '%s' command", call->command->name);
}

bool expiry_option_take(struct expiry_option *option, const struct call *call, size_t *index,
                        enum expiry_form timeless) {
    enum expiry_form form = expiry_form_of(call->argv[*index]);
    if (option->form != EXPIRY_NONE && option->form != form)
        return false;
    if (expiry_has_time(form) ? *index + 1 == call->argc : form != timeless)
        return false;
    *option = (struct expiry_option){form, expiry_has_time(form) ? ++*index : 0};
    return true;
}

bool expiry_option_deadline(struct expiry_option option, struct call *call, int64_t *deadline) {
    int64_t time;
    *deadline = NO_DEADLINE;
    if (!expiry_has_time(option.form))
        return true;
    if (!argument_integer(call, option.time_at, NULL, &time))
        return false;
    return (time > 0 && expiry_to_deadline(option.form, time, call->now, deadline)) ||
           expiry_fail(call);
}

enum expiry_condition expiry_condition_of(struct slice word) {
    static const char *const names[] = {"nx", "xx", "gt", "lt"};
    for (unsigned i = 0; i < COUNT_OF(names); i++)
        if (slice_is(word, names[i]))
            return 1U << i;
    return 0;
}

bool expiry_conditions_hold(unsigned conditions, int64_t current, int64_t proposed) {
    unsigned met = current == NO_DEADLINE ? EXPIRY_IF_NONE : EXPIRY_IF_ANY;
    if (proposed != current)
        met |= proposed > current ? EXPIRY_IF_LATER : EXPIRY_IF_EARLIER;
    return (conditions & ~met) == 0;
}
