// The running server: an engine, its workers and what they listen on.
#pragma once

#include "api/auth/auth.h"
#include "api/config.h"
#include "api/http/tls.h"
#include "api/net/address.h"

// None of this changes while the workers run.
struct server {
    struct config config;
    struct auth *auth;
    struct tls tls;
    struct engine *engine;
    struct worker *workers;
    size_t worker_count;
    struct listener *http_listener;
    struct listener *resp_listener; // or NULL
    struct resp *resp;
    char url[ADDRESS_TEXT_MAX + 16];
    int64_t started_ns;
};

// Returns once it accepts connections. The config's strings must outlive it.
struct server *server_start(const struct config *config, struct failure *failure);
int server_port(const struct server *server);
// Lets the requests in progress finish, for a short while, and frees everything.
void server_stop(struct server *server);
