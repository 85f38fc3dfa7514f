// A radix tree of items filed under byte strings. It finds the items whose strings are prefixes of
// a name, in time that does not grow with the other items. A zeroed tree is empty.
#pragma once

#include <stdint.h>
#include <sys/queue.h>

#include "base/shared_bytes.h"

struct prefix_item {
    LIST_ENTRY(prefix_item) siblings;
};

struct prefix_node {
    struct prefix_node *children, *sibling;
    LIST_HEAD(, prefix_item) items;
    uint32_t len;
    char first;    // the byte that tells it from its siblings
    char prefix[]; // all of it, from the root
};

struct prefix_tree {
    struct prefix_node *root;
};

// The nodes are counted in `quota`.
void prefix_tree_add(struct prefix_tree *tree, struct slice prefix, struct prefix_item *item,
                     struct quota *quota);
void prefix_tree_remove(struct prefix_tree *tree, struct slice prefix, struct prefix_item *item,
                        struct quota *quota);
// The nodes whose prefixes begin `name`, shortest first. Start with `after` NULL; NULL is the end.
const struct prefix_node *prefix_tree_next(const struct prefix_tree *tree,
                                           const struct prefix_node *after, struct slice name);
