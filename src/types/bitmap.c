#include "types/bitmap.h"

#include "base/bits.h"
#include "base/memory.h"
#include "containers/bit_page.h"
#include "containers/sparse_bitmap.h"

// A field of 64 bits that does not start a byte.
#define FIELD_MAX_BYTES 9
// Sources are combined a window at a time, which stays in the first-level cache.
#define WINDOW BIT_PAGE_BYTES

// The whole bytes that a field touches, as one number.
struct field_bytes {
    size_t offset, len;
    unsigned __int128 bits, mask;
    unsigned shift; // bits after the field
};

static struct field_bytes read_field_bytes(const struct string *string, uint64_t from,
                                           unsigned width) {
    struct field_bytes field = {.offset = from / 8, .len = (from % 8 + width + 7) / 8};
    field.shift = (unsigned)(8 * field.len - from % 8 - width);
    field.mask = (unsigned __int128)(UINT64_MAX >> (64 - width)) << field.shift;
    char bytes[FIELD_MAX_BYTES];
    string_read(string, field.offset, field.len, bytes);
    for (size_t i = 0; i < field.len; i++)
        field.bits = field.bits << 8 | (uint8_t)bytes[i];
    return field;
}

uint64_t bitmap_field(const struct string *string, uint64_t from, unsigned width) {
    struct field_bytes field = read_field_bytes(string, from, width);
    return (uint64_t)((field.bits & field.mask) >> field.shift);
}

void bitmap_set_field(struct value *value, uint64_t from, unsigned width, uint64_t number) {
    struct field_bytes field = read_field_bytes(&value->string, from, width);
    field.bits ^= (field.bits ^ (unsigned __int128)number << field.shift) & field.mask;
    char bytes[FIELD_MAX_BYTES];
    for (size_t i = field.len; i-- > 0; field.bits >>= 8)
        bytes[i] = (char)field.bits;
    string_value_write(value, field.offset, (struct slice){bytes, field.len});
}

uint64_t bitmap_count(const struct string *string, uint64_t from, uint64_t to,
                      struct arena *scratch) {
    if (string->form == STRING_SPARSE)
        return sparse_bitmap_count(string->sparse, from, to);
    return bits_count(string_bytes(string, scratch).data, from, to);
}

uint64_t bitmap_find(const struct string *string, bool bit, uint64_t from, uint64_t to,
                     struct arena *scratch) {
    if (string->form == STRING_SPARSE)
        return sparse_bitmap_find(string->sparse, bit, from, to);
    return bits_find(string_bytes(string, scratch).data, bit, from, to);
}

size_t bitmap_result_len(const struct bitmap_operation *operation) {
    size_t len = 0;
    for (size_t i = 0; i < operation->count; i++)
        len = MAX(len, string_len(operation->sources[i]));
    return len;
}

static bool has_sparse_source(const struct bitmap_operation *operation) {
    for (size_t i = 0; i < operation->count; i++)
        if (operation->sources[i]->form == STRING_SPARSE)
            return true;
    return false;
}

struct window {
    size_t offset, len; // the length is a multiple of BITS_BLOCK
    _Alignas(BITS_BLOCK) char result[WINDOW];
    char source[WINDOW];
    char overlap[WINDOW], repeated[WINDOW]; // for BITMAP_ONE
};

// The source's bytes in the window: in place if possible, and otherwise copied to `spare`.
static const char *view(const struct window *window, const struct string *source, char *spare) {
    if (source->form == STRING_RAW && window->offset + window->len <= source->blob->len)
        return source->blob->data + window->offset;
    string_read(source, window->offset, window->len, spare);
    return spare;
}

static const char *fold_in(struct window *window, enum bits_operator with, const char *so_far,
                           const struct string *source) {
    bits_combine(with, window->result, so_far, view(window, source, window->source), window->len);
    return window->result;
}

static const char *fold(struct window *window, enum bits_operator with,
                        const struct string *const *sources, size_t count) {
    const char *so_far = view(window, sources[0], window->result);
    for (size_t i = 1; i < count; i++)
        so_far = fold_in(window, with, so_far, sources[i]);
    return so_far;
}

// The bits set in an odd number of sources, minus those set in more than one.
static const char *exactly_one(struct window *window, const struct string *const *sources,
                               size_t count) {
    size_t len = window->len;
    const char *odd = view(window, sources[0], window->result);
    memset(window->repeated, 0, len);
    for (size_t i = 1; i < count; i++, odd = window->result) {
        const char *source = view(window, sources[i], window->source);
        bits_combine(BITS_AND, window->overlap, odd, source, len);
        bits_combine(BITS_OR, window->repeated, window->repeated, window->overlap, len);
        bits_combine(BITS_XOR, window->result, odd, source, len);
    }
    bits_combine(BITS_AND_NOT, window->result, odd, window->repeated, len);
    return window->result;
}

static const char *evaluate(struct window *window, const struct bitmap_operation *operation) {
    const struct string *const *sources = operation->sources;
    size_t count = operation->count;
    switch (operation->kind) {
    case BITMAP_AND:
        return fold(window, BITS_AND, sources, count);
    case BITMAP_OR:
        return fold(window, BITS_OR, sources, count);
    case BITMAP_XOR:
        return fold(window, BITS_XOR, sources, count);
    case BITMAP_DIFF:
        return fold(window, BITS_AND_NOT, sources, count);
    case BITMAP_DIFF1:
        return fold_in(window, BITS_AND_NOT, fold(window, BITS_OR, sources + 1, count - 1),
                       sources[0]);
    case BITMAP_ANDOR:
        return fold_in(window, BITS_AND, fold(window, BITS_OR, sources + 1, count - 1), sources[0]);
    case BITMAP_ONE:
        return exactly_one(window, sources, count);
    case BITMAP_NOT:
        break;
    }
    const char *source = view(window, sources[0], window->source);
    bits_combine(BITS_NOR, window->result, source, source, window->len);
    return window->result;
}

// The first window from `offset` on in which the result may have a bit set.
static size_t next_busy_window(const struct bitmap_operation *operation, size_t offset,
                               size_t len) {
    if (operation->kind == BITMAP_NOT)
        return offset;
    size_t next = len;
    for (size_t i = 0; i < operation->count; i++) {
        const struct string *source = operation->sources[i];
        size_t end = MIN(string_len(source), next);
        if (offset >= end)
            continue;
        if (source->form != STRING_SPARSE)
            return offset;
        size_t found = sparse_bitmap_find(source->sparse, true, 8 * offset, 8 * end) / 8;
        if (found < end)
            next = found - found % WINDOW;
    }
    return next;
}

// Advances the window, skipping all-zero ones, and returns the result there. Empty at the end.
static struct slice next_part(struct window *window, const struct bitmap_operation *operation,
                              size_t len) {
    window->offset = next_busy_window(operation, window->offset + window->len, len);
    if (window->offset >= len)
        return (struct slice){0};
    size_t part = MIN(WINDOW, len - window->offset);
    window->len = roundup(part, BITS_BLOCK);
    return (struct slice){evaluate(window, operation), part};
}

uint64_t bitmap_result_count(const struct bitmap_operation *operation) {
    struct window window;
    window.offset = window.len = 0;
    uint64_t count = 0;
    size_t len = bitmap_result_len(operation);
    for (struct slice part; (part = next_part(&window, operation, len)).len;)
        count += bits_count(part.data, 0, 8 * part.len);
    return count;
}

// `result` has the full length. If a source is sparse it must be all zeros.
static void combine(const struct bitmap_operation *operation, struct string *result) {
    struct window window;
    window.offset = window.len = 0;
    size_t len = string_len(result);
    for (struct slice part; (part = next_part(&window, operation, len)).len;) {
        if (result->form == STRING_SPARSE)
            string_write(result, window.offset, part);
        else
            memmove(result->blob->data + window.offset, part.data, part.len);
    }
}

bool bitmap_reserve_result(const struct bitmap_operation *operation) {
    size_t len = bitmap_result_len(operation), sources = 0;
    for (size_t i = 0; i < operation->count; i++)
        sources += string_allocated(operation->sources[i]);
    struct string empty = {0};
    if (operation->kind == BITMAP_NOT || !has_sparse_source(operation) || sources > len)
        return memory_reserve(MEMORY_KEPT, len);
    return string_reserve(&empty, len - sources, sources);
}

struct string bitmap_combine(const struct bitmap_operation *operation) {
    size_t len = bitmap_result_len(operation);
    struct string result =
        has_sparse_source(operation)
            ? (struct string){.form = STRING_SPARSE, .sparse = sparse_bitmap_new(len)}
            : (struct string){.form = STRING_RAW, .blob = blob_alloc(len)};
    combine(operation, &result);
    return result;
}

bool bitmap_combine_in_place(const struct bitmap_operation *operation, struct value *target) {
    size_t len = bitmap_result_len(operation);
    struct string *string = &target->string;
    if (target->type != TYPE_STRING || target->journal || string->form != STRING_RAW ||
        string->blob->len != len || has_sparse_source(operation))
        return false;
    string_edit(string, len);
    combine(operation, string);
    return true;
}
