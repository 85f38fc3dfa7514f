// Which vectors can be compared by their direction.
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>

// Why these values cannot be stored or searched for, or NULL if they can.
static inline const char *vector_fault(const float *values, size_t dimensions) {
    bool finite = true, zero = true;
    for (size_t i = 0; i < dimensions; i++) {
        finite &= fabsf(values[i]) <= FLT_MAX;
        zero &= values[i] == 0;
    }
    if (!finite)
        return "every part of a vector must be a number that a 32-bit float holds";
    return zero ? "a vector of zeros has no direction, so nothing is similar to it" : NULL;
}
