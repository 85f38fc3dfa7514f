// A thread that serves connections. Other threads may only post tasks to its loop.
#pragma once

#include <pthread.h>

#include "api/backend/backend.h"
#include "api/net/loop.h"
#include "api/state/server.h"

struct worker {
    struct server *server;
    struct loop *loop;
    struct backend *backend;
    struct http *http;
    LIST_HEAD(, resp_connection) resp_connections;
    TAILQ_HEAD(subscription_queue, subscription_set) event_queue; // those with events to send
    struct task send_events;
    bool stopping;

    pthread_t thread;
    struct task stop, drop_revoked;
    struct timer stop_check;
    int stop_checks_left;
};

// Takes over an accepted, non-blocking socket. Runs on the worker's thread.
typedef void connection_adopter(struct worker *worker, int fd, const struct address *peer);

// Returns the bytes to send a client that is refused at --max-connections, and has sent `request`
// so far.
typedef struct slice connection_refuser(const struct server *server, struct slice why,
                                        struct slice request, struct arena *arena);
