#include "base/arena.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/number.h"

#define FIRST_BLOCK_SIZE (1 * KIB)
#define LARGEST_SHARED_BLOCK_SIZE (64 * KIB)

struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

static struct arena_block *block_new(size_t size, struct arena_block *older) {
    struct arena_block *block = memory_resize_scratch(NULL, sizeof *block + size);
    block->older = older;
    block->size = size;
    return block;
}

static void use_block(struct arena *arena, struct arena_block *block, size_t taken) {
    arena->blocks = block;
    arena->next = block->bytes + taken;
    arena->room = block->size - taken;
}

void *arena_alloc_block(struct arena *arena, size_t size) {
    struct arena_block *current = arena->blocks;
    size_t total = current ? 2 * (sizeof *current + current->size) : FIRST_BLOCK_SIZE;
    size_t shared_size = MIN(total, LARGEST_SHARED_BLOCK_SIZE) - sizeof *current;
    if (current && size > shared_size / 2) {
        // A large piece gets a block to itself, so the room in the current one is not lost.
        current->older = block_new(size, current->older);
        return current->older->bytes;
    }
    use_block(arena, block_new(MAX(size, shared_size), current), size);
    return arena->blocks->bytes;
}

static void free_blocks(struct arena_block *block) {
    while (block) {
        struct arena_block *older = block->older;
        memory_free_scratch(block);
        block = older;
    }
}

void arena_free(struct arena *arena) {
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}

size_t arena_allocated(const struct arena *arena) {
    size_t bytes = 0;
    for (const struct arena_block *block = arena->blocks; block; block = block->older)
        bytes += memory_size(block);
    return bytes;
}

void arena_reset(struct arena *arena) {
    struct arena_block *newest = arena->blocks;
    if (!newest || newest->size > LARGEST_SHARED_BLOCK_SIZE) {
        arena_free(arena);
        return;
    }
    free_blocks(newest->older);
    newest->older = NULL;
    use_block(arena, newest, 0);
}

struct slice arena_copy(struct arena *arena, struct slice bytes) {
    char *copy = arena_alloc(arena, bytes.len + 1);
    *slice_copy_to(copy, bytes) = '\0';
    return (struct slice){copy, bytes.len};
}

struct slice arena_join(struct arena *arena, const struct slice *parts, size_t count) {
    char *joined = arena_alloc(arena, slices_len(parts, count) + 1), *end = joined;
    for (size_t i = 0; i < count; i++)
        end = slice_copy_to(end, parts[i]);
    *end = '\0';
    return (struct slice){joined, (size_t)(end - joined)};
}

struct slice arena_take(struct arena *arena, struct buffer *buffer) {
    struct slice copy = arena_copy(arena, buffer_slice(buffer));
    buffer_free(buffer);
    return copy;
}

struct slice arena_vprintf(struct arena *arena, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    size_t len = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    char *text = arena_alloc(arena, len + 1);
    vsnprintf(text, len + 1, format, arguments);
    return (struct slice){text, len};
}

struct slice arena_printf(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct slice text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

static struct slice terminated(char *text, struct slice written) {
    text[written.len] = '\0';
    return written;
}

struct slice arena_integer(struct arena *arena, int64_t value) {
    char *text = arena_alloc(arena, NUMBER_TEXT_MAX + 1);
    return terminated(text, number_format_integer(value, text));
}

struct slice arena_double(struct arena *arena, double value) {
    char *text = arena_alloc(arena, NUMBER_TEXT_MAX + 1);
    return terminated(text, number_format_double(value, text));
}
