#include "channels/notifications.h"

#include "channels/hub.h"

#define KEYSPACE_PREFIX "__keyspace@0__:"
#define KEYEVENT_PREFIX "__keyevent@0__:"

const char *notifications_parse(struct slice letters, unsigned *flags) {
    const struct slice known = SLICE(NOTIFY_LETTERS);
    *flags = 0;
    for (size_t i = 0; i < letters.len; i++) {
        const char *letter = memchr(known.data, letters.data[i], known.len);
        if (!letter)
            return letters.data + i;
        *flags |= 1U << (letter - known.data);
    }
    return NULL;
}

struct slice notifications_format(unsigned flags, char text[static sizeof NOTIFY_LETTERS]) {
    size_t len = 0;
    for (size_t i = 0; NOTIFY_LETTERS[i]; i++)
        if (flags >> i & 1)
            text[len++] = NOTIFY_LETTERS[i];
    return (struct slice){text, len};
}

bool notifications_use_channel(struct slice channel) {
    return slice_starts_with(channel, SLICE(KEYSPACE_PREFIX)) ||
           slice_starts_with(channel, SLICE(KEYEVENT_PREFIX));
}

static void publish(struct hub *hub, struct message message, struct slice prefix,
                    struct slice suffix, struct slice payload) {
    struct buffer channel = {0};
    buffer_append(&channel, prefix);
    buffer_append(&channel, suffix);
    message.name = buffer_slice(&channel);
    message.payload = blob_new(payload);
    hub_send(hub, &message);
    blob_release(message.payload);
    buffer_free(&channel);
}

void notifications_send(struct hub *hub, enum notify_flag class, const char *event,
                        struct slice key, uint64_t position) {
    unsigned flags = hub_notifications(hub);
    struct message message = {.key = key, .position = position};
    if (flags & class && flags & NOTIFY_KEYSPACE)
        publish(hub, message, SLICE(KEYSPACE_PREFIX), key, slice_of(event));
    if (flags & class && flags & NOTIFY_KEYEVENT)
        publish(hub, message, SLICE(KEYEVENT_PREFIX), slice_of(event), key);
}
