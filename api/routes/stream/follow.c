// Following a stream as events, without a group. A follower reads one page after another, and each
// page is a feed, so all the followers that are at the same entry share its reading and rendering.
#include <assert.h>

#include "api/events/feed.h"
#include "api/events/subscription.h"
#include "api/routes/stream/stream.h"
#include "base/digest.h"

#define LARGEST_BATCH 512
#define PAGE_BYTES (256 * KIB)

// Pages. One is a header, and then each entry as an entry_header and its JSON.

// Followed by the key.
struct __attribute__((packed)) page_id {
    struct stream_id after; // STREAM_ID_MAX reads only the bounds
    bool base64;
};

struct page_header {
    struct stream_bounds bounds;
    size_t count;
};

struct entry_header {
    struct stream_id id;
    size_t len;
};

struct page_query {
    struct stream_id after;
    size_t count;
};

static void bind_page(struct request *request) {
    struct page_query *query = request->state;
    REQUEST_STEP(request, "XBOUNDS", request->key);
    if (!stream_id_increment(&query->after))
        query->count = 0;
    else
        REQUEST_STEP(request, "XRANGE", request->key, stream_id_text(query->after, request->arena),
                     SLICE("+"), SLICE("COUNT"),
                     arena_integer(request->arena, (int64_t)query->count));
}

// Entries that do not fit are read again for the next page.
static void shape_page(struct request *request, struct reply_reader *reply) {
    const struct page_query *query = request->state;
    struct json_writer *json = &request->json;
    struct page_header page = {stream_reply_bounds(reply)};
    size_t found = query->count ? reply_read_count(reply) : 0;
    buffer_extend(json->out, sizeof page);
    for (; page.count < found && json->out->len < PAGE_BYTES; page.count++) {
        struct entry_header entry;
        size_t start = json->out->len;
        buffer_extend(json->out, sizeof entry);
        stream_id_parse(stream_peek_entry_id(*reply), 0, &entry.id);
        json->needs_comma = false;
        json_write_object_start(json);
        stream_write_entry(json, reply);
        json_write_object_end(json);
        entry.len = json->out->len - start - sizeof entry;
        memcpy(json->out->data + start, &entry, sizeof entry);
    }
    memcpy(json->out->data, &page, sizeof page);
}

static void prepare_page(struct request *request, struct slice id, size_t count) {
    static const struct route route = {GET,       "/stream/{key}", TYPE_STREAM, ROUTE_OWN_REPLY,
                                       bind_page, shape_page};
    struct page_id head;
    memcpy(&head, id.data, sizeof head);
    struct page_query *query = request->state = ARENA_NEW(request->arena, struct page_query);
    *query = (struct page_query){head.after, count};
    request->route = &route;
    request->key = slice_skip(id, sizeof head);
    request->json.base64 = head.base64;
}

// Followers.

// What ends the response of a lone follower. It is apart so that one in /events is small.
struct ending {
    struct follow *follow;
    int64_t left; // of the request's `limit`
    int64_t wait_ms;
    struct timer timeout;
};

struct follow {
    struct subscription subscription; // its position is the last entry that was sent
    struct feed_reader reader;
    struct shared_bytes *page; // that it is sending, or NULL
    struct ending *ending;     // or NULL
    union {
        struct stream_id start_after; // until it `has_start`
        struct {
            size_t offset;  // in the page
            int64_t passed; // entries ever added up to the position, as far as is known
        };
    };
    uint16_t batch; // grows while entries prove small
    uint16_t key_len;
    bool from_end;
    bool has_start;    // the first page, which only finds where to start, has been read
    bool was_reached;  // the stream has had the position, which `after` may have put in the future
    bool was_deleted;  // since then, so the next page is read from the beginning
    struct page_id id; // of the page that it reads
    char key[];
};

static struct follow *follow_of(struct subscription *subscription) {
    return CONTAINER_OF(subscription, struct follow, subscription);
}

static struct page_header header_of(const struct shared_bytes *page) {
    struct page_header header;
    return *(struct page_header *)memcpy(&header, page->data, sizeof header);
}

static struct entry_header next_entry(const struct follow *follow) {
    struct entry_header entry;
    return *(struct entry_header *)memcpy(&entry, follow->page->data + follow->offset,
                                          sizeof entry);
}

static void read_after(struct follow *follow, struct stream_id after) {
    if (follow->reader.feed && stream_id_equal(follow->id.after, after))
        return;
    follow->id.after = after;
    struct slice id = {(const char *)&follow->id, sizeof follow->id + follow->key_len};
    struct slice key = slice_skip(id, sizeof follow->id);
    feed_join(&follow->reader, &(struct feed_spec){prepare_page, id, &key, 1, follow->batch});
}

static void find_start(struct follow *follow, struct stream_bounds bounds) {
    struct subscription *subscription = &follow->subscription;
    struct stream_id after = follow->start_after;
    // An ID that was sent to the client is one that the stream had, unless it only echoed `after`.
    follow->was_reached =
        subscription->has_position && !stream_id_equal(subscription->position, after);
    bool from_oldest = !follow->from_end && stream_id_is_zero(after);
    follow->passed = !subscription->has_position && from_oldest ? bounds.removed : 0;
    if (!subscription->has_position)
        subscription->position = from_oldest        ? bounds.max_trimmed
                                 : follow->from_end ? bounds.last
                                                    : after;
    follow->has_start = subscription->has_position = true;
    follow->was_reached |= !stream_id_less(bounds.last, subscription->position);
}

static void send_gap(struct follow *follow, struct stream_id through, bool restarted) {
    struct subscription *subscription = &follow->subscription;
    struct stream_id after = subscription->position;
    char text[STREAM_ID_TEXT_MAX];
    subscription->position = through;
    struct json_writer *json = subscription_begin_own_event(subscription, "gap", true);
    json_add_text(json, "after", stream_id_format(after, text));
    json_add_text(json, "through", stream_id_format(through, text));
    if (restarted)
        json_write_raw(json, SLICE("\"restarted\":true"));
    subscription_finish_own_event(subscription);
}

// A new stream of the same name is news only if its IDs overlap the old one's.
static void check_for_restart(struct follow *follow, struct page_header page) {
    struct stream_id position = follow->subscription.position;
    bool is_behind = stream_id_less(page.bounds.last, position);
    if (!follow->was_deleted) {
        follow->was_deleted = is_behind && follow->was_reached;
        follow->was_reached |= !is_behind;
    } else if (!stream_id_is_zero(page.bounds.last)) {
        follow->was_deleted = false;
        follow->passed = 0;
        if (!stream_id_less(position, page.count ? next_entry(follow).id : page.bounds.last))
            send_gap(follow, STREAM_ID_ZERO, true);
    }
}

static void check_for_trimming(struct follow *follow, struct stream_bounds bounds) {
    bool all_were_passed = bounds.removed && bounds.removed == follow->passed;
    if (all_were_passed || !stream_id_less(follow->subscription.position, bounds.max_trimmed))
        return;
    send_gap(follow, bounds.max_trimmed, false);
    follow->passed = bounds.removed;
}

static void close_page(struct follow *follow) {
    struct page_header page = header_of(follow->page);
    struct stream_id position = follow->subscription.position;
    if (!stream_id_less(position, page.bounds.last))
        follow->passed = page.bounds.removed + page.bounds.size;
    if (follow->page->len >= PAGE_BYTES)
        follow->batch = (uint16_t)page.count;
    else if (page.count)
        follow->batch = (uint16_t)MIN(MAX(follow->batch, 2 * page.count), LARGEST_BATCH);
    shared_bytes_release(follow->page);
    follow->page = NULL;
    read_after(follow, follow->was_deleted ? STREAM_ID_ZERO : position);
}

// Returns false if there is nothing new. After a failure, `page` stays NULL.
static bool take_page(struct subscription *subscription) {
    struct follow *follow = follow_of(subscription);
    struct feed_result result;
    if (!feed_take(&follow->reader, &result))
        return false;
    if (result.problem) {
        subscription_fail(subscription, result.problem, shared_bytes_slice(result.body), false);
        shared_bytes_release(result.body);
        return true;
    }
    subscription_recover(subscription);
    follow->page = result.body;
    struct page_header page = header_of(follow->page);
    if (!follow->has_start) {
        find_start(follow, page.bounds);
        close_page(follow);
        return true;
    }
    follow->offset = sizeof page;
    check_for_restart(follow, page);
    check_for_trimming(follow, page.bounds);
    return true;
}

static void send_entry(struct follow *follow) {
    struct subscription *subscription = &follow->subscription;
    struct entry_header entry = next_entry(follow);
    struct slice json = {follow->page->data + follow->offset + sizeof entry, entry.len};
    follow->offset += sizeof entry + entry.len;
    follow->passed++;
    subscription->position = entry.id;
    subscription_send(subscription, follow->page, json, true);
    if (!follow->ending)
        return;
    loop_stop_timer(subscription->worker->loop, &follow->ending->timeout);
    if (--follow->ending->left == 0)
        events_end(subscription_events(subscription));
}

static bool pull(struct subscription *subscription) {
    struct follow *follow = follow_of(subscription);
    if (follow->page && follow->offset < follow->page->len) {
        send_entry(follow);
        return true;
    }
    if (follow->page)
        close_page(follow);
    bool had_position = subscription->has_position;
    if (take_page(subscription)) {
        if (!had_position && subscription->has_position)
            subscription_send_position(subscription);
        return true;
    }
    struct ending *ending = follow->ending;
    if (ending && ending->wait_ms && !ending->timeout.place)
        loop_start_timer(subscription->worker->loop, &ending->timeout, ending->wait_ms);
    return false;
}

// Time in which a page is still being read, or the client is not reading, is no silence.
static void timed_out(struct timer *timer) {
    struct follow *follow = CONTAINER_OF(timer, struct ending, timeout)->follow;
    struct events *events = subscription_events(&follow->subscription);
    if (follow->reader.is_new || events_are_backed_up(events))
        loop_start_timer(follow->subscription.worker->loop, timer, follow->ending->wait_ms);
    else
        events_time_out(events);
}

static void stop(struct subscription *subscription) {
    struct follow *follow = follow_of(subscription);
    feed_leave(&follow->reader);
    if (follow->ending)
        loop_stop_timer(subscription->worker->loop, &follow->ending->timeout);
    shared_bytes_release(follow->page);
    follow->page = NULL;
}

static bool check_params(struct request *request) {
    stream_refuse_params(request, PARAMS(&param_before, &param_cursor), "cannot go with events");
    if (request->in_batch)
        stream_refuse_params(request, PARAMS(&param_limit, &param_wait),
                             "ends a response, so it cannot go in /events");
    if (request_integer(request, &param_stream_order, 0))
        request_fail(request, PROBLEM_BAD_REQUEST, "Events come in one 'order' only: asc.");
    REQUEST_STEP(request, "XBOUNDS", request->key);
    return request_check_access(request);
}

struct subscription *stream_follow(struct request *request) {
    static const struct subscription_type type = {take_page, pull, NULL, stop};
    static_assert(offsetof(struct follow, key) ==
                      offsetof(struct follow, id) + sizeof(struct page_id),
                  "the key must follow the ID");
    struct stream_id after = STREAM_ID_ZERO;
    bool from_end = slice_is(request_text(request, &param_after), "$");
    if ((!from_end && !stream_optional_id(request, &param_after, &after)) || !check_params(request))
        return NULL;

    struct follow *follow =
        subscription_new(request, &type, offsetof(struct follow, key) + request->key.len);
    follow->subscription.position_tag = (uint32_t)digest_stable(request->key, 0) | 1;
    follow->reader = (struct feed_reader){request->worker, &follow->subscription.woken};
    follow->from_end = from_end;
    follow->start_after = after;
    follow->batch = 1;
    if (!request->in_batch) {
        follow->ending = ARENA_NEW(request->arena, struct ending);
        *follow->ending = (struct ending){follow,
                                          request_integer(request, &param_limit, INT64_MAX),
                                          request_integer(request, &param_wait, 0),
                                          {timed_out}};
    }
    follow->id.base64 = request->json.base64;
    follow->key_len = (uint16_t)request->key.len; // it came in a URL
    slice_copy_to(follow->key, request->key);
    read_after(follow, STREAM_ID_MAX);
    return &follow->subscription;
}
