#include "types/document/block.h"

#include "base/memory.h"

struct document *block_new(enum block_kind kind, size_t size) {
    size_t total = sizeof(struct document) + size;
    struct document *block =
        kind <= BLOCK_LINKING ? memory_alloc_tight(total) : memory_alloc(total);
    *block = (struct document){.references = 1, .kind = kind, .size = (uint32_t)size};
    return block;
}

struct document *block_of_bytes(enum block_kind kind, struct document_value bytes) {
    struct document *block = block_new(kind, bytes.len);
    slice_copy_to(block_contents(block), document_string(bytes));
    block_retain_children(block);
    return block;
}

static size_t list_links(const struct document *block, void **slots) {
    struct run run = run_open(block_bytes(block));
    size_t count = 0;
    for (size_t i = 0; i < run.count; i++) {
        struct document_value value = run_item(&run, i).value;
        if (packed_link(value))
            slots[count++] = (char *)value.data + 1;
    }
    return count;
}

size_t block_list_children(const struct document *block, void *slots[static BLOCK_MAX_CHILDREN]) {
    if (block->kind == BLOCK_LINKING)
        return list_links(block, slots);
    struct document **children = block_contents(block);
    size_t count = 0;
    for (size_t i = 0; i < block->children; i++) {
        prefetch(children[i]); // the caller will touch each in turn
        slots[count] = &children[i];
        count += children[i] != NULL;
    }
    return count;
}

struct document *block_retain(struct document *block) {
    if (block)
        atomic_fetch_add_explicit(&block->references, 1, memory_order_relaxed);
    return block;
}

void block_retain_children(struct document *block) {
    void *slots[BLOCK_MAX_CHILDREN];
    for (size_t i = block_list_children(block, slots); i > 0; i--)
        block_retain(block_in_slot(slots[i - 1]));
}

static void free_block(struct document *block) {
    void *slots[BLOCK_MAX_CHILDREN];
    for (size_t i = block_list_children(block, slots); i > 0; i--)
        block_release(block_in_slot(slots[i - 1]));
    memory_free(block);
}

void block_release(struct document *block) {
    if (block && (!block_is_shared(block) ||
                  atomic_fetch_sub_explicit(&block->references, 1, memory_order_acq_rel) == 1))
        free_block(block);
}

struct document *block_own(struct document **slot) {
    struct document *block = *slot;
    if (LIKELY(!block_is_shared(block)))
        return block;
    struct document *copy = block_new(block->kind, block->size);
    copy->children = block->children;
    memcpy(block_contents(copy), block_contents(block), block->size);
    block_retain_children(copy);
    block_release(block);
    return *slot = copy;
}

size_t block_count_unshared(const struct document *block, size_t most) {
    if (block_is_shared(block))
        return 0;
    void *slots[BLOCK_MAX_CHILDREN];
    size_t total = 1;
    for (size_t i = block_list_children(block, slots); i && total < most; i--)
        total += block_count_unshared(block_in_slot(slots[i - 1]), most - total);
    return total;
}
