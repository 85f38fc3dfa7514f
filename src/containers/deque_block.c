#include "containers/deque_block.h"

#include "base/memory.h"

// The block takes all that the allocator gives, so it grows in the allocator's own steps.
static struct deque_block *with_capacity(struct deque_block *block) {
    block->head.capacity = (uint32_t)(memory_size(block) - sizeof *block);
    return block;
}

static struct deque_block *resize(struct deque_block *block, size_t capacity) {
    return with_capacity(memory_resize(block, sizeof *block + capacity));
}

struct deque_block *deque_block_new(size_t capacity) {
    struct deque_block *block = memory_alloc(sizeof *block + capacity);
    *block = (struct deque_block){0};
    return with_capacity(block);
}

struct deque_block *deque_block_trim(struct deque_block *block) {
    struct slice items = deque_block_items(block);
    if (block->head.capacity - items.len <= block->head.capacity / 8)
        return block;
    memmove(block->bytes, items.data, items.len);
    block->start = 0;
    block->end = (uint32_t)items.len;
    return resize(block, items.len);
}

size_t deque_block_offset(const struct deque_block *block, size_t index) {
    struct slice items = deque_block_items(block);
    const char *at = items.data;
    if (index <= block->head.size / 2) {
        for (size_t i = 0; i < index; i++)
            deque_item_after(&at);
    } else {
        at += items.len;
        for (size_t i = block->head.size; i > index; i--)
            deque_item_before(&at);
    }
    return (size_t)(at - items.data);
}

// Makes a gap of `len` bytes for `count` items. If it has to shift the others, it leaves all the
// free room on the side that is growing.
static struct deque_block *open_gap(struct deque_block *block, size_t offset, size_t len,
                                    size_t count) {
    size_t used = block->end - block->start, start = block->start;
    if (used + len > block->head.capacity)
        block = resize(block, used + len);
    if (offset == 0)
        start = start >= len ? start - len : block->head.capacity - used - len;
    else if (block->end + len > block->head.capacity)
        start = 0;

    char *from = block->bytes + block->start, *to = block->bytes + start;
    if (to != from && offset > 0)
        memmove(to, from, offset);
    if (to + len != from && offset < used)
        memmove(to + offset + len, from + offset, used - offset);
    block->start = (uint32_t)start;
    block->end = (uint32_t)(start + used + len);
    block->head.size += count;
    return block;
}

struct deque_block *deque_block_insert(struct deque_block *block, size_t offset,
                                       struct slice item) {
    block = open_gap(block, offset, deque_item_size(item), 1);
    char *start = block->bytes + block->start + offset, *data = varint_write(start, item.len);
    for (char *mirror = slice_copy_to(data, item); data > start;)
        *mirror++ = *--data;
    return block;
}

void deque_block_remove(struct deque_block *block, size_t from, size_t to, size_t count) {
    char *items = block->bytes + block->start;
    block->head.size -= count;
    if (from == 0) {
        block->start += to;
        return;
    }
    memmove(items + from, items + to, block->end - block->start - to);
    block->end -= to - from;
}

// Slides what it keeps towards `end`, and stops reading at the last item that it removes.
size_t deque_block_remove_equal(struct deque_block *block, enum deque_end end, struct slice item,
                                size_t limit) {
    bool forward = end == DEQUE_FRONT;
    const char *first = block->bytes + block->start, *last = block->bytes + block->end;
    const char *at = forward ? first : last, *stop = forward ? last : first;
    size_t removed = 0, gap = 0;
    while (at != stop && removed < limit) {
        const char *was = at;
        struct slice found = forward ? deque_item_after(&at) : deque_item_before(&at);
        char *low = block->bytes + (MIN(was, at) - block->bytes);
        size_t size = (size_t)(MAX(was, at) - low);
        if (slice_equal(found, item)) {
            removed++;
            gap += size;
        } else if (gap) {
            memmove(forward ? low - gap : low + gap, low, size);
        }
    }
    size_t from = (size_t)(at - first) - (forward ? gap : 0);
    if (removed)
        deque_block_remove(block, from, from + gap, removed);
    return removed;
}

static struct deque_block *append(struct deque_block *block, struct slice items, size_t count) {
    block = open_gap(block, block->end - block->start, items.len, count);
    memcpy(block->bytes + block->end - items.len, items.data, items.len);
    return block;
}

struct deque_block *deque_block_copy(const struct deque_block *block) {
    struct slice items = deque_block_items(block);
    return append(deque_block_new(items.len), items, block->head.size);
}

struct deque_block *deque_block_split(struct deque_block *block, size_t index) {
    size_t offset = deque_block_offset(block, index), count = block->head.size - index;
    struct slice moved = slice_skip(deque_block_items(block), offset);
    struct deque_block *next = append(deque_block_new(moved.len), moved, count);
    deque_block_remove(block, offset, offset + moved.len, count);
    return next;
}

struct deque_block *deque_block_join(struct deque_block *block, struct deque_block *next) {
    block = append(block, deque_block_items(next), next->head.size);
    memory_free(next);
    return block;
}
