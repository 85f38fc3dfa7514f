#include "api/backend/upstream/link.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/number.h"
#include "protocol/resp_writer.h"

#define MIN_BULK MIB
#define WATCHDOG_MS 250
#define LOGIN_TIMEOUT_MS 2000
#define REPLY_TIMEOUT_MS 5000

struct endpoint endpoint_of(struct slice host, int port) {
    struct endpoint endpoint = {.port = port};
    slice_copy_to(endpoint.host, slice_head(host, sizeof endpoint.host - 1));
    return endpoint;
}

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b) {
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

// What hiredis asks of an event loop.

static void want_read(void *data) {
    struct link *link = data;
    loop_watch(link->loop, &link->socket, link->socket.events | EPOLLIN);
}

// A socket is nearly always writable, so it is watched only after a write has fallen short.
static void want_write(void *data) {
    struct link *link = data;
    if (link->flushing || !(link->context->c.flags & REDIS_CONNECTED)) {
        loop_watch(link->loop, &link->socket, link->socket.events | EPOLLOUT);
    } else if (!link->flush_posted) {
        link->flush_posted = true;
        loop_post(link->loop, &link->flush);
    }
}

static void stop_writing(void *data) {
    struct link *link = data;
    loop_watch(link->loop, &link->socket, link->socket.events & ~(uint32_t)EPOLLOUT);
}

static void clean_up(void *data) {
    struct link *link = data;
    loop_watch(link->loop, &link->socket, 0);
    loop_cancel(link->loop, &link->flush);
    loop_stop_timer(link->loop, &link->watchdog);
    if (!*link->why)
        snprintf(link->why, sizeof link->why, "%s", link->context->c.errstr);
    sdsfree(link->bulk);
    link->bulk = NULL;
    link->context = NULL;
    link->ready = link->flush_posted = false;
    link->closed(link, link->why);
}

static void write_bulk(struct link *link) {
    ssize_t sent = send(link->socket.fd, link->bulk + link->bulk_sent,
                        sdslen(link->bulk) - link->bulk_sent, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        link_close(link, strerror(errno));
        return;
    }
    link->bulk_sent += (size_t)MAX(sent, 0);
    if (link->bulk_sent == sdslen(link->bulk)) {
        sdsfree(link->bulk);
        link->bulk = NULL;
    }
    want_write(link);
}

// After each partial write hiredis moves all that is left, which is quadratic in a large value.
static void write_out(struct link *link) {
    redisContext *context = &link->context->c;
    if (!link->bulk && sdslen(context->obuf) >= MIN_BULK) {
        link->bulk = context->obuf;
        link->bulk_sent = 0;
        context->obuf = sdsempty();
    }
    link->flushing = true;
    if (link->bulk)
        write_bulk(link);
    else
        redisAsyncHandleWrite(link->context);
    link->flushing = false;
}

static void flush(struct task *task) {
    struct link *link = CONTAINER_OF(task, struct link, flush);
    link->flush_posted = false;
    write_out(link);
}

static void socket_ready(struct watch *watch, uint32_t events) {
    struct link *link = CONTAINER_OF(watch, struct link, socket);
    link->silent_ms = 0;
    if (events & ~(uint32_t)EPOLLOUT)
        redisAsyncHandleRead(link->context);
    if (events & EPOLLOUT && link->context)
        write_out(link);
}

static void check_silence(struct timer *timer) {
    struct link *link = CONTAINER_OF(timer, struct link, watchdog);
    link->silent_ms = link->context->replies.head ? link->silent_ms + WATCHDOG_MS : 0;
    if (link->silent_ms > (link->ready ? REPLY_TIMEOUT_MS : LOGIN_TIMEOUT_MS))
        link_close(link, "it does not answer");
    else
        loop_start_timer(link->loop, timer, WATCHDOG_MS);
}

// Logging in. Nothing else is sent meanwhile: it could run as another user, or in another database.

static void authenticated(redisAsyncContext *context, void *answer, void *link) {
    const redisReply *reply = answer;
    if (reply && reply->type == REDIS_REPLY_ERROR) // whose text may quote the password
        link_close(link, "it does not accept the URL's user and password");
}

static void on_logged_in(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct link *link = data;
    if (!reply)
        return;
    if (link_error_is(reply, "NOAUTH")) {
        link_close(link, "it needs a password: redis://:PASSWORD@HOST");
    } else if (reply->type == REDIS_REPLY_ERROR) {
        link_close(link, reply->str);
    } else {
        link->ready = true;
        link->opened(link);
    }
}

static void log_in(struct link *link) {
    const struct redis_url *url = link->url;
    char digits[NUMBER_TEXT_MAX];
    if (*url->user)
        LINK_ASK(link, authenticated, link, SLICE("AUTH"), slice_of(url->user),
                 slice_of(url->password));
    else if (*url->password)
        LINK_ASK(link, authenticated, link, SLICE("AUTH"), slice_of(url->password));
    if (url->database)
        LINK_ASK(link, on_logged_in, link, SLICE("SELECT"),
                 number_format_integer(url->database, digits));
    else
        LINK_ASK(link, on_logged_in, link, SLICE("PING"));
}

void link_open(struct link *link, const struct endpoint *endpoint) {
    redisAsyncContext *context = redisAsyncConnect(endpoint->host, endpoint->port);
    if (!context)
        notice_fatal("out of memory");
    link->context = context;
    link->socket = (struct watch){context->c.fd, socket_ready};
    link->flush.run = flush;
    link->watchdog.fire = check_silence;
    link->silent_ms = 0;
    *link->why = '\0';
    context->ev.data = link;
    context->ev.addRead = want_read;
    context->ev.addWrite = want_write;
    context->ev.delWrite = stop_writing;
    context->ev.cleanup = clean_up;
    if (context->err) {
        redisAsyncFree(context);
        return;
    }
    redisEnableKeepAlive(&context->c);
    loop_start_timer(link->loop, &link->watchdog, WATCHDOG_MS);
    log_in(link);
}

void link_close(struct link *link, const char *why) {
    if (!link->context || link->context->c.flags & (REDIS_FREEING | REDIS_DISCONNECTING))
        return;
    snprintf(link->why, sizeof link->why, "%s", why);
    link->ready = false;
    redisAsyncFree(link->context);
}

void link_send(struct link *link, struct slice command, redisCallbackFn *answered, void *context) {
    if (redisAsyncFormattedCommand(link->context, answered, context, command.data, command.len))
        answered(link->context, NULL, context);
}

void link_write_command(struct buffer *out, const struct slice *argv, size_t argc) {
    resp_write_array(out, argc);
    for (size_t i = 0; i < argc; i++)
        resp_write_bytes(out, argv[i]);
}

void link_ask(struct link *link, redisCallbackFn *answered, void *context, const struct slice *argv,
              size_t argc) {
    struct buffer command = {0};
    link_write_command(&command, argv, argc);
    *buffer_reserve(&command, 1) = '\0'; // hiredis looks for a subscription's end as a string's
    link_send(link, buffer_slice(&command), answered, context);
    buffer_free(&command);
}
