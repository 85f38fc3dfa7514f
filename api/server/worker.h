// Starting and stopping a worker thread.
#pragma once

#include "api/state/worker.h"

void worker_init(struct worker *worker, struct server *server);
// Its thread ends after its `stop` task has been posted.
void worker_start(struct worker *worker);
// Once every worker has been joined: until then, others may post to its loop.
void worker_free(struct worker *worker);
