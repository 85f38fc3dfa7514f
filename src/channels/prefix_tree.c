#include "channels/prefix_tree.h"

static struct prefix_node *node_new(struct slice prefix, size_t parent_len, struct quota *quota) {
    struct prefix_node *node = quota_alloc(quota, sizeof *node + prefix.len);
    *node = (struct prefix_node){.len = (uint32_t)prefix.len};
    slice_copy_to(node->prefix, prefix);
    if (prefix.len)
        node->first = prefix.data[parent_len];
    return node;
}

// The link to the child that `name` goes on to, or the NULL that ends the children.
static struct prefix_node **child_link(struct prefix_node *node, struct slice name) {
    struct prefix_node **link = &node->children;
    while (*link && (*link)->first != name.data[node->len])
        link = &(*link)->sibling;
    return link;
}

// How far the node's prefix and the name agree, given that they do up to `from`.
static size_t common_len(const struct prefix_node *node, struct slice name, size_t from) {
    while (from < MIN(node->len, name.len) && node->prefix[from] == name.data[from])
        from++;
    return from;
}

void prefix_tree_add(struct prefix_tree *tree, struct slice prefix, struct prefix_item *item,
                     struct quota *quota) {
    if (!tree->root)
        tree->root = node_new(SLICE(""), 0, quota);
    struct prefix_node *node = tree->root;
    while (node->len < prefix.len) {
        struct prefix_node **link = child_link(node, prefix), *child = *link;
        size_t common = child ? common_len(child, prefix, node->len) : prefix.len;
        if (!child || common < child->len) {
            *link = node_new(slice_head(prefix, common), node->len, quota);
            (*link)->children = child;
        }
        if (child && child != *link) {
            (*link)->sibling = child->sibling;
            child->sibling = NULL;
            child->first = child->prefix[common];
        }
        node = *link;
    }
    LIST_INSERT_HEAD(&node->items, item, siblings);
}

// A node with no items is needed only where the tree branches.
static void drop_if_unneeded(struct prefix_node **link, struct quota *quota) {
    struct prefix_node *node = *link, *child = node->children;
    if (!LIST_EMPTY(&node->items) || (child && (child->sibling || !node->len)))
        return;
    if (child) {
        child->sibling = node->sibling;
        child->first = node->first;
    }
    *link = child ? child : node->sibling;
    quota_free(quota, node);
}

void prefix_tree_remove(struct prefix_tree *tree, struct slice prefix, struct prefix_item *item,
                        struct quota *quota) {
    LIST_REMOVE(item, siblings);
    struct prefix_node **parent = NULL, **link = &tree->root;
    while ((*link)->len < prefix.len) {
        parent = link;
        link = child_link(*link, prefix);
    }
    drop_if_unneeded(link, quota);
    if (parent)
        drop_if_unneeded(parent, quota);
}

const struct prefix_node *prefix_tree_next(const struct prefix_tree *tree,
                                           const struct prefix_node *after, struct slice name) {
    if (!after)
        return tree->root;
    if (after->len == name.len)
        return NULL;
    const struct prefix_node *child = *child_link((struct prefix_node *)after, name);
    return child && common_len(child, name, after->len + 1) == child->len ? child : NULL;
}
