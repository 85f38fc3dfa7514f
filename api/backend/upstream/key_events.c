#include "api/backend/upstream/key_events.h"

#include <stdio.h>

#include "api/backend/upstream/hidden_key.h"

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
    link_subscribe(link, answered, context, slice_of(pattern));
}

void key_events_forward(struct key_events *events, const struct resp_value *push, struct hub *hub) {
    if (push->elements != PUSH_LEN || !hub_is_watched(hub))
        return;
    struct slice key = link_text(push->element[PUSH_CHANNEL]),
                 name = link_text(push->element[PUSH_EVENT]);
    slice_split(&key, ':');
    // These two come beside the event of the write itself.
    if (!key.data || key_is_hidden(key) || slice_is(name, "overwritten") ||
        slice_is(name, "type_changed"))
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

void key_events_free(struct key_events *events) {
    buffer_free(&events->last_key);
}
