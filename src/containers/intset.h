// A sorted set of 64-bit integers, at 2 bytes each when they are close together and little over 8
// when they are not. NULL is the empty set.
#pragma once

#include <stdbool.h>

#include "base/random.h"

// A set's first byte is always this, so that its owner can tell it from other encodings.
#define INTSET_LABEL 0xff
#define INTSET_CHUNK_MAX 512

struct intset;

void intset_free(struct intset *set);
struct intset *intset_copy(const struct intset *set);
size_t intset_size(const struct intset *set);
// Estimated from a sample when the set is large.
size_t intset_allocated(const struct intset *set);
// Moves some blocks of a set that is not empty (base/defrag.h). 0 starts and ends a walk.
uint64_t intset_defrag(struct intset **set, uint64_t cursor);

bool intset_contains(const struct intset *set, int64_t value);
// These return whether the set changed.
bool intset_add(struct intset **set, int64_t value);
bool intset_remove(struct intset **set, int64_t value);
// Each member is equally likely. The set is not empty.
int64_t intset_random(const struct intset *set, struct random *random);

// Reads members in ascending order, a batch at a time. The set must not change meanwhile.
struct intset_reader {
    const struct intset *set;
    size_t next_chunk;
    size_t taken, filled;
    int64_t batch[INTSET_CHUNK_MAX];
};

// At the first member that is not below `from`.
void intset_reader_start(struct intset_reader *reader, const struct intset *set, int64_t from);
// Makes sure that the batch has a member that is not taken. False if there are no more.
bool intset_reader_fill(struct intset_reader *reader);

static inline bool intset_reader_next(struct intset_reader *reader, int64_t *value) {
    if (reader->taken == reader->filled && !intset_reader_fill(reader))
        return false;
    *value = reader->batch[reader->taken++];
    return true;
}

// Adds up to INTSET_CHUNK_MAX ascending values, all above the set's largest. The fast way to build
// a set, if the batches are full.
void intset_append(struct intset **set, const int64_t *values, size_t count);
