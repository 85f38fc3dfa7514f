// After a key is read on a tracking connection, the upstream pushes one invalidation for its next
// change. Waiters are woken after each such read, so they see every change before it and hear of
// the first after it.
#include "api/backend/upstream/tracker.h"

#include "base/blob.h"
#include "base/clock.h"
#include "base/codec.h"
#include "base/memory.h"

#define POLL_MS 50
#define RECONNECT_PAUSE_NS (1000 * NS_PER_MS)

// The tracking connection to one primary.
struct tracked_node {
    struct tracker *tracker;
    struct endpoint endpoint;
    struct link link;
    int64_t pause_ends_ns;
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

static void on_closed(struct link *link, const char *why) {
    struct tracked_node *node = CONTAINER_OF(link, struct tracked_node, link);
    node->pause_ends_ns = clock_monotonic_ns() + RECONNECT_PAUSE_NS;
    if (node->tracks)
        tracker_reset(node->tracker);
    node->tracks = false;
}

static void on_tracking(struct link *link, const struct resp_value *reply, void *context) {
    struct tracked_node *node = context;
    node->tracks = reply && reply->type != REPLY_ERROR;
    if (node->tracks)
        track_soon(node->tracker);
}

static void on_opened(struct link *link) {
    LINK_ASK(link, on_tracking, CONTAINER_OF(link, struct tracked_node, link), SLICE("CLIENT"),
             SLICE("TRACKING"), SLICE("ON"));
}

// An invalidation lists the keys that changed, or is null after a flush.
static void on_invalidation(struct link *link, const struct resp_value *push) {
    struct tracker *tracker = CONTAINER_OF(link, struct tracked_node, link)->tracker;
    if (push->elements != 2)
        return;
    const struct resp_value *keys = push->element[1];
    if (keys->type == REPLY_NULL)
        blocked_untrack(tracker->blocked, (struct slice){0});
    for (size_t i = 0; i < keys->elements; i++)
        blocked_untrack(tracker->blocked, link_text(keys->element[i]));
    track_soon(tracker);
}

static struct tracked_node *node_for(struct tracker *tracker, struct slice key) {
    const struct topology *topology = tracker->topology;
    const struct endpoint *owner =
        &topology->map->nodes[topology->map->owners[slot_of(key)]].endpoint;
    struct tracked_node *node;
    SLIST_FOREACH (node, &tracker->nodes, siblings)
        if (endpoint_equal(&node->endpoint, owner))
            return node;
    node = memory_alloc(sizeof *node);
    *node = (struct tracked_node){
        tracker,
        *owner,
        {topology->loop, &topology->url, RESP3, on_opened, on_closed, on_invalidation}};
    SLIST_INSERT_HEAD(&tracker->nodes, node, siblings);
    return node;
}

// Tracking keys.

static void poll_instead(struct tracker *tracker, struct slice key) {
    blocked_untrack(tracker->blocked, key);
    if (!tracker->poll.place)
        loop_start_timer(tracker->topology->loop, &tracker->poll, POLL_MS);
}

static void key_read(struct link *link, const struct resp_value *reply, void *name) {
    struct tracker *tracker = CONTAINER_OF(link, struct tracked_node, link)->tracker;
    if (!reply || reply->type == REPLY_ERROR)
        poll_instead(tracker, blob_slice(name));
    blocked_wake(tracker->blocked, blob_slice(name));
    blob_release(name);
}

static void track_key(struct tracker *tracker, struct slice key) {
    struct tracked_node *node = node_for(tracker, key);
    if (node->tracks) {
        LINK_ASK(&node->link, key_read, blob_new(key), SLICE("EXISTS"), key);
        return;
    }
    if (node->link.state == LINK_CLOSED && clock_monotonic_ns() >= node->pause_ends_ns)
        link_open(&node->link, &node->endpoint);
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
        link_close(&node->link, "");
        memory_free(node);
    }
    loop_cancel(tracker->topology->loop, &tracker->track);
    loop_stop_timer(tracker->topology->loop, &tracker->poll);
    memory_free(tracker);
}
