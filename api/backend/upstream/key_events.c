#include "api/backend/upstream/key_events.h"

#include <stdio.h>

#include "api/backend/upstream/hidden_key.h"
#include "base/codec.h"

enum { PUSH_KIND, PUSH_PATTERN, PUSH_CHANNEL, PUSH_EVENT, PUSH_LEN };

// By the start of the event's name. The first match counts.
static const struct event {
    const char *start, *change;
    enum value_type type; // TYPE_NONE if the event does not tell
} known_events[] = {
    {"del", "deleted"},
    {"rename_from", "deleted"},
    {"move_from", "deleted"},
    {"expired", "expired"},
    {"evicted", "evicted"},
    {"set", "updated", TYPE_STRING},
    {"incr", "updated", TYPE_STRING},
    {"append", "updated", TYPE_STRING},
    {"pfadd", "updated", TYPE_STRING},
    {"sortstore", "updated", TYPE_LIST},
    {"rp", "updated", TYPE_LIST},
    {"l", "updated", TYPE_LIST},
    {"h", "updated", TYPE_HASH},
    {"s", "updated", TYPE_SET},
    {"z", "updated", TYPE_ZSET},
    {"geo", "updated", TYPE_ZSET},
    {"x", "updated", TYPE_STREAM},
    {"json.", "updated", TYPE_JSON},
    {"", "updated"},
};

bool key_events_are_enabled(struct slice flags) {
    bool has_every_class = true;
    for (const char *class = "g$lshzxet"; *class; class ++)
        has_every_class &= slice_has(flags, *class);
    return slice_has(flags, 'K') && (slice_has(flags, 'A') || has_every_class);
}

void key_events_subscribe(struct link *link, link_callback *answered, void *context) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, KEYSPACE_CHANNEL_PREFIX "%d__:*", link->url->database);
    LINK_ASK(link, answered, context, SLICE("PSUBSCRIBE"), slice_of(pattern));
}

static void send_change(struct key_events *events, struct slice key, struct slice name,
                        struct hub *hub) {
    // These two come beside the event of the write itself.
    if (slice_is(name, "overwritten") || slice_is(name, "type_changed"))
        return;
    const struct event *event = known_events;
    while (!slice_starts_with(name, slice_of(event->start)))
        event++;
    bool is_same_key = slice_equal(key, buffer_slice(&events->last_key));
    bool is_created = is_same_key && events->last_was_new;
    events->last_key.len = 0;
    buffer_append(&events->last_key, key);
    events->last_was_new = slice_is(name, "new");
    if (!events->last_was_new)
        hub_send(hub, &(struct message){key, .type = event->type,
                                        .change = is_created ? "created" : event->change});
}

// A rollback does not take back expiry.
static void stop_holding(struct key_events *events, bool is_rolled_back, struct hub *hub) {
    for (struct decoder in = {.rest = buffer_slice(&events->held)}; in.rest.len;) {
        struct slice key = decode_bytes(&in), name = decode_bytes(&in);
        if (!is_rolled_back || slice_is(name, "expired") || slice_is(name, "hexpired"))
            send_change(events, key, name, hub);
    }
    buffer_free(&events->held);
    events->is_holding = false;
}

// lua/undo.lua sets this key, with a TTL, before its first write, and deletes it after its last. If
// it has rolled back, it first removes the TTL.
static bool is_undo_marker(struct slice key) {
    struct slice end = SLICE("}undo:marker");
    return key.len > end.len && slice_equal(slice_skip(key, key.len - end.len), end);
}

void key_events_forward(struct key_events *events, const struct resp_value *push, struct hub *hub) {
    if (push->elements != PUSH_LEN)
        return;
    struct slice key = link_text(push->element[PUSH_CHANNEL]),
                 name = link_text(push->element[PUSH_EVENT]);
    slice_split(&key, ':');
    if (key_is_hidden(key)) {
        if (is_undo_marker(key)) {
            stop_holding(events, slice_is(name, "persist"), hub);
            events->is_holding = slice_is(name, "expire");
        }
    } else if (key.data && hub_is_watched(hub) && events->is_holding) {
        encode_bytes(&events->held, key);
        encode_bytes(&events->held, name);
    } else if (key.data && hub_is_watched(hub)) {
        send_change(events, key, name, hub);
    }
}

void key_events_free(struct key_events *events) {
    buffer_free(&events->last_key);
    buffer_free(&events->held);
    *events = (struct key_events){0};
}
