// The clients of all workers that are blocked on keys. Nothing blocks
// upstream: a waiter is woken when its key may have changed, and then runs its unit again.
#pragma once

#include <pthread.h>

#include "api/net/loop.h"
#include "base/buffer.h"
#include "containers/ordered.h"

struct blocked_keys {
    // `has_untracked` is posted when there are keys for blocked_take_untracked.
    struct loop *loop;
    struct task *has_untracked;
    _Atomic size_t waiter_count;

    pthread_mutex_t lock;
    struct ordered keys;
    TAILQ_HEAD(, blocked_key) untracked;
};

struct block_request {
    struct loop *loop;
    struct task *woken;
    const struct slice *keys;
    size_t key_count;
    // Clients that give the same name compete for a key's items, so only the first of them is
    // woken. If `data` is NULL, the client takes nothing from others, and every change wakes it.
    struct slice queue;
    bool observes; // it only watches the keys, so `waiter_count` leaves it out
};

struct blocked_client;

void blocked_init(struct blocked_keys *blocked, struct loop *loop, struct task *has_untracked);
// Call it before the first attempt, so that no change is missed between the attempt and the wait.
struct blocked_client *blocked_add(struct blocked_keys *blocked,
                                   const struct block_request *request);
// The attempt found nothing: its keys have to be tracked.
void blocked_wait(struct blocked_keys *blocked, struct blocked_client *client);
// Whether it is the oldest in the queue of its first key.
bool blocked_is_first(struct blocked_keys *blocked, const struct blocked_client *client);
// Wakes the next client in each queue. This client's task is not posted afterwards.
void blocked_remove(struct blocked_keys *blocked, struct blocked_client *client);

// For the tracker.
void blocked_wake(struct blocked_keys *blocked, struct slice name);
// The upstream will not tell of this key's next change; or, if `data` is NULL, of any key's.
void blocked_untrack(struct blocked_keys *blocked, struct slice name);
// Appends the keys that wait to be tracked, as encode_bytes does, and counts them as tracked.
void blocked_take_untracked(struct blocked_keys *blocked, struct buffer *names);
