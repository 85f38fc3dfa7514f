// Plain bitmaps. As in Redis, bit 0 is the highest bit of the first byte. A range of bits includes
// `from` and excludes `to`. The loops use the widest vectors that the processor has.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline uint8_t bits_mask(uint64_t index) {
    return 0x80 >> index % 8;
}

static inline bool bits_get(const char *bytes, uint64_t index) {
    return bytes[index / 8] & bits_mask(index);
}

void bits_set_range(char *bytes, uint64_t from, uint64_t to);
uint64_t bits_count(const char *bytes, uint64_t from, uint64_t to);
// The first bit that equals `bit`, or `to` if there is none.
uint64_t bits_find(const char *bytes, bool bit, uint64_t from, uint64_t to);

enum bits_operator { BITS_AND, BITS_OR, BITS_XOR, BITS_AND_NOT, BITS_NOR };

#define BITS_BLOCK 64

// `len` is a multiple of BITS_BLOCK. `out` may be `a` or `b`.
void bits_combine(enum bits_operator with, char *out, const char *a, const char *b, size_t len);
