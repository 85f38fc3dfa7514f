// A RESP connection's event handling: reading, running commands, and waiting for the log.
#include "api/redis/resp_connection.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "api/redis/resp.h"
#include "base/memory.h"

#define SMALLEST_READ TLS_RECORD_SIZE
#define LARGEST_READ MIB
#define MAX_PREALLOCATION_FACTOR 128
#define MAX_INPUT_BEFORE_AUTH (256 * KIB)
#define DISPATCHES_PER_PASS 256
#define KEEPALIVE_SECONDS 300

static bool is_busy(const struct resp_connection *connection) {
    return connection->job.state != JOB_IDLE;
}

static bool is_waiting_for_commit(const struct resp_connection *connection) {
    return connection->commit_wait.state != JOB_IDLE;
}

static bool may_send(const struct resp_connection *connection) {
    return resp_unsent(connection) && !connection->needs_commit &&
           !is_waiting_for_commit(connection);
}

static void close_connection(struct resp_connection *connection) {
    struct worker *worker = connection->worker;
    struct resp *resp = worker->server->resp;
    pthread_mutex_lock(&resp->lock);
    TAILQ_REMOVE(&resp->connections, connection, of_server);
    resp->count--;
    pthread_mutex_unlock(&resp->lock);
    LIST_REMOVE(connection, of_worker);
    worker->server->connections->open--;
    resp_release_limits(connection);

    backend_cancel(worker->backend, &connection->job);
    backend_cancel(worker->backend, &connection->commit_wait);
    resp_transaction_end(connection);
    resp_unsubscribe_all(connection);
    if (connection->sending)
        message_release(connection->sending, 1);
    loop_cancel(worker->loop, &connection->resume);
    loop_watch(worker->loop, &connection->socket, 0);
    tls_close(connection->tls);
    close(connection->socket.fd);

    for (size_t i = 0; i < LABEL_COUNT; i++)
        buffer_free(&connection->labels[i]);
    arena_free(&connection->transaction.arena);
    arena_free(&connection->arena);
    reply_free(&connection->job.unit.reply);
    reply_free(&connection->commit_wait.unit.reply);
    reply_free(&connection->replies);
    buffer_free(&connection->input);
    buffer_free(&connection->output);
    memory_free(connection);
}

// Runs commands and renders their replies. Returns true if it stopped with work left.
static bool process_input(struct resp_connection *connection) {
    for (size_t left = DISPATCHES_PER_PASS; left && !resp_is_backed_up(connection); left--) {
        if (connection->unrendered_count) {
            resp_render_replies(connection);
            continue;
        }
        if (connection->closing)
            return false;
        bool more_messages = connection->subscribed && resp_deliver(connection, false);
        if (is_busy(connection) || connection->closing)
            return more_messages;
        if (!resp_dispatch(connection)) {
            connection->closing |= connection->input_ended;
            return more_messages;
        }
    }
    return true;
}

// `reading` is false once input has arrived while a command is still running. Until that happens
// EPOLLIN stays on, which saves two system calls for each wait.
static void watch_socket(struct resp_connection *connection, bool reading) {
    uint32_t events = EPOLLERR;
    if (reading && !connection->input_ended)
        events |= EPOLLIN;
    else if (connection->job.state == JOB_WAITING)
        events |= EPOLLRDHUP;
    if (may_send(connection))
        events |= EPOLLOUT;
    loop_watch(connection->worker->loop, &connection->socket, events);
}

// Runs and sends as much as possible without blocking. May free the connection.
static void advance(struct resp_connection *connection, bool reading) {
    struct worker *worker = connection->worker;
    bool more = is_waiting_for_commit(connection) || process_input(connection);
    if (connection->needs_commit && !is_waiting_for_commit(connection)) {
        connection->needs_commit = false;
        connection->commit_wait.position = connection->log_position;
        backend_submit(worker->backend, &connection->commit_wait);
    }
    bool gone = may_send(connection) && !resp_send_output(connection);
    if (gone ||
        (connection->closing && !more && !is_busy(connection) && !resp_unsent(connection))) {
        close_connection(connection);
        return;
    }
    if (more && !is_waiting_for_commit(connection) && !resp_is_backed_up(connection))
        loop_post(worker->loop, &connection->resume);
    watch_socket(connection, reading);
    resp_update_limits(connection, more);
}

// Returns false if the connection must be closed at once.
static bool receive(struct resp_connection *connection) {
    struct buffer *input = &connection->input;
    if (!connection->closing && !resp_check_input_limit(connection))
        return false;
    if (connection->closing)
        connection->parsed = input->len;
    size_t backlog = input->len - connection->parsed;
    if (backlog > (connection->authenticated ? RESP_MAX_INPUT : MAX_INPUT_BEFORE_AUTH))
        return false;
    if (connection->parsed >= backlog) {
        buffer_consume(input, connection->parsed);
        connection->parsed = 0;
    }
    // Reserve space for all of a long argument, but only in proportion to the bytes received, so
    // that a false length cannot allocate much.
    size_t missing = connection->parser.wanted - MIN(connection->parser.wanted, backlog);
    size_t ahead = MIN(missing, MAX_PREALLOCATION_FACTOR * backlog);
    if (UNLIKELY(ahead > QUOTA_UNCOUNTED)) {
        ahead =
            MIN(ahead, quota_room(connection->worker->server->buffered, connection->usage.share));
        if (ahead == missing)
            buffer_reserve_exactly(input, SMALLEST_READ + ahead);
    }
    char *room = buffer_reserve(input, SMALLEST_READ + ahead);
    ssize_t got = tls_recv(connection->tls, connection->socket.fd, room,
                           MIN(input->capacity - input->len, LARGEST_READ));
    if (got < 0)
        return errno == EAGAIN || errno == EINTR;
    input->len += (size_t)got;
    connection->usage.progress += (size_t)got;
    connection->input_ended = got == 0;
    return true;
}

static bool has_client(struct job *job) {
    return socket_has_peer(CONTAINER_OF(job, struct resp_connection, job)->socket.fd);
}

static void continue_handshake(struct resp_connection *connection) {
    int events = tls_handshake(connection->tls, &(struct failure){0});
    if (events < 0) {
        close_connection(connection);
        return;
    }
    connection->in_handshake = events;
    loop_watch(connection->worker->loop, &connection->socket, events ? (uint32_t)events : EPOLLIN);
    resp_update_limits(connection, false);
}

static void socket_ready(struct watch *watch, uint32_t events) {
    struct resp_connection *connection = CONTAINER_OF(watch, struct resp_connection, socket);
    if (UNLIKELY(connection->in_handshake)) {
        continue_handshake(connection);
        return;
    }
    // A running job points into the input buffer, so nothing is read until it ends. EPOLLIN comes
    // before EPOLLHUP, because a Unix socket reports both while commands are still unread.
    bool readable = events & EPOLLIN && !is_busy(connection);
    if (readable ? !receive(connection) : events & (EPOLLERR | EPOLLHUP | EPOLLRDHUP))
        close_connection(connection);
    else
        advance(connection, readable || !is_busy(connection));
}

static void resume(struct task *task) {
    struct resp_connection *connection = CONTAINER_OF(task, struct resp_connection, resume);
    if (connection->in_handshake) // it has timed out, or the server is stopping
        close_connection(connection);
    else
        advance(connection, true);
}

// The command has blocked. Resuming the connection makes it watch the socket for a disconnect.
static void job_waits(struct job *job) {
    struct resp_connection *connection = CONTAINER_OF(job, struct resp_connection, job);
    loop_post(connection->worker->loop, &connection->resume);
}

static void job_done(struct job *job) {
    struct resp_connection *connection = CONTAINER_OF(job, struct resp_connection, job);
    if (job->unit.outcome == UNIT_CANCELLED) {
        close_connection(connection);
        return;
    }
    resp_finish_job(connection);
    advance(connection, true);
}

// Sends the committed replies first, or the next commands would make them wait for another commit.
static void committed(struct job *job) {
    struct resp_connection *connection = CONTAINER_OF(job, struct resp_connection, commit_wait);
    if (may_send(connection) && !resp_send_output(connection))
        close_connection(connection);
    else
        advance(connection, true);
}

static void tune_socket(int fd) {
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_SECONDS}, sizeof(int));
}

void resp_adopt(struct worker *worker, int fd, const struct address *peer) {
    struct resp_connection *connection = memory_alloc(sizeof *connection);
    *connection = (struct resp_connection){
        .worker = worker,
        .socket = {fd, socket_ready},
        .resume = {resume},
        .job = {{&connection->arena}, job_done, has_client, .provisional = true, job_waits},
        .commit_wait = {{&connection->arena, .mode = UNIT_PIPELINE}, committed},
        .authenticated = !auth_is_required(worker->server->auth),
        .transaction.queued.arena = &connection->transaction.arena,
        .peer = *peer,
        .connected_ns = clock_monotonic_ns(),
        .version = RESP2};
    LIST_INSERT_HEAD(&worker->resp_connections, connection, of_worker);
    struct resp *resp = worker->server->resp;
    pthread_mutex_lock(&resp->lock);
    TAILQ_INSERT_TAIL(&resp->connections, connection, of_server);
    resp->count++;
    connection->id = ++resp->accepted;
    pthread_mutex_unlock(&resp->lock);
    worker->server->connections->open++;
    tune_socket(fd);
    connection->in_handshake = worker->server->config.resp_tls;
    if (connection->in_handshake)
        connection->tls = tls_accept(worker->server->tls, fd);
    watch_socket(connection, true);
    resp_update_limits(connection, false);
}

void resp_begin_shutdown(struct worker *worker) {
    struct resp_connection *connection;
    LIST_FOREACH (connection, &worker->resp_connections, of_worker) {
        connection->closing = true;
        if (connection->job.state == JOB_WAITING) {
            backend_cancel(worker->backend, &connection->job);
            unit_reset(&connection->job.unit);
        }
        loop_post(worker->loop, &connection->resume);
    }
}

bool resp_is_idle(const struct worker *worker) {
    return LIST_EMPTY(&worker->resp_connections);
}

static void close_connections(struct worker *worker, bool only_revoked) {
    for (struct resp_connection *connection = LIST_FIRST(&worker->resp_connections), *next;
         connection; connection = next) {
        next = LIST_NEXT(connection, of_worker);
        if (!only_revoked || access_is_revoked(resp_access(connection)))
            close_connection(connection);
    }
}

void resp_close_all(struct worker *worker) {
    close_connections(worker, false);
}

void resp_drop_revoked(struct worker *worker) {
    close_connections(worker, true);
}

struct resp *resp_new(void) {
    struct resp *resp = memory_alloc(sizeof *resp);
    *resp = (struct resp){.lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&resp->connections);
    return resp;
}

void resp_free(struct resp *resp) {
    memory_free(resp);
}
