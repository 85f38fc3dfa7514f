// The backend that keeps the data in a Redis or Valkey, one node or a cluster.
//
//     job ─ fanout ─ execution ─ router ─ link ─ node     on each worker
//      └─── blocked ◄─ tracker, probes, hub ◄─ node      on the monitor's thread
#pragma once

#include "api/backend/backend.h"
#include "api/config/config.h"

struct upstream;

// Fails if the upstream cannot be reached and logged in to now.
struct upstream *upstream_open(const struct config *config, struct failure *failure);
// Its backends must have been freed.
void upstream_close(struct upstream *upstream);

struct backend *upstream_backend_new(struct upstream *upstream, struct loop *loop);
// Carries the messages published through any front end, and key changes if it notifies.
struct hub *upstream_hub(const struct upstream *upstream);
// Reads the TLS files again, if it has any.
bool upstream_reload_tls(struct upstream *upstream, struct failure *failure);

struct upstream_status {
    size_t unreplicated_shards;  // primaries with no healthy replica
    uint64_t unconfirmed_writes; // answered with a 503 after the primary had run them
    bool notifies;               // every primary sends keyspace notifications
    size_t waiters;              // the blocked clients of this front end
};

struct upstream_status upstream_status(const struct upstream *upstream);
