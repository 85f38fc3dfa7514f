// One block of a deque: its items end to end, with free room on either side.
//
//     header:16  [room]  length bytes length  length bytes length ...  [room]
//
// The first length is a varint and the second its mirror image, so that items can be read both
// ways. An offset counts bytes from the first item. A function that returns a block may move it.
#pragma once

#include "base/codec.h"
#include "containers/deque.h"

// How a block and a directory both begin.
struct deque {
    uint32_t size;     // items
    uint32_t capacity; // of a block, for items; 0 marks a directory
};

struct deque_block {
    struct deque head;
    uint32_t start, end; // of the items, within `bytes`
    char bytes[];
};

// The most bytes of items in a block that has several. With its header it is a size that jemalloc
// carves four at a time; a block of 4 or 8 KiB would bring 128 bytes of bookkeeping of its own.
#define DEQUE_BLOCK_LIMIT (5 * KIB - sizeof(struct deque_block))

static inline size_t deque_item_size(struct slice item) {
    return item.len + 2 * varint_size(item.len);
}

// These read the item on one side of `*at`, and step over it.
static inline struct slice deque_item_after(const char **at) {
    uint64_t len;
    const char *data = varint_read(*at, &len);
    *at = data + len + (data - *at);
    return (struct slice){data, len};
}

static inline struct slice deque_item_before(const char **at) {
    const char *end = *at - 1;
    size_t len = *end & 0x7f;
    for (unsigned shift = 7; UNLIKELY(*end & 0x80); shift += 7)
        len |= (size_t)(*--end & 0x7f) << shift;
    *at = end - len - (*at - end);
    return (struct slice){end - len, len};
}

static inline struct slice deque_block_items(const struct deque_block *block) {
    return (struct slice){block->bytes + block->start, block->end - block->start};
}

// Whether it may take `len` more bytes.
static inline bool deque_block_fits(const struct deque_block *block, size_t len) {
    return block->head.size == 0 || block->end - block->start + len <= DEQUE_BLOCK_LIMIT;
}

__attribute__((returns_nonnull)) struct deque_block *deque_block_new(size_t capacity);
struct deque_block *deque_block_copy(const struct deque_block *block);
// Gives back its free room, if that is more than an eighth of it.
struct deque_block *deque_block_trim(struct deque_block *block);

// Where the item at `index` starts, or the end if that is the size.
size_t deque_block_offset(const struct deque_block *block, size_t index);
struct deque_block *deque_block_insert(struct deque_block *block, size_t offset, struct slice item);
// Removes the `count` items between two offsets.
void deque_block_remove(struct deque_block *block, size_t from, size_t to, size_t count);
size_t deque_block_remove_equal(struct deque_block *block, enum deque_end end, struct slice item,
                                size_t limit);

// Moves the items from `index` on into a new block.
struct deque_block *deque_block_split(struct deque_block *block, size_t index);
// Adds the items of `next`, and frees it.
struct deque_block *deque_block_join(struct deque_block *block, struct deque_block *next);
