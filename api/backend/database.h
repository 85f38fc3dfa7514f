// The data that all workers share: an embedded engine, or an upstream Redis. Each worker runs units
// through a backend of its own. What is here may be called from any thread.
#pragma once

#include "api/backend/backend.h"
#include "api/backend/upstream/upstream.h"

struct database;

// Connects to the config's upstream, or opens an engine if it has none.
struct database *database_open(const struct config *config, const struct engine_options *options,
                               struct failure *failure);
// Its backends must have been freed. It may be NULL.
void database_close(struct database *database);
struct backend *database_new_backend(struct database *database, struct loop *loop);

bool database_is_embedded(const struct database *database);
// Where to subscribe.
struct hub *database_hub(const struct database *database);

// For an upstream these are zero, but for `waiters`.
struct engine_totals database_totals(const struct database *database);
struct durability_status database_durability(const struct database *database);

// Reads an upstream's TLS files again, if there are any.
bool database_reload_tls(struct database *database, struct failure *failure);
// Not for an embedded database.
struct upstream_status database_upstream_status(const struct database *database);

// The rest need an embedded database, and are described in engine.h.
const struct histogram *database_sync_times(const struct database *database);
uint64_t database_command_calls(const struct database *database, const struct command *command);
void database_request_snapshot(struct database *database, struct snapshot_request *request);
void database_cancel_snapshot(struct database *database, struct snapshot_request *request);
// For tests. NULL for an upstream.
struct engine *database_engine(const struct database *database);
