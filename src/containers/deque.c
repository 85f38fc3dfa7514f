// The directory is an array of slots with free room on both sides. A slot has a block, and the
// position of its first item on a scale that wraps and has no fixed origin: an index is a position
// less that of the first slot. So a change at either end renumbers one slot at most.
#include "containers/deque.h"

#include "base/defrag.h"
#include "base/memory.h"
#include "containers/deque_block.h"

#define SAMPLED_BLOCKS 32
// A lone block this small is not worth shrinking.
#define SMALL_BLOCK 256

struct slot {
    struct deque_block *block;
    uint32_t position;
};

struct directory {
    struct deque head;
    uint32_t count, room; // slots in use, and in all
    struct slot *slots;   // the first that is in use
    struct slot storage[];
};

// An item's block, and its index there.
struct place {
    size_t block, index;
};

bool deque_is_one_block(const struct deque *deque) {
    return deque->capacity != 0;
}

size_t deque_size(const struct deque *deque) {
    return deque ? deque->size : 0;
}

static size_t block_count(const struct deque *deque) {
    return deque_is_one_block(deque) ? 1 : ((const struct directory *)deque)->count;
}

static struct deque_block *block_at(const struct deque *deque, size_t index) {
    return deque_is_one_block(deque) ? (struct deque_block *)deque
                                     : ((const struct directory *)deque)->slots[index].block;
}

// The index of the block that has `skipped` others between it and `end`.
static size_t block_from(const struct deque *deque, enum deque_end end, size_t skipped) {
    return end == DEQUE_FRONT ? skipped : block_count(deque) - 1 - skipped;
}

void deque_free(struct deque *deque) {
    if (deque && !deque_is_one_block(deque))
        for (size_t i = 0; i < block_count(deque); i++)
            memory_free(block_at(deque, i));
    memory_free(deque);
}

size_t deque_allocated(const struct deque *deque) {
    size_t count = deque ? block_count(deque) : 0, sampled = MIN(count, SAMPLED_BLOCKS), bytes = 0;
    if (count <= 1)
        return memory_size(deque);
    for (size_t i = 0; i < sampled; i++)
        bytes += memory_size(block_at(deque, (2 * i + 1) * count / (2 * sampled)));
    return memory_size(deque) + bytes * count / sampled;
}

static struct place locate(const struct deque *deque, size_t index) {
    if (index < block_at(deque, 0)->head.size || deque_is_one_block(deque))
        return (struct place){0, index};
    const struct directory *directory = (const struct directory *)deque;
    const struct slot *slots = directory->slots;
    size_t found = directory->count - 1;
    if (slots[found].position - slots->position > index) {
        found = 0;
        for (size_t left = directory->count; left > 1; left -= left / 2)
            found += slots[found + left / 2].position - slots->position <= index ? left / 2 : 0;
    }
    return (struct place){found, index - (slots[found].position - slots->position)};
}

// A new directory with these slots in the middle of its room.
static struct directory *directory_new(const struct slot *slots, size_t count, uint32_t size) {
    size_t spare = count / 4 + 2;
    struct directory *directory =
        memory_alloc(sizeof *directory + (count + 2 * spare) * sizeof *slots);
    *directory = (struct directory){{.size = size}, count, count + 2 * spare};
    directory->slots = directory->storage + spare;
    for (size_t i = 0; i < count; i++)
        directory->slots[i] = slots[i];
    return directory;
}

struct deque *deque_copy(const struct deque *deque) {
    if (deque_is_one_block(deque))
        return &deque_block_copy(block_at(deque, 0))->head;
    const struct directory *directory = (const struct directory *)deque;
    struct directory *copy = directory_new(directory->slots, directory->count, deque->size);
    for (size_t i = 0; i < copy->count; i++)
        copy->slots[i].block = deque_block_copy(copy->slots[i].block);
    return &copy->head;
}

uint64_t deque_defrag(struct deque **deque, uint64_t cursor) {
    if (deque_is_one_block(*deque)) {
        *deque = defrag_block(*deque);
        return 0;
    }
    struct directory *directory = (struct directory *)*deque;
    ptrdiff_t first = directory->slots - directory->storage;
    directory = cursor ? directory : defrag_block(directory);
    directory->slots = directory->storage + first;
    *deque = &directory->head;
    size_t end = MIN(cursor + DEFRAG_STEP_BLOCKS, directory->count);
    for (; cursor < end; cursor++)
        directory->slots[cursor].block = defrag_block(directory->slots[cursor].block);
    return end < directory->count ? end : 0;
}

static struct directory *recentre(struct directory *old) {
    struct directory *directory = directory_new(old->slots, old->count, old->head.size);
    memory_free(old);
    return directory;
}

// Changes that may involve several blocks work on a directory, and end with `rebalance`.
static struct directory *directory_of(struct deque *deque) {
    if (!deque_is_one_block(deque))
        return (struct directory *)deque;
    return directory_new(&(struct slot){block_at(deque, 0)}, 1, deque->size);
}

static struct directory *add_block(struct directory *directory, size_t at,
                                   struct deque_block *block) {
    bool in_front = at <= directory->count / 2;
    size_t room_before = (size_t)(directory->slots - directory->storage);
    if (in_front ? room_before == 0 : room_before + directory->count == directory->room)
        directory = recentre(directory);
    struct slot *slots = directory->slots;
    uint32_t position = at ? slots[at - 1].position + slots[at - 1].block->head.size
                           : slots->position - block->head.size;
    if (in_front)
        directory->slots = memmove(slots - 1, slots, at * sizeof *slots);
    else
        memmove(slots + at + 1, slots + at, (directory->count - at) * sizeof *slots);
    directory->slots[at] = (struct slot){block, position};
    directory->count++;
    return directory;
}

// Drops the slots from `from` up to `to`, where the items before them end at `position`. Whichever
// side has fewer slots moves, and is renumbered to follow on from the other.
static void close_gap(struct directory *directory, size_t from, size_t to, uint32_t position) {
    struct slot *slots = directory->slots;
    size_t after = directory->count - to;
    uint32_t lag = after ? slots[to].position - position : 0;
    directory->count -= to - from;
    if (from == to && lag == 0)
        return;
    if (after <= from) {
        for (size_t i = 0; i < after; i++)
            slots[from + i] = (struct slot){slots[to + i].block, slots[to + i].position - lag};
        return;
    }
    directory->slots += to - from;
    for (size_t i = from; i-- > 0;)
        directory->slots[i] = (struct slot){slots[i].block, slots[i].position + lag};
}

// Restores order after the blocks from `from` up to `to` have changed: none is empty, no two
// neighbours would fit in one, and a lone block has no directory. Returns the deque.
static struct deque *rebalance(struct directory *directory, size_t from, size_t to) {
    struct slot *slots = directory->slots;
    size_t first = from - (from > 0), stop = MIN(to + 1, directory->count), kept = first;
    uint32_t position = slots[first].position;
    for (size_t i = first; i < stop; i++) {
        struct deque_block *block = slots[i].block;
        uint32_t size = block->head.size;
        if (size == 0)
            memory_free(block);
        else if (kept > first &&
                 deque_block_fits(slots[kept - 1].block, deque_block_items(block).len))
            slots[kept - 1].block = deque_block_join(slots[kept - 1].block, block);
        else
            slots[kept++] = (struct slot){block, position};
        position += size;
    }
    for (size_t i = from; i < MIN(to, kept); i++)
        slots[i].block = deque_block_trim(slots[i].block);
    close_gap(directory, kept, stop, position);

    if (directory->count > 1)
        return &(directory->count < directory->room / 4 ? recentre(directory) : directory)->head;
    struct deque *lone = directory->count ? &directory->slots->block->head : NULL;
    memory_free(directory);
    return lone;
}

// Notes that the block at one end has gained `change` items, and may have moved.
static void update_end(struct deque **deque, bool lone, enum deque_end end,
                       struct deque_block *block, int64_t change) {
    if (lone) {
        *deque = &block->head;
        return;
    }
    struct directory *directory = (struct directory *)*deque;
    directory->head.size += change;
    directory->slots[block_from(*deque, end, 0)].block = block;
    if (end == DEQUE_FRONT)
        directory->slots->position -= change;
}

static void push_new_block(struct deque **deque, enum deque_end end, struct slice item) {
    struct directory *directory = directory_of(*deque);
    struct slot *full = &directory->slots[block_from(&directory->head, end, 0)];
    full->block = deque_block_trim(full->block);
    // A deque that has filled one block with small items will probably fill the next.
    size_t len = deque_item_size(item);
    struct deque_block *block = deque_block_new(len < KIB ? DEQUE_BLOCK_LIMIT : len);
    block = deque_block_insert(block, 0, item);
    directory->head.size++;
    *deque = &add_block(directory, end == DEQUE_FRONT ? 0 : directory->count, block)->head;
}

void deque_push(struct deque **deque, enum deque_end end, struct slice item) {
    if (!*deque)
        *deque = &deque_block_new(deque_item_size(item))->head;
    bool lone = deque_is_one_block(*deque);
    struct deque_block *block = block_at(*deque, block_from(*deque, end, 0));
    if (!deque_block_fits(block, deque_item_size(item))) {
        push_new_block(deque, end, item);
        return;
    }
    size_t offset = end == DEQUE_FRONT ? 0 : deque_block_items(block).len;
    update_end(deque, lone, end, deque_block_insert(block, offset, item), 1);
}

// Rebalances the `count` blocks nearest to `end`, which have lost `removed` items.
static struct deque *rebalance_end(struct directory *directory, enum deque_end end, size_t count,
                                   size_t removed) {
    size_t from = end == DEQUE_FRONT ? 0 : directory->count - count;
    directory->head.size -= removed;
    return rebalance(directory, from, from + count);
}

static void drop_from_block(struct deque_block *block, enum deque_end end, size_t count) {
    if (end == DEQUE_FRONT)
        deque_block_remove(block, 0, deque_block_offset(block, count), count);
    else
        deque_block_remove(block, deque_block_offset(block, block->head.size - count),
                           deque_block_items(block).len, count);
}

void deque_drop(struct deque **deque, enum deque_end end, size_t count) {
    if (!*deque || count == (*deque)->size) {
        deque_free(*deque);
        *deque = NULL;
        return;
    }
    bool lone = deque_is_one_block(*deque);
    struct deque_block *block = block_at(*deque, block_from(*deque, end, 0));
    if (lone || count < block->head.size) {
        drop_from_block(block, end, count);
        if (lone && block->head.capacity > MAX(SMALL_BLOCK, 4 * deque_block_items(block).len))
            block = deque_block_trim(block);
        update_end(deque, lone, end, block, -(int64_t)count);
        return;
    }
    size_t touched = 0;
    for (size_t left = count; left > 0; touched++) {
        block = block_at(*deque, block_from(*deque, end, touched));
        size_t dropped = MIN(left, block->head.size);
        drop_from_block(block, end, dropped);
        left -= dropped;
    }
    *deque = rebalance_end(directory_of(*deque), end, touched, count);
}

// Puts an item at `offset` in a block, where `place` is. A full block is split around it.
static struct deque *put(struct directory *directory, struct place place, size_t offset,
                         struct slice item) {
    struct deque_block *block = directory->slots[place.block].block;
    size_t at = place.block, touched = 1, len = deque_item_size(item);
    if (deque_block_fits(block, len)) {
        directory->slots[at].block = deque_block_insert(block, offset, item);
        return rebalance(directory, at, at + 1);
    }
    if (place.index > 0 && place.index < block->head.size)
        directory = add_block(directory, at + touched++, deque_block_split(block, place.index));
    directory = add_block(directory, at + (place.index > 0),
                          deque_block_insert(deque_block_new(len), 0, item));
    return rebalance(directory, at, at + touched + 1);
}

void deque_insert(struct deque **deque, size_t index, struct slice item) {
    if (!*deque || index == (*deque)->size) {
        deque_push(deque, DEQUE_BACK, item);
        return;
    }
    struct place place = locate(*deque, index);
    size_t offset = deque_block_offset(block_at(*deque, place.block), place.index);
    struct directory *directory = directory_of(*deque);
    directory->head.size++;
    *deque = put(directory, place, offset, item);
}

void deque_remove(struct deque **deque, size_t index) {
    if (index == 0 || index + 1 == (*deque)->size) {
        deque_drop(deque, index ? DEQUE_BACK : DEQUE_FRONT, 1);
        return;
    }
    struct place place = locate(*deque, index);
    struct deque_block *block = block_at(*deque, place.block);
    struct directory *directory = directory_of(*deque);
    deque_block_remove(block, deque_block_offset(block, place.index),
                       deque_block_offset(block, place.index + 1), 1);
    directory->head.size--;
    *deque = rebalance(directory, place.block, place.block + 1);
}

void deque_replace(struct deque **deque, size_t index, struct slice item) {
    struct place place = locate(*deque, index);
    struct deque_block *block = block_at(*deque, place.block);
    size_t offset = deque_block_offset(block, place.index);
    struct slice old = deque_item_after(&(const char *){block->bytes + block->start + offset});
    if (old.len == item.len) {
        slice_copy_to(block->bytes + (old.data - block->bytes), item);
        return;
    }
    struct directory *directory = directory_of(*deque);
    deque_block_remove(block, offset, offset + deque_item_size(old), 1);
    *deque = put(directory, place, offset, item);
}

size_t deque_remove_equal(struct deque **deque, enum deque_end end, struct slice item,
                          size_t limit) {
    if (!*deque)
        return 0;
    struct directory *directory = directory_of(*deque);
    size_t removed = 0, touched = 0;
    for (; touched < directory->count && removed < limit; touched++) {
        struct slot *slot = &directory->slots[block_from(&directory->head, end, touched)];
        removed += deque_block_remove_equal(slot->block, end, item, limit - removed);
    }
    *deque = rebalance_end(directory, end, touched, removed);
    return removed;
}

static void enter_block(struct deque_reader *reader, size_t index) {
    struct slice items = deque_block_items(block_at(reader->deque, index));
    reader->block = index;
    reader->next = items.data + (reader->from == DEQUE_FRONT ? 0 : items.len);
    reader->stop = items.data + (reader->from == DEQUE_FRONT ? items.len : 0);
}

struct deque_reader deque_reader_at(const struct deque *deque, enum deque_end from,
                                    size_t skipped) {
    struct deque_reader reader = {.deque = deque, .from = from};
    struct place place = locate(deque, from == DEQUE_FRONT ? skipped : deque->size - 1 - skipped);
    const struct deque_block *block = block_at(deque, place.block);
    enter_block(&reader, place.block);
    reader.next = deque_block_items(block).data +
                  deque_block_offset(block, place.index + (from == DEQUE_BACK));
    return reader;
}

struct slice deque_read(struct deque_reader *reader) {
    bool forward = reader->from == DEQUE_FRONT;
    if (UNLIKELY(reader->next == reader->stop))
        enter_block(reader, forward ? reader->block + 1 : reader->block - 1);
    return forward ? deque_item_after(&reader->next) : deque_item_before(&reader->next);
}
