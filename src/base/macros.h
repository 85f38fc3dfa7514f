// Small helpers that C leaves out.
#pragma once

#include <stddef.h>
#include <sys/param.h> // MIN and MAX

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
// For a loop over many small items, where the calls cost more than the work.
#define INLINE_CALLS __attribute__((flatten))
// Keeps a rare path out of such a loop.
#define RARE __attribute__((cold, noinline))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

// The empty statement is a side effect. Without one, GCC deletes a function that only prefetches.
static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

// For a small block, which more often than not lies across two cache lines.
static inline void prefetch_two_lines(const void *address) {
    prefetch(address);
    prefetch((const char *)address + 63);
}
