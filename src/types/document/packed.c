#include "types/document/packed.h"

#include <math.h>

// Most reals that people write have a few decimals, and take less room as an integer and a scale.
#define MOST_DECIMALS 7
#define LARGEST_DIGITS 0x1p48

static const double powers_of_ten[MOST_DECIMALS + 1] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};

const uint8_t packed_types[256] = {
    [PACKED_NULL] = DOCUMENT_NULL,
    [PACKED_FALSE] = DOCUMENT_BOOLEAN,
    [PACKED_TRUE] = DOCUMENT_BOOLEAN,
    [PACKED_INTEGER] = DOCUMENT_INTEGER,
    [PACKED_DOUBLE] = DOCUMENT_REAL,
    [PACKED_REMOVED] = DOCUMENT_REMOVED,
    [PACKED_ARRAY] = DOCUMENT_ARRAY,
    [PACKED_OBJECT] = DOCUMENT_OBJECT,
    [PACKED_ARRAY_LINK] = DOCUMENT_ARRAY,
    [PACKED_OBJECT_LINK] = DOCUMENT_OBJECT,
    [PACKED_DECIMAL... PACKED_DECIMAL + MOST_DECIMALS] = DOCUMENT_REAL,
    [PACKED_SMALL_INTEGER... PACKED_LAST_TAG] = DOCUMENT_INTEGER,
};

const char *document_type_name(struct document_value value) {
    static const char *const names[DOCUMENT_NOTHING + 1] = {
        [DOCUMENT_OBJECT] = "object",   [DOCUMENT_ARRAY] = "array", [DOCUMENT_STRING] = "string",
        [DOCUMENT_INTEGER] = "integer", [DOCUMENT_REAL] = "number", [DOCUMENT_BOOLEAN] = "boolean",
        [DOCUMENT_NULL] = "null",
    };
    return names[document_type(value)];
}

static int64_t integer_after_tag(struct document_value value) {
    uint64_t number;
    varint_read(value.data + 1, &number);
    return zigzag_decode(number);
}

int64_t document_integer(struct document_value value) {
    uint8_t tag = packed_tag(value);
    return tag == PACKED_INTEGER ? integer_after_tag(value) : tag - PACKED_SMALL_INTEGER;
}

double document_real(struct document_value value) {
    unsigned tag = packed_tag(value);
    if (tag >= PACKED_DECIMAL && tag <= PACKED_DECIMAL + MOST_DECIMALS)
        return (double)integer_after_tag(value) / powers_of_ten[tag - PACKED_DECIMAL];
    if (tag != PACKED_DOUBLE)
        return (double)document_integer(value);
    double number;
    memcpy(&number, value.data + 1, sizeof number);
    return number;
}

struct document_value pack_constant(enum packed_tag tag) {
    static const uint8_t constants[][2] = {
        {PACKED_NULL}, {PACKED_FALSE},   {PACKED_TRUE},  {0},
        {0},           {PACKED_REMOVED}, {PACKED_ARRAY}, {PACKED_OBJECT}};
    return (struct document_value){(const char *)constants[tag - PACKED_NULL],
                                   tag < PACKED_ARRAY ? 1 : RUN_HEADER_SIZE(0)};
}

static struct document_value pack_tagged(unsigned tag, int64_t number, char *space) {
    *space = (char)tag;
    return (struct document_value){
        space, (size_t)(varint_write(space + 1, zigzag_encode(number)) - space)};
}

struct document_value pack_integer(int64_t number, char space[static SCALAR_MAX_SIZE]) {
    if (number < 0 || number > PACKED_LAST_TAG - PACKED_SMALL_INTEGER)
        return pack_tagged(PACKED_INTEGER, number, space);
    *space = (char)(PACKED_SMALL_INTEGER + number);
    return (struct document_value){space, 1};
}

struct document_value pack_real(double number, char space[static SCALAR_MAX_SIZE]) {
    unsigned decimals = MOST_DECIMALS;
    double scaled = number * powers_of_ten[decimals];
    int64_t digits = fabs(scaled) < LARGEST_DIGITS ? (int64_t)(scaled + copysign(0.5, scaled)) : 0;
    double back = (double)digits / powers_of_ten[decimals];
    if (back == number && !signbit(back) == !signbit(number)) {
        // The quotient stays the same, so it rounds to the same double.
        for (; decimals && digits % 10 == 0; decimals--)
            digits /= 10;
        return pack_tagged(PACKED_DECIMAL + decimals, digits, space);
    }
    *space = (char)PACKED_DOUBLE;
    memcpy(space + 1, &number, sizeof number);
    return (struct document_value){space, 1 + sizeof number};
}

size_t run_find(const struct run *run, struct slice name) {
    char first = (char)(name.len < 0x80 ? name.len : name.len | 0x80);
    size_t last = varint_size(name.len) + name.len - 1;
    char last_byte = name.len ? name.data[name.len - 1] : first;
    for (size_t i = 0; i < run->count; i++) {
        size_t start = run_start(run, i);
        // Names of one length often differ only at the end.
        if (start + last >= run->size || run->items[start] != first ||
            run->items[start + last] != last_byte)
            continue;
        struct document_item item = run_item(run, i);
        if (item.value.data && slice_equal(item.name, name))
            return i;
    }
    return run->count;
}

size_t run_spliced_size(const struct run *run, struct splice splice, bool *fits) {
    size_t count = run->count - splice.removed + (splice.added != NULL);
    size_t size = run->size + (splice.added ? item_size(splice.added) : 0) -
                  (run_start(run, splice.at + splice.removed) - run_start(run, splice.at));
    *fits = count <= RUN_MAX_ITEMS && size <= RUN_MAX_BYTES;
    return RUN_HEADER_SIZE(count) + size;
}

static void set_start(char *out, size_t index, size_t start) {
    if (index)
        memcpy(out + 2 * index, &(uint16_t){(uint16_t)start}, sizeof(uint16_t));
}

static void set_header(char *out, bool named, size_t count) {
    out[0] = (char)(named ? PACKED_OBJECT : PACKED_ARRAY);
    out[1] = (char)count;
}

void run_splice(const struct run *run, struct splice splice, char *out) {
    size_t rest = splice.at + splice.removed, moved_to = splice.at + (splice.added != NULL);
    size_t count = moved_to + run->count - rest;
    size_t head = run_start(run, splice.at), tail = run_start(run, rest);
    set_header(out, run->named, count);
    if (splice.at > 1)
        memcpy(out + 2, run->starts, 2 * (splice.at - 1));
    char *items = out + RUN_HEADER_SIZE(count);
    char *end = slice_copy_to(items, (struct slice){run->items, head});
    if (splice.added) {
        set_start(out, splice.at, head);
        end = item_write(end, splice.added);
    }
    for (size_t i = rest; i < run->count; i++)
        set_start(out, moved_to + i - rest, run_start(run, i) - tail + (size_t)(end - items));
    slice_copy_to(end, (struct slice){run->items + tail, run->size - tail});
}

size_t run_filled_count(const struct run *run) {
    size_t count = run->count;
    for (size_t i = 0; run->named && i < run->count; i++)
        count -= run_has_hole(run, i);
    return count;
}

void run_concatenate(const struct run runs[static 2], size_t count, char *out) {
    set_header(out, runs->named, count);
    size_t index = 0, size = 0;
    for (const struct run *run = runs; run < runs + 2; size += run++->size) {
        for (size_t i = 0; i < run->count; i++)
            if (!run_has_hole(run, i))
                set_start(out, index++, size + run_start(run, i));
        slice_copy_to(out + RUN_HEADER_SIZE(count) + size, (struct slice){run->items, run->size});
    }
}
