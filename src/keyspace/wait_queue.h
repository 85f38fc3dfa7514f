// The waiters of a key are in one queue, which has a subqueue (a FIFO list) for each kind of wait:
//
// key ─ queue ─ subqueue ─ link, link, ...   oldest first
//             └ subqueue ─ link, ...
//
// All of it is scratch memory, so that waiting never evicts a key. For the keyspace's own files.
#pragma once

#include <sys/queue.h>

#include "keyspace/wait.h"

struct wait_link {
    TAILQ_ENTRY(wait_link) siblings;
    struct waiter *waiter;
    struct subqueue *subqueue;
};

struct subqueue {
    LIST_ENTRY(subqueue) siblings;
    TAILQ_HEAD(, wait_link) links;
    struct wait_queue *queue;
    enum value_type type;
    bool shared, by_name;
    bool is_owed;       // its oldest waiter has been woken for something, and has yet to look
    int64_t expires_at; // for a subqueue of locks: when the key may be gone with no wake-up, or 0
    size_t name_len;
    char name[];
};

struct wait_queue {
    LIST_HEAD(, subqueue) subqueues;
    uint64_t hash;
    size_t name_len;
    char name[];
};

// Whether its waiters queue for the key to be absent, as clients that want a lock do.
static inline bool subqueue_is_lock(const struct subqueue *subqueue) {
    return subqueue->type == TYPE_NONE && subqueue->name_len;
}

static inline bool subqueue_is_named(const struct subqueue *subqueue, struct slice name) {
    return slice_equal((struct slice){subqueue->name, subqueue->name_len}, name);
}

// Wakes its oldest waiter, or all.
void subqueue_wake(struct subqueue *subqueue, bool all);
// A table_key_fn.
struct slice wait_queue_name(const void *queue);
// The key has changed; TYPE_NONE means absent. `gained` if it may have new items although it
// existed. `queue` may be NULL. If the change may be rolled back, nobody is woken until it is kept.
void wait_queue_notify(struct lock_scope *scope, struct wait_queue *queue, enum value_type before,
                       enum value_type after, bool gained);
