// After a key is read on a tracking connection, the upstream sends one invalidation for its next
// change. In RESP2 that arrives on a second, subscribed connection.
// Waiters are woken after each such read, so
// they see every change before it and hear of the first after it.
#include "api/backend/upstream/tracker.h"

#include "base/blob.h"
#include "base/clock.h"
#include "base/codec.h"
#include "base/memory.h"
#include "base/number.h"

#define POLL_MS 50
#define RECONNECT_PAUSE_NS (1000 * NS_PER_MS)

// The two tracking connections to one primary.
struct tracked_node {
    struct tracker *tracker;
    struct endpoint endpoint;
    struct link listener, reader;
    int64_t listener_id, pause_ends_ns;
    bool tracks;
    SLIST_ENTRY(tracked_node) siblings;
};

struct tracker {
    struct topology *topology;
    struct blocked_keys *blocked;
    SLIST_HEAD(, tracked_node) nodes;
    struct task track;
    struct timer poll;
};

static void track_soon(struct tracker *tracker) {
    loop_post(tracker->topology->loop, &tracker->track);
}

void tracker_reset(struct tracker *tracker) {
    blocked_untrack(tracker->blocked, (struct slice){0});
    track_soon(tracker);
}

// Setting up a node: the listener's ID, its subscription, and then the reader's tracking.

static void link_lost(struct tracked_node *node, const char *why) {
    node->pause_ends_ns = clock_monotonic_ns() + RECONNECT_PAUSE_NS;
    if (node->tracks)
        tracker_reset(node->tracker);
    node->tracks = false;
    link_close(&node->listener, why);
    link_close(&node->reader, why);
}

static void listener_closed(struct link *link, const char *why) {
    link_lost(CONTAINER_OF(link, struct tracked_node, listener), why);
}

static void reader_closed(struct link *link, const char *why) {
    link_lost(CONTAINER_OF(link, struct tracked_node, reader), why);
}

static void tracking_began(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct tracked_node *node = data;
    node->tracks = reply && reply->type != REDIS_REPLY_ERROR;
    if (node->tracks)
        track_soon(node->tracker);
}

static void reader_opened(struct link *link) {
    struct tracked_node *node = CONTAINER_OF(link, struct tracked_node, reader);
    char digits[NUMBER_TEXT_MAX];
    LINK_ASK(link, tracking_began, node, SLICE("CLIENT"), SLICE("TRACKING"), SLICE("ON"),
             SLICE("REDIRECT"), number_format_integer(node->listener_id, digits));
}

// An invalidation lists the keys that changed, or null after a flush.
static void on_message(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct tracked_node *node = data;
    if (!reply || reply->elements != 3)
        return;
    const redisReply *keys = reply->element[2];
    if (keys->type == REDIS_REPLY_INTEGER && !node->reader.context)
        link_open(&node->reader, &node->endpoint);
    if (keys->type == REDIS_REPLY_NIL)
        blocked_untrack(node->tracker->blocked, (struct slice){0});
    for (size_t i = 0; i < keys->elements; i++)
        blocked_untrack(node->tracker->blocked, link_text(keys->element[i]));
    track_soon(node->tracker);
}

static void identified(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct tracked_node *node = data;
    if (!reply || reply->type != REDIS_REPLY_INTEGER)
        return;
    node->listener_id = reply->integer;
    LINK_ASK(&node->listener, on_message, node, SLICE("SUBSCRIBE"), SLICE("__redis__:invalidate"));
}

static void listener_opened(struct link *link) {
    LINK_ASK(link, identified, CONTAINER_OF(link, struct tracked_node, listener), SLICE("CLIENT"),
             SLICE("ID"));
}

static struct tracked_node *node_for(struct tracker *tracker, struct slice key) {
    const struct topology *topology = tracker->topology;
    const struct endpoint *owner = &topology->map->nodes[topology->map->owners[slot_of(key)]];
    struct tracked_node *node;
    SLIST_FOREACH (node, &tracker->nodes, siblings)
        if (endpoint_equal(&node->endpoint, owner))
            return node;
    node = memory_alloc(sizeof *node);
    *node =
        (struct tracked_node){tracker,
                              *owner,
                              {topology->loop, &topology->url, listener_opened, listener_closed},
                              {topology->loop, &topology->url, reader_opened, reader_closed}};
    SLIST_INSERT_HEAD(&tracker->nodes, node, siblings);
    return node;
}

// Tracking keys.

static void poll_instead(struct tracker *tracker, struct slice key) {
    blocked_untrack(tracker->blocked, key);
    if (!tracker->poll.place)
        loop_start_timer(tracker->topology->loop, &tracker->poll, POLL_MS);
}

static void key_read(redisAsyncContext *context, void *answer, void *name) {
    const redisReply *reply = answer;
    struct tracker *tracker = CONTAINER_OF(context->ev.data, struct tracked_node, reader)->tracker;
    if (!reply || reply->type == REDIS_REPLY_ERROR)
        poll_instead(tracker, blob_slice(name));
    blocked_wake(tracker->blocked, blob_slice(name));
    blob_release(name);
}

static void track_key(struct tracker *tracker, struct slice key) {
    struct tracked_node *node = node_for(tracker, key);
    if (node->tracks) {
        LINK_ASK(&node->reader, key_read, blob_new(key), SLICE("EXISTS"), key);
        return;
    }
    if (!node->listener.context && clock_monotonic_ns() >= node->pause_ends_ns)
        link_open(&node->listener, &node->endpoint);
    poll_instead(tracker, key);
    blocked_wake(tracker->blocked, key);
}

static void track(struct task *task) {
    struct tracker *tracker = CONTAINER_OF(task, struct tracker, track);
    struct buffer names = {0};
    blocked_take_untracked(tracker->blocked, &names);
    for (struct decoder in = {buffer_slice(&names)}; in.rest.len;)
        track_key(tracker, decode_bytes(&in));
    buffer_free(&names);
}

static void poll_due(struct timer *timer) {
    track_soon(CONTAINER_OF(timer, struct tracker, poll));
}

struct tracker *tracker_new(struct topology *topology, struct blocked_keys *blocked) {
    struct tracker *tracker = memory_alloc(sizeof *tracker);
    *tracker = (struct tracker){topology, blocked, .track = {track}, .poll = {poll_due}};
    blocked_init(blocked, topology->loop, &tracker->track);
    return tracker;
}

void tracker_free(struct tracker *tracker) {
    for (struct tracked_node *node; (node = SLIST_FIRST(&tracker->nodes));) {
        SLIST_REMOVE_HEAD(&tracker->nodes, siblings);
        link_lost(node, "");
        memory_free(node);
    }
    loop_cancel(tracker->topology->loop, &tracker->track);
    loop_stop_timer(tracker->topology->loop, &tracker->poll);
    memory_free(tracker);
}
