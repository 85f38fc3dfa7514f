// A sequence of byte strings that is cheap to change at both ends. A short one is a single packed
// block. A longer one is a directory of such blocks, which finds an index by binary search.
//
// NULL is the empty deque. Items that go in are copied, and must not lie in the deque itself. Those
// that come out are borrowed until it next changes. It holds at most UINT32_MAX items.
#pragma once

#include <stdint.h>

#include "base/slice.h"

struct deque;

enum deque_end { DEQUE_FRONT, DEQUE_BACK };

// The deque must not be empty.
struct deque *deque_copy(const struct deque *deque);
void deque_free(struct deque *deque);
size_t deque_size(const struct deque *deque);
bool deque_is_one_block(const struct deque *deque);
// Of a long deque, an estimate from some of its blocks.
size_t deque_allocated(const struct deque *deque);
// Moves some blocks of a deque that is not empty (base/defrag.h). 0 starts and ends a walk.
uint64_t deque_defrag(struct deque **deque, uint64_t cursor);

void deque_push(struct deque **deque, enum deque_end end, struct slice item);
// Removes `count` items, all of which exist.
void deque_drop(struct deque **deque, enum deque_end end, size_t count);
// Puts the item before the one at `index`, or last if that is the size.
void deque_insert(struct deque **deque, size_t index, struct slice item);
void deque_remove(struct deque **deque, size_t index);
void deque_replace(struct deque **deque, size_t index, struct slice item);
// Removes up to `limit` items that equal `item`, those nearest to `end`. Returns how many.
size_t deque_remove_equal(struct deque **deque, enum deque_end end, struct slice item,
                          size_t limit);

struct deque_reader {
    const struct deque *deque;
    enum deque_end from;
    size_t block;
    const char *next, *stop; // what is left of that block
};

// Reads from one end towards the other, after skipping `skipped` items, fewer than there are.
struct deque_reader deque_reader_at(const struct deque *deque, enum deque_end from, size_t skipped);
// There must be another item.
struct slice deque_read(struct deque_reader *reader);

static inline struct slice deque_at(const struct deque *deque, enum deque_end from, size_t index) {
    struct deque_reader reader = deque_reader_at(deque, from, index);
    return deque_read(&reader);
}
