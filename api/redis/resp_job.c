// Submits a connection's unit to the backend.
#include "api/observe/slow_log.h"
#include "api/redis/resp_connection.h"

void resp_finish_job(struct resp_connection *connection) {
    resp_hold_until_commit(connection, connection->job.position);
    connection->finish(connection);
    unit_reset(&connection->job.unit);
}

void resp_submit(struct resp_connection *connection, void (*finish)(struct resp_connection *)) {
    connection->finish = finish;
    connection->job.unit.rendered_in_parts = true;
    const struct server *server = connection->worker->server;
    int64_t began = clock_monotonic_ns();
    bool finished = backend_submit(connection->worker->backend, &connection->job);
    int64_t busy_ns = clock_monotonic_ns() - began;
    if (UNLIKELY(server_is_slow_call(server, busy_ns)))
        slow_log_add_unit(server->slow_log, &connection->job.unit, busy_ns);
    if (finished)
        resp_finish_job(connection);
}
