#include "types/document/compare.h"

#include <math.h>

// A long double holds every 64-bit integer on the processors that we run on.
static long double exact_value(struct document_value number) {
    if (document_is(number, DOCUMENT_INTEGER))
        return (long double)document_integer(number);
    return document_real(number);
}

int document_compare_numbers(struct document_value a, struct document_value b) {
    long double x = exact_value(a), y = exact_value(b);
    return (x > y) - (x < y);
}

static bool equal(struct document_work *work, struct document_value a, struct document_value b,
                  bool by_value);

static bool children_equal(struct document_work *work, struct document_value a,
                           struct document_value b, bool by_value) {
    struct document_cursor beside = document_cursor(b, 0);
    DOCUMENT_FOREACH(each, a) {
        struct slice name = each.item.name;
        document_next(&beside);
        struct document_value other = !name.data || slice_equal(name, beside.item.name)
                                          ? beside.item.value
                                          : document_member(b, name);
        if (!document_spend(work, name.len / DOCUMENT_BYTES_PER_STEP) || !other.data ||
            !equal(work, each.item.value, other, by_value))
            return false;
    }
    return true;
}

static bool equal(struct document_work *work, struct document_value a, struct document_value b,
                  bool by_value) {
    if (!document_spend(work, 1))
        return false;
    bool same_type = document_type(a) == document_type(b);
    if (document_is_number(a) && document_is_number(b) && (by_value || same_type))
        return document_compare_numbers(a, b) == 0;
    if (!same_type)
        return false;
    if (document_is_container(a))
        return document_child_count(a) == document_child_count(b) &&
               children_equal(work, a, b, by_value);
    return a.len == b.len && document_spend(work, a.len / DOCUMENT_BYTES_PER_STEP) &&
           slice_equal(document_string(a), document_string(b));
}

bool document_equal(struct document_work *work, struct document_value a, struct document_value b) {
    return equal(work, a, b, true);
}

bool document_identical(struct document_work *work, struct document_value a,
                        struct document_value b) {
    return equal(work, a, b, false);
}

static bool fits_double(struct document_value number) {
    return exact_value(number) == document_real(number);
}

struct document_value document_calculate(struct document_work *work, struct document_value a,
                                         enum document_operator operation,
                                         struct document_value b) {
    char *space = arena_alloc(work->arena, SCALAR_MAX_SIZE);
    if (document_is(a, DOCUMENT_INTEGER) && document_is(b, DOCUMENT_INTEGER)) {
        int64_t x = document_integer(a), y = document_integer(b), result;
        if (!(operation == DOCUMENT_ADD ? __builtin_add_overflow(x, y, &result)
                                        : __builtin_mul_overflow(x, y, &result)))
            return pack_integer(result, space);
        document_fail(work, DOCUMENT_OVERFLOW, "the result would overflow a 64-bit integer");
    } else if (fits_double(a) && fits_double(b)) {
        double x = document_real(a), y = document_real(b);
        double result = operation == DOCUMENT_ADD ? x + y : x * y;
        if (isfinite(result))
            return pack_real(result, space);
        document_fail(work, DOCUMENT_OVERFLOW, "the result would overflow a double");
    } else {
        document_fail(work, DOCUMENT_CONFLICT,
                      "the integer is too large to combine with a fraction without rounding it");
    }
    return NO_VALUE;
}
