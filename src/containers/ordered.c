#include "containers/ordered.h"

#include "base/random.h"

enum { LEFT, RIGHT };

static uint64_t priority(const struct ordered_node *node) {
    return random_next(&(struct random){(uintptr_t)node});
}

static int side_of(const struct ordered_node *node) {
    return node->parent->child[RIGHT] == node;
}

static void replace(struct ordered *set, struct ordered_node *old, struct ordered_node *node) {
    *(old->parent ? &old->parent->child[side_of(old)] : &set->root) = node;
    if (node)
        node->parent = old->parent;
}

static void rotate_up(struct ordered *set, struct ordered_node *node) {
    struct ordered_node *parent = node->parent;
    int side = side_of(node);
    struct ordered_node *inner = node->child[!side];
    replace(set, parent, node);
    parent->child[side] = inner;
    if (inner)
        inner->parent = parent;
    node->child[!side] = parent;
    parent->parent = node;
}

void ordered_insert(struct ordered *set, struct ordered_node *node, const void *key,
                    ordered_compare *compare) {
    struct ordered_node *parent = set->last;
    struct ordered_node **place = parent ? &parent->child[RIGHT] : &set->root;
    if (!parent || compare(key, parent) > 0)
        set->last = node;
    else
        for (place = &set->root; *place; place = &parent->child[compare(key, parent) > 0])
            parent = *place;
    *node = (struct ordered_node){.parent = parent};
    *place = node;
    set->size++;
    for (uint64_t own = priority(node); node->parent && priority(node->parent) < own;)
        rotate_up(set, node);
}

void ordered_remove(struct ordered *set, struct ordered_node *node) {
    if (set->last == node)
        set->last = ordered_previous(node);
    while (node->child[LEFT] && node->child[RIGHT])
        rotate_up(set, node->child[priority(node->child[RIGHT]) > priority(node->child[LEFT])]);
    replace(set, node, node->child[!node->child[LEFT]]);
    set->size--;
}

static struct ordered_node *outermost(struct ordered_node *node, int side) {
    while (node && node->child[side])
        node = node->child[side];
    return node;
}

static struct ordered_node *neighbour(const struct ordered_node *node, int side) {
    if (node->child[side])
        return outermost(node->child[side], !side);
    while (node->parent && side_of(node) == side)
        node = node->parent;
    return node->parent;
}

struct ordered_node *ordered_first(const struct ordered *set) {
    return outermost(set->root, LEFT);
}

struct ordered_node *ordered_next(const struct ordered_node *node) {
    return neighbour(node, RIGHT);
}

struct ordered_node *ordered_previous(const struct ordered_node *node) {
    return neighbour(node, LEFT);
}
