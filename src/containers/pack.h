// A sequence of byte strings in one block, which can be read from either end:
//
//     | label, count, len | length bytes length | length bytes length | ...
//
// An item under 128 bytes costs two more. NULL is the empty pack, and memory_free frees one. A
// place in a pack is a byte offset: 0 is the first item, and pack_end is after the last.
#pragma once

#include "base/codec.h"

#define PACK_MAX_COUNT ((1u << 24) - 1)

struct pack {
    uint8_t label; // the owner's, to tell a pack from its other encodings; 0 at first
    uint32_t count : 24;
    uint32_t len;
    char data[];
};

static inline size_t pack_count(const struct pack *pack) {
    return pack ? pack->count : 0;
}

static inline size_t pack_end(const struct pack *pack) {
    return pack ? pack->len : 0;
}

// What an item of `len` bytes adds to a pack.
static inline size_t pack_item_size(size_t len) {
    return LIKELY(len < 0x80) ? len + 2 : len + 2 * varint_size(len);
}

// Returns the item at `*at`, and moves `*at` past it. It is valid until the pack changes.
static inline struct slice pack_next(const struct pack *pack, size_t *at) {
    uint64_t len;
    const char *bytes = varint_read(pack->data + *at, &len);
    *at += pack_item_size(len);
    return (struct slice){bytes, len};
}

// Returns the item before `*at`, and moves `*at` onto it.
struct slice pack_previous(const struct pack *pack, size_t *at);
// The place of the item with this index, or the end. Walks from the nearer end.
size_t pack_seek(const struct pack *pack, size_t index);
// Compares the first of each `stride` items. Returns a place, or the end if none is equal.
size_t pack_find(const struct pack *pack, struct slice item, size_t stride);

struct pack *pack_copy(const struct pack *pack);

// Replaces `removed` items from `at` with `added` others, which must not lie in this pack. The pack
// may move; it is not freed when it becomes empty.
void pack_splice(struct pack **pack, size_t at, size_t removed, const struct slice *items,
                 size_t added);

static inline void pack_append(struct pack **pack, struct slice item) {
    pack_splice(pack, pack_end(*pack), 0, &item, 1);
}

static inline void pack_replace(struct pack **pack, size_t at, struct slice item) {
    pack_splice(pack, at, 1, &item, 1);
}

static inline void pack_remove(struct pack **pack, size_t at, size_t count) {
    pack_splice(pack, at, count, NULL, 0);
}
