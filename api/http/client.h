// One HTTP connection and its request timeout. libmicrohttpd's own timeout restarts with every
// byte, so it would let a slow sender hold a connection for ever.
#pragma once

#include "api/http/daemon.h"
#include "api/rest/problem.h"

struct client {
    struct http *http;
    struct MHD_Connection *connection;
    struct exchange *exchange; // or NULL between requests
    size_t seconds;            // since it began to send a request or to read a response
    bool timed;
    LIST_ENTRY(client) siblings; // while it is timed
};

// libmicrohttpd's callback for a connection that opens or closes.
void client_notify(void *daemon, struct MHD_Connection *connection, void **context,
                   enum MHD_ConnectionNotificationCode what);

static inline void client_restart_timeout(struct client *client) {
    client->seconds = 0;
    if (!client->timed)
        LIST_INSERT_HEAD(&client->http->timed, client, siblings);
    client->timed = true;
}

void client_stop_timing(struct client *client);
// For a client that is silent only because it waits for the server.
void client_restart_idle_time(struct client *client);

int client_socket(const struct client *client);
struct address client_address(const struct client *client);
// Writes the request's problem straight to the socket, because libmicrohttpd cannot answer in the
// middle of a request.
void client_send_problem(struct client *client);
