// One pipelined connection to a Redis, driven by our loop. It connects, does TLS and logs in.
#pragma once

#include "api/backend/upstream/resp_reader.h"
#include "api/net/loop.h"
#include "api/net/redis_url.h"
#include "protocol/resp_writer.h"

struct link;

// `reply` lasts for the call. It is NULL if the link closed first.
typedef void link_callback(struct link *link, const struct resp_value *reply, void *context);

enum server_mode { MODE_STANDALONE, MODE_CLUSTER, MODE_SENTINEL };

enum link_state {
    LINK_CLOSED,
    LINK_CONNECTING,
    LINK_HANDSHAKING,
    LINK_LOGGING_IN,
    LINK_READY,
    LINK_CLOSING
};

struct link {
    struct loop *loop;
    const struct redis_url *url; // for TLS, the password and the database
    enum resp_version version;
    // Called once the link has logged in and takes commands.
    void (*opened)(struct link *link);
    // Called once for each link_open, perhaps from within it. Commands in flight have had their
    // NULL reply.
    void (*closed)(struct link *link, const char *why);
    // If set: called for each RESP3 push.
    void (*pushed)(struct link *link, const struct resp_value *push);
    int64_t timeout_ms; // if not 0, replaces the 5 seconds that the server may stay silent

    // The rest is zero at first, and only the link changes it.
    enum link_state state;
    struct endpoint endpoint;
    enum server_mode mode; // once it is ready
    int server_version;    // the same: 702 for 7.2
    struct failure why;    // the reason for closing

    struct watch socket;
    tls_session *session;
    const char *tls_names[2];
    bool password_refused, in_callback, flush_posted;
    struct buffer input, output;
    size_t sent; // of the output
    struct resp_scan scan;
    bool is_skipping; // a reply that is too large
    size_t dropped;   // see link_dropped_bytes
    struct arena arena;
    struct buffer awaited; // a callback and its context for each command, oldest first
    size_t answered;       // bytes of those
    struct task flush;
    struct timer watchdog;
    int64_t silent_ms;
};

void link_open(struct link *link, const struct endpoint *endpoint);
// Does nothing to a closed link. From within one of its callbacks, it closes when that returns.
void link_close(struct link *link, const char *why);

// A reply that passes one of these may be dropped as it arrives, and a TOOLARGE error given in its
// place. 0 is no limit.
struct link_limits {
    size_t reply;   // its bytes
    size_t scratch; // all scratch memory, with the reply and its parsed form
};

// The link must be ready. All that is sent in one turn of the loop leaves in one write. `commands`
// holds `count` of them, and `answered` is called for each. It may be NULL. The answer to a
// PSUBSCRIBE in RESP3 is the push that confirms it.
void link_send(struct link *link, struct slice commands, size_t count, struct link_limits limits,
               link_callback *answered, void *context);
void link_ask(struct link *link, link_callback *answered, void *context, const struct slice *argv,
              size_t argc);
#define LINK_ASK(link, answered, context, ...)                                                     \
    link_ask(link, answered, context, SLICE_LIST(__VA_ARGS__))

void link_write_command(struct buffer *out, const struct slice *argv, size_t argc);

static inline bool link_is_idle(const struct link *link) {
    return link->answered == link->awaited.len;
}

static inline struct slice link_text(const struct resp_value *reply) {
    return (struct slice){reply->str, reply->len};
}

// If the error stands for a reply that passed the limit on scratch: the least that it needed.
static inline size_t link_dropped_bytes(const struct resp_value *reply) {
    return reply->type == REPLY_ERROR ? (size_t)reply->integer : 0;
}

static inline bool link_error_is(const struct resp_value *reply, const char *start) {
    return reply->type == REPLY_ERROR && slice_starts_with(link_text(reply), slice_of(start));
}

// A cluster's node did not run the command, because the slot is elsewhere or on its way there.
static inline bool link_is_redirection(const struct resp_value *reply) {
    return link_error_is(reply, "MOVED ") || link_error_is(reply, "ASK ") ||
           link_error_is(reply, "TRYAGAIN ");
}
