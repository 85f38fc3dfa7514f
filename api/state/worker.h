// One thread that serves connections. Only that thread uses what it holds, the loop's posts apart.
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
    bool stopping;

    pthread_t thread;
    struct task stop, drop_revoked;
    struct timer stop_check;
    int stop_checks_left;
};

// Takes a non-blocking socket, on the worker's own thread.
typedef void connection_adopter(struct worker *worker, int fd, const struct address *peer);

// What to send a client that there is no room for.
typedef struct slice connection_refuser(const struct server *server, struct slice why,
                                        struct arena *arena);
