// Which vectors can be compared by their direction.
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Why these values cannot be stored or searched for, or NULL if they can.
static inline const char *vector_fault(const float *values, size_t dimensions) {
    // Adding 1 to an exponent of all ones, an infinity's or a NaN's, carries into the sign.
    const uint32_t sign = UINT32_C(1) << 31, exponent_one = 1 << (FLT_MANT_DIG - 1);
    uint32_t magnitudes = 0, carries = 0;
    for (size_t i = 0; i < dimensions; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        magnitudes |= bits & ~sign;
        carries |= (bits & ~sign) + exponent_one;
    }
    if (carries & sign)
        return "every part of a vector must be a number that a 32-bit float holds";
    return magnitudes ? NULL : "a vector of zeros has no direction, so nothing is similar to it";
}
