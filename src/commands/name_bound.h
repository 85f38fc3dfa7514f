// One end of a range of names, as ZRANGEBYLEX and VRANGE spell it: -  +  [name  (name
#pragma once

#include "base/slice.h"

// A place between names: before them all, after them all, or just before or after one.
struct name_bound {
    enum { NAME_BOUND_FIRST, NAME_BOUND_LAST, NAME_BOUND_AT } kind;
    struct slice name;
    bool after;
};

static inline bool name_bound_parse(struct slice text, bool is_upper, struct name_bound *bound) {
    *bound = (struct name_bound){NAME_BOUND_AT};
    if (slice_equal(text, SLICE("-")) || slice_equal(text, SLICE("+"))) {
        bound->kind = text.data[0] == '-' ? NAME_BOUND_FIRST : NAME_BOUND_LAST;
        return true;
    }
    if (text.len == 0 || (text.data[0] != '[' && text.data[0] != '('))
        return false;
    bound->name = slice_skip(text, 1);
    bound->after = is_upper == (text.data[0] == '[');
    return true;
}
