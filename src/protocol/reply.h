// What commands answer: a flat buffer of typed items, filled under the lock and rendered as JSON,
// RESP or Lua values after it. A container is followed by its children.
#pragma once

#include <stdint.h>

#include "base/blob.h"
#include "base/codec.h"
#include "protocol/error.h"

// These numbers are stored in files.
enum reply_kind {
    REPLY_NULL,
    REPLY_NULL_ARRAY, // a null that RESP2 spells as an array
    REPLY_INTEGER,
    REPLY_BOOLEAN, // an integer in RESP2
    REPLY_DOUBLE,  // a string in RESP2
    REPLY_BYTES,
    REPLY_STATUS,
    REPLY_ERROR, // the first word is in capitals, as in "ERR syntax error"
    // The containers. All are flat arrays in RESP2, except the last.
    REPLY_ARRAY,
    REPLY_SET,
    REPLY_MAP,     // names and values in turn
    REPLY_PAIRS,   // RESP3 nests each two children in an array, as in ZRANGE WITHSCORES
    REPLY_TRIPLES, // a map in RESP3, from each first child to an array of the next two, as in VSIM
    REPLY_KEYED,   // a map in RESP3, and an array of two-item arrays in RESP2, as in XREAD
};

// A zeroed reply is empty and ready.
struct reply {
    struct buffer items;
    struct buffer shared; // the blobs that items point into
    size_t shared_len;    // bytes of shared strings, counted towards `limit`
    size_t limit;         // 0 for none: see reply_limit
    bool overflowed;
    bool memory_ran_out_first;      // so an overflow says nothing of the reply's size
    size_t promised;                // scratch memory that is set aside to render it
    size_t measured, escaping_cost; // how much JSON adds to the strings before this mark
};

void reply_free(struct reply *reply);
void reply_reset(struct reply *reply);

void reply_null(struct reply *reply);
void reply_null_array(struct reply *reply);
void reply_integer(struct reply *reply, int64_t value);
void reply_boolean(struct reply *reply, bool value);
void reply_double(struct reply *reply, double value);
void reply_bytes(struct reply *reply, struct slice bytes);
// Adds a member and its score as two items.
void reply_scored(struct reply *reply, struct slice member, double score);
// Adds a string for the caller to fill in. NULL if the reply has overflowed.
char *reply_blank_bytes(struct reply *reply, size_t len);
void reply_text(struct reply *reply, const char *text);
// `part` lies within `blob`. A large one is shared instead of copied.
void reply_blob(struct reply *reply, struct blob *blob, struct slice part);
void reply_status(struct reply *reply, struct slice text);
void reply_ok(struct reply *reply);
// Returns false, so that a check can `return reply_error(...)`.
PRINTF_LIKE(3)
bool reply_error_as(struct reply *reply, enum error_code code, const char *format, ...);
// For a command that is wrong in itself, whatever the data.
#define reply_error(reply, ...) reply_error_as(reply, ERROR_INVALID, __VA_ARGS__)
void reply_raise(struct reply *reply, struct error error);

// `count` is the number of children, so twice the number of pairs.
void reply_container(struct reply *reply, enum reply_kind kind, size_t count);
void reply_array(struct reply *reply, size_t count);
// An array of statuses, as a HELP subcommand answers.
void reply_lines(struct reply *reply, const char *const *lines, size_t count);
// For a container whose count is not known yet: hand the result to reply_close.
size_t reply_open(struct reply *reply, enum reply_kind kind);
void reply_close(struct reply *reply, size_t opened, size_t count);

// Where the next item will go: a place to read from, or to go back to.
static inline size_t reply_mark(const struct reply *reply) {
    return reply->items.len;
}

static inline void reply_rewind(struct reply *reply, size_t mark) {
    reply->items.len = mark;
}

// Keeps the whole reply within `limit` bytes, and within the thread's memory guard; 0 lifts that.
// Once it has overflowed, what was added since this call is incomplete and must not be read: rewind
// it.
static inline void reply_limit(struct reply *reply, size_t limit) {
    reply->limit = limit;
    reply->overflowed = false;
}

// A handler whose output the data does not bound stops at this. The engine then answers an error.
static inline bool reply_too_large(const struct reply *reply) {
    return reply->overflowed ||
           (reply->limit && reply->items.len + reply->shared_len > reply->limit);
}

// Counts the memory that rendering will take from now, so that others cannot take it meanwhile.
// It replaces the last promise. Resetting the reply ends it.
void reply_promise(struct reply *reply, size_t bytes);

// Reading. Slices are valid until the reply next changes.

struct reply_item {
    enum reply_kind kind;
    enum error_code error; // ERROR_NONE unless it is an error
    union {
        int64_t integer; // and a boolean
        double number;
        struct slice bytes; // and a status or an error
        size_t count;
    };
};

struct reply_reader {
    const char *next;
};

static inline struct reply_reader reply_reader_at(const struct reply *reply, size_t mark) {
    return (struct reply_reader){reply->items.data + mark};
}

// How items are laid out, here only so that reply_read can be inlined into the renderers:
//     kind, length:4, bytes             a string that was copied
//     SHARED, struct slice              a string in a blob
//     SHARED + code, length:4, bytes    an error
//     kind, payload:8                   everything else
enum { REPLY_TAG_SHARED = REPLY_KEYED + 1 };

static inline struct reply_item reply_read(struct reply_reader *reader) {
    const char *payload = reader->next + 1;
    unsigned tag = (uint8_t)*reader->next;
    struct reply_item item = {.kind = tag};
    if (UNLIKELY(tag > REPLY_TAG_SHARED))
        item = (struct reply_item){.kind = REPLY_ERROR, .error = tag - REPLY_TAG_SHARED};
    if (item.kind >= REPLY_BYTES && item.kind <= REPLY_ERROR) {
        uint32_t len;
        memcpy(&len, payload, sizeof len);
        item.bytes = (struct slice){payload + sizeof len, len};
        reader->next = item.bytes.data + len;
    } else if (tag == REPLY_TAG_SHARED) {
        item.kind = REPLY_BYTES;
        memcpy(&item.bytes, payload, sizeof item.bytes);
        reader->next = payload + sizeof item.bytes;
    } else {
        memcpy(&item.integer, payload, sizeof item.integer);
        reader->next = payload + sizeof item.integer;
    }
    return item;
}

static inline struct reply_item reply_peek(struct reply_reader reader) {
    return reply_read(&reader);
}

static inline bool reply_is_null(struct reply_item item) {
    return item.kind == REPLY_NULL || item.kind == REPLY_NULL_ARRAY;
}

static inline bool reply_is_container(struct reply_item item) {
    return item.kind >= REPLY_ARRAY;
}

// A number in any of its forms, and a null as 0. False for anything else.
bool reply_item_number(struct reply_item item, double *number);

// These also accept the item as RESP2 spells it. A null reads as zero or as empty.
int64_t reply_read_integer(struct reply_reader *reader);
double reply_read_double(struct reply_reader *reader);
struct slice reply_read_bytes(struct reply_reader *reader);
size_t reply_read_count(struct reply_reader *reader);

// These take one item with all its children.
void reply_skip(struct reply_reader *reader);
bool reply_equal(struct reply_reader a, struct reply_reader b);
// `reader` must not be reading `to`.
void reply_copy(struct reply *to, struct reply_reader *reader);
// For storing. reply_load adds what reply_save wrote.
void reply_save(struct reply_reader reader, struct buffer *out);
void reply_load(struct reply *reply, struct decoder *in);
