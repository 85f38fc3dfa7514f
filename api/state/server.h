// What all workers share. api/server/ creates it; the protocols and routes only read it.
#pragma once

#include "api/auth/auth.h"
#include "api/backend/database.h"
#include "api/config/config.h"
#include "api/net/address.h"
#include "api/net/tls.h"

struct connections {
    _Atomic size_t open; // includes those on their way to a worker
    _Atomic uint64_t refused;
    _Atomic size_t feed_readers; // live reads and followers of streams
    size_t limit;
};

// None of this changes while the workers run.
struct server {
    struct config config;
    struct auth *auth;
    struct tls_context *tls; // or NULL
    struct database *database;
    struct worker *workers;
    size_t worker_count;
    struct listener *http_listener;
    struct listener *resp_listener;            // or NULL
    struct address http_address, resp_address; // as bound, so with the real ports
    struct resp *resp;
    struct feeds *feeds;
    struct connections *connections;
    struct quota *buffered;
    struct quota *parsed; // large bodies once parsed; separate, so replies keep their quota
    struct request_stats *worker_stats; // one for each worker
    struct slow_log *slow_log;
    struct access_log *access_log; // or NULL
    char url[ADDRESS_TEXT_MAX + 16];
    int64_t started_ns;
};

static inline struct hub *server_hub(const struct server *server) {
    return database_hub(server->database);
}

// How many clients wait for a key.
static inline size_t server_waiters(const struct server *server) {
    return database_totals(server->database).waiters + server->connections->feed_readers;
}

static inline int server_port(const struct server *server) {
    return address_port(&server->http_address);
}

// In seconds.
static inline uint64_t server_uptime(const struct server *server) {
    return (uint64_t)(clock_monotonic_ns() - server->started_ns) / 1000000000;
}

static inline bool server_is_slow_call(const struct server *server, int64_t busy_ns) {
    return (uint64_t)(busy_ns / NS_PER_MS) >= server->config.slow_milliseconds;
}
