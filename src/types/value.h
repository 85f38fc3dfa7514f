// What a key holds, and what the keyspace needs from every type. Types take no locks and make no
// replies.
#pragma once

#include "base/clock.h"
#include "base/member_use.h"
#include "base/registry.h"
#include "base/value_type.h"
#include "types/packing.h"
#include "types/string.h"

#define COLLECTION_MAX_SIZE UINT32_MAX

// A collection is one pointer, which its functions may change, and NULL while it is empty.
struct value {
    enum value_type type;
    union {
        struct string string;
        void *object;
        struct hash *hash;
        struct deque *list;
        struct set *set;
        struct zset *zset;
        struct stream *stream;
        struct document *document;
        struct vector_set *vectors;
    };
    struct journal *journal; // usually NULL: see journal.h
};

// All that the engine knows of a type. `object` is never NULL. A string is not an object, so its
// class has only `info` and `start_saver`.
struct value_class {
    struct value_type_info info; // first, so that base/value_type.c can read the class as one
    bool outlives_items;         // the key stays when its size falls to 0, as a stream's does
    void (*free)(void *object);
    size_t (*size)(const void *object);      // items, in constant time
    size_t (*allocated)(const void *object); // bytes; may be estimated from a sample
    const char *(*encoding)(const void *object);
    // The saved form is part of the file format. It describes content, so that encodings and their
    // limits can change freely. `load` trusts nothing: on bad input it fails the decoder, and
    // returns NULL or something that `free` can take.
    void (*save)(const void *object, struct buffer *out);
    void *(*load)(struct decoder *in);
    // For a type that can do better than saving and loading. NULL where it cannot.
    void *(*copy)(const void *object);
    // The rest may be NULL too.

    // Starts to save the value in slices, or returns NULL: see saver.h.
    struct saver *(*start_saver)(const struct value *value);
    // For a type whose mutators find the journal in the object. `journal` may be NULL.
    void (*set_journal)(void *object, struct journal *journal);
    // About how many allocations freeing it takes, if `size` is no guide to that.
    size_t (*blocks)(const void *object);
    // Starts to fetch what these uses will read. There are at most PREFETCH_WINDOW.
    void (*prefetch)(const void *object, const struct member_use *uses, size_t count);
    // The hash table of its items, or NULL: a rollback takes back its growth.
    struct table *(*table)(void *object);
    // Passes some of its blocks through base/defrag.h, and returns a cursor for the next call; 0
    // starts and ends a walk. Any cursor is safe. Without this, only a small value is moved.
    uint64_t (*defrag)(struct value *value, uint64_t cursor);
    // That move is a copy. This gives the copy whatever matters that the saved form leaves out.
    void (*inherit)(void *copy, const void *original);

    // For a type whose items have deadlines: no later than the earliest, in constant time. And
    // removing those that are before `now`. It may free only `limit` of them, and hide the others,
    // which still count for `next_deadline`.
    int64_t (*next_deadline)(const void *object);
    void (*expire)(struct value *value, int64_t now, size_t limit);
};

// A build in which a type has no class, or a class lacks a required function, stops at start-up.
#define REGISTER_VALUE_CLASS(class) REGISTRY_ADD(value_classes, class)

// Set at start-up only.
extern struct packing_limits packing_limits;

const struct value_class *value_class_of(enum value_type type);

// Leaves an empty value of the same type.
void value_free(struct value *value);
// Whether a key that holds it should go.
bool value_is_empty(const struct value *value);
// Items, or the bytes of a string.
size_t value_size(const struct value *value);
size_t value_allocated(const struct value *value);
// About how many allocations a collection has.
size_t value_blocks(const struct value *value);
// NULL unless its items are in a hash table.
struct table *value_table(const struct value *value);
// Tells a stream or a vector set where to record its changes, or with NULL to stop.
void value_share_journal(const struct value *value, struct journal *journal);
const char *value_encoding(const struct value *value);
int64_t value_next_deadline(const struct value *value);
void value_expire(struct value *value, int64_t now, size_t limit);

// For a value whose key is not open, and that has no saver: see the class's `defrag`.
uint64_t value_defrag(struct value *value, uint64_t cursor);

void value_save(const struct value *value, struct buffer *out);
// A short string borrows from the input. On bad input it fails the decoder and holds nothing.
struct value value_load(struct decoder *in);
// A short string is copied to `scratch`.
struct value value_copy(const struct value *value, struct arena *scratch);
