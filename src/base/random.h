// A fast generator for sampling and for seeded tests. Not for secrets.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Any value of `state` is a good seed.
struct random {
    uint64_t state;
};

// Unpredictable bytes from the kernel.
void random_from_system(void *bytes, size_t len);

// SplitMix64.
static inline uint64_t random_next(struct random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

// From 0 to `bound` - 1.
static inline uint64_t random_below(struct random *random, uint64_t bound) {
    return (uint64_t)(((unsigned __int128)random_next(random) * bound) >> 64);
}

// From 0 up to, but not including, 1.
static inline double random_fraction(struct random *random) {
    return (double)(random_next(random) >> 11) * 0x1p-53;
}
