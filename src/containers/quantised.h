// Vectors at one byte a dimension, and the cosine between one of them and a query.
//
// A stored vector is scaled so that its largest component is 127. A query keeps 16 bits, so only
// one side adds rounding error. Their dot product is an integer, the same on every processor.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

#define QUANTISED_MAX_DIMENSIONS 65536 // so that a dot product fits 32 bits
#define QUANTISED_PEAK 127
#define QUANTISED_BLOCK 32

// Codes are padded with zeros to this many.
static inline size_t quantised_width(size_t dimensions) {
    return roundup(dimensions, QUANTISED_BLOCK);
}

// `values` are finite and not all zero. Returns the largest magnitude among them.
float quantise(const float *values, size_t dimensions, int8_t *codes);
// Infinite if all codes are zero.
float quantised_inverse_norm(const int8_t *codes, size_t width);

typedef int32_t dot_product(const int16_t *query, const int8_t *codes, size_t width);

// The kernels that this processor can run: choice 0 is the fastest, and NULL follows the last.
dot_product *quantised_kernel(size_t choice);

// The query's side of a comparison.
struct probe {
    int16_t *values;
    size_t width;
    float inverse_norm;
    dot_product *dot;
};

void probe_init(struct probe *probe, size_t dimensions);
void probe_free(struct probe *probe);
void probe_set_values(struct probe *probe, const float *values, size_t dimensions);
void probe_set_codes(struct probe *probe, const int8_t *codes, float inverse_norm);

// 1 minus the cosine: from 0 to 2.
static inline float probe_distance(const struct probe *probe, const int8_t *codes,
                                   float inverse_norm) {
    // A product of two floats is exact as a double, so a fused multiply-add changes nothing.
    float scale = probe->inverse_norm * inverse_norm;
    double distance = 1 - (double)(float)probe->dot(probe->values, codes, probe->width) * scale;
    return (float)MAX(distance, 0);
}
