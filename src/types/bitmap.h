// A string of any form, seen as bits. None of these expands a sparse one. Bits and ranges are those
// of base/bits.h, and a range lies within the string.
#pragma once

#include "types/value.h"

#define BITMAP_MAX_BITS (8 * STRING_MAX_LEN)

// A field is an unsigned number of 1 to 64 bits, the highest first. Bits beyond the end read as
// zeros, and a write adds as many bytes as it needs.
uint64_t bitmap_field(const struct string *string, uint64_t from, unsigned width);
// Stores the low bits of `number`. This is a value mutator: see journal.h.
void bitmap_set_field(struct value *value, uint64_t from, unsigned width, uint64_t number);

uint64_t bitmap_count(const struct string *string, uint64_t from, uint64_t to,
                      struct arena *scratch);
// The first bit that equals `bit`, or `to` if there is none.
uint64_t bitmap_find(const struct string *string, bool bit, uint64_t from, uint64_t to,
                     struct arena *scratch);

enum bitmap_operator {
    BITMAP_AND,
    BITMAP_OR,
    BITMAP_XOR,
    BITMAP_NOT,
    BITMAP_ONE,   // in exactly one source
    BITMAP_DIFF,  // in the first, and in no other
    BITMAP_DIFF1, // in another, and not in the first
    BITMAP_ANDOR, // in the first, and in another
};

struct bitmap_operation {
    enum bitmap_operator kind;
    const struct string **sources; // one for NOT, and at least two for the last three
    size_t count;
};

// The length of the longest source. The others count as padded with zeros.
size_t bitmap_result_len(const struct bitmap_operation *operation);
// As memory_reserve.
bool bitmap_reserve_result(const struct bitmap_operation *operation);
// The bits that the result would have set.
uint64_t bitmap_result_count(const struct bitmap_operation *operation);
struct string bitmap_combine(const struct bitmap_operation *operation);
// Writes the result over `target`, which may be a source, if it is a raw string of the right length
// and has no journal. For a large result this saves most of the time, which goes on page faults.
bool bitmap_combine_in_place(const struct bitmap_operation *operation, struct value *target);
