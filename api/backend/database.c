#include "api/backend/database.h"

#include "api/backend/embedded.h"

#include "base/memory.h"

struct database {
    struct engine *engine; // one of these two is NULL
    struct upstream *upstream;
};

struct database *database_open(const struct config *config, const struct engine_options *options,
                               struct failure *failure) {
    struct database opened = {0};
    if (config->upstream)
        opened.upstream = upstream_open(config, failure);
    else
        opened.engine = engine_open(options, failure);
    if (!opened.engine && !opened.upstream)
        return NULL;
    return memcpy(memory_alloc(sizeof opened), &opened, sizeof opened);
}

void database_close(struct database *database) {
    if (database && database->engine)
        engine_close(database->engine);
    else if (database)
        upstream_close(database->upstream);
    memory_free(database);
}

struct backend *database_new_backend(struct database *database, struct loop *loop) {
    return database->engine ? embedded_new(database->engine, loop)
                            : upstream_backend_new(database->upstream, loop);
}

bool database_is_embedded(const struct database *database) {
    return database->engine != NULL;
}

struct upstream_status database_upstream_status(const struct database *database) {
    return upstream_status(database->upstream);
}

bool database_reload_tls(struct database *database, struct failure *failure) {
    return database->engine || upstream_reload_tls(database->upstream, failure);
}

struct hub *database_hub(const struct database *database) {
    return database->engine ? engine_hub(database->engine) : upstream_hub(database->upstream);
}

struct engine_totals database_totals(const struct database *database) {
    return database->engine
               ? engine_totals(database->engine)
               : (struct engine_totals){.waiters = upstream_status(database->upstream).waiters};
}

struct durability_status database_durability(const struct database *database) {
    return database->engine ? engine_durability(database->engine) : (struct durability_status){0};
}

const struct histogram *database_sync_times(const struct database *database) {
    return engine_sync_times(database->engine);
}

uint64_t database_command_calls(const struct database *database, const struct command *command) {
    return engine_command_calls(database->engine, command);
}

void database_request_snapshot(struct database *database, struct snapshot_request *request) {
    engine_request_snapshot(database->engine, request);
}

void database_cancel_snapshot(struct database *database, struct snapshot_request *request) {
    engine_cancel_snapshot(database->engine, request);
}

struct engine *database_engine(const struct database *database) {
    return database->engine;
}
