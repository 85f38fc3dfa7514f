// One HTTP connection to a loopback port. It checks each reply against openapi.yaml, and fails the
// test if the server is silent for long.
//
// A request is its method and target, any headers, and a body in one of two places:
//     "POST /set/k/add {'members':['a']}"       on the first line, where ' stands for "
//     "GET /string/k\nAccept: text/plain"
//     "PUT /string/k\nContent-Type: a/b\n\nit's"  after a blank line, as it is
// Host, unless given, and Content-Length are added.
#pragma once

#include <jansson.h>

#include "base/slice.h"

struct http_reply {
    struct slice request; // the last one sent, to show in a failure
    int status;
    struct slice headers;
    struct slice body; // followed by a NUL; empty for events
    json_t *json;      // NULL unless the body is JSON
};

struct http_client;

struct http_client *http_client_open(int port);
void http_client_close(struct http_client *client);
// The same, with RST in place of FIN.
void http_client_reset(struct http_client *client);

// These do not wait for the reply. They reconnect if the last reply closed the connection.
void http_send(struct http_client *client, const char *request);
void http_send_bytes(struct http_client *client, const char *request, struct slice body);
// Exactly these bytes: a whole request, or any part of one.
void http_send_raw(struct http_client *client, struct slice bytes);

// Whether anything arrives within that time.
bool http_arrives(struct http_client *client, int milliseconds);
// Whether the server closes the connection with nothing more to read.
bool http_hangs_up(struct http_client *client);
// Valid until the next. For text/event-stream it stops after the headers.
const struct http_reply *http_receive(struct http_client *client);
// The next block of an event stream but a heartbeat, without its blank line. NULL at the end.
const char *http_receive_event(struct http_client *client);

// Empty if there is no such header.
struct slice http_header(const struct http_reply *reply, const char *name);

static inline char http_requote(char character) {
    return character == '\'' ? '"' : character;
}
