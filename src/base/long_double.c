#include "base/long_double.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

bool long_double_parse(struct slice text, long double *value) {
    char terminated[LONG_DOUBLE_TEXT_MAX], *end;
    if (text.len == 0 || text.len >= sizeof terminated || isspace((unsigned char)text.data[0]))
        return false;
    *slice_copy_to(terminated, text) = '\0';
    errno = 0;
    *value = strtold(terminated, &end);
    bool out_of_range = errno == ERANGE && (isinf(*value) || *value == 0);
    return end == terminated + text.len && !out_of_range && !isnan(*value);
}

struct slice long_double_format(long double value, struct arena *arena) {
    struct slice text = arena_printf(arena, "%.17Lf", value);
    while (text.data[text.len - 1] == '0')
        text.len--;
    if (text.data[text.len - 1] == '.')
        text.len--;
    return slice_equal(text, SLICE("-0")) ? SLICE("0") : text;
}
