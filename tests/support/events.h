// Clients that wait: long polls and event streams.
#pragma once

#include "tests/support/http.h"

// Sends the request with Accept: text/event-stream on a new connection, and checks that events
// follow. The caller closes the client.
struct http_client *events_connect(int port, const char *request);
// The same, having read the opening comment.
struct http_client *events_open(const struct http *http, const char *request);
// Sends the request on a new connection, and returns once the server has one waiter more.
struct http_client *poll_open(const struct http *http, const char *request);
// Returns once exactly that many units wait for a key.
void await_waiters(const struct http *http, size_t count);

void events_expect(struct http_client *client, const char *expected, const char *file, int line);

// The next block of lines, where ' stands for ". NULL expects the end of the response.
#define assert_event(client, expected) events_expect(client, expected, __FILE__, __LINE__)
// The server ends the response and tells the client to reconnect at once. Closes the client.
#define assert_events_end(client)                                                                  \
    do {                                                                                           \
        assert_event(client, "retry: 50");                                                         \
        assert_event(client, NULL);                                                                \
        http_client_close(client);                                                                 \
    } while (0)
