// Where this front end's waiters queue for keys, whichever worker has them. Nothing blocks
// upstream: a waiter is woken when its key may have changed, and then runs its unit again.
#pragma once

#include <pthread.h>

#include "api/net/loop.h"
#include "base/buffer.h"
#include "containers/ordered.h"

struct lobby {
    // Posted when there is something for lobby_take_untracked.
    struct loop *loop;
    struct task *has_untracked;
    _Atomic size_t waiter_count;

    pthread_mutex_t lock;
    struct ordered keys;
    TAILQ_HEAD(, lobby_key) untracked;
};

struct ticket_request {
    struct loop *loop;
    struct task *woken;
    const struct slice *keys;
    size_t key_count;
    // Those in one lane compete, so only the first is woken. With `data` NULL, it is always woken.
    struct slice lane;
};

struct lobby_ticket;

void lobby_init(struct lobby *lobby, struct loop *loop, struct task *has_untracked);
// Before the first attempt, so that no change falls between that and the wait.
struct lobby_ticket *lobby_enter(struct lobby *lobby, const struct ticket_request *request);
// The attempt found nothing: its keys have to be tracked.
void lobby_wait(struct lobby *lobby, struct lobby_ticket *ticket);
// Passes the wake on. The task is not posted after this.
void lobby_leave(struct lobby *lobby, struct lobby_ticket *ticket);

// For the tracker.
void lobby_wake(struct lobby *lobby, struct slice name);
// The upstream will not tell of this key's next change; or, if `data` is NULL, of any key's.
void lobby_untrack(struct lobby *lobby, struct slice name);
// Appends the keys that wait to be tracked, as encode_bytes does, and counts them as tracked.
void lobby_take_untracked(struct lobby *lobby, struct buffer *names);
