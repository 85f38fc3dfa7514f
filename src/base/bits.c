// Each hot loop has a portable form, which on arm64 compiles to NEON. On x86-64 the processor is
// asked at each call whether it can run a wider one.
#include "base/bits.h"

#include <string.h>

#include "base/macros.h"

#define LOOP static inline __attribute__((always_inline))

typedef uint64_t word __attribute__((aligned(1), may_alias));
typedef uint64_t lanes __attribute__((vector_size(32), aligned(1), may_alias));

LOOP uint64_t count_loop(const char *bytes, size_t len) {
    uint64_t count = 0;
    size_t words = len / sizeof(word), at = words * sizeof(word);
    for (size_t i = 0; i < words; i++)
        count += (uint64_t)__builtin_popcountll(((const word *)bytes)[i]);
    for (; at < len; at++)
        count += (uint64_t)__builtin_popcount((uint8_t)bytes[at]);
    return count;
}

// The length of the whole blocks at the start whose every word is `filler`.
LOOP size_t skip_loop(const char *bytes, size_t len, uint64_t filler) {
    size_t at = 0;
    for (; at + BITS_BLOCK <= len; at += BITS_BLOCK) {
        const lanes *block = (const lanes *)(bytes + at);
        lanes differing = (block[0] ^ filler) | (block[1] ^ filler);
        if (differing[0] | differing[1] | differing[2] | differing[3])
            break;
    }
    return at;
}

LOOP void combine_loop(enum bits_operator with, lanes *out, const lanes *a, const lanes *b,
                       size_t count) {
    // a | b is ~(~a & ~b), so all but one are an AND between inversions.
    uint64_t invert_a = with == BITS_OR || with == BITS_NOR ? UINT64_MAX : 0;
    uint64_t invert_b = with == BITS_AND ? 0 : UINT64_MAX;
    uint64_t invert_result = with == BITS_OR ? UINT64_MAX : 0;
    if (with == BITS_XOR)
        for (size_t i = 0; i < count; i++)
            out[i] = a[i] ^ b[i];
    else
        for (size_t i = 0; i < count; i++)
            out[i] = ((a[i] ^ invert_a) & (b[i] ^ invert_b)) ^ invert_result;
}

#ifdef __x86_64__
#include <immintrin.h>

#define FOR_AVX2 __attribute__((target("avx2,popcnt")))
#define FOR_AVX512 __attribute__((target("avx512f,avx512vpopcntdq,popcnt")))

FOR_AVX512 static uint64_t count_avx512(const char *bytes, size_t len) {
    __m512i counts = _mm512_setzero_si512();
    for (; len >= sizeof counts; len -= sizeof counts, bytes += sizeof counts)
        counts += _mm512_popcnt_epi64(_mm512_loadu_si512(bytes));
    return (uint64_t)_mm512_reduce_add_epi64(counts) + count_loop(bytes, len);
}

// Looks up each half of each byte in a table that fits a register (Mula, Kurz and Lemire, 2018).
FOR_AVX2 static uint64_t count_avx2(const char *bytes, size_t len) {
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i half = _mm256_set1_epi8(0x0f), zero = _mm256_setzero_si256();
    __m256i counts = zero;
    for (; len >= sizeof counts; len -= sizeof counts, bytes += sizeof counts) {
        __m256i bits = _mm256_loadu_si256((const __m256i_u *)bytes);
        __m256i low = _mm256_shuffle_epi8(table, bits & half);
        __m256i high = _mm256_shuffle_epi8(table, _mm256_srli_epi16(bits, 4) & half);
        counts += _mm256_sad_epu8(_mm256_add_epi8(low, high), zero);
    }
    return (uint64_t)(counts[0] + counts[1] + counts[2] + counts[3]) + count_loop(bytes, len);
}

FOR_AVX2 static size_t skip_avx2(const char *bytes, size_t len, uint64_t filler) {
    return skip_loop(bytes, len, filler);
}

FOR_AVX2 static void combine_avx2(enum bits_operator with, lanes *out, const lanes *a,
                                  const lanes *b, size_t count) {
    combine_loop(with, out, a, b, count);
}

#define WIDEST(name) (__builtin_cpu_supports("avx2") ? name##_avx2 : name##_loop)
// A short run is not worth waking the 512-bit units for.
#define WIDEST_COUNT(len)                                                                          \
    ((len) >= KIB && __builtin_cpu_supports("avx512vpopcntdq") ? count_avx512 : WIDEST(count))
#else
#define WIDEST(name) name##_loop
#define WIDEST_COUNT(len) count_loop
#endif

void bits_combine(enum bits_operator with, char *out, const char *a, const char *b, size_t len) {
    WIDEST(combine)(with, (lanes *)out, (const lanes *)a, (const lanes *)b, len / sizeof(lanes));
}

// Within its byte, a bit and those after it; and a bit and those before it.
static uint8_t mask_from(uint64_t index) {
    return 0xff >> index % 8;
}

static uint8_t mask_through(uint64_t index) {
    return (uint8_t)(0xff << (7 - index % 8));
}

void bits_set_range(char *bytes, uint64_t from, uint64_t to) {
    if (from >= to)
        return;
    uint8_t *first = (uint8_t *)bytes + from / 8, *last = (uint8_t *)bytes + (to - 1) / 8;
    if (first == last) {
        *first |= mask_from(from) & mask_through(to - 1);
        return;
    }
    *first |= mask_from(from);
    memset(first + 1, 0xff, (size_t)(last - first - 1));
    *last |= mask_through(to - 1);
}

uint64_t bits_count(const char *bytes, uint64_t from, uint64_t to) {
    if (from >= to)
        return 0;
    const char *first = bytes + from / 8, *last = bytes + (to - 1) / 8;
    size_t len = (size_t)(last - first + 1);
    uint64_t count = WIDEST_COUNT(len)(first, len);
    return count - (uint64_t)__builtin_popcount((uint8_t)*first & ~mask_from(from)) -
           (uint64_t)__builtin_popcount((uint8_t)*last & ~mask_through(to - 1));
}

uint64_t bits_find(const char *bytes, bool bit, uint64_t from, uint64_t to) {
    if (from >= to)
        return to;
    uint64_t filler = bit ? 0 : UINT64_MAX;
    size_t at = from / 8, end = (to + 7) / 8;
    uint8_t found = ((uint8_t)bytes[at] ^ filler) & mask_from(from);
    if (!found) {
        at++;
        at += WIDEST(skip)(bytes + at, end - at, filler);
        while (at + sizeof(word) <= end && *(const word *)(bytes + at) == filler)
            at += sizeof(word);
        while (at < end && (uint8_t)bytes[at] == (uint8_t)filler)
            at++;
        if (at == end)
            return to;
        found = (uint8_t)bytes[at] ^ filler;
    }
    return MIN(8 * at + (uint64_t)__builtin_clz(found) - 24, to);
}
