#include "containers/rank_tree.h"

#include <assert.h>

#include "base/defrag.h"
#include "base/memory.h"

#define LEAF_SLOTS 63
#define BRANCH_SLOTS 31
#define MAX_LEVELS 12 // a node is at least a third full, so 2^32 items need fewer
#define CACHE_LINE 64
#define PIVOT_STRIDE 8

struct branch_slot {
    double score; // of `first`, so that a search seldom leaves the node
    struct ranked *first;
    uint32_t size;
    uint32_t head; // four bytes of its name after the branch's prefix, to order equal scores
    struct rank_node *child;
};

// Only one arm of the union is allocated.
struct rank_node {
    uint32_t used;
    bool is_leaf;
    uint16_t prefix_len; // of a branch: all its slots' names begin with the same so many bytes
    union {
        struct ranked *items[LEAF_SLOTS];
        struct branch_slot slots[BRANCH_SLOTS];
    };
};

#define LEAF_BYTES (offsetof(struct rank_node, items) + LEAF_SLOTS * sizeof(struct ranked *))
#define BRANCH_BYTES KIB
static_assert(LEAF_BYTES == 512 && sizeof(struct rank_node) <= BRANCH_BYTES, "size classes");

// The way from the root to a place in a leaf. Level 0 is the leaf.
struct path {
    struct rank_node *nodes[MAX_LEVELS];
    size_t at[MAX_LEVELS];
};

struct bound {
    double score;
    struct slice name;
    bool or_equal;
};

// Nodes. Leaves and branches differ only in the width of a slot.

static size_t node_bytes(bool is_leaf) {
    return is_leaf ? LEAF_BYTES : BRANCH_BYTES;
}

static size_t capacity(const struct rank_node *node) {
    return node->is_leaf ? LEAF_SLOTS : BRANCH_SLOTS;
}

static size_t slot_width(const struct rank_node *node) {
    return node->is_leaf ? sizeof(struct ranked *) : sizeof(struct branch_slot);
}

static char *slot_at(struct rank_node *node, size_t index) {
    return (char *)node + offsetof(struct rank_node, items) + index * slot_width(node);
}

static struct rank_node *node_new(struct rank_tree *tree, bool is_leaf) {
    struct rank_node *node = memory_alloc(node_bytes(is_leaf));
    node->used = 0;
    node->is_leaf = is_leaf;
    tree->allocated += node_bytes(is_leaf);
    return node;
}

static void node_free(struct rank_tree *tree, struct rank_node *node) {
    tree->allocated -= node_bytes(node->is_leaf);
    memory_free(node);
}

static void insert_slots(struct rank_node *node, size_t at, const void *slots, size_t count) {
    memmove(slot_at(node, at + count), slot_at(node, at), (node->used - at) * slot_width(node));
    memcpy(slot_at(node, at), slots, count * slot_width(node));
    node->used += count;
}

static void remove_slots(struct rank_node *node, size_t at, size_t count) {
    node->used -= count;
    memmove(slot_at(node, at), slot_at(node, at + count), (node->used - at) * slot_width(node));
}

// Moves slots between neighbours until the left one has `wanted`.
static void redistribute(struct rank_node *left, struct rank_node *right, size_t wanted) {
    if (wanted > left->used) {
        size_t count = wanted - left->used;
        insert_slots(left, left->used, slot_at(right, 0), count);
        remove_slots(right, 0, count);
    } else {
        insert_slots(right, 0, slot_at(left, wanted), left->used - wanted);
        left->used = wanted;
    }
}

// Heads are in the order of their names, but may be equal where those are not.
static uint32_t head_of(struct slice name, size_t prefix_len) {
    uint32_t head = 0;
    for (size_t at = prefix_len; at < prefix_len + sizeof head; at++)
        head = head << 8 | (at < name.len ? (uint8_t)name.data[at] : 0);
    return head;
}

static struct slice prefix_of(const struct rank_node *branch, const struct ranked *item) {
    return slice_head(ranked_name(item), branch->prefix_len);
}

static void find_heads(struct rank_node *node) {
    if (node->is_leaf)
        return;
    struct slice prefix = slice_head(ranked_name(node->slots[0].first), UINT16_MAX);
    for (size_t i = 1; i < node->used; i++) {
        struct slice name = slice_head(ranked_name(node->slots[i].first), prefix.len);
        for (prefix.len = 0; prefix.len < name.len; prefix.len++)
            if (prefix.data[prefix.len] != name.data[prefix.len])
                break;
    }
    node->prefix_len = (uint16_t)prefix.len;
    for (size_t i = 0; i < node->used; i++)
        node->slots[i].head = head_of(ranked_name(node->slots[i].first), prefix.len);
}

// What a parent knows of a node that is not empty, but for the head.
static struct branch_slot summarise(struct rank_node *node) {
    if (node->is_leaf)
        return (struct branch_slot){node->items[0]->score, node->items[0], node->used, 0, node};
    struct branch_slot summary = {node->slots[0].score, node->slots[0].first, 0, 0, node};
    for (size_t i = 0; i < node->used; i++)
        summary.size += node->slots[i].size;
    return summary;
}

static void set_first(struct rank_node *branch, struct branch_slot *slot, struct ranked *first) {
    bool keeps_prefix = slice_equal(prefix_of(branch, first), prefix_of(branch, slot->first));
    slot->first = first;
    slot->score = first->score;
    slot->head = head_of(ranked_name(first), branch->prefix_len);
    if (!keeps_prefix)
        find_heads(branch);
}

// For a child that has traded slots with a neighbour.
static void refresh_slot(struct rank_node *parent, size_t at) {
    struct branch_slot *slot = &parent->slots[at], summary = summarise(slot->child);
    find_heads(slot->child);
    slot->size = summary.size;
    set_first(parent, slot, summary.first);
}

static void even_out(struct rank_node *parent, size_t left_at) {
    struct rank_node *left = parent->slots[left_at].child;
    struct rank_node *right = parent->slots[left_at + 1].child;
    redistribute(left, right, (left->used + right->used) / 2);
    refresh_slot(parent, left_at);
    refresh_slot(parent, left_at + 1);
}

// Searching.

static bool is_below(const struct ranked *item, const struct bound *bound) {
    if (item->score != bound->score)
        return item->score < bound->score;
    return slice_compare(ranked_name(item), bound->name) < bound->or_equal;
}

// Goes on from a slot that begins below the bound, when the next has the bound's own score.
static size_t search_ties(const struct rank_node *branch, size_t low, const struct bound *bound) {
    const struct branch_slot *slots = branch->slots;
    int order = slice_compare(slice_head(bound->name, branch->prefix_len),
                              prefix_of(branch, slots[0].first));
    int64_t head = order < 0 ? -1 : order ? INT64_MAX : head_of(bound->name, branch->prefix_len);
    for (size_t left = branch->used - low; left > 1; left -= left / 2) {
        const struct branch_slot *slot = &slots[low + left / 2];
        bool below = (slot->score <= bound->score) & (slot->head < head);
        if (UNLIKELY(slot->head == head))
            below = is_below(slot->first, bound);
        low += below * (left / 2);
    }
    return low;
}

// The last child that begins below the bound, or else the first.
static size_t search_branch(const struct rank_node *branch, const struct bound *bound) {
    const struct branch_slot *slots = branch->slots;
    size_t low = 0;
    for (size_t left = branch->used; left > 1; left -= left / 2)
        low = slots[low + left / 2].score < bound->score ? low + left / 2 : low;
    if (LIKELY(low + 1 == branch->used || slots[low + 1].score != bound->score))
        return low;
    return search_ties(branch, low, bound);
}

static void prefetch_strides(struct ranked *const *items, size_t count, size_t stride) {
    for (size_t i = stride; i <= count; i += stride)
        prefetch(items[i - 1]);
}

// How many of the items that are `stride` apart are below the bound. All are fetched together.
static size_t count_strides_below(struct ranked *const *items, size_t count, size_t stride,
                                  const struct bound *bound) {
    prefetch_strides(items, count, stride);
    size_t low = 0, high = count / stride;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (is_below(items[(middle + 1) * stride - 1], bound))
            low = middle + 1;
        else
            high = middle;
    }
    return low * stride;
}

// Each item is likely a cache miss: two rounds of overlapping ones beat a binary search's six.
static size_t search_leaf(const struct rank_node *leaf, const struct bound *bound) {
    size_t below = count_strides_below(leaf->items, leaf->used, PIVOT_STRIDE, bound);
    size_t rest = MIN(leaf->used - below, PIVOT_STRIDE - 1);
    return below + count_strides_below(leaf->items + below, rest, 1, bound);
}

// The levels above the lowest two are small enough to stay in the cache.
static void prefetch_node(const struct rank_node *node, unsigned level) {
    for (size_t offset = 0; level <= 1 && offset < node_bytes(level == 0); offset += CACHE_LINE)
        prefetch((const char *)node + offset);
}

// Fills in the path, except for the place in the leaf.
static struct rank_node *descend(const struct rank_tree *tree, const struct bound *bound,
                                 struct path *path) {
    struct rank_node *node = tree->root;
    for (unsigned level = tree->height; level > 0; level--) {
        path->nodes[level] = node;
        path->at[level] = search_branch(node, bound);
        node = node->slots[path->at[level]].child;
        prefetch_node(node, level - 1);
    }
    return path->nodes[0] = node;
}

void rank_tree_prefetch(const struct rank_tree *tree, struct rank_place *places, size_t count) {
    struct rank_place *end = places + (tree->height ? count : 0);
    for (struct rank_place *place = places; place < end; place++)
        place->node = tree->root;
    for (unsigned level = tree->height; level > 0; level--) {
        for (struct rank_place *place = places; place < end; place++) {
            struct bound bound = {place->score, place->name, true};
            place->node = place->node->slots[search_branch(place->node, &bound)].child;
            prefetch_node(place->node, level - 1);
        }
    }
    for (struct rank_place *place = places; place < end; place++)
        if (place->is_new)
            prefetch_strides(place->node->items, place->node->used, PIVOT_STRIDE);
    for (struct rank_place *place = places; place < end; place++) {
        if (!place->is_new)
            continue;
        const struct rank_node *leaf = place->node;
        struct bound bound = {place->score, place->name};
        size_t below = count_strides_below(leaf->items, leaf->used, PIVOT_STRIDE, &bound);
        prefetch_strides(leaf->items + below, MIN(leaf->used - below, PIVOT_STRIDE - 1), 1);
    }
}

static void find_bound(const struct rank_tree *tree, struct bound bound, struct path *path) {
    path->at[0] = search_leaf(descend(tree, &bound, path), &bound);
}

static void find_item(const struct rank_tree *tree, const struct ranked *item, struct path *path) {
    struct bound bound = {item->score, ranked_name(item), true};
    const struct rank_node *leaf = descend(tree, &bound, path);
    size_t at = 0;
    while (leaf->items[at] != item)
        at++;
    path->at[0] = at;
}

static void find_rank(const struct rank_tree *tree, size_t rank, struct path *path) {
    struct rank_node *node = tree->root;
    for (unsigned level = tree->height; level > 0; level--) {
        size_t at = 0;
        for (; rank >= node->slots[at].size; at++)
            rank -= node->slots[at].size;
        path->nodes[level] = node;
        path->at[level] = at;
        node = node->slots[at].child;
    }
    path->nodes[0] = node;
    path->at[0] = rank;
}

static size_t rank_of(const struct rank_tree *tree, const struct path *path) {
    size_t rank = path->at[0];
    for (unsigned level = 1; level <= tree->height; level++)
        for (size_t i = 0; i < path->at[level]; i++)
            rank += path->nodes[level]->slots[i].size;
    return rank;
}

size_t rank_tree_rank(const struct rank_tree *tree, const struct ranked *item) {
    struct path path;
    find_item(tree, item, &path);
    return rank_of(tree, &path);
}

size_t rank_tree_count_below(const struct rank_tree *tree, double score, struct slice name,
                             bool or_equal) {
    if (!tree->root)
        return 0;
    struct path path;
    find_bound(tree, (struct bound){score, name, or_equal}, &path);
    return rank_of(tree, &path);
}

void rank_tree_read(const struct rank_tree *tree, size_t first, size_t count,
                    struct ranked **items) {
    for (size_t done = 0; done < count;) {
        struct path path;
        find_rank(tree, first + done, &path);
        const struct rank_node *leaf = path.nodes[0];
        for (size_t at = path.at[0]; at < leaf->used && done < count; at++) {
            items[done++] = leaf->items[at];
            prefetch(leaf->items[at]);
        }
    }
}

// Changing. The leaf changes first; then each parent's slot for its child is updated in turn. No
// node stays full, so there is always room for one more slot.

static struct ranked *first_of(const struct rank_node *node) {
    return node->is_leaf ? node->items[0] : node->slots[0].first;
}

static void update_slot(struct rank_node *parent, size_t at, ptrdiff_t change) {
    struct branch_slot *slot = &parent->slots[at];
    struct ranked *first = first_of(slot->child);
    slot->size += change;
    if (UNLIKELY(slot->first != first))
        set_first(parent, slot, first);
}

static bool has_room_to_share(const struct rank_node *node) {
    return node->used < capacity(node) - capacity(node) / 8;
}

static void split_or_share(struct rank_tree *tree, struct rank_node *parent, size_t at) {
    if (at > 0 && has_room_to_share(parent->slots[at - 1].child)) {
        at--;
    } else if (at + 1 == parent->used || !has_room_to_share(parent->slots[at + 1].child)) {
        struct branch_slot added = parent->slots[at];
        added.child = node_new(tree, added.child->is_leaf);
        insert_slots(parent, at + 1, &added, 1);
    }
    even_out(parent, at);
}

void rank_tree_insert(struct rank_tree *tree, struct ranked *item) {
    if (!tree->root)
        tree->root = node_new(tree, true);
    struct path path;
    find_bound(tree, (struct bound){item->score, ranked_name(item)}, &path);
    insert_slots(path.nodes[0], path.at[0], &item, 1);
    tree->size++;

    for (unsigned level = 1; level <= tree->height; level++) {
        struct rank_node *parent = path.nodes[level], *child = path.nodes[level - 1];
        if (UNLIKELY(child->used == capacity(child)))
            split_or_share(tree, parent, path.at[level]);
        else
            update_slot(parent, path.at[level], 1);
    }
    if (UNLIKELY(tree->root->used == capacity(tree->root))) {
        struct branch_slot only = summarise(tree->root);
        tree->root = node_new(tree, false);
        tree->height++;
        insert_slots(tree->root, 0, &only, 1);
        find_heads(tree->root);
        split_or_share(tree, tree->root, 0);
    }
}

static void merge_or_borrow(struct rank_tree *tree, struct rank_node *parent, size_t at) {
    size_t left_at = at ? at - 1 : 0;
    struct rank_node *left = parent->slots[left_at].child;
    struct rank_node *right = parent->slots[left_at + 1].child;
    size_t total = left->used + right->used;
    if (total >= capacity(left) - capacity(left) / 8) {
        even_out(parent, left_at);
        return;
    }
    redistribute(left, right, total);
    node_free(tree, right);
    remove_slots(parent, left_at + 1, 1);
    refresh_slot(parent, left_at);
}

// The items are all in the path's leaf.
static void remove_run(struct rank_tree *tree, const struct path *path, size_t count) {
    remove_slots(path->nodes[0], path->at[0], count);
    tree->size -= count;
    for (unsigned level = 1; level <= tree->height; level++) {
        struct rank_node *parent = path->nodes[level], *child = path->nodes[level - 1];
        if (UNLIKELY(child->used < capacity(child) / 3))
            merge_or_borrow(tree, parent, path->at[level]);
        else
            update_slot(parent, path->at[level], -(ptrdiff_t)count);
    }
    struct rank_node *root = tree->root;
    if (root->is_leaf && root->used == 0) {
        tree->root = NULL;
        node_free(tree, root);
    } else if (!root->is_leaf && root->used == 1) {
        tree->root = root->slots[0].child;
        tree->height--;
        node_free(tree, root);
    }
}

void rank_tree_remove(struct rank_tree *tree, const struct ranked *item) {
    struct path path;
    find_item(tree, item, &path);
    remove_run(tree, &path, 1);
}

void rank_tree_remove_ranks(struct rank_tree *tree, size_t first, size_t count) {
    while (count && tree->root) {
        struct path path;
        find_rank(tree, first, &path);
        size_t run = MIN(count, path.nodes[0]->used - path.at[0]);
        remove_run(tree, &path, run);
        count -= run;
    }
}

static void free_subtree(struct rank_node *node, void (*release)(void *item)) {
    for (size_t i = 0; i < node->used; i++) {
        if (!node->is_leaf)
            free_subtree(node->slots[i].child, release);
        else if (release)
            release(node->items[i]);
    }
    memory_free(node);
}

void rank_tree_clear(struct rank_tree *tree, void (*release)(void *item)) {
    if (tree->root)
        free_subtree(tree->root, release);
    *tree = (struct rank_tree){0};
}

// Spreads `count` slots evenly over new nodes, and returns how many. `summaries` may be `slots`.
static size_t build_level(struct rank_tree *tree, bool is_leaf, const void *slots, size_t count,
                          struct branch_slot *summaries) {
    size_t node_count = howmany(count, (is_leaf ? LEAF_SLOTS : BRANCH_SLOTS) - 3);
    for (size_t i = 0, dealt = 0; i < node_count; i++) {
        struct rank_node *node = node_new(tree, is_leaf);
        insert_slots(node, 0, (const char *)slots + dealt * slot_width(node),
                     (count - dealt) / (node_count - i));
        dealt += node->used;
        find_heads(node);
        summaries[i] = summarise(node);
    }
    return node_count;
}

void rank_tree_build(struct rank_tree *tree, struct ranked *const *items, size_t count) {
    if (count == 0)
        return;
    tree->size = count;
    struct branch_slot *summaries =
        memory_alloc(howmany(count, LEAF_SLOTS / 2) * sizeof *summaries);
    count = build_level(tree, true, items, count, summaries);
    for (; count > 1; tree->height++)
        count = build_level(tree, false, summaries, count, summaries);
    tree->root = summaries[0].child;
    memory_free(summaries);
}

size_t rank_tree_defrag(struct rank_tree *tree, size_t rank, rank_tree_mover *move, void *context) {
    if (rank >= tree->size)
        return 0;
    struct path path;
    find_rank(tree, rank, &path);
    struct rank_node *node = path.nodes[0];
    size_t next = rank - path.at[0] + node->used;
    for (size_t i = 0; i < node->used; i++)
        prefetch(node->items[i]);
    for (size_t i = 0; i < node->used; i++)
        node->items[i] = move(context, node->items[i]);
    for (unsigned level = 1; level <= tree->height; level++) {
        struct branch_slot *slot = &path.nodes[level]->slots[path.at[level]];
        // A branch is on the path of many leaves, and moves with its first.
        slot->child = level == 1 || !path.at[level - 1] ? defrag_block(node) : node;
        slot->first = first_of(slot->child);
        node = path.nodes[level];
    }
    tree->root = rank ? node : defrag_block(node);
    return next < tree->size ? next : 0;
}
