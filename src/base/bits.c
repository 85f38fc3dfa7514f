// Each hot loop is written once, in portable C, and compiled again for each instruction set that
// helps it. NEON, which every arm64 has, needs no second copy.
#include "base/bits.h"

#include <string.h>

#include "base/macros.h"

#define LOOP static inline __attribute__((always_inline))
#define BLOCK_WORDS (BITS_BLOCK / sizeof(uint64_t))

typedef uint64_t word __attribute__((aligned(1), may_alias));
typedef uint64_t lanes __attribute__((vector_size(32), aligned(1), may_alias));

LOOP uint64_t count_loop(const char *bytes, size_t len) {
    uint64_t count = 0;
    size_t words = len / BITS_BLOCK * BLOCK_WORDS, at = words * sizeof(word);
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
#define FOR_AVX2 __attribute__((target("avx2,popcnt")))
#define FOR_AVX512 __attribute__((target("avx512vpopcntdq,popcnt")))
#define HAS_AVX2 __builtin_cpu_supports("avx2")
#define HAS_AVX512 __builtin_cpu_supports("avx512vpopcntdq")
#else
#define FOR_AVX2
#define FOR_AVX512
#define HAS_AVX2 false
#define HAS_AVX512 false
#endif

FOR_AVX512 static uint64_t count_avx512(const char *bytes, size_t len) {
    return count_loop(bytes, len);
}

FOR_AVX2 static uint64_t count_avx2(const char *bytes, size_t len) {
    return count_loop(bytes, len);
}

FOR_AVX2 static size_t skip_avx2(const char *bytes, size_t len, uint64_t filler) {
    return skip_loop(bytes, len, filler);
}

FOR_AVX2 static void combine_avx2(enum bits_operator with, lanes *out, const lanes *a,
                                  const lanes *b, size_t count) {
    combine_loop(with, out, a, b, count);
}

void bits_combine(enum bits_operator with, char *out, const char *a, const char *b, size_t len) {
    if (HAS_AVX2)
        combine_avx2(with, (lanes *)out, (const lanes *)a, (const lanes *)b, len / sizeof(lanes));
    else
        combine_loop(with, (lanes *)out, (const lanes *)a, (const lanes *)b, len / sizeof(lanes));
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
    uint64_t count = HAS_AVX512 ? count_avx512(first, len)
                     : HAS_AVX2 ? count_avx2(first, len)
                                : count_loop(first, len);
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
        at += HAS_AVX2 ? skip_avx2(bytes + at, end - at, filler)
                       : skip_loop(bytes + at, end - at, filler);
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
