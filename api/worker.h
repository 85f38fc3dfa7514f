// One thread that serves connections. Only that thread uses what it holds, the loop's posts apart.
#pragma once

#include <pthread.h>

#include "api/backend/backend.h"
#include "api/net/loop.h"
#include "api/server.h"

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

void worker_init(struct worker *worker, struct server *server);
void worker_start(struct worker *worker);
// From any thread.
void worker_ask_to_stop(struct worker *worker);
void worker_join(struct worker *worker);
// Once every worker has been joined: until then, others may post to its loop.
void worker_free(struct worker *worker);
