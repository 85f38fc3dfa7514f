// What the server says about itself.
#include "api/config/memory_budget.h"
#include "api/config/version.h"
#include "api/observe/prometheus.h"
#include "api/observe/request_stats.h"
#include "api/observe/slow_log.h"
#include "api/rest/openapi.h"
#include "api/state/worker.h"
#include "base/machine.h"

// A backend that is loading or out of reach refuses any command, so PING will do to find that out.
static void bind_health(struct request *request) {
    struct durability_status disk = database_durability(request->worker->server->database);
    if (disk.disk_full)
        request_fail(request, PROBLEM_UNAVAILABLE,
                     "The disk is full, so writes are refused. Reads still work.");
    else if (disk.disk_stalled)
        request_fail(request, PROBLEM_UNAVAILABLE,
                     "The disk has stalled, so writes wait for their answer. Reads of other keys "
                     "still work.");
    else
        unit_add(request->unit, &request->unit->steps, SLICE_LIST(SLICE("PING")));
}

static bool is_scoped(const struct request *request) {
    return access_is_scoped(request->unit->access);
}

static void write_data(const struct server *server, struct json_writer *json) {
    const struct engine_options *options = &server->config.engine;
    struct engine_totals totals = database_totals(server->database);
    json_add_text(json, "durability",
                  slice_of(server->config.ephemeral                ? "ephemeral"
                           : options->durability.sync_every_second ? "everysec"
                                                                   : "always"));
    json_add_integer(json, "memory", (int64_t)totals.data_bytes);
    json_add_integer(json, "max_memory", (int64_t)options->max_memory);
    json_add_integer(json, "idempotency_memory", (int64_t)totals.idempotency_bytes);
    json_add_integer(json, "max_idempotency_memory", (int64_t)engine_idempotency_memory(options));
    json_add_text(json, "eviction", slice_of(eviction_policy_name(options->eviction)));
    json_add_integer(json, "keys", (int64_t)totals.keys);
    json_add_integer(json, "expiring_keys", (int64_t)totals.expiring_keys);
    json_add_integer(json, "expired_keys", (int64_t)totals.expired_keys);
    json_add_integer(json, "evicted_keys", (int64_t)totals.evicted_keys);
    json_add_integer(json, "commands", (int64_t)totals.commands);
}

static void write_traffic(const struct server *server, struct json_writer *json) {
    struct route_stats all = {0};
    for (size_t i = 0; i < route_count(); i++)
        stats_sum(&all, server->worker_stats, server->worker_count, i);
    stats_sum(&all, server->worker_stats, server->worker_count, STATS_NO_ROUTE);
    json_add_integer(json, "waiters", (int64_t)server_waiters(server));
    json_add_integer(json, "connections", (int64_t)server->connections->open);
    json_add_integer(json, "requests", (int64_t)stats_request_count(&all));
    json_add_double(json, "request_seconds", (double)counter_read(&all.busy_ns) / 1e9);
    uint64_t resp_commands = 0;
    for (size_t i = 0; i < server->worker_count; i++)
        resp_commands += counter_read(&server->worker_stats[i].resp_commands);
    json_add_integer(json, "resp_commands", (int64_t)resp_commands);
}

static void shape_info(struct request *request, struct reply_reader *reply) {
    static const char *const roles[] = {"read", "write", "admin"};
    const struct server *server = request->worker->server;
    const struct access *access = request->unit->access;
    struct json_writer *json = &request->json;
    json_add_text(json, "version", slice_of(STRUCTD_VERSION));
    json_add_integer(json, "uptime", (int64_t)server_uptime(server));
    json_add_text(json, "role", slice_of(roles[access ? access->role : ROLE_ADMIN]));
    if (is_scoped(request))
        return; // totals would reveal keys outside the token's patterns
    bool embedded = database_is_embedded(server->database);
    json_add_text(json, "backend", slice_of(embedded ? "embedded" : "upstream"));
    json_add_integer(json, "threads", (int64_t)server->worker_count);
    json_add_integer(json, "resident_memory", (int64_t)machine_resident_memory());
    json_add_integer(json, "peak_memory", (int64_t)memory_budget_peak(&server->config));
    if (embedded)
        write_data(server, json);
    else
        json_add_text(json, "durability", slice_of("upstream"));
    write_traffic(server, json);
}

static void shape_metrics(struct request *request, struct reply_reader *reply) {
    if (is_scoped(request)) {
        request_fail(request, PROBLEM_FORBIDDEN,
                     "The metrics concern every key. Use a token that has no 'keys' list.");
        return;
    }
    struct buffer text = {0};
    prometheus_write(request->worker->server, &text);
    request->content_type = PROMETHEUS_CONTENT_TYPE;
    request->raw = arena_take(request->arena, &text);
}

static void shape_slow_log(struct request *request, struct reply_reader *reply) {
    JSON_WRITE_NAME(&request->json, "entries");
    slow_log_write(request->worker->server->slow_log, &request->json);
}

static void shape_openapi(struct request *request, struct reply_reader *reply) {
    request->content_type = "application/yaml; charset=utf-8";
    request->raw = openapi_text();
}

// clang-format off
static const struct route server_routes[] = {
    {GET, "/health", TYPE_NONE, ROUTE_PUBLIC, bind_health},
    {GET, "/info", TYPE_NONE, 0, NULL, shape_info},
    {GET, "/metrics", TYPE_NONE, ROUTE_NO_BATCH, NULL, shape_metrics},
    {GET, "/admin/slowlog", TYPE_NONE, ROUTE_NO_BATCH, NULL, shape_slow_log, .role = ROLE_ADMIN},
    {GET, "/openapi.yaml", TYPE_NONE, ROUTE_NO_BATCH, NULL, shape_openapi},
};
// clang-format on

REGISTER_ROUTES(server_routes);
