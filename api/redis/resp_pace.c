// What a connection may hold, and for how long. One that is merely idle stays: pools expect that.
#include "api/redis/resp.h"
#include "api/redis/resp_connection.h"

#define CHECK_MS 1000

static size_t backlog(const struct resp_connection *connection) {
    return connection->input.len - connection->parsed;
}

static size_t held(const struct resp_connection *connection) {
    // A lent string lies within the answers, unless they share it with its key.
    size_t answers = MAX(connection->answers.items.len, connection->lent.len);
    return backlog(connection) + connection->transaction.bytes + answers + connection->output.len -
           connection->sent;
}

// Whether it is the client's turn: to sign in, to finish a command, or to read a large reply.
static bool is_awaited(const struct resp_connection *connection, bool has_work) {
    if (!connection->authenticated)
        return true;
    if (connection->socket.events & EPOLLOUT)
        return connection->pace.share || connection->closing;
    return backlog(connection) && !has_work && connection->job.state == JOB_IDLE;
}

static void check(struct timer *timer) {
    struct resp_connection *connection = CONTAINER_OF(timer, struct resp_connection, pace.check);
    struct resp_pace *pace = &connection->pace;
    struct worker *worker = connection->worker;
    bool keeps_up = connection->authenticated && pace->progress >= SLOWEST_BYTES_PER_SECOND;
    pace->progress = 0;
    if (!pace->awaited)
        return;
    pace->slow_seconds = keeps_up ? 0 : pace->slow_seconds + 1;
    loop_start_timer(worker->loop, timer, CHECK_MS);
    if (pace->slow_seconds <= worker->server->config.request_seconds)
        return;
    if (connection->output.len) {
        shutdown(connection->socket.fd, SHUT_RDWR);
        return;
    }
    resp_hang_up(connection, connection->authenticated
                                 ? "the command did not arrive within --request-timeout"
                                 : "no AUTH arrived within --request-timeout");
    loop_post(worker->loop, &connection->turn);
}

void resp_keep_pace(struct resp_connection *connection, bool has_work) {
    struct resp_pace *pace = &connection->pace;
    quota_hold(connection->worker->server->buffered, &pace->share, held(connection));
    pace->awaited = is_awaited(connection, has_work);
    if (!pace->awaited) {
        pace->slow_seconds = 0;
    } else if (!pace->check.place) {
        pace->check.fire = check;
        loop_start_timer(connection->worker->loop, &pace->check, CHECK_MS);
    }
}

bool resp_has_room(struct resp_connection *connection) {
    size_t input = backlog(connection) + connection->transaction.bytes;
    if (LIKELY(input <= QUOTA_UNCOUNTED) ||
        input <= quota_room(connection->worker->server->buffered, connection->pace.share))
        return true;
    // The replies so far may be half rendered, and an error must not land in the middle of them.
    if (connection->output.len || connection->unrendered_count)
        return false;
    resp_hang_up(connection, "clients have sent more than --max-buffered; send less at once");
    return true;
}

void resp_end_pace(struct resp_connection *connection) {
    quota_hold(connection->worker->server->buffered, &connection->pace.share, 0);
    loop_stop_timer(connection->worker->loop, &connection->pace.check);
}

struct slice resp_refusal(const struct server *server, struct slice why, struct arena *arena) {
    // Clients know this error by its first words.
    return arena_printf(arena, "-ERR max number of clients reached. %s\r\n", why.data);
}
