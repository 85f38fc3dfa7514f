// Members lie in sorted chunks of up to 512, as offsets of 2, 4 or 8 bytes from the chunk's base. A
// small set is one chunk. A larger one is a directory of them:
//
//     directory   | low, chunk | low, chunk | ...
//     chunk       | width, count, base | offset offset ... |
//
// Debian 12's CRoaring does not fit here. It holds only 32-bit values, it cannot be given an
// allocator, so its memory would go uncounted, and scattered values cost it a container each.
#include "containers/intset.h"

#include <assert.h>
#include <string.h>

#include "base/defrag.h"
#include "base/macros.h"
#include "base/memory.h"

// A chunk that falls below this joins its neighbour, which also keeps random picks quick.
#define CHUNK_MIN (INTSET_CHUNK_MAX / 4)
#define SAMPLED_CHUNKS 32

struct intset {
    uint8_t label;
    uint8_t width; // 0 in a directory
};

struct chunk {
    struct intset head;
    uint32_t count;
    int64_t base;
    char offsets[];
};

struct directory {
    struct intset head;
    uint32_t count; // two or more
    size_t size;
    struct route {
        int64_t low; // the chunk takes values from here on; the first also takes those below
        struct chunk *chunk;
    } routes[];
};

static uint64_t largest_offset(unsigned width) {
    return UINT64_MAX >> (64 - 8 * width);
}

static uint64_t distance(int64_t from, int64_t to) {
    return (uint64_t)to - (uint64_t)from;
}

// Runs the statements once, with `offsets` pointing to the chunk's offsets, in their own type.
#define WITH_OFFSETS(chunk, ...)                                                                   \
    do {                                                                                           \
        if ((chunk)->head.width == 2) {                                                            \
            uint16_t *offsets = (uint16_t *)(chunk)->offsets;                                      \
            __VA_ARGS__;                                                                           \
        } else if ((chunk)->head.width == 4) {                                                     \
            uint32_t *offsets = (uint32_t *)(chunk)->offsets;                                      \
            __VA_ARGS__;                                                                           \
        } else {                                                                                   \
            uint64_t *offsets = (uint64_t *)(chunk)->offsets;                                      \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

static size_t chunk_bytes(unsigned width, size_t count) {
    return sizeof(struct chunk) + width * count;
}

static struct chunk *chunk_new(const int64_t *values, size_t count) {
    uint64_t span = distance(values[0], values[count - 1]);
    unsigned width = span <= UINT16_MAX ? 2 : span <= UINT32_MAX ? 4 : 8;
    // The spare range goes to both sides, so that a set can grow either way without rewriting.
    uint64_t first = distance(INT64_MIN, values[0]);
    uint64_t start = first - MIN(first, (largest_offset(width) - span) / 2);
    int64_t base = (int64_t)(MIN(start, ~largest_offset(width)) + (uint64_t)INT64_MIN);
    struct chunk *chunk = memory_alloc(chunk_bytes(width, count));
    *chunk = (struct chunk){{INTSET_LABEL, width}, count, base};
    WITH_OFFSETS(chunk, for (size_t i = 0; i < count; i++) offsets[i] = distance(base, values[i]));
    return chunk;
}

static int64_t chunk_value(const struct chunk *chunk, size_t index) {
    WITH_OFFSETS(chunk, return (int64_t)((uint64_t)chunk->base + offsets[index]));
}

static size_t chunk_read(const struct chunk *chunk, int64_t *values) {
    uint64_t base = (uint64_t)chunk->base;
    size_t count = chunk->count;
    WITH_OFFSETS(chunk,
                 for (size_t i = 0; i < count; i++) values[i] = (int64_t)(base + offsets[i]));
    return count;
}

// Whether the value is there. Either way `*index` is the number of members below it.
static bool chunk_find(const struct chunk *chunk, int64_t value, size_t *index) {
    uint64_t offset = value < chunk->base ? 0 : distance(chunk->base, value);
    size_t at = 0;
    WITH_OFFSETS(chunk, {
        for (size_t left = chunk->count; left > 1; left -= left / 2)
            at += offsets[at + left / 2 - 1] < offset ? left / 2 : 0;
        at += offsets[at] < offset;
    });
    *index = at;
    return at < chunk->count && chunk_value(chunk, at) == value;
}

static struct directory *directory_of(const struct intset *set) {
    return set->width ? NULL : (struct directory *)set;
}

static size_t chunk_count(const struct intset *set) {
    return !set ? 0 : set->width ? 1 : directory_of(set)->count;
}

static struct chunk *chunk_at(const struct intset *set, size_t index) {
    return set->width ? (struct chunk *)set : directory_of(set)->routes[index].chunk;
}

static size_t route_for(const struct intset *set, int64_t value) {
    const struct directory *directory = directory_of(set);
    size_t at = 0;
    for (size_t left = chunk_count(set); left > 1; left -= left / 2)
        at += directory->routes[at + left / 2].low <= value ? left / 2 : 0;
    return at;
}

static struct directory *directory_resize(struct directory *directory, size_t count) {
    size_t bytes = sizeof *directory + count * sizeof(struct route);
    size_t held = memory_size(directory);
    if (directory && bytes <= held && bytes > held / 2)
        return directory;
    return memory_resize(directory, bytes + bytes / 8);
}

// Frees `removed` chunks from `first` on, and puts in their place those that the values need.
static void replace_chunks(struct intset **set, size_t first, size_t removed, const int64_t *values,
                           size_t count) {
    size_t added = howmany(count, INTSET_CHUNK_MAX), old_count = chunk_count(*set);
    size_t new_count = old_count - removed + added;
    if (old_count == removed && old_count <= 1 && added <= 1) {
        memory_free(*set);
        *set = count ? &chunk_new(values, count)->head : NULL;
        return;
    }
    struct directory *directory = directory_of(*set);
    if (!directory) {
        directory = directory_resize(NULL, new_count);
        *directory = (struct directory){{INTSET_LABEL}, .size = intset_size(*set)};
        directory->routes[0] = (struct route){INT64_MIN, chunk_at(*set, 0)};
    }
    directory = directory_resize(directory, MAX(old_count, new_count));
    struct route *routes = directory->routes + first;
    for (size_t i = 0; i < removed; i++) {
        directory->size -= routes[i].chunk->count;
        memory_free(routes[i].chunk);
    }
    if (added != removed)
        memmove(routes + added, routes + removed, (old_count - first - removed) * sizeof *routes);
    for (size_t i = 0; i < added; i++) {
        size_t start = count * i / added, end = count * (i + 1) / added;
        routes[i] = (struct route){values[start], chunk_new(values + start, end - start)};
    }
    directory->count = (uint32_t)new_count;
    directory->size += count;
    *set = new_count == 1 ? &directory->routes[0].chunk->head : &directory->head;
    if (new_count == 1)
        memory_free(directory);
}

// After a chunk has gained or lost one member in place, and perhaps moved.
static void chunk_changed(struct intset **set, struct directory *directory, size_t route,
                          struct chunk *chunk, int change) {
    chunk->count += change;
    if (!directory) {
        *set = &chunk->head;
        return;
    }
    directory->routes[route].chunk = chunk;
    directory->size += change;
}

void intset_free(struct intset *set) {
    if (set && directory_of(set))
        for (size_t i = 0; i < chunk_count(set); i++)
            memory_free(chunk_at(set, i));
    memory_free(set);
}

uint64_t intset_defrag(struct intset **set, uint64_t cursor) {
    *set = cursor ? *set : defrag_block(*set);
    struct directory *directory = directory_of(*set);
    size_t count = directory ? directory->count : 0, end = MIN(cursor + DEFRAG_STEP_BLOCKS, count);
    for (; cursor < end; cursor++)
        directory->routes[cursor].chunk = defrag_block(directory->routes[cursor].chunk);
    return end < count ? end : 0;
}

static struct chunk *chunk_copy(const struct chunk *chunk) {
    size_t bytes = chunk_bytes(chunk->head.width, chunk->count);
    return memcpy(memory_alloc(bytes), chunk, bytes);
}

struct intset *intset_copy(const struct intset *set) {
    if (chunk_count(set) <= 1)
        return set ? &chunk_copy(chunk_at(set, 0))->head : NULL;
    const struct directory *original = directory_of(set);
    struct directory *copy = directory_resize(NULL, original->count);
    *copy = *original;
    for (size_t i = 0; i < copy->count; i++)
        copy->routes[i] = (struct route){original->routes[i].low, chunk_copy(chunk_at(set, i))};
    return &copy->head;
}

size_t intset_size(const struct intset *set) {
    return !set ? 0 : set->width ? chunk_at(set, 0)->count : directory_of(set)->size;
}

size_t intset_allocated(const struct intset *set) {
    size_t count = chunk_count(set), sampled = MIN(count, SAMPLED_CHUNKS), bytes = 0;
    if (count <= 1)
        return memory_size(set);
    for (size_t i = 0; i < sampled; i++)
        bytes += memory_size(chunk_at(set, i * count / sampled));
    return memory_size(set) + bytes * count / sampled;
}

bool intset_contains(const struct intset *set, int64_t value) {
    size_t index;
    return set && chunk_find(chunk_at(set, route_for(set, value)), value, &index);
}

bool intset_add(struct intset **set, int64_t value) {
    if (!*set) {
        intset_append(set, &value, 1);
        return true;
    }
    size_t route = route_for(*set, value), index;
    struct chunk *chunk = chunk_at(*set, route);
    if (chunk_find(chunk, value, &index))
        return false;
    size_t count = chunk->count, width = chunk->head.width;
    uint64_t offset = distance(chunk->base, value);
    if (count == INTSET_CHUNK_MAX || offset > largest_offset(width)) {
        int64_t values[INTSET_CHUNK_MAX + 1];
        chunk_read(chunk, values);
        memmove(values + index + 1, values + index, (count - index) * sizeof *values);
        values[index] = value;
        replace_chunks(set, route, 1, values, count + 1);
        return true;
    }
    struct directory *directory = directory_of(*set);
    if (chunk_bytes(width, count + 1) > memory_size(chunk))
        chunk = memory_resize(chunk, chunk_bytes(width, count + 1 + count / 8));
    char *at = chunk->offsets + index * width;
    memmove(at + width, at, (count - index) * width);
    WITH_OFFSETS(chunk, offsets[index] = offset);
    chunk_changed(set, directory, route, chunk, 1);
    return true;
}

bool intset_remove(struct intset **set, int64_t value) {
    if (!*set)
        return false;
    size_t route = route_for(*set, value), index;
    struct chunk *chunk = chunk_at(*set, route);
    if (!chunk_find(chunk, value, &index))
        return false;
    struct directory *directory = directory_of(*set);
    size_t count = chunk->count - 1, width = chunk->head.width;
    char *at = chunk->offsets + index * width;
    memmove(at, at + width, (count - index) * width);
    if (chunk_bytes(width, count) < memory_size(chunk) / 2)
        chunk = memory_resize(chunk, chunk_bytes(width, count));
    chunk_changed(set, directory, route, chunk, -1);

    if (directory && count < CHUNK_MIN) {
        int64_t values[INTSET_CHUNK_MAX + CHUNK_MIN];
        size_t left = route ? route - 1 : 0;
        count = chunk_read(chunk_at(*set, left), values);
        count += chunk_read(chunk_at(*set, left + 1), values + count);
        replace_chunks(set, left, 2, values, count);
    } else if (!count) {
        replace_chunks(set, 0, 1, NULL, 0);
    }
    return true;
}

int64_t intset_random(const struct intset *set, struct random *random) {
    size_t count = chunk_count(set), longest = MIN(intset_size(set), INTSET_CHUNK_MAX);
    for (;;) {
        const struct chunk *chunk = chunk_at(set, random_below(random, count));
        size_t index = random_below(random, longest);
        if (index < chunk->count)
            return chunk_value(chunk, index);
    }
}

void intset_reader_start(struct intset_reader *reader, const struct intset *set, int64_t from) {
    reader->set = set;
    reader->next_chunk = set ? route_for(set, from) : 0;
    reader->taken = reader->filled = 0;
    if (set && intset_reader_fill(reader))
        chunk_find(chunk_at(set, reader->next_chunk - 1), from, &reader->taken);
}

bool intset_reader_fill(struct intset_reader *reader) {
    if (reader->taken < reader->filled)
        return true;
    if (reader->next_chunk == chunk_count(reader->set))
        return false;
    reader->taken = 0;
    reader->filled = chunk_read(chunk_at(reader->set, reader->next_chunk++), reader->batch);
    return true;
}

void intset_append(struct intset **set, const int64_t *values, size_t count) {
    assert(count <= INTSET_CHUNK_MAX);
    if (count)
        replace_chunks(set, chunk_count(*set), 0, values, count);
}
