#include "api/server.h"

#include "api/http/http.h"
#include "api/http/site.h"
#include "api/listener.h"
#include "api/redis/resp.h"
#include "api/worker.h"
#include "base/memory.h"

static void server_free(struct server *server) {
    for (size_t i = 0; i < server->worker_count; i++)
        worker_free(&server->workers[i]);
    memory_free(server->workers);
    listener_close(server->http_listener);
    listener_close(server->resp_listener);
    resp_free(server->resp);
    if (server->engine)
        engine_close(server->engine);
    auth_free(server->auth);
    tls_free(&server->tls);
    memory_free(server);
}

static struct engine *open_engine(const struct config *config, struct failure *failure) {
    struct engine_options options = config->engine;
    options.durability.folder = config->ephemeral ? NULL : config->data;
    options.durability.recovers_in_background = true;
    return engine_open(&options, failure);
}

static bool open_parts(struct server *server, struct failure *failure) {
    const struct config *config = &server->config;
    server->auth = auth_new(config, failure);
    if (!server->auth || !site_check_config(config, failure) ||
        !tls_load(&server->tls, config, failure))
        return false;
    server->engine = open_engine(config, failure);
    if (!server->engine)
        return false;
    server->workers = memory_alloc(config->threads * sizeof *server->workers);
    while (server->worker_count < config->threads)
        worker_init(&server->workers[server->worker_count++], server);
    server->http_listener = listener_open(server, config->listen, http_adopt, failure);
    if (!server->http_listener || !config->resp_listen)
        return server->http_listener != NULL;
    server->resp = resp_new();
    server->resp_listener = listener_open(server, config->resp_listen, resp_adopt, failure);
    return server->resp_listener != NULL;
}

struct server *server_start(const struct config *config, struct failure *failure) {
    struct server *server = memory_alloc(sizeof *server);
    *server = (struct server){.config = *config, .started_ns = clock_monotonic_ns()};
    if (!open_parts(server, failure)) {
        server_free(server);
        return NULL;
    }
    char address[ADDRESS_TEXT_MAX];
    address_format(listener_address(server->http_listener), address);
    const char *scheme = config->tls_cert ? "https://" : "http://";
    snprintf(server->url, sizeof server->url, "%s%s", server_port(server) ? scheme : "", address);
    for (size_t i = 0; i < server->worker_count; i++)
        worker_start(&server->workers[i]);
    return server;
}

int server_port(const struct server *server) {
    return address_port(listener_address(server->http_listener));
}

void server_stop(struct server *server) {
    for (size_t i = 0; i < server->worker_count; i++)
        worker_ask_to_stop(&server->workers[i]);
    for (size_t i = 0; i < server->worker_count; i++)
        worker_join(&server->workers[i]);
    server_free(server);
}
