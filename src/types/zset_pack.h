// The small sorted set: its entries in order, in one block.
//
//     block    count | length | entry | entry | ...
//     entry    member's length | score's width | member | score
//
// A whole score takes as few bytes as hold it, and any other takes eight.
#pragma once

#include "types/zset.h"

// `count` is never 0, which is how a pack is told from a tree.
struct zset_pack {
    uint32_t count;
    uint32_t len;
    char bytes[];
};

// Where an entry is. It is stale once the pack changes.
struct zset_pack_place {
    size_t offset, rank;
};

// Of entries that are in order. NULL if a member is repeated.
struct zset_pack *zset_pack_build(const struct zset_entry *entries, size_t count);

// The member's score and place, or NaN.
double zset_pack_find(const struct zset_pack *pack, struct slice member,
                      struct zset_pack_place *place);
// The first entry that is not below the bound.
struct zset_pack_place zset_pack_seek(const struct zset_pack *pack, struct zset_entry bound,
                                      bool or_equal);
struct zset_pack_place zset_pack_place_of(const struct zset_pack *pack, size_t rank);
void zset_pack_read(const struct zset_pack *pack, size_t first, size_t count,
                    struct zset_entry *entries);

// These return the pack, which may have moved. A member that is added must be new.
struct zset_pack *zset_pack_add(struct zset_pack *pack, struct zset_entry entry);
struct zset_pack *zset_pack_move(struct zset_pack *pack, struct zset_pack_place from,
                                 struct zset_entry entry);
// At least one entry must remain.
struct zset_pack *zset_pack_remove(struct zset_pack *pack, struct zset_pack_place first,
                                   size_t count);
