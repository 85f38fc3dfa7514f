#include "api/server/server.h"

#include <sys/resource.h>

#include "api/events/feed.h"
#include "api/http/cors.h"
#include "api/http/http.h"
#include "api/observe/access_log.h"
#include "api/observe/request_stats.h"
#include "api/observe/slow_log.h"
#include "api/redis/resp.h"
#include "api/server/listener.h"
#include "api/server/worker.h"
#include "base/memory.h"

// Connections must leave descriptors for the log, snapshots and the workers' own use.
#define RESERVED_FILES 64
#define RESERVED_FILES_PER_WORKER 8
#define RESERVED_SHARE_OF_FILES 64

static void server_free(struct server *server) {
    feeds_free(server->feeds);
    for (size_t i = 0; i < server->worker_count; i++)
        worker_free(&server->workers[i]);
    memory_free(server->workers);
    listener_close(server->http_listener);
    listener_close(server->resp_listener);
    resp_free(server->resp);
    database_close(server->database);
    access_log_close(server->access_log);
    slow_log_free(server->slow_log);
    memory_free(server->worker_stats);
    memory_free(server->buffered);
    memory_free(server->parsed);
    memory_free(server->connections);
    auth_free(server->auth);
    tls_context_free(server->tls);
    memory_free(server);
}

static struct database *open_database(const struct server *server, struct failure *failure) {
    const struct config *config = &server->config;
    struct engine_options options = config->engine;
    options.durability.folder = config->ephemeral ? NULL : config->data;
    options.durability.recovers_in_background = true;
    options.durability.saves_on_close = true;
    options.packing = &config->packing;
    options.buffered = server->buffered;
    return database_open(config, &options, failure);
}

static size_t max_connections(const struct config *config) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    size_t reserved = RESERVED_FILES + RESERVED_FILES_PER_WORKER * config->threads +
                      files.rlim_cur / RESERVED_SHARE_OF_FILES;
    return MIN(config->max_connections, files.rlim_cur - MIN(reserved, files.rlim_cur / 2));
}

static struct quota *new_quota(size_t limit) {
    struct quota *quota = memory_alloc_aligned(_Alignof(struct quota), sizeof *quota);
    *quota = (struct quota){.limit = limit};
    return quota;
}

static bool open_limits_and_logs(struct server *server, struct failure *failure) {
    const struct config *config = &server->config;
    server->connections = memory_alloc(sizeof *server->connections);
    *server->connections = (struct connections){.limit = max_connections(config)};
    server->buffered = new_quota(config->max_buffered);
    server->parsed = new_quota(config->max_buffered);
    size_t size = config->threads * sizeof(struct request_stats);
    server->worker_stats =
        memset(memory_alloc_aligned(_Alignof(struct request_stats), size), 0, size);
    server->slow_log = slow_log_new();
    if (config->access_log)
        server->access_log = access_log_open(config->access_log, failure);
    return server->access_log || !config->access_log;
}

// `text` may be NULL.
static bool choose_address(const struct server *server, const char *text, struct address *address,
                           struct failure *failure) {
    if (text && !address_parse(text, address, failure))
        return false;
    return !text || address_is_local(address) || auth_is_required(server->auth) ||
           failure_set(failure,
                       "other machines can reach %s, so it needs a token. Make one with: "
                       "export STRUCTD_TOKEN=$(openssl rand -hex 32)",
                       text);
}

static bool load_tls(struct server *server, struct failure *failure) {
    const struct config *config = &server->config;
    if (config->resp_tls && !config->resp_listen)
        return failure_set(failure, "--resp-tls needs --resp-listen");
    if (!config->tls_cert && !config->tls_key && !config->resp_tls)
        return true;
    server->tls = tls_new_server(config, failure);
    return server->tls != NULL;
}

static bool open_parts(struct server *server, struct failure *failure) {
    const struct config *config = &server->config;
    struct address *http_address = &server->http_address, *resp_address = &server->resp_address;
    server->auth = auth_new(config, failure);
    if (!server->auth || !choose_address(server, config->listen, http_address, failure) ||
        !choose_address(server, config->resp_listen, resp_address, failure) ||
        !cors_check_config(config, failure) || !load_tls(server, failure) ||
        !open_limits_and_logs(server, failure))
        return false;
    server->database = open_database(server, failure);
    if (!server->database)
        return false;
    hub_set_quota(server_hub(server), server->buffered);
    if (config->notifications && !database_is_embedded(server->database))
        return failure_set(failure, "set notify-keyspace-events on the upstream itself");
    hub_set_notifications(server_hub(server), config->notifications, 0);
    server->resp = resp_new(); // INFO reads it over HTTP too
    server->feeds = feeds_new(server->buffered);
    server->workers = memory_alloc(config->threads * sizeof *server->workers);
    while (server->worker_count < config->threads)
        worker_init(&server->workers[server->worker_count++], server);
    server->http_listener = listener_open(server, http_address, http_adopt, http_refusal, failure);
    if (!server->http_listener || !config->resp_listen)
        return server->http_listener != NULL;
    server->resp_listener = listener_open(server, resp_address, resp_adopt, resp_refusal, failure);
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
    address_format(&server->http_address, address);
    const char *scheme = config->tls_cert ? "https://" : "http://";
    snprintf(server->url, sizeof server->url, "%s%s", server_port(server) ? scheme : "", address);
    for (size_t i = 0; i < server->worker_count; i++)
        worker_start(&server->workers[i]);
    return server;
}

bool server_reload_certificates(struct server *server, struct failure *failure) {
    bool own = !server->tls || tls_reload(server->tls, failure);
    return database_reload_tls(server->database, failure) && own;
}

bool server_reload_tokens(struct server *server, struct failure *failure) {
    if (!auth_reload(server->auth, failure))
        return false;
    for (size_t i = 0; i < server->worker_count; i++)
        loop_post(server->workers[i].loop, &server->workers[i].drop_revoked);
    return true;
}

void server_stop(struct server *server) {
    for (size_t i = 0; i < server->worker_count; i++)
        loop_post(server->workers[i].loop, &server->workers[i].stop);
    for (size_t i = 0; i < server->worker_count; i++)
        pthread_join(server->workers[i].thread, NULL);
    server_free(server);
}
