// Numbers as bytes, for the cmsgpack and struct libraries.
#pragma once

#include <stdint.h>

#include "base/slice.h"

// Writes the low `size` bytes of `value`. Any bytes beyond its eight are zero.
static inline void binary_write(char *out, uint64_t value, size_t size, bool big_endian) {
    for (size_t i = 0; i < size; i++, value >>= 8)
        out[big_endian ? size - 1 - i : i] = (char)value;
}

// Of more than eight bytes, only the low eight count.
static inline uint64_t binary_read(struct slice bytes, bool big_endian) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.len; i++)
        value = value << 8 | (uint8_t)bytes.data[big_endian ? i : bytes.len - 1 - i];
    return value;
}

// Reads the low `size` bytes of `bits` as two's complement.
static inline int64_t binary_to_signed(uint64_t bits, size_t size) {
    size_t unused = size && size < sizeof bits ? 64 - 8 * size : 0;
    return (int64_t)(bits << unused) >> unused;
}

union binary_float {
    float single;
    uint32_t single_bits;
    double number;
    uint64_t bits;
};

// For these two, `size` is 4 for a float and 8 for a double.
static inline double binary_to_float(uint64_t bits, size_t size) {
    return size == sizeof(float) ? (union binary_float){.single_bits = (uint32_t)bits}.single
                                 : (union binary_float){.bits = bits}.number;
}

static inline uint64_t binary_from_float(double number, size_t size) {
    return size == sizeof(float) ? (union binary_float){.single = (float)number}.single_bits
                                 : (union binary_float){.number = number}.bits;
}
