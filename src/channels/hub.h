// Passes messages, and news of changed keys, to subscribers on any thread. Nothing here is stored:
// a subscriber gets what is sent while it is subscribed, in the order of sending.
//
// Locks: stripes, then the hub's, then a subscriber's.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "channels/message.h"
#include "channels/notifications.h"
#include "containers/ordered.h"
#include "protocol/access.h"

// A subscriber that is further behind than this gets nothing more. The limit is lower while the
// quota is more than half used.
#define SUBSCRIBER_MAX_BACKLOG (16 * MIB)

// One thread owns it, and makes all the calls that take it.
struct subscriber {
    // Called when its queue stops being empty, or it has fallen behind. Runs on any thread, with
    // locks held, so it must only post a task.
    void (*wake)(struct subscriber *subscriber);
    const struct access *access; // it gets only the names that this may see
    bool wants_gaps;

    // The rest is the hub's.
    struct hub *hub;
    struct ordered subscriptions[TOPIC_KIND_COUNT];
    pthread_mutex_t lock;
    struct buffer queue;
    size_t taken, backlog;
    size_t topic_bytes, queue_share; // what it has in the quota
    _Atomic bool fell_behind;
};

struct hub *hub_new(void);
// From now on, counts subscriptions and messages in `quota`. Call it before anyone subscribes.
void hub_set_quota(struct hub *hub, struct quota *quota);
// Its subscribers must have stopped.
void hub_free(struct hub *hub);

// Uses the message's members down to `key`, and borrows them only during the call.
void hub_send(struct hub *hub, const struct message *message);
// Tells of a gap, in order with the messages, once for each subscription of this kind whose
// subscriber `wants_gaps`.
void hub_send_gap(struct hub *hub, enum topic_kind kind, enum message_gap gap);
// Around the messages that one unit publishes, so that no other unit's come between them.
void hub_begin_publishing(struct hub *hub, size_t count);
void hub_end_publishing(struct hub *hub);
// Whether the quota has room for a payload. The subscribers of one that does not fit fall behind.
bool hub_has_room(const struct hub *hub, size_t len);
// How many subscriptions a message on this channel would reach.
size_t hub_count_receivers(struct hub *hub, struct slice channel, bool sharded);
// Whether anyone subscribes to keys, or keyspace notifications are on. Takes no lock.
bool hub_is_watched(const struct hub *hub);
// The flags of notify-keyspace-events. Changing them keeps those of the old ones that are in
// `kept`.
unsigned hub_notifications(const struct hub *hub);
void hub_set_notifications(struct hub *hub, unsigned flags, unsigned kept);

typedef void topic_visitor(void *context, struct slice topic);

// In order of name. The visitor must not call the hub.
void hub_each_topic(struct hub *hub, enum topic_kind kind, topic_visitor *visit, void *context);
size_t hub_count_subscribers(struct hub *hub, enum topic_kind kind, struct slice topic);

// Set `wake`, `access` and `wants_gaps` first, and zero the rest.
void subscriber_start(struct subscriber *subscriber, struct hub *hub);
// Drops its subscriptions and its queue. It is not woken after this.
void subscriber_stop(struct subscriber *subscriber);

// Whether the quota has room for `count` more topics, whose names have `len` bytes in all.
bool subscriber_has_room(const struct subscriber *subscriber, size_t count, size_t len);
// Adding a topic twice, or removing one that is not there, does nothing.
void subscriber_add(struct subscriber *subscriber, enum topic_kind kind, struct slice topic);
void subscriber_remove(struct subscriber *subscriber, enum topic_kind kind, struct slice topic);
size_t subscriber_count(const struct subscriber *subscriber);
// One of its topics, valid until that is removed; `data` is NULL if it has none of this kind.
struct slice subscriber_any_topic(const struct subscriber *subscriber, enum topic_kind kind);

// The oldest message, which lasts until it is popped; or NULL, and then the next one will wake it.
const struct message *subscriber_peek(struct subscriber *subscriber);
void subscriber_pop(struct subscriber *subscriber);

// Whether it has missed a message. It is then good only for stopping.
static inline bool subscriber_fell_behind(const struct subscriber *subscriber) {
    return subscriber->fell_behind;
}
