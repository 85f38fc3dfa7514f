// Vectors and attributes, as the vector commands read and answer them.
#pragma once

#include "commands/arguments.h"
#include "types/vector/vector_set.h"

#define LARGEST_EFFORT_ARGUMENT 1000000

struct vector_argument {
    float *values; // in the call's scratch
    size_t dimensions;
};

// These return false after replying with an error. The first reads `FP32 bytes` or
// `VALUES count number...`, and moves `*at` past it.
bool argument_vector(struct call *call, size_t *at, struct vector_argument *vector);
bool vector_argument_fits(struct call *call, struct vector_argument vector,
                          const struct vector_set *set);

struct vector_argument vector_argument_of(struct call *call, const struct vector_set *set,
                                          const struct vector_member *member);

// A null if the member is NULL or has none.
void reply_attributes(struct reply *reply, const struct vector_member *member);
