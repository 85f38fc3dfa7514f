// The numbers of INCRBYFLOAT and its kin, spelled as Redis spells them. The width of a long double
// differs between processors, so the log records such a result and never the sum that made it.
#pragma once

#include "base/arena.h"

// Room for the largest finite value, written out in full.
#define LONG_DOUBLE_TEXT_MAX (5 * KIB)

// Accepts what strtold does, infinities included, but not NaN, spaces or a value out of range.
bool long_double_parse(struct slice text, long double *value);
// A finite value, rounded to 17 decimals, without an exponent or trailing zeros.
struct slice long_double_format(long double value, struct arena *arena);
