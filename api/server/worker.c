#include "api/server/worker.h"

#include "api/events/live.h"
#include "api/http/http.h"
#include "api/redis/resp.h"
#include "base/thread.h"

#define STOP_CHECK_MS 2
#define GRACE_MS 2000

static bool is_idle(struct worker *worker) {
    struct backend *backend = worker->backend;
    return http_is_idle(worker->http) && resp_is_idle(worker) &&
           (!backend->is_idle || backend->is_idle(backend));
}

static void stop_if_idle(struct timer *timer) {
    struct worker *worker = CONTAINER_OF(timer, struct worker, stop_check);
    if (is_idle(worker) || worker->stop_checks_left-- == 0)
        loop_stop(worker->loop);
    else
        loop_start_timer(worker->loop, timer, STOP_CHECK_MS);
}

static void begin_stopping(struct task *task) {
    struct worker *worker = CONTAINER_OF(task, struct worker, stop);
    worker->stopping = true;
    http_begin_shutdown(worker->http);
    resp_begin_shutdown(worker);
    stop_if_idle(&worker->stop_check);
}

static void drop_revoked(struct task *task) {
    struct worker *worker = CONTAINER_OF(task, struct worker, drop_revoked);
    http_drop_revoked(worker->http);
    resp_drop_revoked(worker);
}

void worker_init(struct worker *worker, struct server *server) {
    *worker = (struct worker){.server = server,
                              .loop = loop_new(),
                              .stop = {begin_stopping},
                              .drop_revoked = {drop_revoked},
                              .stop_check = {stop_if_idle},
                              .stop_checks_left = GRACE_MS / STOP_CHECK_MS};
    TAILQ_INIT(&worker->event_queue);
    worker->backend = database_new_backend(server->database, worker->loop);
    worker->backend->buffered = server->buffered;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    worker->http = http_new(worker, live_serve);
    loop_run(worker->loop);
    http_free(worker->http);
    resp_close_all(worker);
    return NULL;
}

void worker_start(struct worker *worker) {
    worker->thread = thread_start("worker", work, worker);
}

void worker_free(struct worker *worker) {
    worker->backend->free(worker->backend);
    loop_free(worker->loop);
}
