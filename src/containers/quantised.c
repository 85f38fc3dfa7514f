#include "containers/quantised.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

// Compilers turn a loop over one block into the vector instructions that every processor of the
// architecture has: SSE2 or NEON.
static int32_t dot_baseline(const int16_t *query, const int8_t *codes, size_t width) {
    int32_t sum = 0;
    for (size_t at = 0; at < width; at += QUANTISED_BLOCK)
        for (size_t i = 0; i < QUANTISED_BLOCK; i++)
            sum += query[at + i] * codes[at + i];
    return sum;
}

#ifdef __x86_64__
#include <immintrin.h>

__attribute__((target("avx2"))) static int32_t dot_avx2(const int16_t *query, const int8_t *codes,
                                                        size_t width) {
    __m256i sums = _mm256_setzero_si256();
#pragma GCC unroll 2
    for (size_t at = 0; at < width; at += 16) {
        __m256i wide = _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)(codes + at)));
        __m256i asked = _mm256_loadu_si256((const void *)(query + at));
        sums = _mm256_add_epi32(sums, _mm256_madd_epi16(wide, asked));
    }
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    half = _mm_hadd_epi32(half, half);
    return _mm_cvtsi128_si32(_mm_hadd_epi32(half, half));
}

__attribute__((target("avx512bw"))) static int32_t dot_avx512(const int16_t *query,
                                                              const int8_t *codes, size_t width) {
    __m512i sums = _mm512_setzero_si512();
#pragma GCC unroll 4
    for (size_t at = 0; at < width; at += 32) {
        __m512i wide = _mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)(codes + at)));
        sums = _mm512_add_epi32(sums, _mm512_madd_epi16(wide, _mm512_loadu_si512(query + at)));
    }
    return _mm512_reduce_add_epi32(sums);
}
#endif

dot_product *quantised_kernel(size_t choice) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && choice-- == 0)
        return dot_avx512;
    if (__builtin_cpu_supports("avx2") && choice-- == 0)
        return dot_avx2;
#endif
    return choice == 0 ? dot_baseline : NULL;
}

float quantise(const float *values, size_t dimensions, int8_t *codes) {
    float peak = 0;
    for (size_t i = 0; i < dimensions; i++)
        peak = MAX(peak, fabsf(values[i]));
    double scale = QUANTISED_PEAK / (double)peak;
    for (size_t i = 0; i < dimensions; i++)
        codes[i] = (int8_t)lrint(values[i] * scale);
    memset(codes + dimensions, 0, quantised_width(dimensions) - dimensions);
    return peak;
}

float quantised_inverse_norm(const int8_t *codes, size_t width) {
    int32_t squares = 0;
    for (size_t at = 0; at < width; at += QUANTISED_BLOCK)
        for (size_t i = 0; i < QUANTISED_BLOCK; i++)
            squares += codes[at + i] * codes[at + i];
    return (float)(1 / sqrt(squares));
}

void probe_init(struct probe *probe, size_t dimensions) {
    size_t width = quantised_width(dimensions);
    *probe = (struct probe){memory_alloc_aligned(64, width * sizeof *probe->values), width,
                            .dot = quantised_kernel(0)};
}

void probe_free(struct probe *probe) {
    memory_free(probe->values);
}

// Loops over whole blocks become vector instructions, so the last values are padded in `spare`.
static const float *block_at(const float *values, size_t dimensions, size_t at,
                             float spare[static QUANTISED_BLOCK]) {
    if (at + QUANTISED_BLOCK <= dimensions)
        return values + at;
    memset(spare, 0, QUANTISED_BLOCK * sizeof *spare);
    return memcpy(spare, values + at, (dimensions - at) * sizeof *spare);
}

static double length_of(const float *values, size_t dimensions) {
    float spare[QUANTISED_BLOCK];
    double sums[QUANTISED_BLOCK] = {0}, squares = 0;
    for (size_t at = 0; at < dimensions; at += QUANTISED_BLOCK) {
        const float *block = block_at(values, dimensions, at, spare);
        for (size_t i = 0; i < QUANTISED_BLOCK; i++)
            sums[i] += (double)block[i] * block[i];
    }
    for (size_t i = 0; i < QUANTISED_BLOCK; i++)
        squares += sums[i];
    return sqrt(squares);
}

// Scaled to a length of 2^15, its dot product with any codes is below 2^15 * 128 * 256, and with
// itself about 2^30.
void probe_set_values(struct probe *probe, const float *values, size_t dimensions) {
    const int32_t offset = INT16_MAX + 1; // makes a value positive, so that truncating rounds it
    double scale = INT16_MAX / length_of(values, dimensions);
    float spare[QUANTISED_BLOCK];
    int32_t squares = 0;
    for (size_t at = 0; at < dimensions; at += QUANTISED_BLOCK) {
        const float *block = block_at(values, dimensions, at, spare);
        int16_t *rounded = probe->values + at;
        for (size_t i = 0; i < QUANTISED_BLOCK; i++)
            rounded[i] = (int16_t)((int32_t)(block[i] * scale + (offset + 0.5)) - offset);
        for (size_t i = 0; i < QUANTISED_BLOCK; i++)
            squares += rounded[i] * rounded[i];
    }
    probe->inverse_norm = (float)(1 / sqrt(squares));
}

static void widen(int16_t *restrict values, const int8_t *restrict codes, size_t width) {
    for (size_t at = 0; at < width; at += QUANTISED_BLOCK)
        for (size_t i = 0; i < QUANTISED_BLOCK; i++)
            values[at + i] = (int16_t)codes[at + i];
}

void probe_set_codes(struct probe *probe, const int8_t *codes, float inverse_norm) {
    widen(probe->values, codes, probe->width);
    probe->inverse_norm = inverse_norm;
}
