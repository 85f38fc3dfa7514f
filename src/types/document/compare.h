// Comparison and arithmetic.
#pragma once

#include "types/document/work.h"

// Numbers compare by value and objects in any order. False too when the budget of steps runs out.
bool document_equal(struct document_work *work, struct document_value a, struct document_value b);
// The same, except that an integer never equals a real.
bool document_identical(struct document_work *work, struct document_value a,
                        struct document_value b);
// Exact, also between an integer and a real.
int document_compare_numbers(struct document_value a, struct document_value b);

enum document_operator { DOCUMENT_ADD, DOCUMENT_MULTIPLY };

// A number in the work's arena: an integer if both are. Fails, and gives no value, on overflow or
// if an integer would have to be rounded.
struct document_value document_calculate(struct document_work *work, struct document_value a,
                                         enum document_operator operation, struct document_value b);
