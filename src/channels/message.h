// A message on its way to subscribers. Its bytes and its renderings exist once, however many
// subscribers it has.
#pragma once

#include "base/blob.h"
#include "base/buffer.h"
#include "base/shared_bytes.h"
#include "base/value_type.h"

enum topic_kind {
    TOPIC_CHANNEL,       // one channel, by name
    TOPIC_CHANNELS,      // the channels that match a glob
    TOPIC_KEYS,          // changes to the keys that match a glob
    TOPIC_SHARD_CHANNEL, // one of SPUBLISH's channels, which are apart from the others
    TOPIC_KIND_COUNT
};

// Since when, or until when, an upstream's messages are missed.
enum message_gap { GAP_NONE, GAP_BEGINS, GAP_ENDS };

// A message on a channel, a change to a key, or notice of a gap in either.
struct message {
    struct slice name;    // of the channel or key; `data` is NULL for a change to every key
    struct blob *payload; // NULL for a change
    enum value_type type;
    const char *change;   // "created", "updated", "deleted", "expired", "evicted" or "flushed"
    uint64_t position;    // nobody may be shown it until the log is committed this far
    bool sharded;         // from SPUBLISH
    enum message_gap gap; // if set, it has no name, payload or change
    // Of a keyspace notification: the key that a subscriber must be allowed to see, in place of
    // `name`. A subscriber's copy does not have it.
    struct slice key;

    // The subscription that brought it.
    enum topic_kind kind;
    struct slice topic;
};

// The rest are for a message that a subscriber was given.

// Keeps it, and its payload, after it has been popped.
const struct message *message_retain(const struct message *message);
void message_release(const struct message *message, size_t references);

#define MESSAGE_FORMS 3

// Must not depend on the message's `kind` or `topic`.
typedef void message_renderer(const struct message *message, size_t form, struct buffer *out);

// The message in one of the forms, which callers number. Only the first to ask renders it. The
// result lasts as long as the message, and is NULL if the quota has no room for it.
struct shared_bytes *message_render(const struct message *message, size_t form,
                                    message_renderer *render);

// For the hub: copies the message for one topic. `sibling` is a copy for another topic, whose bytes
// this one shares, or NULL.
const struct message *message_copy(const struct message *message, const struct message *sibling,
                                   size_t references, struct quota *quota);
