// A borrowed run of bytes. It is not NUL-terminated and may hold NUL.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

#include "base/macros.h"

struct slice {
    const char *data;
    size_t len;
};

#define SLICE_INIT(literal)                                                                        \
    { "" literal, sizeof(literal) - 1 }
#define SLICE(literal) ((struct slice)SLICE_INIT(literal))
// The two arguments that pass a list: an array and its length.
#define SLICE_LIST(...) (struct slice[]){__VA_ARGS__}, COUNT_OF(((struct slice[]){__VA_ARGS__}))
// The two arguments of a "%.*s".
#define SLICE_ARGS(slice) (int)(slice).len, (slice).len ? (slice).data : ""

static inline struct slice slice_of(const char *text) {
    return (struct slice){text, strlen(text)};
}

static inline struct slice slice_skip(struct slice slice, size_t count) {
    return (struct slice){slice.data + count, slice.len - count};
}

// The first `count` bytes, or all of a shorter slice.
static inline struct slice slice_head(struct slice slice, size_t count) {
    return (struct slice){slice.data, slice.len < count ? slice.len : count};
}

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

// Bytewise order; a prefix sorts first.
static inline int slice_compare(struct slice a, struct slice b) {
    size_t shared = a.len < b.len ? a.len : b.len;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix) {
    return slice_equal(slice_head(slice, prefix.len), prefix);
}

static inline bool slice_has(struct slice slice, char byte) {
    return slice.len && memchr(slice.data, byte, slice.len);
}

// Whether the slice spells `word`, in either case.
static inline bool slice_is(struct slice slice, const char *word) {
    return slice.len == strlen(word) &&
           (slice.len == 0 || strncasecmp(slice.data, word, slice.len) == 0);
}

// Returns what precedes the first `separator`, and leaves what follows it in `rest`. After the
// last piece, `rest->data` is NULL.
static inline struct slice slice_split(struct slice *rest, char separator) {
    struct slice piece = *rest;
    const char *found = piece.data ? memchr(piece.data, separator, piece.len) : NULL;
    if (!found) {
        *rest = (struct slice){0};
        return piece;
    }
    piece.len = (size_t)(found - piece.data);
    *rest = slice_skip(*rest, piece.len + 1);
    return piece;
}

static inline bool byte_is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

// Without the spaces, tabs and line ends at either end.
static inline struct slice slice_trim(struct slice slice) {
    while (slice.len && byte_is_blank(slice.data[0]))
        slice = slice_skip(slice, 1);
    while (slice.len && byte_is_blank(slice.data[slice.len - 1]))
        slice.len--;
    return slice;
}

// The sum of their lengths.
static inline size_t slices_len(const struct slice *slices, size_t count) {
    size_t len = 0;
    for (size_t i = 0; i < count; i++)
        len += slices[i].len;
    return len;
}

// memcpy that accepts an empty slice. Returns the end of the copy.
static inline char *slice_copy_to(char *destination, struct slice slice) {
    if (slice.len)
        memcpy(destination, slice.data, slice.len);
    return destination + slice.len;
}
