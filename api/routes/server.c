// What the server says about itself.
#include "api/embed.h"
#include "api/rest/request.h"
#include "api/version.h"
#include "api/worker.h"
#include "base/memory.h"

EMBED_FILE(openapi_yaml, "openapi.yaml")

// Any command will do: a backend that is not ready refuses them all.
static void bind_health(struct request *request) {
    unit_add(request->unit, &request->unit->steps, SLICE_LIST(SLICE("PING")));
}

static void write_count(struct json_writer *json, const char *name, uint64_t count) {
    json_write_text_name(json, slice_of(name));
    json_write_integer(json, (int64_t)count);
}

static void shape_info(struct request *request, struct reply_reader *reply) {
    const struct server *server = request->worker->server;
    struct engine_totals totals = engine_totals(server->engine);
    struct json_writer *json = &request->json;
    JSON_WRITE_NAME(json, "version");
    json_write_text(json, SLICE(STRUCTD_VERSION));
    write_count(json, "uptime", (uint64_t)(clock_monotonic_ns() - server->started_ns) / 1000000000);
    JSON_WRITE_NAME(json, "role");
    const struct access *access = request->unit->access;
    static const char *const roles[] = {"read", "write", "admin"};
    json_write_text(json, slice_of(roles[access ? access->role : ROLE_ADMIN]));
    if (access && access->scoped)
        return; // totals would tell it of other keys
    write_count(json, "threads", server->worker_count);
    write_count(json, "memory", memory_used());
    write_count(json, "keys", totals.keys);
    write_count(json, "expiring_keys", totals.expiring_keys);
    write_count(json, "expired_keys", totals.expired_keys);
    write_count(json, "waiters", totals.waiters);
    write_count(json, "commands", totals.commands);
}

static void shape_openapi(struct request *request, struct reply_reader *reply) {
    request->content_type = "application/yaml";
    request->raw = openapi_yaml();
}

// clang-format off
static const struct route server_routes[] = {
    {GET, "/health", TYPE_NONE, ROUTE_PUBLIC, bind_health},
    {GET, "/info", TYPE_NONE, 0, NULL, shape_info},
    {GET, "/openapi.yaml", TYPE_NONE, ROUTE_NO_BATCH, NULL, shape_openapi},
};
// clang-format on

REGISTER_ROUTES(server_routes);
