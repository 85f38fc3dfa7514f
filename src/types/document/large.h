// An array or object that is not a single run: a tree of runs, and for an object an index of names.
// A change costs one run and the blocks above it.
#pragma once

#include "types/document/block.h"

#define LARGE_MAX_ITEMS (UINT32_MAX - RUN_MAX_ITEMS)
#define NO_POSITION SIZE_MAX

struct large {
    struct document header;
    struct document *runs;  // run_tree.h
    struct document *index; // name_index.h; a few members have none
    size_t bytes;           // about what it takes, with all that is in it
    uint32_t count;
    uint32_t end; // the position of the next item that is appended
    char link[LINK_SIZE];
};

// NULL unless the value is a large container.
static inline struct large *large_of(struct document_value value) {
    return (struct large *)packed_link(value);
}

static inline struct document_value large_value(const struct large *large) {
    return (struct document_value){large->link, LINK_SIZE};
}

static inline bool large_is_object(const struct large *large) {
    return (uint8_t)*large->link == PACKED_OBJECT_LINK;
}

struct large *large_new(bool is_object);
// As block_own.
struct large *large_own(struct document **slot);

struct document_value large_get(const struct large *large, size_t position);
// The position of a member, or NO_POSITION; and its value.
size_t large_find(const struct large *large, struct slice name, struct document_value *value);

// These need a container that is not shared, and retain the links that they add.

// Adds a copy of a run that is not empty.
void large_append_run(struct large *large, struct document_value bytes, bool has_links);
// In an object, an item may replace one of its name or go at the end, and one may be removed.
void large_splice(struct large *large, struct splice splice);
// Replaces a value with another of the same length. Neither is a link.
void large_overwrite(struct large *large, size_t position, struct document_value value);
// The large container at a position, which may then be changed. Add its growth to `bytes`.
struct large *large_own_child(struct large *large, size_t position);
