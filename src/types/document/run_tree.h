// A B-tree of blocks whose leaves are runs, searched by an item's position. NULL is empty.
//
// An array's positions are its indexes. An object's are what its index of names points to, so a
// removed member leaves a hole, and the others stay where they are until their run is merged with a
// neighbour. Positions between two of an object's runs may be unused.
#pragma once

#include "types/document/block.h"

#define BRANCH_WIDTH 16

struct branch {
    struct document *children[BRANCH_WIDTH];
    uint32_t starts[BRANCH_WIDTH]; // each child's first position, counted from the branch's
};

struct run_at {
    struct run run;
    size_t start, next; // the positions of this run and of the next, or SIZE_MAX
};

// The run that has the position, or else one beside it. The tree must not be empty.
struct run_at run_tree_seek(const struct document *tree, size_t position);
// The item at a position, whose bytes may then be overwritten.
struct document_item run_tree_own_item(struct document **tree, size_t position);
// `splice.at` is a position, and what it removes lies in one run. It retains a link that it adds.
// With `is_last`, nothing follows the position, and full blocks are left full. If `*names` is an
// index of names, it is told of the members that move.
void run_tree_splice(struct document **tree, struct document **names, struct splice splice,
                     bool is_last);
// Takes the reference. The position is past all the others.
void run_tree_append(struct document **tree, size_t position, struct document *run);

// Calls `visit` with each run that is reached through no shared block, and its position.
typedef void run_visitor(void *context, const struct run *run, size_t start);
void run_tree_visit_unshared(const struct document *tree, size_t start, run_visitor *visit,
                             void *context);
