// A document is a tree of counted blocks. A small one is a single block that holds its packed form.
//
// A block with one reference may change in place, and any other is copied first. So one more
// reference to the root keeps a version of the whole document, and a change then copies only the
// blocks on its path. That is how a failed command, a rollback and a snapshot get the old document.
// Only versions share blocks: no block is in two places, so a document takes as much memory as it
// will after a restart.
#pragma once

#include <stdatomic.h>

#include "types/document/packed.h"

enum block_kind {
    BLOCK_PACKED,
    BLOCK_LINKING, // a run that may have links
    BLOCK_LARGE,   // large.h
    BLOCK_BRANCH,
    BLOCK_FORK, // name_index.h
    BLOCK_BUCKET,
};

// The contents follow. They begin with `children` pointers to blocks, which may be NULL.
struct document {
    _Atomic uint16_t references; // an old version may be freed on another thread
    uint8_t kind, children;
    uint32_t size; // of the contents
};

// The contents are not zeroed.
struct document *block_new(enum block_kind kind, size_t size);
// Returns the block. This and block_release accept NULL.
struct document *block_retain(struct document *block);
void block_release(struct document *block);
// Retains what a new block points to.
void block_retain_children(struct document *block);
// Replaces a shared block with a copy, so that it may be changed. Returns what the slot then holds.
struct document *block_own(struct document **slot);
// How many blocks releasing this one would free. It stops counting at about `most`.
size_t block_count_unshared(const struct document *block, size_t most);

#define BLOCK_MAX_CHILDREN RUN_MAX_ITEMS

// Finds where the block points to others, and returns how many. A slot may not be aligned.
size_t block_list_children(const struct document *block, void *slots[static BLOCK_MAX_CHILDREN]);

static inline struct document *block_in_slot(const void *slot) {
    struct document *block;
    memcpy(&block, slot, sizeof block);
    return block;
}

static inline bool block_is_shared(const struct document *block) {
    return atomic_load_explicit(&block->references, memory_order_acquire) > 1;
}

static inline void *block_contents(const struct document *block) {
    return (struct document *)block + 1;
}

static inline struct document_value block_bytes(const struct document *block) {
    return (struct document_value){block_contents(block), block->size};
}

// A block with a copy of the bytes. It retains their links if `kind` allows any.
struct document *block_of_bytes(enum block_kind kind, struct document_value bytes);
