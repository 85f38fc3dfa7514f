// The packed form of a JSON value. Whatever holds a value knows its length, so the bytes do not
// repeat it:
//
//     string          its UTF-8, which never begins with a tag
//     other scalars   tag [number]
//     run             tag  count:1  start of each item but the first:2 ...  item ...
//     link            tag  pointer to a large container (large.h)
//
// A small array or object is a run. An array's item is a value, and an object's is the length of a
// name, the name and a value. A container that outgrows a run, or that holds a large container, is
// large: so only the runs of a large container have links.
//
// None of this is stored in files: see saved.c.
#pragma once

#include "base/codec.h"

// The bounds of a run, which bound what one change copies. The runs of a large container may also
// have a single item of any size.
#define RUN_MAX_ITEMS 64
#define RUN_MAX_BYTES 1024
#define RUN_HEADER_SIZE(count) (2 * MAX(count, 1))
#define RUN_MAX_SIZE (RUN_HEADER_SIZE(RUN_MAX_ITEMS) + RUN_MAX_BYTES)
#define SCALAR_MAX_SIZE (1 + VARINT_MAX_SIZE)

enum packed_tag {
    PACKED_NULL = 0x80,
    PACKED_FALSE,
    PACKED_TRUE,
    PACKED_INTEGER,
    PACKED_DOUBLE,
    PACKED_REMOVED,
    PACKED_ARRAY,
    PACKED_OBJECT,
    PACKED_ARRAY_LINK,
    PACKED_OBJECT_LINK,
    PACKED_DECIMAL = 0x90,       // plus the digits after the point; then all digits, as an integer
    PACKED_SMALL_INTEGER = 0xa0, // plus the integer
    PACKED_LAST_TAG = 0xbf,
};

enum document_type {
    DOCUMENT_STRING,
    DOCUMENT_NULL,
    DOCUMENT_BOOLEAN,
    DOCUMENT_INTEGER,
    DOCUMENT_REAL,
    DOCUMENT_ARRAY,
    DOCUMENT_OBJECT,
    DOCUMENT_REMOVED, // only during an edit: see document_mark_removed
    DOCUMENT_NOTHING,
};

// Borrowed bytes in the packed form. `data` is NULL for no value.
struct document_value {
    const char *data;
    size_t len;
};

#define NO_VALUE ((struct document_value){0})

// An element has no name. With no value either, an item is the hole that a member has left.
struct document_item {
    struct slice name;
    struct document_value value;
};

extern const uint8_t packed_types[256];

static inline uint8_t packed_tag(struct document_value value) {
    return value.data && value.len ? (uint8_t)*value.data : 0;
}

static inline enum document_type document_type(struct document_value value) {
    return value.data ? packed_types[packed_tag(value)] : DOCUMENT_NOTHING;
}

static inline bool document_is(struct document_value value, enum document_type type) {
    return document_type(value) == type;
}

static inline bool document_is_number(struct document_value value) {
    return document_is(value, DOCUMENT_INTEGER) || document_is(value, DOCUMENT_REAL);
}

static inline bool document_is_container(struct document_value value) {
    return packed_tag(value) >= PACKED_ARRAY && packed_tag(value) <= PACKED_OBJECT_LINK;
}

// As RedisJSON names it: "integer" and "number" differ.
const char *document_type_name(struct document_value value);

// Scalars. Each reader needs a value of its type.

static inline struct slice document_string(struct document_value value) {
    return (struct slice){value.data, value.len};
}

static inline bool document_is_true(struct document_value value) {
    return packed_tag(value) == PACKED_TRUE;
}

int64_t document_integer(struct document_value value);
// Of an integer too.
double document_real(struct document_value value);

// It borrows the text, which is UTF-8.
static inline struct document_value pack_string(struct slice text) {
    return (struct document_value){text.len ? text.data : "", text.len};
}

// For a tag that is a whole value, or an empty container.
struct document_value pack_constant(enum packed_tag tag);
struct document_value pack_integer(int64_t number, char space[static SCALAR_MAX_SIZE]);
struct document_value pack_real(double number, char space[static SCALAR_MAX_SIZE]);

// Links.

#define LINK_SIZE (1 + sizeof(void *))

// The block of a large container. NULL for any other value.
static inline struct document *packed_link(struct document_value value) {
    struct document *block = NULL;
    if (packed_tag(value) == PACKED_ARRAY_LINK || packed_tag(value) == PACKED_OBJECT_LINK)
        memcpy(&block, value.data + 1, sizeof block);
    return block;
}

// Runs.

struct run {
    const char *starts, *items;
    size_t count, size; // of the items
    bool named;
};

static inline struct run run_open(struct document_value value) {
    size_t count = (uint8_t)value.data[1], header = RUN_HEADER_SIZE(count);
    return (struct run){value.data + 2, value.data + header, count, value.len - header,
                        (uint8_t)*value.data == PACKED_OBJECT};
}

// Where an item begins, and for `count` where the last ends.
static inline size_t run_start(const struct run *run, size_t index) {
    if (index == 0 || index >= run->count)
        return index ? run->size : 0;
    uint16_t start;
    memcpy(&start, run->starts + 2 * (index - 1), sizeof start);
    return start;
}

static inline struct document_item run_item(const struct run *run, size_t index) {
    const char *at = run->items + run_start(run, index);
    const char *end = run->items + run_start(run, index + 1);
    struct document_item item = {0};
    if (run->named) {
        if (at == end)
            return item;
        uint64_t len;
        at = varint_read(at, &len);
        item.name = (struct slice){at, len};
        at += len;
    }
    item.value = (struct document_value){at, (size_t)(end - at)};
    return item;
}

static inline size_t item_size(const struct document_item *item) {
    return (item->name.data ? varint_size(item->name.len) + item->name.len : 0) + item->value.len;
}

// Returns the end of what it wrote.
static inline char *item_write(char *at, const struct document_item *item) {
    if (item->name.data)
        at = slice_copy_to(varint_write(at, item->name.len), item->name);
    return slice_copy_to(at, document_string(item->value));
}

// The index of the member with that name, or the run's count.
size_t run_find(const struct run *run, struct slice name);

// Replaces `removed` items from `at` with one item or none.
struct splice {
    size_t at, removed;
    const struct document_item *added;
};

// The size that the run would have, and whether that is within a run's bounds.
size_t run_spliced_size(const struct run *run, struct splice splice, bool *fits);
// Writes the result, which must not overlap the run.
void run_splice(const struct run *run, struct splice splice, char *out);

static inline bool run_has_hole(const struct run *run, size_t index) {
    return run->named && run_start(run, index) == run_start(run, index + 1);
}

// How many items are not holes.
size_t run_filled_count(const struct run *run);
// Writes one run with the items of two, without their holes. That leaves `count` items.
void run_concatenate(const struct run runs[static 2], size_t count, char *out);
