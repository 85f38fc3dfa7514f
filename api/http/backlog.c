#include "api/http/backlog.h"

#include "api/http/daemon.h"

static void prefetch_key(const struct exchange *exchange, bool again) {
    backend_prefetch(exchange->request.worker->backend, exchange->request.key, again);
}

bool backlog_add(struct exchange *exchange) {
    if (exchange->daemon->arrivals++ == 0 && TAILQ_EMPTY(&exchange->daemon->backlog))
        return false;
    exchange->phase = EXCHANGE_QUEUED;
    TAILQ_INSERT_TAIL(&exchange->daemon->backlog, exchange, in_backlog);
    prefetch_key(exchange, false);
    return true;
}

void backlog_remove(struct exchange *exchange) {
    if (exchange->phase == EXCHANGE_QUEUED)
        TAILQ_REMOVE(&exchange->daemon->backlog, exchange, in_backlog);
}

void backlog_prefetch_values(struct daemon *daemon) {
    struct exchange *exchange;
    TAILQ_FOREACH (exchange, &daemon->backlog, in_backlog)
        prefetch_key(exchange, true);
}
