#include "types/document/block.h"

#include "base/memory.h"

#define MOST_CHILDREN RUN_MAX_ITEMS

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

// Returns how many there are. It starts to load them, because the caller will touch each in turn.
static size_t list_children(const struct document *block, struct document *found[MOST_CHILDREN]) {
    struct document *const *children = block_contents(block);
    struct run run = block->kind == BLOCK_LINKING ? run_open(block_bytes(block)) : (struct run){0};
    size_t count = 0;
    for (size_t i = 0; i < block->children + run.count; i++) {
        struct document *child = run.count ? packed_link(run_item(&run, i).value) : children[i];
        if (child) {
            prefetch(child);
            found[count++] = child;
        }
    }
    return count;
}

static bool has_children(const struct document *block) {
    return block->children || block->kind == BLOCK_LINKING;
}

struct document *block_retain(struct document *block) {
    if (block)
        atomic_fetch_add_explicit(&block->references, 1, memory_order_relaxed);
    return block;
}

void block_retain_children(struct document *block) {
    struct document *children[MOST_CHILDREN];
    for (size_t i = has_children(block) ? list_children(block, children) : 0; i > 0; i--)
        block_retain(children[i - 1]);
}

static void free_block(struct document *block) {
    struct document *children[MOST_CHILDREN];
    for (size_t i = has_children(block) ? list_children(block, children) : 0; i > 0; i--)
        block_release(children[i - 1]);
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
    struct document *children[MOST_CHILDREN];
    size_t total = 1;
    for (size_t i = has_children(block) ? list_children(block, children) : 0; i && total < most;
         i--)
        if (!block_is_shared(children[i - 1]))
            total += block_count_unshared(children[i - 1], most - total);
    return total;
}
