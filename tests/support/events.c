#include "tests/support/events.h"

#include <unistd.h>

#include "api/server/server.h"

#define PATIENCE_US 30000000
#define POLL_US 200

struct http_client *events_connect(int port, const char *request) {
    struct http_client *client = http_client_open(port);
    struct buffer text = {0};
    buffer_printf(&text, "%s\nAccept: text/event-stream", request);
    http_send(client, text.data);
    buffer_free(&text);
    const struct http_reply *reply = http_receive(client);
    assert_answer(reply, 200, NULL);
    assert_slice_is(http_header(reply, "Content-Type"), "text/event-stream; charset=utf-8");
    assert_slice_is(http_header(reply, "Cache-Control"), "no-store");
    return client;
}

struct http_client *events_open(const struct http *http, const char *request) {
    struct http_client *client = events_connect(http->port, request);
    const char *opening = http_receive_event(client);
    assert_true(opening && strstr(opening, ": connected"));
    return client;
}

struct http_client *poll_open(const struct http *http, const char *request) {
    size_t before = server_waiters(http->server);
    struct http_client *client = http_client_open(http->port);
    http_send(client, request);
    await_waiters(http, before + 1);
    return client;
}

void await_waiters(const struct http *http, size_t count) {
    for (int waited = 0; server_waiters(http->server) != count; waited += POLL_US) {
        assert_true(waited < PATIENCE_US);
        usleep(POLL_US);
    }
}

void events_expect(struct http_client *client, const char *expected, const char *file, int line) {
    const char *event = http_receive_event(client);
    struct buffer wanted = {0};
    buffer_printf(&wanted, "%s", expected ? expected : "(the end)");
    for (size_t i = 0; i < wanted.len; i++)
        wanted.data[i] = http_requote(wanted.data[i]);
    _assert_string_equal(event ? event : "(the end)", wanted.data, file, line);
    buffer_free(&wanted);
}
