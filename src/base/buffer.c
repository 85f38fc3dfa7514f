#include "base/buffer.h"

#include <stdio.h>

#include "base/memory.h"

#define SMALLEST_CAPACITY 128
#define KEPT_CAPACITY (64 * KIB)

RARE void buffer_grow(struct buffer *buffer, size_t room) {
    size_t needed = MAX(buffer->len + room, SMALLEST_CAPACITY);
    buffer->capacity = MAX(needed, buffer->capacity * 2);
    // Doubling must not overshoot the capacity that a reset keeps, or each use would reallocate.
    if (needed <= KEPT_CAPACITY)
        buffer->capacity = MIN(buffer->capacity, KEPT_CAPACITY);
    else // a few bytes usually follow a large piece, and must not have it copied again
        buffer->capacity = MAX(buffer->capacity, needed + KEPT_CAPACITY);
    buffer->data = memory_resize_scratch(buffer->data, buffer->capacity);
}

void buffer_reserve_exactly(struct buffer *buffer, size_t room) {
    if (buffer->capacity - buffer->len >= room)
        return;
    buffer->capacity = buffer->len + room;
    buffer->data = memory_resize_scratch(buffer->data, buffer->capacity);
}

void buffer_free(struct buffer *buffer) {
    memory_free_scratch(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_reset(struct buffer *buffer) {
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_free(buffer);
    buffer->len = 0;
}

void buffer_consume(struct buffer *buffer, size_t count) {
    buffer->len -= count;
    if (buffer->len && count)
        memmove(buffer->data, buffer->data + count, buffer->len);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    size_t len = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    vsnprintf(buffer_reserve(buffer, len + 1), len + 1, format, arguments);
    buffer->len += len;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}
