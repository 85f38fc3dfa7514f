#include "api/http/backlog.h"

#include "api/http/daemon.h"

#define LONGEST_RUN_NS 250000

static void prefetch_key(const struct exchange *exchange, bool again) {
    struct engine *engine = exchange->request.worker->server->engine;
    if (engine && exchange->request.key.data)
        engine_prefetch(engine, exchange->request.key, again);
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

void backlog_run(struct daemon *daemon) {
    daemon->arrivals = 0;
    if (TAILQ_EMPTY(&daemon->backlog))
        return;
    daemon_schedule_run(daemon);
    struct exchange *exchange;
    TAILQ_FOREACH (exchange, &daemon->backlog, in_backlog)
        prefetch_key(exchange, true);
    int64_t now = clock_monotonic_ns(), end = now + LONGEST_RUN_NS;
    while (now < end && (exchange = TAILQ_FIRST(&daemon->backlog))) {
        backlog_remove(exchange);
        exchange_start_work(exchange, now);
        now = exchange->watch.last_ns;
    }
}
