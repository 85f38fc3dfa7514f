#include "keyspace/wait_queue.h"

#include "keyspace/lock_scope.h"

struct slice wait_queue_name(const void *queue) {
    const struct wait_queue *self = queue;
    return (struct slice){self->name, self->name_len};
}

void subqueue_wake(struct subqueue *subqueue, bool all) {
    subqueue->is_owed |= !all;
    struct wait_link *link;
    TAILQ_FOREACH (link, &subqueue->links, siblings) {
        link->waiter->wake(link->waiter);
        if (!all)
            break;
    }
}

struct deferred_wake {
    struct subqueue *subqueue;
    bool all;
};

static void wake_deferred(void *payload) {
    const struct deferred_wake *deferred = payload;
    subqueue_wake(deferred->subqueue, deferred->all);
}

static void wake_on_commit(struct lock_scope *scope, struct subqueue *subqueue, bool all) {
    if (scope->rollback.depth)
        UNDO_PUSH(&scope->rollback.log, NULL, wake_deferred, struct deferred_wake, subqueue, all);
    else
        subqueue_wake(subqueue, all);
}

void wait_queue_notify(struct lock_scope *scope, struct wait_queue *queue, enum value_type before,
                       enum value_type after, bool gained) {
    if (!queue)
        return;
    struct subqueue *subqueue;
    LIST_FOREACH (subqueue, &queue->subqueues, siblings) {
        // Deleting a stream deletes its groups, whose blocked readers must then get an error.
        bool in_group = subqueue->type == TYPE_STREAM && (!subqueue->shared || subqueue->by_name);
        bool group_gone = in_group && before == TYPE_STREAM && after != before;
        if (subqueue->type == TYPE_NONE || group_gone)
            wake_on_commit(scope, subqueue, !subqueue_is_lock(subqueue));
        else if (subqueue->type == after && !subqueue->by_name && (gained || after != before))
            wake_on_commit(scope, subqueue, subqueue->shared);
    }
}

void wait_wake_subqueue(const struct key *key, struct slice name) {
    const struct table *waits = &keyspace_stripe(key->scope->keyspace, key->hash)->waits;
    struct wait_queue *queue = table_size(waits) ? table_find(waits, key->name, key->hash) : NULL;
    if (!queue)
        return;
    struct subqueue *subqueue;
    LIST_FOREACH (subqueue, &queue->subqueues, siblings)
        if (subqueue->by_name && subqueue_is_named(subqueue, name))
            wake_on_commit(key->scope, subqueue, true);
}
