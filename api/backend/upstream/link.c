#include "api/backend/upstream/link.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"

#define WATCHDOG_MS 250
#define LOGIN_TIMEOUT_MS 2000
#define REPLY_TIMEOUT_MS 5000
#define KEEPALIVE_SECONDS 15
#define KEEPALIVE_PROBES 3
#define MIN_READ (2 * TLS_RECORD_SIZE)
// The input buffer grows ahead for a long string, but only to this many times what has arrived.
#define MAX_READ_AHEAD_FACTOR 128
// A reply that needs no more is always read.
#define SMALL_REPLY (64 * KIB)

struct awaited {
    link_callback *answered;
    void *context;
    struct link_limits limits;
};

static struct awaited *oldest_awaited(const struct link *link) {
    return (struct awaited *)(link->awaited.data + link->answered);
}

static void answer_oldest(struct link *link, const struct resp_value *reply) {
    struct awaited awaited = *oldest_awaited(link);
    link->answered += sizeof awaited;
    if (awaited.answered)
        awaited.answered(link, reply, awaited.context);
}

// Closing.

static void finish_closing(struct link *link) {
    loop_watch(link->loop, &link->socket, 0);
    loop_cancel(link->loop, &link->flush);
    loop_stop_timer(link->loop, &link->watchdog);
    tls_close(link->session);
    if (link->socket.fd >= 0)
        close(link->socket.fd);
    while (!link_is_idle(link))
        answer_oldest(link, NULL);
    buffer_free(&link->input);
    buffer_free(&link->output);
    buffer_free(&link->awaited);
    arena_free(&link->arena);
    struct failure why = link->why;
    *link =
        (struct link){link->loop,   link->url,        link->version, link->opened,   link->closed,
                      link->pushed, link->timeout_ms, LINK_CLOSED,   link->endpoint, .why = why};
    link->closed(link, why.message);
}

void link_close(struct link *link, const char *why) {
    if (link->state == LINK_CLOSED || link->state == LINK_CLOSING)
        return;
    failure_set(&link->why, "%s", why);
    link->state = LINK_CLOSING;
    if (!link->in_callback)
        finish_closing(link);
}

static void close_for_error(struct link *link, const struct resp_value *error) {
    link_close(link, arena_copy(&link->arena, link_text(error)).data);
}

// A server that wants TLS, or a client certificate, just hangs up.
static void close_for_loss(struct link *link, const char *why) {
    if (link->state == LINK_LOGGING_IN)
        why = link->session ? "it hung up after the TLS handshake; does it need --upstream-cert?"
                            : "it hung up at once; does it need rediss://?";
    link_close(link, why);
}

// Writing.

static void write_output(struct link *link) {
    struct buffer *output = &link->output;
    ssize_t sent =
        tls_send(link->session, link->socket.fd, slice_skip(buffer_slice(output), link->sent));
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        close_for_loss(link, strerror(errno));
        return;
    }
    link->sent += (size_t)MAX(sent, 0);
    if (link->sent == output->len) {
        buffer_reset(output);
        link->sent = 0;
    } else if (link->sent > output->len / 2) {
        buffer_consume(output, link->sent);
        link->sent = 0;
    }
    loop_watch(link->loop, &link->socket, output->len ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

static void flush(struct task *task) {
    struct link *link = CONTAINER_OF(task, struct link, flush);
    link->flush_posted = false;
    if (link->output.len)
        write_output(link);
}

static void expect_replies(struct link *link, size_t count, struct awaited awaited) {
    while (count--)
        buffer_append(&link->awaited, (struct slice){(const char *)&awaited, sizeof awaited});
    if (!link->flush_posted)
        loop_post(link->loop, &link->flush);
    link->flush_posted = true;
}

void link_send(struct link *link, struct slice commands, size_t count, struct link_limits limits,
               link_callback *answered, void *context) {
    buffer_append(&link->output, commands);
    expect_replies(link, count, (struct awaited){answered, context, limits});
}

void link_write_command(struct buffer *out, const struct slice *argv, size_t argc) {
    resp_write_array(out, argc);
    for (size_t i = 0; i < argc; i++)
        resp_write_bytes(out, argv[i]);
}

void link_ask(struct link *link, link_callback *answered, void *context, const struct slice *argv,
              size_t argc) {
    link_write_command(&link->output, argv, argc);
    expect_replies(link, 1, (struct awaited){answered, context});
}

// Reading.

static void deliver(struct link *link, const struct resp_value *value) {
    if (UNLIKELY(value->is_push) && value->elements &&
        !slice_is(link_text(value->element[0]), "psubscribe")) {
        if (link->pushed)
            link->pushed(link, value);
    } else if (link_is_idle(link)) {
        link_close(link, "it sent a reply to no command");
    } else {
        answer_oldest(link, value);
    }
}

static struct link_limits current_limits(const struct link *link) {
    return link_is_idle(link) ? (struct link_limits){0} : oldest_awaited(link)->limits;
}

// `more` is what the reply has yet to allocate.
static bool passes_scratch_limit(struct link *link, size_t more) {
    size_t needed = link->scan.wanted + resp_tree_bytes(&link->scan);
    if (LIKELY(needed <= SMALL_REPLY))
        return false;
    size_t limit = current_limits(link).scratch;
    link->dropped = limit && memory_scratch() + more > limit ? needed : 0;
    return link->dropped;
}

static bool is_too_large(struct link *link) {
    size_t limit = current_limits(link).reply, wanted = link->scan.wanted;
    size_t unread = wanted - MIN(wanted, link->input.capacity);
    return (limit && wanted > limit) ||
           passes_scratch_limit(link, unread + resp_tree_bytes(&link->scan));
}

static void deliver_too_large(struct link *link) {
    static const char text[] = "TOOLARGE the reply would exceed --max-reply; read it in parts";
    struct resp_value error = {REPLY_ERROR, .str = text, .len = strlen(text),
                               .integer = (long long)link->dropped};
    link->dropped = 0;
    deliver(link, &error);
}

static void deliver_complete(struct link *link, struct slice input) {
    size_t tree = resp_tree_bytes(&link->scan);
    // Promised before it is checked, so that two threads cannot both take the last of the room.
    int64_t promise = tree > SMALL_REPLY ? (int64_t)tree : 0;
    if (UNLIKELY(promise))
        memory_promise(promise);
    const struct resp_value *value =
        promise && passes_scratch_limit(link, 0) ? NULL : resp_build(input, &link->arena);
    if (UNLIKELY(promise))
        memory_promise(-promise);
    if (value)
        deliver(link, value);
    else
        deliver_too_large(link);
}

// Delivers the value at the front of the input, if all of it has arrived, and removes it.
static enum resp_progress deliver_next(struct link *link, struct slice *input) {
    if (LIKELY(!link->is_skipping)) {
        enum resp_progress progress = resp_scan(&link->scan, *input);
        if (progress == RESP_COMPLETE) {
            deliver_complete(link, *input);
            *input = slice_skip(*input, link->scan.len);
        }
        if (progress != RESP_INCOMPLETE || !is_too_large(link))
            return progress;
    }
    enum resp_progress progress = resp_skip(&link->scan, input);
    link->is_skipping = progress != RESP_COMPLETE;
    if (!link->is_skipping)
        deliver_too_large(link);
    return progress;
}

static void deliver_input(struct link *link) {
    struct slice rest = buffer_slice(&link->input);
    enum resp_progress progress = RESP_COMPLETE;
    link->in_callback = true;
    while (link->state != LINK_CLOSING && (progress = deliver_next(link, &rest)) == RESP_COMPLETE) {
        link->scan = (struct resp_scan){0};
        arena_reset(&link->arena);
    }
    if (progress == RESP_MALFORMED)
        link_close(link, "it does not speak Redis's protocol");
    link->in_callback = false;
    if (link->state == LINK_CLOSING) {
        finish_closing(link);
        return;
    }
    if (!rest.len)
        buffer_reset(&link->input);
    else if (rest.len < link->input.len)
        buffer_consume(&link->input, link->input.len - rest.len);
    if (link->answered > link->awaited.len / 2) {
        buffer_consume(&link->awaited, link->answered);
        link->answered = 0;
    }
}

static void read_input(struct link *link) {
    struct buffer *input = &link->input;
    size_t missing = link->scan.wanted - MIN(link->scan.wanted, input->len);
    char *room = buffer_reserve(input, MIN_READ + MIN(missing, MAX_READ_AHEAD_FACTOR * input->len));
    ssize_t got = tls_recv(link->session, link->socket.fd, room, input->capacity - input->len);
    if (got > 0) {
        input->len += (size_t)got;
        deliver_input(link);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        close_for_loss(link, got ? strerror(errno) : "it closed the connection");
    }
}

// Logging in. Nothing else is sent meanwhile: it could run as another user, or in another database.

static void on_authenticated(struct link *link, const struct resp_value *reply, void *context) {
    link->password_refused = reply && reply->type == REPLY_ERROR;
}

static void on_selected(struct link *link, const struct resp_value *reply, void *context) {
    if (reply && reply->type == REPLY_ERROR) {
        close_for_error(link, reply);
    } else if (reply) {
        link->state = LINK_READY;
        link->opened(link);
    }
}

static int parse_version(struct slice text) {
    int64_t major = 0, minor = 0;
    number_parse_integer(slice_head(slice_split(&text, '.'), 2), &major);
    number_parse_integer(slice_head(slice_split(&text, '.'), 2), &minor);
    return (int)(100 * major + minor);
}

static void on_hello(struct link *link, const struct resp_value *reply, void *context) {
    if (!reply)
        return;
    struct slice mode = link_text(resp_field(reply, "mode"));
    link->mode = slice_is(mode, "cluster")    ? MODE_CLUSTER
                 : slice_is(mode, "sentinel") ? MODE_SENTINEL
                                              : MODE_STANDALONE;
    link->server_version = parse_version(link_text(resp_field(reply, "version")));
    // An import can read from a server that is older than HELLO.
    static const struct resp_value no_greeting = {REPLY_NULL};
    if (link->version == RESP2 && link_error_is(reply, "ERR unknown command"))
        reply = &no_greeting;
    char digits[NUMBER_TEXT_MAX];
    // Sentinels often have no password where their servers have one. AUTH's error may quote it.
    if (link->password_refused && link->mode != MODE_SENTINEL)
        link_close(link, link->url->has_sentinel_password
                             ? "it does not accept STRUCTD_SENTINEL_PASSWORD"
                             : "it does not accept the URL's user and password");
    else if (link_error_is(reply, "NOAUTH"))
        link_close(
            link,
            *link->url->primary_name
                ? "it needs a password: the URL's, or for a Sentinel STRUCTD_SENTINEL_PASSWORD"
                : "it needs a password: redis://:PASSWORD@HOST");
    else if (reply->type != REPLY_ERROR && link->url->database && link->mode != MODE_SENTINEL)
        LINK_ASK(link, on_selected, NULL, SLICE("SELECT"),
                 number_format_integer(link->url->database, digits));
    else
        on_selected(link, reply, NULL);
}

static void log_in(struct link *link) {
    const struct redis_url *url = link->url;
    link->state = LINK_LOGGING_IN;
    loop_watch(link->loop, &link->socket, EPOLLIN);
    if (*url->user)
        LINK_ASK(link, on_authenticated, NULL, SLICE("AUTH"), slice_of(url->user),
                 slice_of(url->password));
    else if (*url->password)
        LINK_ASK(link, on_authenticated, NULL, SLICE("AUTH"), slice_of(url->password));
    LINK_ASK(link, on_hello, NULL, SLICE("HELLO"),
             link->version == RESP3 ? SLICE("3") : SLICE("2"));
}

// Connecting.

static void shake_hands(struct link *link) {
    struct failure failure;
    int events = tls_handshake(link->session, &failure);
    if (events < 0)
        link_close(link, failure.message);
    else if (events)
        loop_watch(link->loop, &link->socket, (uint32_t)events);
    else
        log_in(link);
}

static void on_connected(struct link *link) {
    int error = 0;
    getsockopt(link->socket.fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error) {
        link_close(link, strerror(error));
    } else if (link->url->tls) {
        link->state = LINK_HANDSHAKING;
        link->tls_names[0] = link->endpoint.host;
        link->tls_names[1] = link->url->hosts[0].host;
        link->session = tls_connect(link->url->tls, link->socket.fd, link->tls_names);
        shake_hands(link);
    } else {
        log_in(link);
    }
}

static void socket_ready(struct watch *watch, uint32_t events) {
    struct link *link = CONTAINER_OF(watch, struct link, socket);
    link->silent_ms = 0;
    if (link->state == LINK_CONNECTING) {
        on_connected(link);
    } else if (link->state == LINK_HANDSHAKING) {
        shake_hands(link);
    } else {
        if (events & ~(uint32_t)EPOLLOUT)
            read_input(link);
        if (events & EPOLLOUT && link->output.len)
            write_output(link);
    }
}

static void check_silence(struct timer *timer) {
    struct link *link = CONTAINER_OF(timer, struct link, watchdog);
    bool is_ready = link->state == LINK_READY;
    link->silent_ms = is_ready && link_is_idle(link) ? 0 : link->silent_ms + WATCHDOG_MS;
    if (link->silent_ms <= (link->timeout_ms ?: is_ready ? REPLY_TIMEOUT_MS : LOGIN_TIMEOUT_MS))
        loop_start_timer(link->loop, timer, WATCHDOG_MS);
    else if (link->state == LINK_HANDSHAKING)
        link_close(link, "it does not answer a TLS handshake; is this its TLS port?");
    else
        link_close(link, "it does not answer");
}

static void tune_socket(int fd) {
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){KEEPALIVE_SECONDS / KEEPALIVE_PROBES},
               sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){KEEPALIVE_PROBES}, sizeof(int));
}

// Returns why it failed, or NULL. IPv4 is preferred, since many servers listen on nothing else.
static const char *start_connecting(struct link *link) {
    char port[NUMBER_TEXT_MAX];
    snprintf(port, sizeof port, "%d", link->endpoint.port);
    struct addrinfo *found;
    int error = getaddrinfo(link->endpoint.host, port,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        return gai_strerror(error);
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *next = found->ai_next; next && chosen->ai_family != AF_INET;
         next = next->ai_next)
        if (next->ai_family == AF_INET)
            chosen = next;
    int fd = link->socket.fd =
        socket(chosen->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    error = fd < 0 || connect(fd, chosen->ai_addr, chosen->ai_addrlen) ? errno : EINPROGRESS;
    freeaddrinfo(found);
    return error == EINPROGRESS ? NULL : strerror(error);
}

void link_open(struct link *link, const struct endpoint *endpoint) {
    link->state = LINK_CONNECTING;
    link->endpoint = *endpoint;
    link->socket = (struct watch){-1, socket_ready};
    link->flush.run = flush;
    link->watchdog.fire = check_silence;
    const char *why = start_connecting(link);
    if (why) {
        link_close(link, why);
        return;
    }
    tune_socket(link->socket.fd);
    loop_watch(link->loop, &link->socket, EPOLLOUT);
    loop_start_timer(link->loop, &link->watchdog, WATCHDOG_MS);
}
