// A server that speaks Redis's wire protocol, as a source.
#include <errno.h>
#include <hiredis/hiredis.h>
#include <poll.h>

#include "api/backend/upstream/answer.h"
#include "api/transfer/endpoints.h"
#include "base/memory.h"
#include "base/number.h"

#define TIMEOUT_SECONDS 60

struct remote {
    struct transfer_source source;
    struct redis_url url;
    redisContext *context;
    int all_sent;
    struct reply reply;
};

static struct remote *remote_of(struct transfer_source *source) {
    return CONTAINER_OF(source, struct remote, source);
}

static void send(struct transfer_source *source, const struct slice *argv, size_t argc) {
    struct remote *remote = remote_of(source);
    struct buffer command = {0};
    link_write_command(&command, argv, argc);
    redisAppendFormattedCommand(remote->context, command.data, command.len);
    buffer_free(&command);
    remote->all_sent = false;
}

static bool fail_connection(const struct remote *remote, struct failure *failure) {
    return failure_set(failure, "cannot read from %s: %s", remote->url.address,
                       remote->context->errstr);
}

// Reads while it writes: a server may stop reading until its replies have been taken.
static bool exchange_bytes(struct remote *remote, struct failure *failure) {
    struct pollfd socket = {remote->context->fd, remote->all_sent ? POLLIN : POLLIN | POLLOUT};
    if (TEMP_FAILURE_RETRY(poll(&socket, 1, TIMEOUT_SECONDS * 1000)) <= 0)
        return failure_set(failure, "%s has been silent for %d seconds", remote->url.address,
                           TIMEOUT_SECONDS);
    if (socket.revents & POLLOUT)
        redisBufferWrite(remote->context, &remote->all_sent);
    if (socket.revents & ~POLLOUT)
        redisBufferRead(remote->context);
    return true;
}

static bool answer(struct transfer_source *source, const struct slice *argv, size_t argc,
                   struct reply_reader *reply, struct failure *failure) {
    struct remote *remote = remote_of(source);
    void *received = NULL;
    while (!received) {
        if (remote->context->err || redisGetReply(remote->context, &received) != REDIS_OK)
            return fail_connection(remote, failure);
        if (!received && !exchange_bytes(remote, failure))
            return false;
    }
    reply_reset(&remote->reply);
    answer_copy(&remote->reply, received);
    freeReplyObject(received);
    *reply = reply_reader_at(&remote->reply, 0);
    return true;
}

static void close_remote(struct transfer_source *source) {
    struct remote *remote = remote_of(source);
    redisFree(remote->context);
    reply_free(&remote->reply);
    memory_free(remote);
}

static bool handshake(struct remote *remote, struct failure *failure) {
    const struct redis_url *url = &remote->url;
    struct slice auth[3] = {SLICE("AUTH"), slice_of(url->user)};
    size_t auth_count = *url->user ? 3 : 2;
    auth[auth_count - 1] = slice_of(url->password);
    char digits[NUMBER_TEXT_MAX];
    struct slice database = number_format_integer(url->database, digits);
    struct reply_reader reply;
    return (!*url->password || source_ask(&remote->source, auth, auth_count, &reply, failure)) &&
           (!url->database ||
            source_ask(&remote->source, SLICE_LIST(SLICE("SELECT"), database), &reply, failure));
}

struct transfer_source *remote_source_open(const struct redis_url *url, struct failure *failure) {
    struct remote *remote = memory_alloc(sizeof *remote);
    *remote = (struct remote){
        {send, answer, close_remote}, *url, redisConnectNonBlock(url->host, url->port)};
    if (remote->context->err ? fail_connection(remote, failure) : handshake(remote, failure))
        return &remote->source;
    close_remote(&remote->source);
    return NULL;
}
