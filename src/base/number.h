// Numbers to and from text, spelled as Redis spells them.
#pragma once

#include <stdint.h>

#include "base/slice.h"

// Room for any integer or double.
#define NUMBER_TEXT_MAX 32

// Accepts only the one spelling that number_format_integer gives: no plus, zeros or spaces.
bool number_parse_integer(struct slice text, int64_t *value);
// Whether it is spelled so too, and does not fit 64 bits.
bool number_is_huge_integer(struct slice text);
// Any run of digits that fits 64 bits, such as a SCAN cursor.
bool number_parse_unsigned(struct slice text, uint64_t *value);
// Whether a double can stand for this integer: it holds it exactly, or the integer is the double's
// shortest spelling, as JavaScript writes it. `digits` may begin with a minus.
bool number_integer_fits_double(struct slice digits);
// Accepts what strtod does, infinities included, but not NaN, spaces or a value out of range.
bool number_parse_double(struct slice text, double *value);
// For two numbers as text. Exact if both are 64-bit integers, and otherwise as doubles.
bool number_text_is_below(struct slice a, struct slice b);

// These write at the start of `text`, without a NUL, and return what they wrote.
struct slice number_format_integer(int64_t value, char text[static NUMBER_TEXT_MAX]);
struct slice number_format_unsigned(uint64_t value, char text[static NUMBER_TEXT_MAX]);
// The shortest text that reads back as the same double. Valid JSON unless "inf", "-inf" or "nan".
struct slice number_format_double(double value, char text[static NUMBER_TEXT_MAX]);
