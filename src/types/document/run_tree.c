#include "types/document/run_tree.h"

#include <assert.h>

#include "types/document/name_index.h"

// Two neighbours are merged only if the result is at most three quarters full, so that it is not
// soon split again.
#define MERGED_MAX(bound) ((bound)*3 / 4)

// One change on its way down to a run, and what comes back up.
struct descent {
    struct splice splice;
    struct document *appended; // a whole run, in place of a splice
    struct document **names;   // as for run_tree_splice
    bool is_last;              // the same
    bool must_retry;           // the run was full, and has only been split
    // A new block to put after the one that was changed, and its position from the start of that.
    struct document *sibling;
    size_t sibling_start;
};

static size_t child_at(const struct document *block, size_t position) {
    const struct branch *branch = block_contents(block);
    size_t index = 0;
    for (size_t step = BRANCH_WIDTH / 2; step; step /= 2)
        if (index + step < block->children && branch->starts[index + step] <= position)
            index += step;
    return index;
}

struct run_at run_tree_seek(const struct document *tree, size_t position) {
    size_t start = 0, next = SIZE_MAX;
    while (tree->kind == BLOCK_BRANCH) {
        const struct branch *branch = block_contents(tree);
        size_t index = child_at(tree, position - MIN(position, start));
        if (index + 1 < tree->children)
            next = start + branch->starts[index + 1];
        start += branch->starts[index];
        tree = branch->children[index];
    }
    return (struct run_at){run_open(block_bytes(tree)), start, next};
}

struct document_item run_tree_own_item(struct document **tree, size_t position) {
    while (block_own(tree)->kind == BLOCK_BRANCH) {
        struct branch *branch = block_contents(*tree);
        size_t index = child_at(*tree, position);
        position -= branch->starts[index];
        tree = &branch->children[index];
    }
    struct run run = run_open(block_bytes(*tree));
    return run_item(&run, position);
}

void run_tree_visit_unshared(const struct document *tree, size_t start, run_visitor *visit,
                             void *context) {
    if (!tree || block_is_shared(tree))
        return;
    const struct branch *branch = block_contents(tree);
    for (size_t i = 0; i < tree->children; i++)
        run_tree_visit_unshared(branch->children[i], start + branch->starts[i], visit, context);
    if (tree->kind != BLOCK_BRANCH) {
        struct run run = run_open(block_bytes(tree));
        visit(context, &run, start);
    }
}

// Runs

static bool adds_link(struct splice splice) {
    return splice.added && packed_link(splice.added->value);
}

static struct document *spliced(const struct run *run, enum block_kind kind, struct splice splice) {
    bool fits;
    struct document *block =
        block_new(adds_link(splice) ? BLOCK_LINKING : kind, run_spliced_size(run, splice, &fits));
    run_splice(run, splice, block_contents(block));
    block_retain_children(block);
    return block;
}

static struct document *run_of_item(const struct document_item *item) {
    assert(item);
    struct run empty = run_open(pack_constant(item->name.data ? PACKED_OBJECT : PACKED_ARRAY));
    return spliced(&empty, BLOCK_PACKED, (struct splice){.added = item});
}

static void replace(struct document **slot, struct document *block) {
    block_release(*slot);
    *slot = block;
}

static void change_run(struct document **slot, size_t at, struct descent *descent) {
    struct run run = run_open(block_bytes(*slot));
    struct splice splice = {at, descent->splice.removed, descent->splice.added};
    enum block_kind kind = (*slot)->kind;
    bool fits = false;
    size_t size = !descent->appended && at <= run.count ? run_spliced_size(&run, splice, &fits) : 0;
    if (fits || splice.removed == run.count) {
        size_t count = run.count - splice.removed + (splice.added != NULL);
        bool is_empty = count == 0 || (run.named && size == RUN_HEADER_SIZE(count));
        replace(slot, is_empty ? NULL : spliced(&run, kind, splice));
    } else if (at >= run.count && (descent->is_last || run.count == 1)) {
        descent->sibling = descent->appended ?: run_of_item(splice.added);
        descent->sibling_start = at;
    } else if (run.count == 1) {
        descent->sibling = *slot;
        descent->sibling_start = 1;
        *slot = run_of_item(splice.added);
    } else {
        size_t half = run.count / 2;
        descent->sibling = spliced(&run, kind, (struct splice){0, half});
        descent->sibling_start = half;
        descent->must_retry = true;
        replace(slot, spliced(&run, kind, (struct splice){half, run.count - half}));
    }
}

// Branches

static struct document *branch_new(void) {
    return block_new(BLOCK_BRANCH, sizeof(struct branch));
}

static void insert_child(struct document *block, size_t index, struct document *child,
                         size_t start) {
    struct branch *branch = block_contents(block);
    for (size_t i = block->children++; i > index; i--) {
        branch->children[i] = branch->children[i - 1];
        branch->starts[i] = branch->starts[i - 1];
    }
    branch->children[index] = child;
    branch->starts[index] = (uint32_t)start;
}

static void remove_child(struct document *block, size_t index) {
    struct branch *branch = block_contents(block);
    for (block->children--; index < block->children; index++) {
        branch->children[index] = branch->children[index + 1];
        branch->starts[index] = branch->starts[index + 1];
    }
}

// Inserts `descent->sibling` as child `index`. If the branch is full it splits, and its second part
// becomes `descent->sibling`, for the parent to insert.
static void insert_sibling(struct document *block, size_t index, struct descent *descent) {
    const struct branch *branch = block_contents(block);
    struct document *child = descent->sibling;
    size_t start = branch->starts[index - 1] + descent->sibling_start;
    descent->sibling = NULL;
    if (block->children < BRANCH_WIDTH) {
        insert_child(block, index, child, start);
        return;
    }
    size_t kept = descent->is_last ? BRANCH_WIDTH : BRANCH_WIDTH / 2;
    size_t base = kept < BRANCH_WIDTH ? branch->starts[kept] : start;
    descent->sibling = branch_new();
    descent->sibling_start = base;
    for (size_t i = kept; i < BRANCH_WIDTH; i++)
        insert_child(descent->sibling, i - kept, branch->children[i], branch->starts[i] - base);
    block->children = (uint8_t)kept;
    if (index > kept || kept == BRANCH_WIDTH)
        insert_child(descent->sibling, index - kept, child, start - base);
    else
        insert_child(block, index, child, start);
}

// Merging

static bool is_sparse(const struct document *block) {
    if (block->kind == BLOCK_BRANCH)
        return block->children < MERGED_MAX(BRANCH_WIDTH);
    struct run run = run_open(block_bytes(block));
    return run.size < MERGED_MAX(RUN_MAX_BYTES) &&
           run_filled_count(&run) < MERGED_MAX(RUN_MAX_ITEMS);
}

// Updates the index of names for a run that was at position `from`, and whose members now start at
// `to` with no holes between them. Returns the position after the last.
static size_t reindex(struct document **names, const struct run *run, size_t from, size_t to) {
    for (size_t i = 0; i < run->count; i++) {
        if (run_has_hole(run, i))
            continue;
        if (from + i != to)
            name_index_move(
                names, (struct name_entry){name_hash(run_item(run, i).name), (uint32_t)(from + i)},
                (uint32_t)to);
        to++;
    }
    return to;
}

// These two give `pair[0]` the contents of both blocks, if they fit. `starts` has their positions.

static bool merge_runs(struct document **pair, const size_t *starts, struct document **names) {
    struct run runs[] = {run_open(block_bytes(pair[0])), run_open(block_bytes(pair[1]))};
    size_t size = runs[0].size + runs[1].size;
    if (size > MERGED_MAX(RUN_MAX_BYTES))
        return false;
    size_t count = run_filled_count(&runs[0]) + run_filled_count(&runs[1]);
    if (count == 0 || count > MERGED_MAX(RUN_MAX_ITEMS))
        return false;
    if (*names)
        reindex(names, &runs[1], starts[1], reindex(names, &runs[0], starts[0], starts[0]));
    struct document *merged =
        block_new(pair[0]->kind == BLOCK_PACKED ? pair[1]->kind : BLOCK_LINKING,
                  RUN_HEADER_SIZE(count) + size);
    run_concatenate(runs, count, block_contents(merged));
    block_retain_children(merged);
    replace(pair, merged);
    return true;
}

static bool merge_branches(struct document **pair, const size_t *starts) {
    if (pair[0]->children + pair[1]->children > MERGED_MAX(BRANCH_WIDTH))
        return false;
    struct document *merged = block_own(pair);
    const struct branch *second = block_contents(pair[1]);
    for (size_t i = 0; i < pair[1]->children; i++)
        insert_child(merged, merged->children, block_retain(second->children[i]),
                     starts[1] - starts[0] + second->starts[i]);
    return true;
}

// Merges a child into the one before it, if there are both and they fit. The branch is at `start`.
static bool merge_with_previous(struct document *block, size_t index, size_t start,
                                struct document **names) {
    if (index == 0 || index >= block->children)
        return false;
    struct branch *branch = block_contents(block);
    struct document **pair = &branch->children[index - 1];
    size_t starts[] = {start + branch->starts[index - 1], start + branch->starts[index]};
    if (!(pair[0]->kind == BLOCK_BRANCH ? merge_branches(pair, starts)
                                        : merge_runs(pair, starts, names)))
        return false;
    block_release(pair[1]);
    remove_child(block, index);
    return true;
}

// After a removal from child `index`: drops it if it is now NULL, and merges sparse neighbours.
static void compact(struct document *block, size_t index, size_t start, struct document **names) {
    const struct document *child = ((struct branch *)block_contents(block))->children[index];
    if (!child) {
        remove_child(block, index);
        merge_with_previous(block, index, start, names);
    } else if (is_sparse(child) && !merge_with_previous(block, index, start, names)) {
        merge_with_previous(block, index + 1, start, names);
    }
}

// Changes

static void descend(struct document **slot, size_t position, struct descent *descent) {
    if ((*slot)->kind != BLOCK_BRANCH) {
        change_run(slot, position, descent);
        return;
    }
    struct document *block = block_own(slot);
    struct branch *branch = block_contents(block);
    size_t index = child_at(block, position);
    descend(&branch->children[index], position - branch->starts[index], descent);
    uint32_t growth = (uint32_t)((descent->splice.added != NULL) - descent->splice.removed);
    for (size_t i = index + 1; growth && !descent->must_retry && i < block->children; i++)
        branch->starts[i] += growth;
    if (descent->sibling)
        insert_sibling(block, index + 1, descent);
    else if (descent->splice.removed && !descent->must_retry)
        compact(block, index, descent->splice.at - position, descent->names);
    if (block->children == 0)
        replace(slot, NULL);
}

static bool is_needless_root(const struct document *block) {
    return block && block->kind == BLOCK_BRANCH && block->children == 1 &&
           ((const struct branch *)block_contents(block))->starts[0] == 0;
}

static void change(struct document **tree, struct descent *descent) {
    do {
        descent->must_retry = false;
        descent->sibling = NULL;
        descend(tree, descent->splice.at, descent);
        if (descent->sibling) {
            struct document *root = branch_new();
            insert_child(root, 0, *tree, 0);
            insert_child(root, 1, descent->sibling, descent->sibling_start);
            *tree = root;
        }
    } while (descent->must_retry);
    while (is_needless_root(*tree))
        replace(tree, block_retain(((struct branch *)block_contents(*tree))->children[0]));
}

void run_tree_splice(struct document **tree, struct document **names, struct splice splice,
                     bool is_last) {
    if (*tree)
        change(tree, &(struct descent){.splice = splice, .names = names, .is_last = is_last});
    else
        *tree = run_of_item(splice.added);
}

void run_tree_append(struct document **tree, size_t position, struct document *run) {
    if (*tree)
        change(tree, &(struct descent){.splice.at = position, .appended = run, .is_last = true});
    else
        *tree = run;
}
