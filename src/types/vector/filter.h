// Conditions on attributes, in the language of Redis's VSIM ... FILTER:
//
//     .year >= 1980 and (.genre in ["action", "drama"] or not .seen)
//
// From loosest to tightest: or ||, and &&, == != < <= > >= in, + -, * / %, **, not !
#pragma once

#include "base/arena.h"
#include "types/vector/attributes.h"

#define FILTER_MAX_LEN (16 * KIB)
#define FILTER_MAX_TERMS 256 // operators, operands and brackets; a list is one

struct filter;

// The filter lives in `arena` and borrows from `text`. On failure NULL, with a sentence in `error`.
const struct filter *filter_compile(struct slice text, struct arena *arena, struct slice *error);

// False if `attributes` is NULL, or lacks any field that the filter names.
bool filter_accepts(const struct filter *filter, const struct attributes *attributes);
