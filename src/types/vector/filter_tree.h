// A compiled filter: what the parser makes and the evaluator walks.
#pragma once

#include "types/vector/filter.h"

enum filter_operation {
    FILTER_CONSTANT,
    FILTER_FIELD,
    FILTER_NOT,
    FILTER_OR,
    FILTER_AND,
    FILTER_EQUAL,
    FILTER_UNEQUAL,
    FILTER_LESS,
    FILTER_AT_MOST,
    FILTER_GREATER,
    FILTER_AT_LEAST,
    FILTER_IN,
    FILTER_ADD,
    FILTER_SUBTRACT,
    FILTER_MULTIPLY,
    FILTER_DIVIDE,
    FILTER_REMAINDER,
    FILTER_POWER,
};

struct filter {
    enum filter_operation operation;
    struct attribute value; // a constant, or the name of a field
    const struct filter *left, *right;
};
