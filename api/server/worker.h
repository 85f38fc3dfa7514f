// Starting and stopping a worker thread.
#pragma once

#include "api/state/worker.h"

void worker_init(struct worker *worker, struct server *server);
void worker_start(struct worker *worker);
// From any thread.
void worker_ask_to_stop(struct worker *worker);
void worker_join(struct worker *worker);
// Once every worker has been joined: until then, others may post to its loop.
void worker_free(struct worker *worker);
