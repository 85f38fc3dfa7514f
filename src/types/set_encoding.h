// What a `struct set` really is. Only the set's own files include this.
#pragma once

#include "containers/intset.h"
#include "containers/pack.h"
#include "containers/table.h"
#include "types/set.h"

// The first byte of each encoding.
enum set_encoding { SET_PACKED = 0, SET_TABLE, SET_INTEGERS = INTSET_LABEL };

struct set_table {
    uint8_t label;
    struct table members; // each a block of its own: a varint length, then the bytes
};

// The empty set counts as one of integers.
static inline enum set_encoding set_encoding_of(const struct set *set) {
    return set ? *(const uint8_t *)set : SET_INTEGERS;
}

static inline struct table *set_table_of(const struct set *set) {
    return &((struct set_table *)set)->members;
}

// Visits members until `*stop` is set.
void set_each_until(const struct set *set, const bool *stop, set_visitor *visit, void *context);
// Turns a set of any encoding into a table with room for `count` members.
void set_make_table(struct set **set, size_t count);

// What precedes the members in the saved form.
void set_save_header(const struct set *set, struct buffer *out);
struct saver *set_start_saver(const struct value *value);
