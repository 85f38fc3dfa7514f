// Redis's keyspace notifications: what happens to a key, published on channels with reserved names.
#pragma once

#include <stdint.h>

#include "base/slice.h"

struct hub;

// In the order of NOTIFY_LETTERS.
enum notify_flag {
    NOTIFY_GENERIC = 1 << 0, // del, expire, persist, rename_from, rename_to, copy_to and restore
    NOTIFY_EXPIRED = 1 << 1,
    NOTIFY_EVICTED = 1 << 2,
    NOTIFY_KEYSPACE = 1 << 3, // on __keyspace@0__:KEY, with the event as the message
    NOTIFY_KEYEVENT = 1 << 4, // on __keyevent@0__:EVENT, with the key as the message
};

#define NOTIFY_LETTERS "gxeKE"

// Reads a value of notify-keyspace-events. Returns NULL, or the first letter that is not supported.
const char *notifications_parse(struct slice letters, unsigned *flags);
struct slice notifications_format(unsigned flags, char text[static sizeof NOTIFY_LETTERS]);

// Any token may subscribe to such a channel: it gets the events of the keys that it may see.
bool notifications_use_channel(struct slice channel);

// Publishes the event, if the hub's flags include its class.
void notifications_send(struct hub *hub, enum notify_flag class, const char *event,
                        struct slice key, uint64_t position);
