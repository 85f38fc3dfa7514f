// One HTTP connection, and the pace that it must keep. The library's own timeout starts over with
// every byte, so by itself it would let a trickle hold a connection for ever.
#pragma once

#include "api/http/daemon.h"
#include "api/rest/problem.h"

struct client {
    struct http *http;
    struct MHD_Connection *connection;
    struct exchange *exchange; // or NULL between requests
    size_t seconds;            // since its turn to send or to read began
    bool timed;
    LIST_ENTRY(client) siblings; // while it is timed
};

// The library's callback. Its first argument is the daemon.
void client_notify(void *daemon, struct MHD_Connection *connection, void **context,
                   enum MHD_ConnectionNotificationCode what);

static inline void client_begin_turn(struct client *client) {
    client->seconds = 0;
    if (!client->timed)
        LIST_INSERT_HEAD(&client->http->timed, client, siblings);
    client->timed = true;
}

void client_stop_timing(struct client *client);
// For a client whose silence is the server's doing.
void client_restart_idle_time(struct client *client);

int client_socket(const struct client *client);
struct address client_address(const struct client *client);
// Writes the request's problem straight to the socket, because libmicrohttpd cannot answer in the
// middle of a request.
void client_send_problem(struct client *client);
