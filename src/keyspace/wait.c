#include "keyspace/wait.h"

#include "base/memory.h"
#include "keyspace/lock_scope.h"
#include "keyspace/wait_queue.h"

static struct wait_queue *queue_for(struct keyspace *keyspace, struct slice name) {
    uint64_t hash = digest_keyed(name);
    struct table *waits = &keyspace_stripe(keyspace, hash)->waits;
    struct wait_queue *queue = table_find(waits, name, hash);
    if (queue)
        return queue;
    queue = memory_resize_scratch(NULL, sizeof *queue + name.len);
    *queue = (struct wait_queue){.hash = hash, .name_len = name.len};
    slice_copy_to(queue->name, name);
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    table_insert(waits, queue, hash);
    memory_set_use(use);
    return queue;
}

static struct subqueue *subqueue_for(struct wait_queue *queue, const struct wait *wait) {
    struct subqueue *subqueue;
    LIST_FOREACH (subqueue, &queue->subqueues, siblings)
        if (subqueue->type == wait->type && subqueue->shared == wait->shared &&
            subqueue->by_name == wait->by_name && subqueue_is_named(subqueue, wait->subqueue))
            return subqueue;
    subqueue = memory_resize_scratch(NULL, sizeof *subqueue + wait->subqueue.len);
    *subqueue = (struct subqueue){.queue = queue,
                                  .type = wait->type,
                                  .shared = wait->shared,
                                  .by_name = wait->by_name,
                                  .name_len = wait->subqueue.len};
    slice_copy_to(subqueue->name, wait->subqueue);
    TAILQ_INIT(&subqueue->links);
    LIST_INSERT_HEAD(&queue->subqueues, subqueue, siblings);
    return subqueue;
}

static void add_links(struct lock_scope *scope, struct waiter *waiter, const struct wait *wait) {
    waiter->links = memory_resize_scratch(NULL, wait->key_count * sizeof *waiter->links);
    waiter->link_count = wait->key_count;
    for (size_t i = 0; i < wait->key_count; i++) {
        struct subqueue *subqueue = subqueue_for(queue_for(scope->keyspace, wait->keys[i]), wait);
        waiter->links[i] = (struct wait_link){.waiter = waiter, .subqueue = subqueue};
        TAILQ_INSERT_TAIL(&subqueue->links, &waiter->links[i], siblings);
        waiter->stripes |= UINT64_C(1) << stripe_index(subqueue->queue->hash);
    }
}

void wait_join(struct lock_scope *scope, struct waiter *waiter, const struct wait *wait) {
    if (!waiter->links)
        add_links(scope, waiter, wait);
    for (size_t i = 0; i < waiter->link_count; i++) {
        struct subqueue *subqueue = waiter->links[i].subqueue;
        if (TAILQ_FIRST(&subqueue->links)->waiter != waiter)
            continue;
        subqueue->is_owed = false;
        subqueue->expires_at =
            subqueue_is_lock(subqueue) && wait->recheck_ms ? scope->now + wait->recheck_ms : 0;
    }
}

static bool is_owed(const struct lock_scope *scope, struct subqueue *subqueue) {
    if (subqueue->expires_at && subqueue->expires_at <= scope->now && !subqueue->is_owed)
        subqueue_wake(subqueue, false);
    return subqueue->is_owed;
}

bool wait_is_behind(const struct lock_scope *scope, const struct waiter *waiter) {
    for (size_t i = 0; i < waiter->link_count; i++) {
        struct subqueue *subqueue = waiter->links[i].subqueue;
        if (TAILQ_FIRST(&subqueue->links)->waiter != waiter && is_owed(scope, subqueue))
            return true;
    }
    return false;
}

bool wait_is_owed(const struct lock_scope *scope, struct slice key, unsigned types) {
    uint64_t hash = digest_keyed(key);
    const struct table *waits = &keyspace_stripe(scope->keyspace, hash)->waits;
    const struct wait_queue *queue = table_size(waits) ? table_find(waits, key, hash) : NULL;
    for (struct subqueue *subqueue = queue ? LIST_FIRST(&queue->subqueues) : NULL; subqueue;
         subqueue = LIST_NEXT(subqueue, siblings))
        if (types >> subqueue->type & 1 && is_owed(scope, subqueue))
            return true;
    return false;
}

// The next waiter looks even if nothing is owed, because it may have to set a timer.
static void pass_wake_on(struct lock_scope *scope, struct subqueue *subqueue) {
    if (subqueue->shared || (subqueue->type == TYPE_NONE && !subqueue_is_lock(subqueue)))
        return;
    if (subqueue_is_lock(subqueue) ||
        key_inspect(scope, wait_queue_name(subqueue->queue))->value.type == subqueue->type) {
        struct waiter *next = TAILQ_FIRST(&subqueue->links)->waiter;
        next->wake(next);
    } else {
        subqueue->is_owed = false;
    }
}

static void unlink_from_subqueue(struct lock_scope *scope, struct wait_link *link) {
    struct subqueue *subqueue = link->subqueue;
    struct wait_queue *queue = subqueue->queue;
    bool was_oldest = TAILQ_FIRST(&subqueue->links) == link;
    TAILQ_REMOVE(&subqueue->links, link, siblings);
    if (!TAILQ_EMPTY(&subqueue->links)) {
        if (was_oldest)
            pass_wake_on(scope, subqueue);
        return;
    }
    LIST_REMOVE(subqueue, siblings);
    memory_free_scratch(subqueue);
    if (LIST_EMPTY(&queue->subqueues)) {
        enum memory_use use = memory_set_use(MEMORY_SCRATCH);
        table_remove(&keyspace_stripe(scope->keyspace, queue->hash)->waits, queue, queue->hash);
        memory_set_use(use);
        memory_free_scratch(queue);
    }
}

void wait_leave(struct lock_scope *scope, struct waiter *waiter) {
    for (size_t i = 0; i < waiter->link_count; i++)
        unlink_from_subqueue(scope, &waiter->links[i]);
    memory_free_scratch(waiter->links);
    waiter->links = NULL;
    waiter->link_count = 0;
    waiter->stripes = 0;
}
