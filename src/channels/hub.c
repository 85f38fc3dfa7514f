// hub ─ topic ─ subscription ─ subscriber ─ queue ─ message, shared with the topic's other queues
#include "channels/hub.h"

#include <sys/queue.h>

#include "base/glob.h"
#include "base/memory.h"

struct hub {
    _Atomic bool watched; // read by every write, so it is kept off the lock's cache line
    _Alignas(64) pthread_rwlock_t lock;
    struct ordered topics[TOPIC_KIND_COUNT];
};

struct topic {
    struct ordered_node node;
    TAILQ_HEAD(, subscription) subscriptions;
    size_t count;
    struct slice name;
};

struct subscription {
    struct ordered_node node; // among its subscriber's
    TAILQ_ENTRY(subscription) siblings;
    struct topic *topic;
    struct subscriber *subscriber;
};

struct shared_message {
    struct message message;
    _Atomic size_t references;
    size_t weight;
    char names[];
};

struct hub *hub_new(void) {
    struct hub *hub = memory_alloc_aligned(_Alignof(struct hub), sizeof *hub);
    *hub = (struct hub){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    return hub;
}

void hub_free(struct hub *hub) {
    memory_free(hub);
}

bool hub_is_watched(const struct hub *hub) {
    return atomic_load_explicit(&hub->watched, memory_order_acquire);
}

static int compare_topic(const void *name, const struct ordered_node *node) {
    return slice_compare(*(const struct slice *)name, CONTAINER_OF(node, struct topic, node)->name);
}

static int compare_subscription(const void *name, const struct ordered_node *node) {
    return compare_topic(name, &CONTAINER_OF(node, struct subscription, node)->topic->node);
}

static struct topic *find_topic(const struct hub *hub, enum topic_kind kind, struct slice name) {
    return ORDERED_ITEM(ordered_find(&hub->topics[kind], &name, compare_topic), struct topic, node);
}

// Sending.

static struct shared_message *shared_message_new(const struct message *message,
                                                 enum topic_kind kind, struct slice topic,
                                                 size_t references) {
    size_t size = sizeof(struct shared_message) + topic.len + message->name.len;
    struct shared_message *shared = memory_alloc(size);
    *shared = (struct shared_message){*message, references, size + sizeof shared};
    shared->message.kind = kind;
    shared->message.topic = (struct slice){shared->names, topic.len};
    char *name = slice_copy_to(shared->names, topic);
    slice_copy_to(name, message->name);
    if (message->name.data)
        shared->message.name.data = name;
    if (message->payload)
        shared->weight += blob_retain(message->payload)->len;
    return shared;
}

static void shared_message_release(struct shared_message *shared, size_t references) {
    if (atomic_fetch_sub(&shared->references, references) != references)
        return;
    if (shared->message.payload)
        blob_release(shared->message.payload);
    memory_free(shared);
}

// The limit applies to what is already queued, so that one message of any size can pass.
static bool enqueue(struct subscriber *subscriber, struct shared_message *shared) {
    if (subscriber->fell_behind)
        return false;
    pthread_mutex_lock(&subscriber->lock);
    bool was_empty = subscriber->backlog == 0;
    bool fits = subscriber->backlog <= SUBSCRIBER_MAX_BACKLOG && !subscriber->fell_behind;
    if (fits) {
        buffer_append(&subscriber->queue, (struct slice){(const char *)&shared, sizeof shared});
        subscriber->backlog += shared->weight;
    } else {
        subscriber->fell_behind = true;
    }
    pthread_mutex_unlock(&subscriber->lock);
    if (was_empty || !fits)
        subscriber->wake(subscriber);
    return fits;
}

// Returns how many subscriptions may see the message, and gives it to them if it `sends`.
static size_t deliver_to_topic(const struct topic *topic, enum topic_kind kind,
                               const struct message *message, bool sends) {
    struct shared_message *shared =
        sends ? shared_message_new(message, kind, topic->name, topic->count + 1) : NULL;
    size_t reached = 0;
    const struct subscription *subscription;
    TAILQ_FOREACH (subscription, &topic->subscriptions, siblings) {
        struct subscriber *subscriber = subscription->subscriber;
        if (!message->name.data || access_may_see(subscriber->access, message->name))
            reached += !sends || enqueue(subscriber, shared);
    }
    if (sends)
        shared_message_release(shared, topic->count + 1 - reached);
    return reached;
}

static size_t deliver(struct hub *hub, const struct message *message, bool sends) {
    enum topic_kind globs = message->change ? TOPIC_KEYS : TOPIC_CHANNELS;
    size_t reached = 0;
    pthread_rwlock_rdlock(&hub->lock);
    const struct topic *named =
        message->change ? NULL : find_topic(hub, TOPIC_CHANNEL, message->name);
    if (named)
        reached += deliver_to_topic(named, TOPIC_CHANNEL, message, sends);
    ORDERED_FOREACH (struct topic, topic, &hub->topics[globs], node)
        if (!message->name.data || glob_match(topic->name, message->name))
            reached += deliver_to_topic(topic, globs, message, sends);
    pthread_rwlock_unlock(&hub->lock);
    return reached;
}

void hub_send(struct hub *hub, const struct message *message) {
    deliver(hub, message, true);
}

size_t hub_count_receivers(struct hub *hub, struct slice channel) {
    return deliver(hub, &(struct message){.name = channel}, false);
}

void hub_each_topic(struct hub *hub, enum topic_kind kind, topic_visitor *visit, void *context) {
    pthread_rwlock_rdlock(&hub->lock);
    ORDERED_FOREACH (struct topic, topic, &hub->topics[kind], node)
        visit(context, topic->name);
    pthread_rwlock_unlock(&hub->lock);
}

size_t hub_count_subscribers(struct hub *hub, enum topic_kind kind, struct slice topic) {
    pthread_rwlock_rdlock(&hub->lock);
    const struct topic *found = find_topic(hub, kind, topic);
    size_t count = found ? found->count : 0;
    pthread_rwlock_unlock(&hub->lock);
    return count;
}

// Subscribing.

static struct topic *topic_new(struct hub *hub, enum topic_kind kind, struct slice name) {
    struct topic *topic = memory_alloc(sizeof *topic + name.len);
    *topic = (struct topic){.name = {(char *)(topic + 1), name.len}};
    slice_copy_to((char *)(topic + 1), name);
    TAILQ_INIT(&topic->subscriptions);
    ordered_insert(&hub->topics[kind], &topic->node, &name, compare_topic);
    return topic;
}

static void unlock_after_change(struct hub *hub) {
    bool watched = hub->topics[TOPIC_KEYS].size > 0;
    if (watched != hub_is_watched(hub))
        hub->watched = watched;
    pthread_rwlock_unlock(&hub->lock);
}

void subscriber_start(struct subscriber *subscriber, struct hub *hub) {
    subscriber->hub = hub;
    pthread_mutex_init(&subscriber->lock, NULL);
}

void subscriber_add(struct subscriber *subscriber, enum topic_kind kind, struct slice topic) {
    struct hub *hub = subscriber->hub;
    if (ordered_find(&subscriber->subscriptions[kind], &topic, compare_subscription))
        return;
    struct subscription *subscription = memory_alloc(sizeof *subscription);
    subscription->subscriber = subscriber;
    pthread_rwlock_wrlock(&hub->lock);
    struct topic *found = find_topic(hub, kind, topic);
    subscription->topic = found ? found : topic_new(hub, kind, topic);
    subscription->topic->count++;
    TAILQ_INSERT_TAIL(&subscription->topic->subscriptions, subscription, siblings);
    unlock_after_change(hub);
    ordered_insert(&subscriber->subscriptions[kind], &subscription->node, &topic,
                   compare_subscription);
}

static void unsubscribe(struct subscriber *subscriber, enum topic_kind kind,
                        struct ordered_node *node) {
    struct hub *hub = subscriber->hub;
    struct subscription *subscription = CONTAINER_OF(node, struct subscription, node);
    struct topic *topic = subscription->topic;
    ordered_remove(&subscriber->subscriptions[kind], node);
    pthread_rwlock_wrlock(&hub->lock);
    TAILQ_REMOVE(&topic->subscriptions, subscription, siblings);
    if (--topic->count == 0) {
        ordered_remove(&hub->topics[kind], &topic->node);
        memory_free(topic);
    }
    unlock_after_change(hub);
    memory_free(subscription);
}

void subscriber_remove(struct subscriber *subscriber, enum topic_kind kind, struct slice topic) {
    struct ordered_node *node =
        ordered_find(&subscriber->subscriptions[kind], &topic, compare_subscription);
    if (node)
        unsubscribe(subscriber, kind, node);
}

size_t subscriber_count(const struct subscriber *subscriber) {
    size_t count = 0;
    for (size_t kind = 0; kind < TOPIC_KIND_COUNT; kind++)
        count += subscriber->subscriptions[kind].size;
    return count;
}

struct slice subscriber_any_topic(const struct subscriber *subscriber, enum topic_kind kind) {
    const struct ordered_node *node = subscriber->subscriptions[kind].last;
    return node ? CONTAINER_OF(node, struct subscription, node)->topic->name : (struct slice){0};
}

// Receiving.

static struct shared_message *oldest(const struct subscriber *subscriber) {
    return subscriber->backlog
               ? *(struct shared_message **)(subscriber->queue.data + subscriber->taken)
               : NULL;
}

const struct message *subscriber_peek(struct subscriber *subscriber) {
    pthread_mutex_lock(&subscriber->lock);
    const struct shared_message *shared = oldest(subscriber);
    pthread_mutex_unlock(&subscriber->lock);
    return shared ? &shared->message : NULL;
}

void subscriber_pop(struct subscriber *subscriber) {
    pthread_mutex_lock(&subscriber->lock);
    struct shared_message *shared = oldest(subscriber);
    subscriber->backlog -= shared->weight;
    subscriber->taken += sizeof shared;
    if (2 * subscriber->taken >= subscriber->queue.len) {
        buffer_consume(&subscriber->queue, subscriber->taken);
        subscriber->taken = 0;
    }
    if (!subscriber->backlog)
        buffer_reset(&subscriber->queue);
    pthread_mutex_unlock(&subscriber->lock);
    shared_message_release(shared, 1);
}

void subscriber_stop(struct subscriber *subscriber) {
    for (size_t kind = 0; kind < TOPIC_KIND_COUNT; kind++)
        while (subscriber->subscriptions[kind].last)
            unsubscribe(subscriber, kind, subscriber->subscriptions[kind].last);
    while (subscriber_peek(subscriber))
        subscriber_pop(subscriber);
    buffer_free(&subscriber->queue);
}
