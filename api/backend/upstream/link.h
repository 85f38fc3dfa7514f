// One connection to a Redis: hiredis's asynchronous interface, driven by our loop.
#pragma once

#include <hiredis/async.h>

#include "api/net/loop.h"
#include "api/net/redis_url.h"
#include "base/buffer.h"

// Zero-padded, so that two can be compared whole.
struct endpoint {
    char host[sizeof((struct redis_url *)0)->host];
    int port;
};

struct endpoint endpoint_of(struct slice host, int port);
bool endpoint_equal(const struct endpoint *a, const struct endpoint *b);

struct link {
    struct loop *loop;
    const struct redis_url *url; // for the password and the database
    // Called once the link has logged in and takes commands.
    void (*opened)(struct link *link);
    // Called once for each link_open, perhaps from within it.
    // Commands in flight have had a NULL reply.
    void (*closed)(struct link *link, const char *why);

    // Private, and zero at first.
    redisAsyncContext *context; // NULL while it is closed
    bool ready, flushing, flush_posted;
    sds bulk; // if not NULL, output that goes before what hiredis holds
    size_t bulk_sent;
    struct watch socket;
    struct task flush;
    struct timer watchdog;
    int64_t silent_ms;
    char why[200];
};

void link_open(struct link *link, const struct endpoint *endpoint);
// Does nothing to a closed link. From within a reply's callback, it closes on return.
void link_close(struct link *link, const char *why);

// The link must be ready. All that is sent in one turn of the loop leaves in one write.
void link_send(struct link *link, struct slice command, redisCallbackFn *answered, void *context);
void link_ask(struct link *link, redisCallbackFn *answered, void *context, const struct slice *argv,
              size_t argc);
#define LINK_ASK(link, answered, context, ...)                                                     \
    link_ask(link, answered, context, SLICE_LIST(__VA_ARGS__))

void link_write_command(struct buffer *out, const struct slice *argv, size_t argc);

static inline struct slice link_text(const redisReply *reply) {
    return (struct slice){reply->str, reply->len};
}

static inline bool link_error_is(const redisReply *reply, const char *start) {
    return reply->type == REDIS_REPLY_ERROR && slice_starts_with(link_text(reply), slice_of(start));
}
