// A hash table of pointers to items that hold their own keys, at 8 to 12 bytes an item. It grows
// and shrinks a few buckets at a time, so no call takes long.
//
// Items are aligned to 4 bytes and stay their owner's. `hash` is always digest_keyed of the key;
// its top bits may be the same for all. A `struct table` may be moved by copying it.
#pragma once

#include "base/member_use.h"
#include "base/random.h"
#include "base/slice.h"

typedef struct slice table_key_fn(const void *item);
typedef void table_visitor(void *context, void *item);

struct table_array {
    struct table_bucket *buckets;
    uint32_t count;
    uint32_t stride; // from a full bucket to the one that takes its overflow
};

struct table {
    struct table_array current;
    struct table_array next; // during a resize
    uint32_t moved;          // items at positions below this are in `next`
    uint32_t far;            // items that are many strides from home
    uint64_t salt;
    size_t size;
    table_key_fn *key_of;
};

void table_init(struct table *table, table_key_fn *key_of);
// Leaves the table empty and usable. `free_item` may be NULL.
void table_free(struct table *table, void (*free_item)(void *item));

static inline size_t table_size(const struct table *table) {
    return table->size;
}

// Where a key lies in the order of a scan, whose cursor is a position. It changes only once the
// table has been empty.
static inline uint32_t table_position(const struct table *table, uint64_t hash) {
    return (uint32_t)(hash * table->salt >> 32);
}

// The bytes of the buckets alone.
size_t table_allocated(const struct table *table);
// The bytes of items that are blocks from base/memory.h, estimated from a sample.
size_t table_items_allocated(const struct table *table);

void *table_find(const struct table *table, struct slice key, uint64_t hash);
// No item with the same key may be in the table.
void table_insert(struct table *table, void *item, uint64_t hash);
// These two look for the pointer, which must be in the table, and never read through it. They may
// read the keys of other items.
void table_replace(struct table *table, const void *old, void *item, uint64_t hash);
void table_remove(struct table *table, const void *item, uint64_t hash);

// Makes room for `count` items in all, at once.
void table_reserve(struct table *table, size_t count);
// How many buckets it has, or will have after the resize that is under way.
uint32_t table_buckets(const struct table *table);
// Goes back to an earlier number of buckets, if it has grown since and its items fit. That costs
// about as much as the growth has.
void table_undo_growth(struct table *table, uint32_t buckets);
// Advances an incremental resize by `steps` of a few dozen items each. True while more remains.
bool table_rehash(struct table *table, size_t steps);

// For overlapping the cache misses of several lookups: first the bucket, and later the item.
void table_prefetch(const struct table *table, uint64_t hash);
void table_prefetch_item(const struct table *table, uint64_t hash);
// Both, for the names of up to PREFETCH_WINDOW uses. It leaves their hashes in `hashes`.
void table_prefetch_members(const struct table *table, const struct member_use *uses, size_t count,
                            uint64_t *hashes);

// Visits a few items and returns the next cursor, which is below 2^32; 0 starts and ends a walk. An
// item that is there throughout is visited exactly once. The
// visitor must not insert or remove.
uint64_t table_scan(const struct table *table, uint64_t cursor, table_visitor *visit,
                    void *context);
// Whether a walk that has reached `cursor` is past the place of this hash.
bool table_scan_has_passed(const struct table *table, uint64_t cursor, uint64_t hash);
// Each item is equally likely. NULL if there are none.
void *table_random(const struct table *table, struct random *random);

// The fastest way over all items. Start it as {table}; nothing may be inserted or removed
// meanwhile.
struct table_iterator {
    const struct table *table;
    size_t bucket;
    unsigned slot;
};

// NULL after the last.
void *table_next(struct table_iterator *iterator);

// For base/defrag.h. Returns where the item is afterwards.
typedef void *table_mover(void *context, void *item);
// A step of a scan that moves the items. `move` is NULL if each is a block with no other pointers.
uint64_t table_defrag(struct table *table, uint64_t cursor, table_mover *move, void *context);
// Part of the first step.
void table_defrag_buckets(struct table *table);
