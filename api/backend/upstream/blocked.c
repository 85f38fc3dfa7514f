// Each key has its wait queues, and a client has an entry in one queue of each of its keys.
#include "api/backend/upstream/blocked.h"

#include "base/codec.h"
#include "base/memory.h"

struct blocked_key {
    struct ordered_node node;
    struct slice name;
    LIST_HEAD(, wait_queue) queues;
    enum { KEY_UNWANTED, KEY_UNTRACKED, KEY_TRACKED } state;
    TAILQ_ENTRY(blocked_key) siblings;
};

struct wait_queue {
    struct blocked_key *key;
    struct slice name;
    bool wakes_all;
    TAILQ_HEAD(, queue_entry) entries;
    LIST_ENTRY(wait_queue) siblings;
};

struct queue_entry {
    struct blocked_client *client;
    struct wait_queue *queue;
    TAILQ_ENTRY(queue_entry) siblings;
};

struct blocked_client {
    struct loop *loop;
    struct task *woken;
    bool waits, observes;
    size_t count;
    struct queue_entry entries[];
};

void blocked_init(struct blocked_keys *blocked, struct loop *loop, struct task *has_untracked) {
    *blocked = (struct blocked_keys){loop, has_untracked, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&blocked->untracked);
}

static int compare_key(const void *name, const struct ordered_node *node) {
    return slice_compare(*(const struct slice *)name,
                         CONTAINER_OF(node, struct blocked_key, node)->name);
}

static struct blocked_key *find_key(struct blocked_keys *blocked, struct slice name) {
    return ORDERED_ITEM(ordered_find(&blocked->keys, &name, compare_key), struct blocked_key, node);
}

static struct slice name_after(void *end, struct slice name) {
    slice_copy_to(end, name);
    return (struct slice){end, name.len};
}

static struct wait_queue *queue_for(struct blocked_keys *blocked, struct slice key_name,
                                    struct slice name) {
    struct blocked_key *key = find_key(blocked, key_name);
    if (!key) {
        key = memory_alloc(sizeof *key + key_name.len);
        *key = (struct blocked_key){.name = name_after(key + 1, key_name)};
        ordered_insert(&blocked->keys, &key->node, &key_name, compare_key);
    }
    struct wait_queue *queue;
    LIST_FOREACH (queue, &key->queues, siblings)
        if (queue->wakes_all == !name.data && slice_equal(queue->name, name))
            return queue;
    queue = memory_alloc(sizeof *queue + name.len);
    *queue = (struct wait_queue){key, name_after(queue + 1, name), !name.data};
    TAILQ_INIT(&queue->entries);
    LIST_INSERT_HEAD(&key->queues, queue, siblings);
    return queue;
}

struct blocked_client *blocked_add(struct blocked_keys *blocked,
                                   const struct block_request *request) {
    struct blocked_client *client =
        memory_alloc(sizeof *client + request->key_count * sizeof(struct queue_entry));
    *client = (struct blocked_client){request->loop, request->woken, .observes = request->observes,
                                      .count = request->key_count};
    pthread_mutex_lock(&blocked->lock);
    for (size_t i = 0; i < client->count; i++) {
        struct queue_entry *entry = &client->entries[i];
        *entry = (struct queue_entry){client, queue_for(blocked, request->keys[i], request->queue)};
        TAILQ_INSERT_TAIL(&entry->queue->entries, entry, siblings);
    }
    pthread_mutex_unlock(&blocked->lock);
    return client;
}

static void mark_untracked(struct blocked_keys *blocked, struct blocked_key *key) {
    key->state = KEY_UNTRACKED;
    TAILQ_INSERT_TAIL(&blocked->untracked, key, siblings);
}

void blocked_wait(struct blocked_keys *blocked, struct blocked_client *client) {
    pthread_mutex_lock(&blocked->lock);
    for (size_t i = 0; i < client->count; i++) {
        struct blocked_key *key = client->entries[i].queue->key;
        if (key->state == KEY_UNWANTED) {
            mark_untracked(blocked, key);
            loop_post(blocked->loop, blocked->has_untracked);
        }
    }
    pthread_mutex_unlock(&blocked->lock);
    client->waits = !client->observes;
    blocked->waiter_count += client->waits;
}

bool blocked_is_first(struct blocked_keys *blocked, const struct blocked_client *client) {
    pthread_mutex_lock(&blocked->lock);
    bool is_first = TAILQ_FIRST(&client->entries[0].queue->entries)->client == client;
    pthread_mutex_unlock(&blocked->lock);
    return is_first;
}

static void wake_queue(const struct wait_queue *queue) {
    for (const struct queue_entry *entry = TAILQ_FIRST(&queue->entries); entry;
         entry = queue->wakes_all ? TAILQ_NEXT(entry, siblings) : NULL)
        loop_post(entry->client->loop, entry->client->woken);
}

static void remove_entry(struct blocked_keys *blocked, struct queue_entry *entry) {
    struct wait_queue *queue = entry->queue;
    struct blocked_key *key = queue->key;
    bool was_first = TAILQ_FIRST(&queue->entries) == entry;
    TAILQ_REMOVE(&queue->entries, entry, siblings);
    if (was_first && !queue->wakes_all)
        wake_queue(queue);
    if (!TAILQ_EMPTY(&queue->entries))
        return;
    LIST_REMOVE(queue, siblings);
    memory_free(queue);
    if (!LIST_EMPTY(&key->queues))
        return;
    if (key->state == KEY_UNTRACKED)
        TAILQ_REMOVE(&blocked->untracked, key, siblings);
    ordered_remove(&blocked->keys, &key->node);
    memory_free(key);
}

void blocked_remove(struct blocked_keys *blocked, struct blocked_client *client) {
    // Counted out first, or the next client could be answered while this one still shows as
    // blocked.
    blocked->waiter_count -= client->waits;
    pthread_mutex_lock(&blocked->lock);
    for (size_t i = 0; i < client->count; i++)
        remove_entry(blocked, &client->entries[i]);
    pthread_mutex_unlock(&blocked->lock);
    memory_free(client);
}

void blocked_wake(struct blocked_keys *blocked, struct slice name) {
    pthread_mutex_lock(&blocked->lock);
    const struct blocked_key *key = find_key(blocked, name);
    for (const struct wait_queue *queue = key ? LIST_FIRST(&key->queues) : NULL; queue;
         queue = LIST_NEXT(queue, siblings))
        wake_queue(queue);
    pthread_mutex_unlock(&blocked->lock);
}

static void untrack(struct blocked_keys *blocked, struct blocked_key *key) {
    if (key && key->state == KEY_TRACKED)
        mark_untracked(blocked, key);
}

void blocked_untrack(struct blocked_keys *blocked, struct slice name) {
    pthread_mutex_lock(&blocked->lock);
    if (name.data) {
        untrack(blocked, find_key(blocked, name));
    } else {
        ORDERED_FOREACH (struct blocked_key, key, &blocked->keys, node)
            untrack(blocked, key);
    }
    pthread_mutex_unlock(&blocked->lock);
}

void blocked_take_untracked(struct blocked_keys *blocked, struct buffer *names) {
    pthread_mutex_lock(&blocked->lock);
    for (struct blocked_key *key; (key = TAILQ_FIRST(&blocked->untracked));) {
        TAILQ_REMOVE(&blocked->untracked, key, siblings);
        key->state = KEY_TRACKED;
        encode_bytes(names, key->name);
    }
    pthread_mutex_unlock(&blocked->lock);
}
