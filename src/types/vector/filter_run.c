// Evaluates a filter. Numeric text is compared with a number as a number; any other text is neither
// equal to a number, nor less, nor greater.
#include <math.h>

#include "base/number.h"
#include "types/vector/filter_tree.h"

static double number_of(struct attribute value) {
    double number;
    if (value.kind == ATTRIBUTE_NUMBER)
        return value.number;
    return value.kind == ATTRIBUTE_TEXT && number_parse_double(value.bytes, &number) ? number : NAN;
}

static bool is_true(struct attribute value) {
    if (value.kind == ATTRIBUTE_NUMBER)
        return value.number != 0 && !isnan(value.number);
    return value.kind == ATTRIBUTE_LIST || (value.kind == ATTRIBUTE_TEXT && value.bytes.len);
}

static bool are_equal(struct attribute a, struct attribute b) {
    if (a.kind != b.kind || a.kind == ATTRIBUTE_NUMBER)
        return number_of(a) == number_of(b);
    return a.kind == ATTRIBUTE_NULL || slice_equal(a.bytes, b.bytes);
}

static bool contains(struct attribute whole, struct attribute part) {
    if (whole.kind == ATTRIBUTE_TEXT && part.kind == ATTRIBUTE_TEXT)
        return memmem(whole.bytes.data, whole.bytes.len, part.bytes.data, part.bytes.len);
    while (whole.kind == ATTRIBUTE_LIST && whole.bytes.len)
        if (are_equal(attribute_take(&whole.bytes), part))
            return true;
    return false;
}

// Below, at or above zero, or NaN if they have no order.
static double order_of(struct attribute a, struct attribute b) {
    double x = number_of(a), y = number_of(b);
    if (isunordered(x, y) && a.kind == ATTRIBUTE_TEXT && b.kind == ATTRIBUTE_TEXT)
        return slice_compare(a.bytes, b.bytes);
    return x == y ? 0 : x - y;
}

static double apply(enum filter_operation operation, struct attribute a, struct attribute b) {
    switch (operation) {
    case FILTER_OR:
        return is_true(a) || is_true(b);
    case FILTER_AND:
        return is_true(a) && is_true(b);
    case FILTER_EQUAL:
        return are_equal(a, b);
    case FILTER_UNEQUAL:
        return !are_equal(a, b);
    case FILTER_LESS:
        return order_of(a, b) < 0;
    case FILTER_AT_MOST:
        return order_of(a, b) <= 0;
    case FILTER_GREATER:
        return order_of(a, b) > 0;
    case FILTER_AT_LEAST:
        return order_of(a, b) >= 0;
    case FILTER_IN:
        return contains(b, a);
    case FILTER_ADD:
        return number_of(a) + number_of(b);
    case FILTER_SUBTRACT:
        return number_of(a) - number_of(b);
    case FILTER_MULTIPLY:
        return number_of(a) * number_of(b);
    case FILTER_DIVIDE:
        return number_of(a) / number_of(b);
    case FILTER_REMAINDER:
        return fmod(number_of(a), number_of(b));
    case FILTER_POWER:
        return pow(number_of(a), number_of(b));
    default:
        return !is_true(a);
    }
}

// False if a field is missing.
static bool evaluate(const struct filter *term, const struct attributes *attributes,
                     struct attribute *value) {
    *value = term->value;
    if (term->operation == FILTER_CONSTANT)
        return true;
    if (term->operation == FILTER_FIELD)
        return attributes_find(attributes, term->value.bytes, value);
    struct attribute left, right = {0};
    if (!evaluate(term->left, attributes, &left) ||
        (term->right && !evaluate(term->right, attributes, &right)))
        return false;
    *value = (struct attribute){ATTRIBUTE_NUMBER, .number = apply(term->operation, left, right)};
    return true;
}

bool filter_accepts(const struct filter *filter, const struct attributes *attributes) {
    struct attribute value;
    return attributes && evaluate(filter, attributes, &value) && is_true(value);
}
