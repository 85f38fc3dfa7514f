#include "tests/support/http_client.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/memory.h"
#include "tests/support/openapi.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define PATIENCE_MS 60000
#define READ_SIZE (64 * KIB)

struct http_client {
    struct port port;
    int fd;
    bool spent;            // the server has closed it, or will
    bool chunks_follow;    // in the body being read
    bool awaits_reply;     // raw bytes continue a request
    struct buffer request; // for messages, and to find the operation
    struct buffer input;   // read and not yet parsed
    struct buffer body;
    struct arena arena;
    struct http_reply reply;
};

static void connect_client(struct http_client *client) {
    client->fd = port_connect(&client->port);
    assert_true(client->fd >= 0);
    client->spent = false;
    client->input.len = 0;
}

struct http_client *http_client_open(int port) {
    struct http_client *client = memory_alloc_zeroed(sizeof *client);
    client->port.number = port;
    connect_client(client);
    return client;
}

void http_client_reset(struct http_client *client) {
    socket_reset_on_close(client->fd);
    http_client_close(client);
}

void http_client_close(struct http_client *client) {
    close(client->fd);
    buffer_free(&client->request);
    buffer_free(&client->input);
    buffer_free(&client->body);
    arena_free(&client->arena);
    json_decref(client->reply.json);
    memory_free(client);
}

static void remember(struct http_client *client, struct slice request) {
    client->request.len = 0;
    buffer_append(&client->request, request);
}

void http_send_raw(struct http_client *client, struct slice bytes) {
    if (client->spent) {
        close(client->fd);
        connect_client(client);
    }
    if (!client->awaits_reply)
        remember(client, slice_head(bytes, READ_SIZE));
    client->awaits_reply = true;
    // A server may refuse a request and hang up before it is all sent. Its reply is still there.
    for (ssize_t sent; bytes.len; bytes = slice_skip(bytes, (size_t)sent)) {
        if ((sent = send(client->fd, bytes.data, bytes.len, MSG_NOSIGNAL)) < 0)
            break;
    }
}

void http_send_bytes(struct http_client *client, const char *request, struct slice body) {
    struct slice lines = slice_of(request), first = slice_split(&lines, '\n');
    struct slice method = slice_split(&first, ' '), target = slice_split(&first, ' ');
    struct buffer out = {0};
    buffer_printf(&out, "%.*s %.*s HTTP/1.1\r\n", SLICE_ARGS(method), SLICE_ARGS(target));
    bool has_host = false;
    for (struct slice line; (line = slice_split(&lines, '\n')).len;) {
        has_host |= slice_is(slice_head(line, 5), "host:");
        buffer_printf(&out, "%.*s\r\n", SLICE_ARGS(line));
    }
    if (!has_host)
        buffer_printf(&out, "Host: 127.0.0.1:%d\r\n", client->port.number);
    buffer_printf(&out, "Content-Length: %zu\r\n\r\n", first.len + lines.len + body.len);
    for (size_t i = 0; i < first.len; i++)
        buffer_append_byte(&out, http_requote(first.data[i]));
    buffer_append(&out, lines);
    buffer_append(&out, body);
    http_send_raw(client, buffer_slice(&out));
    remember(client, slice_of(request));
    buffer_free(&out);
}

void http_send(struct http_client *client, const char *request) {
    http_send_bytes(client, request, SLICE(""));
}

static bool readable(const struct http_client *client, int milliseconds) {
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){client->fd, POLLIN}, 1, milliseconds)) > 0;
}

bool http_arrives(struct http_client *client, int milliseconds) {
    return client->input.len || readable(client, milliseconds);
}

bool http_hangs_up(struct http_client *client) {
    return !client->input.len && readable(client, PATIENCE_MS) &&
           recv(client->fd, &(char){0}, 1, MSG_PEEK) <= 0;
}

static void fail_about(const struct http_client *client, const char *what) {
    fail_msg("%.*s: %s", SLICE_ARGS(slice_head(buffer_slice(&client->request), 200)), what);
}

static void read_more(struct http_client *client) {
    if (!readable(client, PATIENCE_MS))
        fail_about(client, "no reply");
    ssize_t got = read(client->fd, buffer_reserve(&client->input, READ_SIZE), READ_SIZE);
    if (got <= 0)
        fail_about(client, "the connection closed before the reply ended");
    client->input.len += (size_t)got;
}

// Takes the input as far as `end`, and returns what came before it.
static struct slice read_until(struct http_client *client, struct slice end) {
    const char *found;
    while (
        !(found = memmem(buffer_slice(&client->input).data, client->input.len, end.data, end.len)))
        read_more(client);
    size_t len = (size_t)(found - client->input.data);
    struct slice text = arena_copy(&client->arena, (struct slice){client->input.data, len});
    buffer_consume(&client->input, len + end.len);
    return text;
}

static void read_body(struct http_client *client, size_t len) {
    while (client->input.len < len)
        read_more(client);
    buffer_append(&client->body, slice_head(buffer_slice(&client->input), len));
    if (len)
        buffer_consume(&client->input, len);
}

static void read_chunk(struct http_client *client) {
    size_t len = strtoul(read_until(client, SLICE("\r\n")).data, NULL, 16);
    read_body(client, len);
    assert_slice_is(read_until(client, SLICE("\r\n")), "");
    client->chunks_follow = len > 0;
}

struct slice http_header(const struct http_reply *reply, const char *name) {
    for (struct slice lines = reply->headers; lines.data;) {
        struct slice line = slice_split(&lines, '\n');
        if (slice_is(slice_split(&line, ':'), name) && line.len) {
            line = slice_skip(line, line.data[0] == ' ');
            return slice_split(&line, '\r');
        }
    }
    return SLICE("");
}

const struct http_reply *http_receive(struct http_client *client) {
    struct http_reply *reply = &client->reply;
    json_decref(reply->json);
    arena_reset(&client->arena);
    *reply = (struct http_reply){.body = SLICE("")};
    reply->request = arena_copy(&client->arena, buffer_slice(&client->request));
    reply->headers = read_until(client, SLICE("\r\n\r\n"));
    if (!slice_starts_with(reply->headers, SLICE("HTTP/1.")))
        fail_about(client, "stray bytes came before the reply");
    reply->status = (int)strtol(reply->headers.data + strlen("HTTP/1.1"), NULL, 10);
    if (reply->status == 100)
        return reply;
    client->awaits_reply = false;
    client->spent = slice_is(http_header(reply, "Connection"), "close");
    if (slice_starts_with(reply->request, SLICE("HEAD ")) || reply->status == 304)
        return reply;

    struct slice type = http_header(reply, "Content-Type");
    type = slice_split(&type, ';');
    client->body.len = 0;
    client->chunks_follow = slice_is(http_header(reply, "Transfer-Encoding"), "chunked");
    if (!slice_is(type, "text/event-stream")) {
        read_body(client, strtoul(http_header(reply, "Content-Length").data, NULL, 10));
        while (client->chunks_follow)
            read_chunk(client);
        reply->body = arena_copy(&client->arena, buffer_slice(&client->body));
    }
    if (slice_is(type, "application/json") || slice_is(type, "application/problem+json")) {
        // An integer beyond 64 bits, as in a huge score, is JSON all the same.
        size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
        reply->json = json_loadb(reply->body.data, reply->body.len, flags, NULL)
                          ?: json_loadb(reply->body.data, reply->body.len,
                                        flags | JSON_DECODE_INT_AS_REAL, NULL);
        if (!reply->json || reply->body.data[reply->body.len - 1] != '\n')
            fail_about(client, "the body is not JSON followed by a newline");
    }
    openapi_check(reply, type);
    return reply;
}

static const char *receive_block(struct http_client *client) {
    for (;;) {
        struct slice text = buffer_slice(&client->body);
        const char *end = memmem(text.data, text.len, "\n\n", 2);
        if (end) {
            struct slice event = arena_copy(&client->arena, slice_head(text, end - text.data));
            buffer_consume(&client->body, event.len + 2);
            return event.data;
        }
        if (!client->chunks_follow)
            return NULL;
        read_chunk(client);
    }
}

// A slow run may receive one heartbeat. Two in a row mean that the event is not coming.
const char *http_receive_event(struct http_client *client) {
    const char *block = receive_block(client);
    return block && strcmp(block, ": heartbeat") == 0 ? receive_block(client) : block;
}
