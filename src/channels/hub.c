// hub ─ topic ─ subscription ─ subscriber ─ queue ─ message, shared with the topic's other queues
#include "channels/hub.h"

#include <sys/queue.h>

#include "base/glob.h"
#include "base/memory.h"
#include "channels/prefix_tree.h"

// About what a message and a subscription take beside their names.
#define MESSAGE_OVERHEAD 256
#define SUBSCRIPTION_OVERHEAD 256
// An empty queue keeps this much memory, uncounted.
#define IDLE_QUEUE_BYTES 128

struct hub {
    _Atomic bool watched; // read by every write, so it is kept off the lock's cache line
    _Atomic unsigned notifications;
    _Alignas(64) pthread_rwlock_t publishing; // comes before `lock`
    pthread_rwlock_t lock;
    struct ordered topics[TOPIC_KIND_COUNT];
    struct prefix_tree globs[TOPIC_KIND_COUNT]; // the same topics, by their literal prefixes
    struct quota *quota, no_limit;
};

struct topic {
    struct ordered_node node;
    struct prefix_item by_prefix; // if it is a glob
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

struct hub *hub_new(void) {
    struct hub *hub = memory_alloc_aligned(_Alignof(struct hub), sizeof *hub);
    *hub = (struct hub){.publishing = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                        .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                        .quota = &hub->no_limit,
                        .no_limit = {.limit = SIZE_MAX}};
    return hub;
}

void hub_set_quota(struct hub *hub, struct quota *quota) {
    pthread_rwlock_wrlock(&hub->lock);
    hub->quota = quota;
    pthread_rwlock_unlock(&hub->lock);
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

static size_t weight_of(const struct message *message) {
    return MESSAGE_OVERHEAD + message->name.len + message->topic.len +
           (message->payload ? message->payload->len : 0);
}

bool hub_has_room(const struct hub *hub, size_t len) {
    return quota_fits(hub->quota, 0, len);
}

// Subscribers that do not read must not use up the quota, or publishers would be refused.
static size_t backlog_limit(const struct quota *quota) {
    return quota_used(quota) > quota->limit / 2 ? MIN(quota->limit / 16, SUBSCRIBER_MAX_BACKLOG)
                                                : SUBSCRIBER_MAX_BACKLOG;
}

// Call it with the subscriber locked, when its queue may have been resized.
static void count_queue(struct subscriber *subscriber) {
    size_t capacity = subscriber->queue.capacity;
    quota_hold(subscriber->hub->quota, &subscriber->queue_share,
               capacity > IDLE_QUEUE_BYTES ? QUOTA_UNCOUNTED + capacity : 0);
}

// The limit applies to what is already queued, so that one message of any size can pass. `message`
// is NULL if there was no room for it.
static bool enqueue(struct subscriber *subscriber, const struct message *message, size_t limit) {
    if (subscriber->fell_behind)
        return false;
    pthread_mutex_lock(&subscriber->lock);
    bool was_empty = subscriber->backlog == 0;
    bool fits = message && subscriber->backlog <= limit && !subscriber->fell_behind;
    if (fits) {
        buffer_append(&subscriber->queue, (struct slice){(const char *)&message, sizeof(void *)});
        subscriber->backlog += weight_of(message);
        count_queue(subscriber);
    } else {
        subscriber->fell_behind = true;
    }
    pthread_mutex_unlock(&subscriber->lock);
    if (was_empty || !fits)
        subscriber->wake(subscriber);
    return fits;
}

struct delivery {
    struct hub *hub;
    const struct message *message;
    bool sends;                  // or else it only counts
    const struct message *first; // the copy for the first topic, which the others share
    size_t reached;
};

// NULL if there is no room.
static const struct message *copy_for_topic(struct delivery *delivery, const struct topic *topic,
                                            enum topic_kind kind) {
    struct message message = *delivery->message;
    message.kind = kind;
    message.topic = topic->name;
    message.key = (struct slice){0};
    if (!hub_has_room(delivery->hub, delivery->first ? topic->name.len : weight_of(&message)))
        return NULL;
    const struct message *copy =
        message_copy(&message, delivery->first, topic->count + 1, delivery->hub->quota);
    if (!delivery->first)
        delivery->first = message_retain(copy);
    return copy;
}

static void deliver_to_topic(struct delivery *delivery, const struct topic *topic,
                             enum topic_kind kind) {
    struct slice name =
        delivery->message->key.data ? delivery->message->key : delivery->message->name;
    const struct message *copy = delivery->sends ? copy_for_topic(delivery, topic, kind) : NULL;
    size_t reached = 0, limit = backlog_limit(delivery->hub->quota);
    const struct subscription *subscription;
    TAILQ_FOREACH (subscription, &topic->subscriptions, siblings) {
        struct subscriber *subscriber = subscription->subscriber;
        if (delivery->message->gap && !subscriber->wants_gaps)
            continue;
        if (!name.data || access_may_see(subscriber->access, name))
            reached += !delivery->sends || enqueue(subscriber, copy, limit);
    }
    if (copy)
        message_release(copy, topic->count + 1 - reached);
    delivery->reached += reached;
}

static void deliver_to_all(struct delivery *delivery, enum topic_kind kind) {
    ORDERED_FOREACH (struct topic, topic, &delivery->hub->topics[kind], node)
        deliver_to_topic(delivery, topic, kind);
}

static void deliver_to_globs(struct delivery *delivery, enum topic_kind kind) {
    struct slice name = delivery->message->name;
    if (!name.data) {
        deliver_to_all(delivery, kind);
        return;
    }
    for (const struct prefix_node *node = NULL;
         (node = prefix_tree_next(&delivery->hub->globs[kind], node, name));) {
        const struct prefix_item *item;
        LIST_FOREACH (item, &node->items, siblings) {
            const struct topic *topic = CONTAINER_OF(item, struct topic, by_prefix);
            if (glob_match(slice_skip(topic->name, node->len), slice_skip(name, node->len)))
                deliver_to_topic(delivery, topic, kind);
        }
    }
}

static size_t deliver(struct hub *hub, const struct message *message, bool sends) {
    struct delivery delivery = {hub, message, sends};
    pthread_rwlock_rdlock(&hub->lock);
    enum topic_kind kind = message->sharded ? TOPIC_SHARD_CHANNEL : TOPIC_CHANNEL;
    const struct topic *named = message->change ? NULL : find_topic(hub, kind, message->name);
    if (named)
        deliver_to_topic(&delivery, named, kind);
    if (!message->sharded)
        deliver_to_globs(&delivery, message->change ? TOPIC_KEYS : TOPIC_CHANNELS);
    pthread_rwlock_unlock(&hub->lock);
    if (delivery.first)
        message_release(delivery.first, 1);
    return delivery.reached;
}

void hub_send(struct hub *hub, const struct message *message) {
    deliver(hub, message, true);
}

void hub_send_gap(struct hub *hub, enum topic_kind kind, enum message_gap gap) {
    struct delivery delivery = {hub, &(struct message){.gap = gap}, .sends = true};
    pthread_rwlock_rdlock(&hub->lock);
    deliver_to_all(&delivery, kind);
    pthread_rwlock_unlock(&hub->lock);
    if (delivery.first)
        message_release(delivery.first, 1);
}

void hub_begin_publishing(struct hub *hub, size_t count) {
    (count > 1 ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&hub->publishing);
}

void hub_end_publishing(struct hub *hub) {
    pthread_rwlock_unlock(&hub->publishing);
}

size_t hub_count_receivers(struct hub *hub, struct slice channel, bool sharded) {
    return deliver(hub, &(struct message){.name = channel, .sharded = sharded}, false);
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

static bool is_glob(enum topic_kind kind) {
    return kind == TOPIC_CHANNELS || kind == TOPIC_KEYS;
}

// A glob's prefix is kept again in up to two nodes of the tree.
static size_t cost_of_topics(size_t count, size_t len) {
    return count * SUBSCRIPTION_OVERHEAD + 3 * len;
}

bool subscriber_has_room(const struct subscriber *subscriber, size_t count, size_t len) {
    return quota_fits(subscriber->hub->quota, subscriber->topic_bytes, cost_of_topics(count, len));
}

static struct topic *topic_new(struct hub *hub, enum topic_kind kind, struct slice name) {
    struct topic *topic = quota_alloc(hub->quota, sizeof *topic + name.len);
    *topic = (struct topic){.name = {(char *)(topic + 1), name.len}};
    slice_copy_to((char *)(topic + 1), name);
    TAILQ_INIT(&topic->subscriptions);
    ordered_insert(&hub->topics[kind], &topic->node, &name, compare_topic);
    if (is_glob(kind))
        prefix_tree_add(&hub->globs[kind], glob_prefix(name), &topic->by_prefix, hub->quota);
    return topic;
}

static void unlock_after_change(struct hub *hub) {
    bool watched = hub->topics[TOPIC_KEYS].size > 0 ||
                   hub->notifications & (NOTIFY_KEYSPACE | NOTIFY_KEYEVENT);
    if (watched != hub_is_watched(hub))
        hub->watched = watched;
    pthread_rwlock_unlock(&hub->lock);
}

unsigned hub_notifications(const struct hub *hub) {
    return hub->notifications;
}

void hub_set_notifications(struct hub *hub, unsigned flags, unsigned kept) {
    pthread_rwlock_wrlock(&hub->lock);
    hub->notifications = flags | (hub->notifications & kept);
    unlock_after_change(hub);
}

void subscriber_start(struct subscriber *subscriber, struct hub *hub) {
    subscriber->hub = hub;
    pthread_mutex_init(&subscriber->lock, NULL);
}

void subscriber_add(struct subscriber *subscriber, enum topic_kind kind, struct slice topic) {
    struct hub *hub = subscriber->hub;
    if (ordered_find(&subscriber->subscriptions[kind], &topic, compare_subscription))
        return;
    struct subscription *subscription = quota_alloc(hub->quota, sizeof *subscription);
    subscriber->topic_bytes += cost_of_topics(1, topic.len);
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
    subscriber->topic_bytes -= cost_of_topics(1, topic->name.len);
    pthread_rwlock_wrlock(&hub->lock);
    TAILQ_REMOVE(&topic->subscriptions, subscription, siblings);
    if (--topic->count == 0) {
        ordered_remove(&hub->topics[kind], &topic->node);
        if (is_glob(kind))
            prefix_tree_remove(&hub->globs[kind], glob_prefix(topic->name), &topic->by_prefix,
                               hub->quota);
        quota_free(hub->quota, topic);
    }
    unlock_after_change(hub);
    quota_free(hub->quota, subscription);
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

static const struct message *oldest(const struct subscriber *subscriber) {
    return subscriber->backlog ? *(struct message **)(subscriber->queue.data + subscriber->taken)
                               : NULL;
}

const struct message *subscriber_peek(struct subscriber *subscriber) {
    pthread_mutex_lock(&subscriber->lock);
    const struct message *message = oldest(subscriber);
    pthread_mutex_unlock(&subscriber->lock);
    return message;
}

void subscriber_pop(struct subscriber *subscriber) {
    pthread_mutex_lock(&subscriber->lock);
    const struct message *message = oldest(subscriber);
    subscriber->backlog -= weight_of(message);
    subscriber->taken += sizeof(void *);
    if (2 * subscriber->taken >= subscriber->queue.len) {
        buffer_consume(&subscriber->queue, subscriber->taken);
        subscriber->taken = 0;
    }
    if (!subscriber->backlog && subscriber->queue.capacity > IDLE_QUEUE_BYTES) {
        buffer_free(&subscriber->queue);
        count_queue(subscriber);
    }
    pthread_mutex_unlock(&subscriber->lock);
    message_release(message, 1);
}

void subscriber_stop(struct subscriber *subscriber) {
    for (size_t kind = 0; kind < TOPIC_KIND_COUNT; kind++)
        while (subscriber->subscriptions[kind].last)
            unsubscribe(subscriber, kind, subscriber->subscriptions[kind].last);
    while (subscriber_peek(subscriber))
        subscriber_pop(subscriber);
    buffer_free(&subscriber->queue);
}
