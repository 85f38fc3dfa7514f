// Finds the members of a large object by the hashes of their names. It is a trie of blocks: a fork
// chooses a child by four bits of the hash, and a bucket lists entries in order. NULL is empty.
#pragma once

#include "types/document/block.h"

struct name_entry {
    uint32_t hash, position;
};

uint32_t name_hash(struct slice name);
// Returns how many entries have the hash, and the first of them.
size_t name_index_find(const struct document *index, uint32_t hash,
                       const struct name_entry **first);
void name_index_add(struct document **index, struct name_entry entry);
// For these two the entry must be there.
void name_index_move(struct document **index, struct name_entry entry, uint32_t position);
void name_index_remove(struct document **index, struct name_entry entry);
