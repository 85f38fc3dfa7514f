// A counted B+ tree: under 2^32 items in order of score, then of name, and each reachable by its
// rank.
//
//     branch   used | score, first item, size, head, child | ...    1,024 bytes, 31 children
//     leaf     used | item | item | ...                             512 bytes, 63 items
//     item     score | length | name
//
// A leaf holds nothing but pointers, and a full node hands slots to a neighbour before it splits,
// so the tree costs about 10 bytes an item. The items are the caller's, and only it moves them.
#pragma once

#include "base/codec.h"

struct ranked {
    double score; // never NaN, and constant while the item is in a tree
    char name[];
};

// A zeroed tree is empty and ready.
struct rank_tree {
    struct rank_node *root;
    size_t size;
    size_t allocated; // the bytes of its nodes
    unsigned height;  // levels of branches
};

static inline size_t ranked_size(struct slice name) {
    return sizeof(struct ranked) + varint_size(name.len) + name.len;
}

// `item` has room for ranked_size(name) bytes.
static inline struct ranked *ranked_init(struct ranked *item, double score, struct slice name) {
    item->score = score;
    slice_copy_to(varint_write(item->name, name.len), name);
    return item;
}

static inline struct slice ranked_name(const struct ranked *item) {
    uint64_t len;
    const char *data = varint_read(item->name, &len);
    return (struct slice){data, len};
}

// Calls `release`, unless it is NULL, on each item.
void rank_tree_clear(struct rank_tree *tree, void (*release)(void *item));
// Fills an empty tree with items that are in order, in linear time.
void rank_tree_build(struct rank_tree *tree, struct ranked *const *items, size_t count);

// No item in the tree may equal it.
void rank_tree_insert(struct rank_tree *tree, struct ranked *item);
// These two take an item that is in the tree.
void rank_tree_remove(struct rank_tree *tree, const struct ranked *item);
size_t rank_tree_rank(const struct rank_tree *tree, const struct ranked *item);

// How many items come before this score and name; one that equals them counts if `or_equal`.
size_t rank_tree_count_below(const struct rank_tree *tree, double score, struct slice name,
                             bool or_equal);

// Where an item is, or with `is_new` is about to be inserted.
struct rank_place {
    double score;
    struct slice name;
    bool is_new;
    const struct rank_node *node; // for rank_tree_prefetch alone
};

// Fetches the ways to these places a level at a time, so that their cache misses overlap.
void rank_tree_prefetch(const struct rank_tree *tree, struct rank_place *places, size_t count);

// These take ranks that exist. Reading starts to fetch the items into the cache.
void rank_tree_read(const struct rank_tree *tree, size_t first, size_t count,
                    struct ranked **items);
void rank_tree_remove_ranks(struct rank_tree *tree, size_t first, size_t count);

// For base/defrag.h. Returns where the item is afterwards, and must not use the tree.
typedef struct ranked *rank_tree_mover(void *context, struct ranked *item);
// Moves the leaf that has this rank, and its items. Returns the rank after them, or 0 at the end.
size_t rank_tree_defrag(struct rank_tree *tree, size_t rank, rank_tree_mover *move, void *context);

static inline struct ranked *rank_tree_at(const struct rank_tree *tree, size_t rank) {
    struct ranked *item;
    rank_tree_read(tree, rank, 1, &item);
    return item;
}
