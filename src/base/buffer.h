// A growing run of bytes. A zeroed buffer is empty and ready.
#pragma once

#include <stdarg.h>

#include "base/macros.h"
#include "base/slice.h"

struct buffer {
    char *data;
    size_t len;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t room);
// Makes room without doubling, for a buffer whose final size is known.
void buffer_reserve_exactly(struct buffer *buffer, size_t room);
void buffer_free(struct buffer *buffer);
// Empties the buffer for reuse, and gives back its memory if it has grown large.
void buffer_reset(struct buffer *buffer);
// Removes the first `count` bytes.
void buffer_consume(struct buffer *buffer, size_t count);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments);

// Returns the end of the buffer, with at least `room` bytes free. Add what you use to `len`.
__attribute__((returns_nonnull)) static inline char *buffer_reserve(struct buffer *buffer,
                                                                    size_t room) {
    if (UNLIKELY(!buffer->data || buffer->capacity - buffer->len < room))
        buffer_grow(buffer, room);
    return buffer->data + buffer->len;
}

// Adds `count` bytes, and returns them to be filled in.
static inline char *buffer_extend(struct buffer *buffer, size_t count) {
    char *added = buffer_reserve(buffer, count);
    buffer->len += count;
    return added;
}

static inline void buffer_append(struct buffer *buffer, struct slice bytes) {
    slice_copy_to(buffer_extend(buffer, bytes.len), bytes);
}

static inline void buffer_append_byte(struct buffer *buffer, char byte) {
    *buffer_extend(buffer, 1) = byte;
}

static inline struct slice buffer_slice(const struct buffer *buffer) {
    return (struct slice){buffer->data ? buffer->data : "", buffer->len};
}
