// --max-buffered and --request-timeout for RESP. An idle connection stays open, as pools expect.
#include "api/redis/resp.h"
#include "api/redis/resp_connection.h"

#define CHECK_MS 1000
// The most that an idle connection keeps in buffers for its next command.
#define IDLE_BYTES (24 * KIB)

static size_t backlog(const struct resp_connection *connection) {
    return connection->input.len - connection->parsed;
}

static size_t held(const struct resp_connection *connection) {
    // A zero-copy string is either inside `replies` or shared with its key, so it counts only once.
    size_t replies =
        MAX(connection->replies.items.len, connection->sending ? 0 : connection->zero_copy.len);
    return backlog(connection) + connection->transaction.bytes + replies + connection->output.len -
           connection->sent;
}

// The client may have yet to shake hands, to authenticate, to finish a command, or to read a large
// reply.
static bool is_waiting_for_client(const struct resp_connection *connection, bool has_work) {
    if (!connection->authenticated || connection->in_handshake)
        return true;
    if (connection->socket.events & EPOLLOUT)
        return connection->usage.share || connection->subscribed || connection->closing;
    return backlog(connection) && !has_work && connection->job.state == JOB_IDLE;
}

static bool holds_spare_buffers(const struct resp_connection *connection) {
    return connection->input.capacity + connection->output.capacity +
               connection->replies.items.capacity + connection->job.unit.reply.items.capacity >
           IDLE_BYTES;
}

// Otherwise a large pool of connections would use up the working memory without using it.
static void free_spare_buffers(struct resp_connection *connection) {
    if (connection->job.state != JOB_IDLE || connection->unrendered_count ||
        connection->input.len || connection->output.len || connection->zero_copy.len)
        return;
    buffer_free(&connection->input);
    buffer_free(&connection->output);
    buffer_free(&connection->replies.items);
    buffer_free(&connection->job.unit.reply.items);
    arena_free(&connection->arena);
}

static void check(struct timer *timer) {
    struct resp_connection *connection = CONTAINER_OF(timer, struct resp_connection, usage.check);
    struct resp_usage *usage = &connection->usage;
    struct worker *worker = connection->worker;
    bool keeps_up = connection->authenticated && usage->progress >= SLOWEST_BYTES_PER_SECOND;
    bool was_active = usage->progress;
    usage->progress = 0;
    if (!usage->waiting_for_client) {
        if (was_active)
            loop_start_timer(worker->loop, timer, CHECK_MS);
        else
            free_spare_buffers(connection);
        return;
    }
    usage->slow_seconds = keeps_up ? 0 : usage->slow_seconds + 1;
    loop_start_timer(worker->loop, timer, CHECK_MS);
    if (usage->slow_seconds <= worker->server->config.request_seconds)
        return;
    if (connection->output.len) {
        shutdown(connection->socket.fd, SHUT_RDWR);
        return;
    }
    resp_hang_up(connection, connection->authenticated
                                 ? "the command did not arrive within --request-timeout"
                                 : "no AUTH arrived within --request-timeout");
    loop_post(worker->loop, &connection->resume);
}

void resp_update_limits(struct resp_connection *connection, bool has_work) {
    struct resp_usage *usage = &connection->usage;
    quota_hold(connection->worker->server->buffered, &usage->share, held(connection));
    usage->waiting_for_client = is_waiting_for_client(connection, has_work);
    if (!usage->waiting_for_client)
        usage->slow_seconds = 0;
    if (!usage->check.place && (usage->waiting_for_client || holds_spare_buffers(connection))) {
        usage->check.fire = check;
        loop_start_timer(connection->worker->loop, &usage->check, CHECK_MS);
    }
}

bool resp_check_input_limit(struct resp_connection *connection) {
    size_t input = backlog(connection) + connection->transaction.bytes;
    if (LIKELY(input <= QUOTA_UNCOUNTED) ||
        input <= quota_room(connection->worker->server->buffered, connection->usage.share))
        return true;
    // The replies so far may be half rendered, and an error must not land in the middle of them.
    if (connection->output.len || connection->unrendered_count)
        return false;
    resp_hang_up(connection, "clients have sent more than --max-buffered; send less at once");
    return true;
}

void resp_release_limits(struct resp_connection *connection) {
    quota_hold(connection->worker->server->buffered, &connection->usage.share, 0);
    loop_stop_timer(connection->worker->loop, &connection->usage.check);
}

struct slice resp_refusal(const struct server *server, struct slice why, struct slice request,
                          struct arena *arena) {
    if (server->config.resp_tls) // a handshake is too costly for a server at its limit
        return SLICE("");
    // Clients know this error by its first words.
    return arena_printf(arena, "-ERR max number of clients reached. %s\r\n", why.data);
}
