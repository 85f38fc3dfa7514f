// Reading a key on a tracking connection has its next change announced, once. In RESP2 the news
// comes on a second connection, which subscribes to it. Waiters are woken after each such read, so
// they see every change before it and hear of the first after it.
#include "api/backend/upstream/tracker.h"

#include "base/blob.h"
#include "base/clock.h"
#include "base/codec.h"
#include "base/memory.h"
#include "base/number.h"

#define POLL_MS 50
#define RECONNECT_PAUSE_NS (1000 * NS_PER_MS)

// At one primary.
struct post {
    struct tracker *tracker;
    struct endpoint endpoint;
    struct link listener, reader;
    int64_t listener_id, pause_ends_ns;
    bool tracks;
    SLIST_ENTRY(post) siblings;
};

struct tracker {
    struct topology *topology;
    struct lobby *lobby;
    SLIST_HEAD(, post) posts;
    struct task track;
    struct timer poll;
};

static void track_soon(struct tracker *tracker) {
    loop_post(tracker->topology->loop, &tracker->track);
}

void tracker_start_over(struct tracker *tracker) {
    lobby_untrack(tracker->lobby, (struct slice){0});
    track_soon(tracker);
}

// Setting up a post: the listener's ID, its subscription, and then the reader's tracking.

static void link_lost(struct post *post, const char *why) {
    post->pause_ends_ns = clock_monotonic_ns() + RECONNECT_PAUSE_NS;
    if (post->tracks)
        tracker_start_over(post->tracker);
    post->tracks = false;
    link_close(&post->listener, why);
    link_close(&post->reader, why);
}

static void listener_closed(struct link *link, const char *why) {
    link_lost(CONTAINER_OF(link, struct post, listener), why);
}

static void reader_closed(struct link *link, const char *why) {
    link_lost(CONTAINER_OF(link, struct post, reader), why);
}

static void tracking_began(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct post *post = data;
    post->tracks = reply && reply->type != REDIS_REPLY_ERROR;
    if (post->tracks)
        track_soon(post->tracker);
}

static void reader_opened(struct link *link) {
    struct post *post = CONTAINER_OF(link, struct post, reader);
    char digits[NUMBER_TEXT_MAX];
    LINK_ASK(link, tracking_began, post, SLICE("CLIENT"), SLICE("TRACKING"), SLICE("ON"),
             SLICE("REDIRECT"), number_format_integer(post->listener_id, digits));
}

// The news is the keys that changed, or null after a flush.
static void heard(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct post *post = data;
    if (!reply || reply->elements != 3)
        return;
    const redisReply *news = reply->element[2];
    if (news->type == REDIS_REPLY_INTEGER && !post->reader.context)
        link_open(&post->reader, &post->endpoint);
    if (news->type == REDIS_REPLY_NIL)
        lobby_untrack(post->tracker->lobby, (struct slice){0});
    for (size_t i = 0; i < news->elements; i++)
        lobby_untrack(post->tracker->lobby, link_text(news->element[i]));
    track_soon(post->tracker);
}

static void identified(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct post *post = data;
    if (!reply || reply->type != REDIS_REPLY_INTEGER)
        return;
    post->listener_id = reply->integer;
    LINK_ASK(&post->listener, heard, post, SLICE("SUBSCRIBE"), SLICE("__redis__:invalidate"));
}

static void listener_opened(struct link *link) {
    LINK_ASK(link, identified, CONTAINER_OF(link, struct post, listener), SLICE("CLIENT"),
             SLICE("ID"));
}

static struct post *post_for(struct tracker *tracker, struct slice key) {
    const struct topology *topology = tracker->topology;
    const struct endpoint *owner = &topology->map->nodes[topology->map->owners[slot_of(key)]];
    struct post *post;
    SLIST_FOREACH (post, &tracker->posts, siblings)
        if (endpoint_equal(&post->endpoint, owner))
            return post;
    post = memory_alloc(sizeof *post);
    *post = (struct post){tracker,
                          *owner,
                          {topology->loop, &topology->url, listener_opened, listener_closed},
                          {topology->loop, &topology->url, reader_opened, reader_closed}};
    SLIST_INSERT_HEAD(&tracker->posts, post, siblings);
    return post;
}

// Tracking keys.

static void poll_instead(struct tracker *tracker, struct slice key) {
    lobby_untrack(tracker->lobby, key);
    if (!tracker->poll.place)
        loop_start_timer(tracker->topology->loop, &tracker->poll, POLL_MS);
}

static void key_read(redisAsyncContext *context, void *answer, void *name) {
    const redisReply *reply = answer;
    struct tracker *tracker = CONTAINER_OF(context->ev.data, struct post, reader)->tracker;
    if (!reply || reply->type == REDIS_REPLY_ERROR)
        poll_instead(tracker, blob_slice(name));
    lobby_wake(tracker->lobby, blob_slice(name));
    blob_release(name);
}

static void track_key(struct tracker *tracker, struct slice key) {
    struct post *post = post_for(tracker, key);
    if (post->tracks) {
        LINK_ASK(&post->reader, key_read, blob_new(key), SLICE("EXISTS"), key);
        return;
    }
    if (!post->listener.context && clock_monotonic_ns() >= post->pause_ends_ns)
        link_open(&post->listener, &post->endpoint);
    poll_instead(tracker, key);
    lobby_wake(tracker->lobby, key);
}

static void track(struct task *task) {
    struct tracker *tracker = CONTAINER_OF(task, struct tracker, track);
    struct buffer names = {0};
    lobby_take_untracked(tracker->lobby, &names);
    for (struct decoder in = {buffer_slice(&names)}; in.rest.len;)
        track_key(tracker, decode_bytes(&in));
    buffer_free(&names);
}

static void poll_due(struct timer *timer) {
    track_soon(CONTAINER_OF(timer, struct tracker, poll));
}

struct tracker *tracker_new(struct topology *topology, struct lobby *lobby) {
    struct tracker *tracker = memory_alloc(sizeof *tracker);
    *tracker = (struct tracker){topology, lobby, .track = {track}, .poll = {poll_due}};
    lobby_init(lobby, topology->loop, &tracker->track);
    return tracker;
}

void tracker_free(struct tracker *tracker) {
    for (struct post *post; (post = SLIST_FIRST(&tracker->posts));) {
        SLIST_REMOVE_HEAD(&tracker->posts, siblings);
        link_lost(post, "");
        memory_free(post);
    }
    loop_cancel(tracker->topology->loop, &tracker->track);
    loop_stop_timer(tracker->topology->loop, &tracker->poll);
    memory_free(tracker);
}
