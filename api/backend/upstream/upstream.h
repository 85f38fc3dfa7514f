// The backend that keeps the data in a Redis or Valkey, one node or a cluster.
//
//     job ─ fanout ─ dispatch ─ router ─ link ─ node     on each worker
//      └─── blocked ◄─ tracker, topology, hub ◄─ node    on the monitor's thread
#pragma once

#include "api/backend/backend.h"

struct upstream;

// `text` is its URL. Fails if the upstream cannot be reached and logged in to now.
struct upstream *upstream_open(const char *text, size_t max_reply, struct failure *failure);
// Its backends must have been freed.
void upstream_close(struct upstream *upstream);

struct backend *upstream_backend_new(struct upstream *upstream, struct loop *loop);
// Carries the messages published through any front end, but no key changes.
struct hub *upstream_hub(const struct upstream *upstream);
// The number of blocked clients of this front end.
size_t upstream_waiters(const struct upstream *upstream);
