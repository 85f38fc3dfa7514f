#include "api/state/server.h"

#include "api/backend/upstream/upstream.h"

struct hub *server_hub(const struct server *server) {
    return server->engine ? engine_hub(server->engine) : upstream_hub(server->upstream);
}

size_t server_waiters(const struct server *server) {
    return server->engine ? engine_totals(server->engine).waiters
                          : upstream_waiters(server->upstream);
}

int server_port(const struct server *server) {
    return address_port(&server->http_address);
}

uint64_t server_uptime(const struct server *server) {
    return (uint64_t)(clock_monotonic_ns() - server->started_ns) / 1000000000;
}
