// A bump allocator, whose memory is all freed at once. A zeroed arena is ready.
#pragma once

#include <stdarg.h>
#include <stdint.h>

#include "base/buffer.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
};

__attribute__((returns_nonnull)) void *arena_alloc_block(struct arena *arena, size_t size);
// Frees everything, and keeps one small block for the next use.
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
size_t arena_allocated(const struct arena *arena);

// Aligned to 8 bytes, and not zeroed.
__attribute__((returns_nonnull)) static inline void *arena_alloc(struct arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (UNLIKELY(size >= arena->room))
        return arena_alloc_block(arena, size);
    void *piece = arena->next;
    arena->next += size;
    arena->room -= size;
    return piece;
}

#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
#define ARENA_NEW(arena, type) ((type *)memset(arena_alloc(arena, sizeof(type)), 0, sizeof(type)))

// These results are followed by a NUL, which `len` does not count.
struct slice arena_copy(struct arena *arena, struct slice bytes);
struct slice arena_join(struct arena *arena, const struct slice *parts, size_t count);
// Copies the buffer's bytes, and frees it.
struct slice arena_take(struct arena *arena, struct buffer *buffer);
PRINTF_LIKE(2) struct slice arena_printf(struct arena *arena, const char *format, ...);
struct slice arena_vprintf(struct arena *arena, const char *format, va_list arguments);
struct slice arena_integer(struct arena *arena, int64_t value);
struct slice arena_double(struct arena *arena, double value);
