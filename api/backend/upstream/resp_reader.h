// Parses what a Redis sends, in RESP2 or RESP3.
#pragma once

#include "base/arena.h"
#include "protocol/reply.h"

// Deeper containers are replaced by an error, and the stream stays usable.
#define RESP_MAX_DEPTH 256

// The fields that its type does not use are zero. Strings point into the input, and have no NUL.
struct resp_value {
    enum reply_kind type;
    bool is_push;    // an array that answers no command, such as a published message
    const char *str; // of a string, status or error; and the digits of a double
    size_t len;
    long long integer; // and a boolean
    size_t elements;   // of a map, twice its entries
    struct resp_value **element;
};

// How far the search for the end of a value has come. Zero at the start of each value.
struct resp_scan {
    size_t len;       // of the items that are complete
    size_t items;     // how many those are
    size_t missing;   // items still to come
    size_t wanted;    // if more than has arrived: where the next item ends
    size_t unskipped; // for resp_skip: bytes of a string that are still to come
};

enum resp_progress { RESP_COMPLETE, RESP_INCOMPLETE, RESP_MALFORMED };

// Goes on where it stopped, so a value that arrives in pieces is scanned once. When it is complete,
// the value is the first `scan->len` bytes of the input.
enum resp_progress resp_scan(struct resp_scan *scan, struct slice input);
// For the rest of a value that resp_scan has found incomplete, and that is not to be kept. Removes
// the value's bytes from the front of the input, even those of a string that has not all arrived.
enum resp_progress resp_skip(struct resp_scan *scan, struct slice *input);
// What resp_build will allocate, as far as the scan can tell yet.
static inline size_t resp_tree_bytes(const struct resp_scan *scan) {
    return (scan->items + scan->missing) * (sizeof(struct resp_value) + sizeof(void *));
}

// The input must begin with a value that resp_scan has found complete.
struct resp_value *resp_build(struct slice input, struct arena *arena);
// Both at once. NULL unless the text begins with a complete value.
struct resp_value *resp_read_value(struct slice text, struct arena *arena);

// In a map, or an array of names and values. Gives a null if there is no such name.
const struct resp_value *resp_field(const struct resp_value *map, const char *name);
