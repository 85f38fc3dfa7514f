#include "types/document/tree.h"

#include <math.h>

bool document_fail(struct document_work *work, enum document_fault fault, const char *format, ...) {
    if (work->fault)
        return false;
    va_list arguments;
    va_start(arguments, format);
    work->message = arena_vprintf(work->arena, format, arguments).data;
    va_end(arguments);
    work->fault = fault;
    return false;
}

bool document_fail_too_costly(struct document_work *work) {
    return document_fail(work, DOCUMENT_TOO_LARGE,
                         "that is too much work for one command; select or copy less at a time");
}

json_t *document_parse(struct document_work *work, struct slice text) {
    // A JSON Patch wraps its values in two more levels. The exact depth is checked on storing.
    struct json_limits limits = {.values = DOCUMENT_MAX_VALUES, .depth = DOCUMENT_MAX_DEPTH + 2};
    struct json_fault fault;
    json_t *value = json_read(text, limits, &fault);
    if (!value)
        document_fail(work, fault.too_large ? DOCUMENT_TOO_LARGE : DOCUMENT_MALFORMED,
                      "invalid JSON: %s", fault.message);
    return value;
}

const char *document_type_name(const json_t *value) {
    static const char *const names[] = {
        [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",   [JSON_NULL] = "null",
    };
    return names[json_typeof(value)];
}

size_t document_child_count(const json_t *value) {
    return json_is_object(value) ? json_object_size(value) : json_array_size(value);
}

// A long double holds every 64-bit integer on the processors that we run on.
static long double exact_value(const json_t *number) {
    if (json_is_integer(number))
        return (long double)json_integer_value(number);
    return json_real_value(number);
}

int document_compare_numbers(const json_t *a, const json_t *b) {
    long double x = exact_value(a), y = exact_value(b);
    return (x > y) - (x < y);
}

static bool equal(struct document_work *work, const json_t *a, const json_t *b, bool by_value);

static bool children_equal(struct document_work *work, const json_t *a, const json_t *b,
                           bool by_value) {
    for (size_t i = 0; i < json_array_size(a); i++) {
        if (!equal(work, json_array_get(a, i), json_array_get(b, i), by_value))
            return false;
    }
    JSON_MEMBERS_FOREACH (member, a) {
        struct slice name = json_member_name(member);
        const json_t *other = json_object_getn(b, name.data, name.len);
        if (!document_spend(work, name.len / DOCUMENT_BYTES_PER_STEP) || !other ||
            !equal(work, json_object_iter_value(member), other, by_value))
            return false;
    }
    return true;
}

static bool equal(struct document_work *work, const json_t *a, const json_t *b, bool by_value) {
    if (!document_spend(work, 1))
        return false;
    if (json_is_number(a) && json_is_number(b) && (by_value || json_typeof(a) == json_typeof(b)))
        return document_compare_numbers(a, b) == 0;
    if (json_typeof(a) != json_typeof(b))
        return false;
    if (json_is_string(a)) {
        struct slice x = json_string_slice(a), y = json_string_slice(b);
        return x.len == y.len && document_spend(work, x.len / DOCUMENT_BYTES_PER_STEP) &&
               slice_equal(x, y);
    }
    return document_child_count(a) == document_child_count(b) &&
           children_equal(work, a, b, by_value);
}

bool document_equal(struct document_work *work, const json_t *a, const json_t *b) {
    return equal(work, a, b, true);
}

bool document_identical(struct document_work *work, const json_t *a, const json_t *b) {
    return equal(work, a, b, false);
}

static bool fits_double(const json_t *number) {
    return exact_value(number) == json_number_value(number);
}

json_t *document_calculate(struct document_work *work, const json_t *a,
                           enum document_operator operation, const json_t *b) {
    const char *problem;
    if (json_is_integer(a) && json_is_integer(b)) {
        json_int_t x = json_integer_value(a), y = json_integer_value(b), result;
        if (!(operation == DOCUMENT_ADD ? __builtin_add_overflow(x, y, &result)
                                        : __builtin_mul_overflow(x, y, &result)))
            return json_integer(result);
        problem = "the result would overflow a 64-bit integer";
    } else if (fits_double(a) && fits_double(b)) {
        double x = json_number_value(a), y = json_number_value(b);
        double result = operation == DOCUMENT_ADD ? x + y : x * y;
        if (isfinite(result))
            return json_real(result);
        problem = "the result would overflow a double";
    } else {
        document_fail(work, DOCUMENT_CONFLICT,
                      "the integer is too large to combine with a fraction without rounding it");
        return NULL;
    }
    document_fail(work, DOCUMENT_OVERFLOW, "%s", problem);
    return NULL;
}
