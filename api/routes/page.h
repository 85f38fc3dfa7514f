// Pages of a collection: `limit`, cursors, and windows of ranks.
#pragma once

#include "api/rest/request.h"

#define PAGE_DEFAULT_LIMIT 1000
// More than any collection holds, and small enough that a few of them add up safely.
#define PAGE_UNLIMITED ((int64_t)1 << 40)
#define CURSOR_NUMBERS 4

extern const struct param param_start, param_stop;

// To a client it is opaque, and safe in a URL as it is.
struct cursor {
    uint64_t numbers[CURSOR_NUMBERS];
    struct slice bytes;
};

// An explicit `stop` lifts the default.
int64_t page_limit(const struct request *request);
// Whether there is a cursor. One without exactly `count` numbers fails the request.
bool page_read_cursor(struct request *request, size_t count, struct cursor *cursor);
// Writes "next": the first `count` numbers and the bytes, or null for NULL.
void page_write_next(struct request *request, size_t count, const struct cursor *cursor);

// Of the ranks from `start` to `stop`, the `limit` that follow the first `offset`. A negative rank
// counts from the end.
struct window {
    int64_t start, stop, offset, limit;
};

// The items that a window selected.
struct window_items {
    struct reply_reader items;
    int64_t first, count;
    bool more; // the range goes on after them
};

// From `start`, `stop` and `limit`.
struct window window_of(const struct request *request);
// How many ranks from `start` to `stop` there are in a collection of that size.
int64_t window_span(const struct window *window, int64_t size);
// Adds steps of `command`, the path's key, two ranks and `options`.
void window_bind(struct request *request, const struct window *window, struct slice command,
                 const struct slice *options, size_t option_count);
// `reply` is at those steps' answers.
struct window_items window_read(const struct window *window, int64_t size,
                                struct reply_reader reply);
