// A cursor is the way to a block: from its top bit down, which child to take at each level. Blocks
// that are too deep for 64 bits stay where they are, and so do those that another version shares.
#include "types/document/defrag.h"

#include "base/defrag.h"
#include "types/document/large.h"

struct walk {
    uint64_t from, stopped_at;
    size_t visited;
};

// `way` leads to the block, and has `free_bits` left for the levels below.
static struct document *visit(struct walk *walk, struct document *block, uint64_t way,
                              unsigned free_bits) {
    if (block_is_shared(block))
        return block;
    block = defrag_block(block);
    if (block->kind == BLOCK_LARGE)
        large_own(&block); // which renews its link to itself
    walk->visited++;
    void *slots[BLOCK_MAX_CHILDREN];
    size_t count = block_list_children(block, slots);
    unsigned bits = 1;
    while (count > (size_t)1 << bits)
        bits++;
    for (size_t i = 0; i < count && bits <= free_bits && !walk->stopped_at; i++) {
        uint64_t span = UINT64_C(1) << (free_bits - bits), first = way + i * span;
        if (first > walk->from && walk->visited >= DEFRAG_STEP_BLOCKS) {
            walk->stopped_at = first;
        } else if (first + (span - 1) >= walk->from) {
            struct document *child = visit(walk, block_in_slot(slots[i]), first, free_bits - bits);
            memcpy(slots[i], &child, sizeof child);
        }
    }
    return block;
}

uint64_t document_defrag(struct value *value, uint64_t cursor) {
    struct walk walk = {.from = cursor};
    value->document = visit(&walk, value->document, 0, 64);
    return walk.stopped_at;
}
