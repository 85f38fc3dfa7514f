// An intrusive ordered set, for items that belong to several orders at once. It is a treap whose
// priorities come from the nodes' addresses, so no choice of keys unbalances it. Searching takes
// O(log N); adding after the last node and removing any node take constant time on average.
//
// It allocates nothing. A zeroed set is empty. A node must not move or change its key while linked.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ordered_node {
    struct ordered_node *parent, *child[2];
};

struct ordered {
    struct ordered_node *root, *last;
    size_t size;
};

// Negative if `key` sorts before the node, 0 if it is the node's key, and otherwise positive.
typedef int ordered_compare(const void *key, const struct ordered_node *node);

// `key` is the new node's, and is not in the set yet.
void ordered_insert(struct ordered *set, struct ordered_node *node, const void *key,
                    ordered_compare *compare);
void ordered_remove(struct ordered *set, struct ordered_node *node);

// All of these give NULL if there is no such node.
struct ordered_node *ordered_first(const struct ordered *set);
struct ordered_node *ordered_next(const struct ordered_node *node);
struct ordered_node *ordered_previous(const struct ordered_node *node);

// The first node that does not sort before `key`.
static inline struct ordered_node *ordered_seek(const struct ordered *set, const void *key,
                                                ordered_compare *compare) {
    struct ordered_node *found = NULL;
    for (struct ordered_node *node = set->root; node;) {
        int order = compare(key, node);
        if (order == 0)
            return node;
        if (order < 0)
            found = node;
        node = node->child[order > 0];
    }
    return found;
}

static inline struct ordered_node *ordered_find(const struct ordered *set, const void *key,
                                                ordered_compare *compare) {
    struct ordered_node *node = ordered_seek(set, key, compare);
    return node && compare(key, node) == 0 ? node : NULL;
}

static inline void *ordered_item(const struct ordered_node *node, size_t offset) {
    return node ? (char *)node - offset : NULL;
}

// The item that holds a node, or NULL for NULL.
#define ORDERED_ITEM(node, type, member) ((type *)ordered_item(node, offsetof(type, member)))

// `item` is each item in turn. The body must not remove it.
#define ORDERED_FOREACH(type, item, set, member)                                                   \
    for (__typeof__(type) *(item) = ORDERED_ITEM(ordered_first(set), type, member); (item);        \
         (item) = ORDERED_ITEM(ordered_next(&(item)->member), type, member))
