// The waiters of a key are in one queue, which has a lane (a FIFO list) for each kind of wait:
//
// key ─ queue ─ lane ─ link, link, ...   oldest first
//             └ lane ─ link, ...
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
    struct lane *lane;
};

struct lane {
    LIST_ENTRY(lane) siblings;
    TAILQ_HEAD(, wait_link) links;
    struct wait_queue *queue;
    enum value_type type;
    bool shared, by_name;
    bool is_owed;       // its oldest waiter has been woken for something, and has yet to look
    int64_t expires_at; // for a lane of locks: when the key may be gone with no wake-up, or 0
    size_t name_len;
    char name[];
};

struct wait_queue {
    LIST_HEAD(, lane) lanes;
    uint64_t hash;
    size_t name_len;
    char name[];
};

struct slice wait_queue_name(const void *queue) {
    const struct wait_queue *self = queue;
    return (struct slice){self->name, self->name_len};
}

// Those that wait in line for a key to be absent.
static bool is_lock(const struct lane *lane) {
    return lane->type == TYPE_NONE && lane->name_len;
}

static void wake(struct lane *lane, bool all) {
    lane->is_owed |= !all;
    struct wait_link *link;
    TAILQ_FOREACH (link, &lane->links, siblings) {
        link->waiter->wake(link->waiter);
        if (!all)
            break;
    }
}

struct deferred_wake {
    struct lane *lane;
    bool all;
};

static void wake_deferred(void *payload) {
    const struct deferred_wake *deferred = payload;
    wake(deferred->lane, deferred->all);
}

static void wake_on_commit(struct lock_scope *scope, struct lane *lane, bool all) {
    if (scope->rollback.depth)
        UNDO_PUSH(&scope->rollback.log, NULL, wake_deferred, struct deferred_wake, lane, all);
    else
        wake(lane, all);
}

void wait_queue_notify(struct lock_scope *scope, struct wait_queue *queue, enum value_type before,
                       enum value_type after, bool gained) {
    if (!queue)
        return;
    struct lane *lane;
    LIST_FOREACH (lane, &queue->lanes, siblings) {
        // Deleting a stream deletes its groups, whose blocked readers must then get an error.
        bool in_group = lane->type == TYPE_STREAM && (!lane->shared || lane->by_name);
        bool group_gone = in_group && before == TYPE_STREAM && after != before;
        if (lane->type == TYPE_NONE || group_gone)
            wake_on_commit(scope, lane, !is_lock(lane));
        else if (lane->type == after && !lane->by_name && (gained || after != before))
            wake_on_commit(scope, lane, lane->shared);
    }
}

static bool lane_is_named(const struct lane *lane, struct slice name) {
    return slice_equal((struct slice){lane->name, lane->name_len}, name);
}

void wait_wake_lane(const struct key *key, struct slice name) {
    const struct table *waits = &keyspace_stripe(key->scope->keyspace, key->hash)->waits;
    struct wait_queue *queue = table_size(waits) ? table_find(waits, key->name, key->hash) : NULL;
    if (!queue)
        return;
    struct lane *lane;
    LIST_FOREACH (lane, &queue->lanes, siblings)
        if (lane->by_name && lane_is_named(lane, name))
            wake_on_commit(key->scope, lane, true);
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

static struct lane *lane_for(struct wait_queue *queue, const struct wait *wait) {
    struct lane *lane;
    LIST_FOREACH (lane, &queue->lanes, siblings)
        if (lane->type == wait->type && lane->shared == wait->shared &&
            lane->by_name == wait->by_name && lane_is_named(lane, wait->lane))
            return lane;
    lane = memory_resize_scratch(NULL, sizeof *lane + wait->lane.len);
    *lane = (struct lane){.queue = queue,
                          .type = wait->type,
                          .shared = wait->shared,
                          .by_name = wait->by_name,
                          .name_len = wait->lane.len};
    slice_copy_to(lane->name, wait->lane);
    TAILQ_INIT(&lane->links);
    LIST_INSERT_HEAD(&queue->lanes, lane, siblings);
    return lane;
}

static void add_links(struct lock_scope *scope, struct waiter *waiter, const struct wait *wait) {
    waiter->links = memory_resize_scratch(NULL, wait->key_count * sizeof *waiter->links);
    waiter->link_count = wait->key_count;
    for (size_t i = 0; i < wait->key_count; i++) {
        struct lane *lane = lane_for(queue_for(scope->keyspace, wait->keys[i]), wait);
        waiter->links[i] = (struct wait_link){.waiter = waiter, .lane = lane};
        TAILQ_INSERT_TAIL(&lane->links, &waiter->links[i], siblings);
        waiter->stripes |= UINT64_C(1) << stripe_index(lane->queue->hash);
    }
}

void wait_join(struct lock_scope *scope, struct waiter *waiter, const struct wait *wait) {
    if (!waiter->links)
        add_links(scope, waiter, wait);
    for (size_t i = 0; i < waiter->link_count; i++) {
        struct lane *lane = waiter->links[i].lane;
        if (TAILQ_FIRST(&lane->links)->waiter != waiter)
            continue;
        lane->is_owed = false;
        lane->expires_at = is_lock(lane) && wait->recheck_ms ? scope->now + wait->recheck_ms : 0;
    }
}

static bool is_owed(const struct lock_scope *scope, struct lane *lane) {
    if (lane->expires_at && lane->expires_at <= scope->now && !lane->is_owed)
        wake(lane, false);
    return lane->is_owed;
}

bool wait_is_behind(const struct lock_scope *scope, const struct waiter *waiter) {
    for (size_t i = 0; i < waiter->link_count; i++) {
        struct lane *lane = waiter->links[i].lane;
        if (TAILQ_FIRST(&lane->links)->waiter != waiter && is_owed(scope, lane))
            return true;
    }
    return false;
}

bool wait_is_owed(const struct lock_scope *scope, struct slice key, unsigned types) {
    uint64_t hash = digest_keyed(key);
    const struct table *waits = &keyspace_stripe(scope->keyspace, hash)->waits;
    const struct wait_queue *queue = table_size(waits) ? table_find(waits, key, hash) : NULL;
    for (struct lane *lane = queue ? LIST_FIRST(&queue->lanes) : NULL; lane;
         lane = LIST_NEXT(lane, siblings))
        if (types >> lane->type & 1 && is_owed(scope, lane))
            return true;
    return false;
}

// The next waiter looks even if nothing is owed, because it may have to set a timer.
static void pass_wake_on(struct lock_scope *scope, struct lane *lane) {
    if (lane->shared || (lane->type == TYPE_NONE && !is_lock(lane)))
        return;
    if (is_lock(lane) ||
        key_inspect(scope, wait_queue_name(lane->queue))->value.type == lane->type) {
        struct waiter *next = TAILQ_FIRST(&lane->links)->waiter;
        next->wake(next);
    } else {
        lane->is_owed = false;
    }
}

static void unlink_from_lane(struct lock_scope *scope, struct wait_link *link) {
    struct lane *lane = link->lane;
    struct wait_queue *queue = lane->queue;
    bool was_oldest = TAILQ_FIRST(&lane->links) == link;
    TAILQ_REMOVE(&lane->links, link, siblings);
    if (!TAILQ_EMPTY(&lane->links)) {
        if (was_oldest)
            pass_wake_on(scope, lane);
        return;
    }
    LIST_REMOVE(lane, siblings);
    memory_free_scratch(lane);
    if (LIST_EMPTY(&queue->lanes)) {
        enum memory_use use = memory_set_use(MEMORY_SCRATCH);
        table_remove(&keyspace_stripe(scope->keyspace, queue->hash)->waits, queue, queue->hash);
        memory_set_use(use);
        memory_free_scratch(queue);
    }
}

void wait_leave(struct lock_scope *scope, struct waiter *waiter) {
    for (size_t i = 0; i < waiter->link_count; i++)
        unlink_from_lane(scope, &waiter->links[i]);
    memory_free_scratch(waiter->links);
    waiter->links = NULL;
    waiter->link_count = 0;
    waiter->stripes = 0;
}
