// A server that speaks Redis's wire protocol, as a source.
#include "api/backend/upstream/answer.h"
#include "api/transfer/endpoints.h"
#include "base/memory.h"

#define TIMEOUT_MS 60000

// Its loop runs only while a reply is awaited.
struct remote {
    struct transfer_source source;
    struct link link;
    struct reply replies; // those that have arrived, of which the first `taken` bytes are used up
    size_t taken;
};

static struct remote *remote_of(struct transfer_source *source) {
    return CONTAINER_OF(source, struct remote, source);
}

static void on_opened(struct link *link) {
    loop_stop(link->loop);
}

static void on_closed(struct link *link, const char *why) {
    loop_stop(link->loop);
}

static void on_reply(struct link *link, const struct resp_value *reply, void *replies) {
    if (reply)
        answer_copy(replies, reply);
    loop_stop(link->loop);
}

static void send_command(struct transfer_source *source, const struct slice *argv, size_t argc) {
    struct remote *remote = remote_of(source);
    if (remote->link.state == LINK_READY)
        link_ask(&remote->link, on_reply, &remote->replies, argv, argc);
}

static bool fail_connection(const struct link *link, struct failure *failure) {
    return failure_set(failure, "cannot read from " ENDPOINT_FORMAT ": %s",
                       ENDPOINT_ARGS(link->endpoint), link->why.message);
}

static bool answer(struct transfer_source *source, const struct slice *argv, size_t argc,
                   struct reply_reader *reply, struct failure *failure) {
    struct remote *remote = remote_of(source);
    if (remote->taken == reply_mark(&remote->replies)) {
        reply_reset(&remote->replies);
        remote->taken = 0;
    }
    while (!reply_mark(&remote->replies) && remote->link.state == LINK_READY)
        loop_run(remote->link.loop);
    if (!reply_mark(&remote->replies))
        return fail_connection(&remote->link, failure);
    struct reply_reader next = *reply = reply_reader_at(&remote->replies, remote->taken);
    reply_skip(&next);
    remote->taken += (size_t)(next.next - reply->next);
    return true;
}

static void close_remote(struct transfer_source *source) {
    struct remote *remote = remote_of(source);
    link_close(&remote->link, "");
    loop_free(remote->link.loop);
    reply_free(&remote->replies);
    memory_free(remote);
}

struct transfer_source *remote_source_open(const struct redis_url *url, const struct endpoint *node,
                                           struct failure *failure) {
    struct remote *remote = memory_alloc(sizeof *remote);
    *remote =
        (struct remote){{send_command, answer, close_remote},
                        {loop_new(), url, RESP2, on_opened, on_closed, .timeout_ms = TIMEOUT_MS}};
    struct link *link = &remote->link;
    link_open(link, node);
    loop_run(link->loop);
    if (link->mode == MODE_SENTINEL)
        link_close(link, "it is a Sentinel; name the primary or a replica instead");
    if (link->state == LINK_READY)
        return &remote->source;
    fail_connection(link, failure);
    close_remote(&remote->source);
    return NULL;
}
