// Waiting for keys. A waiter holds no thread: it is put in a queue under the lock of its failed
// pop, and when it is woken its own worker runs the pop again.
#pragma once

#include <stdint.h>

#include "base/value_type.h"

struct key;
struct lock_scope;

struct wait {
    const struct slice *keys;
    size_t key_count;
    enum value_type type; // what a key must become; TYPE_NONE is woken by every change
    struct slice lane;    // those who compete for the same items share a lane: a consumer group
    bool shared;          // takes nothing, so all in its lane are woken and not only the oldest
    bool by_name;         // woken by wait_wake_lane, and not by new items
    int64_t recheck_ms;   // if not 0: time alone may have brought something after this long
};

struct waiter {
    // Called on any thread, with a stripe locked. It must only pass the word on.
    void (*wake)(struct waiter *waiter);
    // The keyspace's. Zero at first, and only the waiter's own thread reads them.
    struct wait_link *links;
    size_t link_count;
    unsigned long long stripes;
};

// Queues the waiter on each key. One that is queued already keeps its places.
void wait_join(struct lock_scope *scope, struct waiter *waiter, const struct wait *wait);
// Wakes all who wait `by_name` in this lane of the key.
void wait_wake_lane(const struct key *key, struct slice name);
// Passes on any wake that the waiter was given. The transaction must hold `waiter->stripes`.
void wait_leave(struct lock_scope *scope, struct waiter *waiter);
