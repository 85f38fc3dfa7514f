// The sorted set: distinct members in order of score, then of their bytes. A small one is packed in
// one block ("listpack"); a larger one is a counted tree with an index of members ("btree").
//
// NULL is the empty set. Members that go in are copied, and those that come out are borrowed until
// the set next changes. A score is never NaN, and -0 is kept as 0. A rank counts from 0, lowest
// first. No result depends on the encoding, except the order of a scan.
#pragma once

#include "types/value.h"

struct zset_entry {
    struct slice member;
    double score;
};

static inline int zset_entry_compare(const struct zset_entry *a, const struct zset_entry *b) {
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    return slice_compare(a->member, b->member);
}

void zset_free(struct zset *zset);
size_t zset_size(const struct zset *zset);
bool zset_is_packed(const struct zset *zset);

// These return false, or NaN, if there is no such member.
double zset_score(const struct zset *zset, struct slice member);
bool zset_rank(const struct zset *zset, struct slice member, size_t *rank, double *score);
bool zset_remove(struct zset **zset, struct slice member);

// Conditions on zset_put, as in ZADD.
enum zset_put_flag {
    ZSET_ONLY_NEW = 1 << 0,
    ZSET_ONLY_EXISTING = 1 << 1,
    ZSET_ONLY_GREATER = 1 << 2, // these two still add a new member
    ZSET_ONLY_LESS = 1 << 3,
    ZSET_INCREMENT = 1 << 4,
};

enum zset_outcome {
    ZSET_ADDED,
    ZSET_MOVED,
    ZSET_UNCHANGED,    // it had that score
    ZSET_SKIPPED,      // by a condition
    ZSET_NOT_A_NUMBER, // the increment would have given NaN
};

// Adds the member or changes its score. After an increment `*score` is the sum.
enum zset_outcome zset_put(struct zset **zset, struct slice member, double *score, unsigned flags);
// Removes `count` members from rank `first`, all of which exist.
void zset_remove_ranks(struct zset **zset, size_t first, size_t count);

// Value mutators (see journal.h): the same, for a sorted set that a key holds.
enum zset_outcome zset_value_put(struct value *value, struct slice member, double *score,
                                 unsigned flags);
bool zset_value_remove(struct value *value, struct slice member);
void zset_value_remove_ranks(struct value *value, size_t first, size_t count);

// How many members come before this entry or equal it.
size_t zset_count_through(const struct zset *zset, struct zset_entry entry);
// How many members come before a bound; those that equal it count if `or_equal`.
size_t zset_count_below_score(const struct zset *zset, double score, bool or_equal);
// Meaningful when the order of the scores is also that of the members, as when all are equal.
size_t zset_count_below_member(const struct zset *zset, struct slice member, bool or_equal);

// These take ranks that exist.
void zset_read(const struct zset *zset, size_t first, size_t count, struct zset_entry *entries);
struct zset_entry zset_at(const struct zset *zset, size_t rank);

#define ZSET_BATCH 64

// Reads a run of ranks a batch at a time, so that the cache misses of a batch overlap.
struct zset_reader {
    const struct zset *zset;
    size_t first, count; // the ranks that are not in the batch yet
    bool descending;
    size_t taken, filled;
    struct zset_entry batch[ZSET_BATCH];
};

// Over `count` members from rank `first`, all of which exist; last to first if `descending`.
void zset_reader_start(struct zset_reader *reader, const struct zset *zset, size_t first,
                       size_t count, bool descending);
bool zset_reader_refill(struct zset_reader *reader);

// NULL after the last. The entry itself lasts until the next call.
static inline const struct zset_entry *zset_reader_next(struct zset_reader *reader) {
    if (reader->taken == reader->filled && !zset_reader_refill(reader))
        return NULL;
    size_t index = reader->taken++;
    return &reader->batch[reader->descending ? reader->filled - 1 - index : index];
}

typedef void zset_visitor(void *context, struct zset_entry entry);

// Visits a few members and returns the next cursor; 0 starts and ends a walk. A member that exists
// throughout a walk is visited at least once.
uint64_t zset_scan(const struct zset *zset, uint64_t cursor, zset_visitor *visit, void *context);

// Puts entries in a set's order. Cheap if they already are.
void zset_sort(struct zset_entry *entries, size_t count);
// A new set of entries that are in order, in linear time. NULL if there are none, or if a member
// is repeated.
struct zset *zset_from_sorted(const struct zset_entry *entries, size_t count);

// Appends one member of the saved form to a `struct buffer`.
void zset_save_entry(void *out, struct zset_entry entry);
struct saver *zset_start_saver(const struct value *value);
