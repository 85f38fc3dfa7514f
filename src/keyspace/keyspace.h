// All the keys, split by hash into stripes that each have their own lock.
//
// Lock order: stripes in ascending order, all taken at once by a lock scope; then anything else.
#pragma once

#include <sys/queue.h>

#include "base/digest.h"
#include "base/mutex.h"
#include "containers/table.h"
#include "keyspace/deadlines.h"
#include "keyspace/key.h"

#define STRIPE_COUNT 64 // so that a set of stripes is one word
#define ALL_STRIPES UINT64_MAX
#define STAMPS_PER_STRIPE 256

// Everything in it is guarded by its lock.
struct stripe {
    _Alignas(64) struct mutex lock;
    struct table tables[SPACE_COUNT];
    uint64_t latest_stamp;
    struct table waits; // a wait_queue for each key that has waiters
    size_t expiring;    // visible keys with a deadline
    uint64_t expired, evicted;
    LIST_HEAD(, saver) savers; // of the large values that a snapshot is part-way through

    // The log position of the last write, by key hash. Finer than the stripe, so that a read seldom
    // waits for the disk because of another key.
    uint64_t stamps[STAMPS_PER_STRIPE];
};

// Kept apart, because --eviction ttl may take only keys of the first kind.
enum deadline_kind { DEADLINES_OF_KEYS, DEADLINES_OF_ITEMS, DEADLINES_OF_HIDDEN, DEADLINE_KINDS };

struct keyspace {
    struct stripe stripes[STRIPE_COUNT];
    // Each is guarded by its stripe. They lie together so that the earliest is quick to find.
    struct deadlines deadlines[DEADLINE_KINDS][STRIPE_COUNT];
    // The latest time that any scope has had. It goes back only under every lock: see
    // engine/time.c.
    _Alignas(64) _Atomic int64_t latest_time;
    const struct clock *clock;
    struct reclaimer *reclaimer;
    _Atomic size_t hidden_bytes; // the memory of all hidden keys
    size_t scratch_limit;        // of the process, which a snapshot's copies must keep to
    bool counts_uses;            // entries record how often they are used, and not only when

    // These change only under every lock. A snapshot flips `epoch`. An entry that still has the old
    // one is passed to `preserve`, with its stripe locked, before it is changed or deleted. The key
    // may have expired.
    bool epoch;
    void (*preserve)(void *context, const struct key *key);
    void *preserve_context;
    // No later than any deadline of which an entry holds only the low bits: see entry.h.
    int64_t deadline_base;
};

struct keyspace *keyspace_new(const struct clock *clock);
void keyspace_free(struct keyspace *keyspace);

static inline unsigned stripe_index(uint64_t hash) {
    return (unsigned)(hash >> 58);
}

static inline struct stripe *keyspace_stripe(struct keyspace *keyspace, uint64_t hash) {
    return &keyspace->stripes[stripe_index(hash)];
}

static inline uint64_t *stripe_stamp(struct stripe *stripe, uint64_t hash) {
    return &stripe->stamps[(hash >> 50) % STAMPS_PER_STRIPE];
}

// The stripe of this key, as a set with one bit.
static inline uint64_t stripes_of(struct slice name) {
    return UINT64_C(1) << stripe_index(digest_keyed(name));
}
