// The waiters of a key are in one queue, which has a subqueue (a FIFO list) for each kind of wait:
//
// key ─ queue ─ subqueue ─ link, link, ...   oldest first
//             └ subqueue ─ link, ...
//
// All of it is scratch memory, so that waiting never evicts a key.
#include "keyspace/wait.h"

#include <sys/queue.h>

#include "base/memory.h"
#include "keyspace/lock_scope.h"
#include "keyspace/wait_queue.h"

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

struct slice wait_queue_name(const void *queue) {
    const struct wait_queue *self = queue;
    return (struct slice){self->name, self->name_len};
}

// Those that wait in line for a key to be absent.
static bool is_lock(const struct subqueue *subqueue) {
    return subqueue->type == TYPE_NONE && subqueue->name_len;
}

static void wake(struct subqueue *subqueue, bool all) {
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
    wake(deferred->subqueue, deferred->all);
}

static void wake_on_commit(struct lock_scope *scope, struct subqueue *subqueue, bool all) {
    if (scope->rollback.depth)
        UNDO_PUSH(&scope->rollback.log, NULL, wake_deferred, struct deferred_wake, subqueue, all);
    else
        wake(subqueue, all);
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
            wake_on_commit(scope, subqueue, !is_lock(subqueue));
        else if (subqueue->type == after && !subqueue->by_name && (gained || after != before))
            wake_on_commit(scope, subqueue, subqueue->shared);
    }
}

static bool subqueue_is_named(const struct subqueue *subqueue, struct slice name) {
    return slice_equal((struct slice){subqueue->name, subqueue->name_len}, name);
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
            is_lock(subqueue) && wait->recheck_ms ? scope->now + wait->recheck_ms : 0;
    }
}

static bool is_owed(const struct lock_scope *scope, struct subqueue *subqueue) {
    if (subqueue->expires_at && subqueue->expires_at <= scope->now && !subqueue->is_owed)
        wake(subqueue, false);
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
    if (subqueue->shared || (subqueue->type == TYPE_NONE && !is_lock(subqueue)))
        return;
    if (is_lock(subqueue) ||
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
