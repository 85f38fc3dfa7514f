// Observers are told of every change to some keys. Unlike blocked clients they run no unit.
#include "engine/state.h"
#include "keyspace/store.h"

static void lock_keys(struct engine_worker *worker, const struct slice *keys, size_t count) {
    uint64_t stripes = 0;
    for (size_t i = 0; i < count; i++)
        stripes |= stripes_of(keys[i]);
    worker_begin(worker, stripes);
}

void engine_observe(struct engine_worker *worker, const struct slice *keys, size_t count,
                    struct waiter *waiter) {
    if (waiter->links || !engine_is_ready(worker->engine))
        return;
    lock_keys(worker, keys, count);
    wait_join(&worker->dispatch.scope, waiter, &(struct wait){keys, count, TYPE_NONE});
    worker_commit(worker);
}

void engine_stop_observing(struct engine_worker *worker, struct waiter *waiter) {
    if (!waiter->links)
        return;
    worker_begin(worker, waiter->stripes);
    wait_leave(&worker->dispatch.scope, waiter);
    worker_commit(worker);
}

int64_t engine_next_expiry(struct engine_worker *worker, const struct slice *keys, size_t count) {
    struct lock_scope *scope = &worker->dispatch.scope;
    int64_t deadline = NO_DEADLINE;
    if (!engine_is_ready(worker->engine))
        return -1;
    lock_keys(worker, keys, count);
    for (size_t i = 0; i < count; i++) {
        const struct key *key = key_inspect(scope, keys[i]);
        if (key->exists)
            deadline = MIN(deadline, store_next_deadline(key));
    }
    int64_t left = deadline == NO_DEADLINE ? -1 : MAX(deadline - scope->now, 0);
    worker_commit(worker);
    return left;
}
