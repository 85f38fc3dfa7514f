// Turns one primary's keyspace notifications into the changes that GET /watch sends.
#pragma once

#include "api/backend/upstream/link.h"
#include "channels/hub.h"

#define KEYSPACE_CHANNEL_PREFIX "__keyspace@"

// Zero at first. One write can give several notifications in a row, such as "new" and then "hset".
struct key_events {
    struct buffer last_key;
    bool last_was_new;
    bool is_holding;    // the notifications are those of a script that may yet roll back
    struct buffer held; // each one's key, and then its event
};

// Whether this value of notify-keyspace-events reports every change.
bool key_events_are_enabled(struct slice flags);
void key_events_subscribe(struct link *link, link_callback *answered, void *context);
void key_events_forward(struct key_events *events, const struct resp_value *push, struct hub *hub);
// Leaves it zero, as it must be for a new connection.
void key_events_free(struct key_events *events);
