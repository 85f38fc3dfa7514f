// The write path: from a transaction's effects to the log.
#include "engine/state.h"

void worker_begin(struct engine_worker *worker, uint64_t stripes) {
    transaction_begin(&worker->dispatch.transaction, stripes);
    worker->dispatch.transaction.keeps_names = hub_is_watched(worker->engine->hub);
}

uint64_t worker_commit(struct engine_worker *worker) {
    struct transaction *transaction = &worker->dispatch.transaction;
    worker_announce(worker);
    transaction_end(transaction);
    arena_reset(transaction->scratch);
    return transaction->position;
}

uint64_t engine_committed(const struct engine *engine) {
    return UINT64_MAX;
}

bool engine_notify_at(struct engine_worker *worker, uint64_t position, void (*advanced)(void *),
                      void *context) {
    return false;
}
