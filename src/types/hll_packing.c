// Four registers fill three bytes. The vector loops take 32 at a time, and leave the last few to
// the plain loops, because they touch a little beyond what they convert.
#include "types/hll_packing.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define FOR_AVX2 __attribute__((target("avx2")))

// Four registers in each lane, whether packed or a byte each.
typedef uint32_t quads __attribute__((vector_size(32)));

FOR_AVX2 static size_t unpack_avx2(const uint8_t *packed, uint8_t *registers, uint8_t *highest) {
    // Each half takes 12 bytes, and those of the first follow 4 that it ignores.
    const __m256i spread =
        _mm256_setr_epi8(4, 5, 6, -1, 7, 8, 9, -1, 10, 11, 12, -1, 13, 14, 15, -1, 0, 1, 2, -1, 3,
                         4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
    __m256i peaks = _mm256_setzero_si256();
    size_t i = 0;
    for (; i + 32 < HLL_REGISTERS; i += 32, packed += 24) {
        __m256i bytes = _mm256_loadu_si256((const __m256i_u *)(packed - 4));
        quads bits = (quads)_mm256_shuffle_epi8(bytes, spread);
        bits = (bits & 0xfff) | (bits & 0xfff000) << 4;
        bits = (bits & 0x003f003f) | (bits & 0x0fc00fc0) << 2;
        __m256i_u *target = (__m256i_u *)(registers + i);
        *target = _mm256_max_epu8(*target, (__m256i)bits);
        peaks = _mm256_max_epu8(peaks, (__m256i)bits);
    }
    uint8_t lanes[sizeof peaks];
    _mm256_storeu_si256((__m256i_u *)lanes, peaks);
    for (size_t lane = 0; lane < sizeof lanes; lane++)
        *highest = MAX(*highest, lanes[lane]);
    return i;
}

FOR_AVX2 static size_t pack_avx2(const uint8_t *registers, uint8_t *packed) {
    const __m256i squeeze = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1));
    size_t i = 0;
    for (; i + 32 < HLL_REGISTERS; i += 32, packed += 24) {
        quads bits = (quads)_mm256_loadu_si256((const __m256i_u *)(registers + i));
        bits = (bits & 0x003f003f) | (bits & 0x3f003f00) >> 2;
        bits = (bits & 0xfff) | (bits & 0xfff0000) >> 4;
        __m256i bytes = _mm256_shuffle_epi8((__m256i)bits, squeeze);
        _mm_storeu_si128((__m128i_u *)packed, _mm256_castsi256_si128(bytes));
        _mm_storeu_si128((__m128i_u *)(packed + 12), _mm256_extracti128_si256(bytes, 1));
    }
    return i;
}

#define BY_VECTORS(name, ...) (__builtin_cpu_supports("avx2") ? name##_avx2(__VA_ARGS__) : 0)
#else
#define BY_VECTORS(name, ...) 0
#endif

uint8_t hll_unpack_max(struct slice sketch, uint8_t registers[static HLL_REGISTERS]) {
    const uint8_t *packed = (const uint8_t *)sketch.data + HLL_HEADER_LEN;
    uint8_t highest = 0;
    for (size_t i = BY_VECTORS(unpack, packed, registers, &highest); i < HLL_REGISTERS; i += 4) {
        const uint8_t *bytes = packed + i / 4 * 3;
        uint32_t bits = bytes[0] | bytes[1] << 8 | bytes[2] << 16;
        for (size_t j = i; j < i + 4; j++, bits >>= 6) {
            registers[j] = MAX(registers[j], bits & 63);
            highest = MAX(highest, bits & 63);
        }
    }
    return highest;
}

void hll_pack(const uint8_t registers[static HLL_REGISTERS], char sketch[static HLL_DENSE_LEN]) {
    uint8_t *packed = (uint8_t *)sketch + HLL_HEADER_LEN;
    for (size_t i = BY_VECTORS(pack, registers, packed); i < HLL_REGISTERS; i += 4) {
        const uint8_t *four = registers + i;
        uint32_t bits = four[0] | four[1] << 6 | four[2] << 12 | four[3] << 18;
        for (size_t j = 0; j < 3; j++, bits >>= 8)
            packed[i / 4 * 3 + j] = (uint8_t)bits;
    }
}
