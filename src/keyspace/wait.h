// Clients that block on keys, as in BLPOP. A waiter holds no thread: it is put in a queue under the
// lock of its failed pop, and when it is woken its own worker runs the pop again.
#pragma once

#include <stdint.h>

#include "base/value_type.h"

struct key;
struct lock_scope;

// Each change of a key wakes all its waiters of TYPE_NONE, but only the oldest in a named subqueue.
struct wait {
    const struct slice *keys;
    size_t key_count;
    enum value_type type;  // what a key must become
    struct slice subqueue; // waiters that compete for items share one, such as a consumer group
    bool shared;           // it only reads, so its whole subqueue is woken and not just the oldest
    bool by_name;          // woken by wait_wake_subqueue, and not by new items
    int64_t recheck_ms;    // if not 0: run again after this long, even without a wake-up
};

struct waiter {
    // Called on any thread, with a stripe locked. It must only signal the waiter's own thread.
    void (*wake)(struct waiter *waiter);
    bool gives_way; // its units let waiters that have been woken go first: see engine_run
    // Private. Zero at first, and only the waiter's own thread reads them.
    struct wait_link *links;
    size_t link_count;
    unsigned long long stripes;
};

// Queues the waiter on each key. One that is queued already keeps its places.
void wait_join(struct lock_scope *scope, struct waiter *waiter, const struct wait *wait);
// What arrives while someone waits is theirs, from the wake-up until their unit has run again.
// These say whether that is so now: of an older waiter in one of this one's subqueues; or of any
// waiter on the key whose `type` has its bit in `types`.
bool wait_is_behind(const struct lock_scope *scope, const struct waiter *waiter);
bool wait_is_owed(const struct lock_scope *scope, struct slice key, unsigned types);
// Wakes all who wait `by_name` in this subqueue of the key.
void wait_wake_subqueue(const struct key *key, struct slice name);
// Dequeues the waiter, and wakes the next one if the key still has items. The scope must hold
// `waiter->stripes`.
void wait_leave(struct lock_scope *scope, struct waiter *waiter);
