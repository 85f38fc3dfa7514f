#include "api/http/http.h"

#include <unistd.h>

#include "api/http/backlog.h"
#include "api/http/client.h"
#include "api/http/report.h"
#include "api/observe/request_stats.h"
#include "base/memory.h"

// Resuming a connection walks all of its daemon's suspended ones, so a worker adds daemons as its
// connections grow.
#define CONNECTIONS_PER_DAEMON 256U
// Holds the request line and the headers. libmicrohttpd clears it for every request, and it is most
// of what an idle event stream costs.
#define CONNECTION_POOL (14 * KIB)
#define TICK_MS 1000
#define LONGEST_BACKLOG_RUN_NS 250000

// While a request is held, MHD_get_timeout always asks for another run at once. After this many
// runs with no event and no progress there is really nothing to do.
#define IDLE_RUNS 2

// Leaves the rest for the next run if they take long, so that the first replies do not wait.
static void run_backlog(struct daemon *daemon) {
    daemon->arrivals = 0;
    if (TAILQ_EMPTY(&daemon->backlog))
        return;
    daemon_schedule_run(daemon);
    backlog_prefetch_values(daemon);
    int64_t now = clock_monotonic_ns(), end = now + LONGEST_BACKLOG_RUN_NS;
    for (struct exchange *exchange; now < end && (exchange = TAILQ_FIRST(&daemon->backlog));) {
        backlog_remove(exchange);
        exchange_start_work(exchange, now);
        now = exchange->watch.last_ns;
    }
}

static void run_daemon(struct daemon *daemon) {
    daemon->idle_runs++;
    MHD_run(daemon->mhd);
    run_backlog(daemon);
    MHD_UNSIGNED_LONG_LONG timeout;
    if (MHD_get_timeout(daemon->mhd, &timeout) == MHD_YES && timeout == 0 &&
        (!daemon->held || daemon->idle_runs < IDLE_RUNS))
        loop_post(daemon->http->worker->loop, &daemon->run);
}

static void run_posted(struct task *task) {
    run_daemon(CONTAINER_OF(task, struct daemon, run));
}

static void daemon_ready(struct watch *watch, uint32_t events) {
    daemon_schedule_run(CONTAINER_OF(watch, struct daemon, watch));
}

// By default libmicrohttpd would make %2F a separator and end the path at %00.
static size_t leave_escaped(void *context, struct MHD_Connection *connection, char *text) {
    return strlen(text);
}

// A daemon does not start without a source of certificates. But its own cannot be reloaded, so
// client_notify gives each session the server's current one, and this is never called.
static int no_certificate(void) {
    return -1;
}

static struct daemon *daemon_new(struct http *http) {
    struct daemon *daemon = memory_alloc(sizeof *daemon);
    *daemon = (struct daemon){.http = http, .run = {run_posted}};
    TAILQ_INIT(&daemon->backlog);
    bool tls = http->worker->server->tls;
    struct MHD_OptionItem tls_options[] = {
        {tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, (void *)no_certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END}};
    // clang-format off
    daemon->mhd = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
            (tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, exchange_handle, daemon,
        MHD_OPTION_URI_LOG_CALLBACK, exchange_open, daemon,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_close, daemon,
        MHD_OPTION_NOTIFY_CONNECTION, client_notify, daemon,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_PER_DAEMON,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_POOL,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)http->worker->server->config.idle_seconds,
        MHD_OPTION_ARRAY, tls_options,
        MHD_OPTION_END);
    // clang-format on
    if (!daemon->mhd) {
        memory_free(daemon);
        return NULL;
    }
    int epoll = MHD_get_daemon_info(daemon->mhd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    daemon->watch = (struct watch){epoll, daemon_ready};
    loop_watch(http->worker->loop, &daemon->watch, EPOLLIN);
    return daemon;
}

static bool is_full(const struct daemon *daemon) {
    return MHD_get_daemon_info(daemon->mhd, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections >=
           CONNECTIONS_PER_DAEMON;
}

void http_adopt(struct worker *worker, int fd, const struct address *peer) {
    struct daemon **link = &worker->http->daemons;
    while (*link && is_full(*link))
        link = &(*link)->next;
    if (!*link)
        *link = daemon_new(worker->http);
    if (!*link) {
        close(fd);
        return;
    }
    // If this fails, libmicrohttpd closes the descriptor.
    MHD_add_connection((*link)->mhd, fd, (const struct sockaddr *)&peer->socket, peer->len);
    // Run now: version 1.0 counts a connection only in its next run, so a burst would overfill it.
    run_daemon(*link);
}

void http_drop_revoked(struct http *http) {
    struct exchange *exchange;
    LIST_FOREACH (exchange, &http->active, siblings) {
        if (access_is_revoked(exchange->run.job.unit.access))
            exchange_abandon(exchange);
    }
}

static void check_timeouts(struct client *client, const struct config *config) {
    struct exchange *exchange = client->exchange;
    client->seconds++;
    size_t overtime = client->seconds - MIN(client->seconds, config->request_seconds);
    if (!exchange) {
        if (overtime > config->idle_seconds)
            shutdown(client_socket(client), SHUT_RDWR);
    } else if (exchange->phase <= EXCHANGE_READING) {
        if (overtime <= exchange->input.len / SLOWEST_BYTES_PER_SECOND)
            return;
        request_fail(&exchange->request, PROBLEM_REQUEST_TIMEOUT,
                     "The request did not arrive within --request-timeout, %zu s. Does "
                     "Content-Length match the body?",
                     config->request_seconds);
        exchange_cut_off(exchange);
    } else if (exchange->phase == EXCHANGE_ANSWERED) {
        if (overtime > exchange_response_len(exchange) / SLOWEST_BYTES_PER_SECOND)
            exchange_abandon(exchange);
    } else if (exchange->outbox.chunk_len) {
        if (client->seconds > config->idle_seconds)
            exchange_abandon(exchange);
    } else {
        client_stop_timing(client);
    }
}

void http_drop_slow(struct http *http) {
    for (struct client *client = LIST_FIRST(&http->timed), *next; client; client = next) {
        next = LIST_NEXT(client, siblings);
        check_timeouts(client, &http->worker->server->config);
    }
}

// libmicrohttpd closes idle connections only when it runs.
static void tick(struct timer *timer) {
    struct http *http = CONTAINER_OF(timer, struct http, tick);
    http_drop_slow(http);
    for (struct daemon *daemon = http->daemons; daemon; daemon = daemon->next)
        daemon_schedule_run(daemon);
    loop_start_timer(http->worker->loop, timer, TICK_MS);
}

struct http *http_new(struct worker *worker, void (*serve_live)(struct exchange *exchange)) {
    struct http *http = memory_alloc(sizeof *http);
    *http = (struct http){.worker = worker,
                          .serve_live = serve_live,
                          .tick = {tick},
                          .stats = &worker->server->worker_stats[worker - worker->server->workers],
                          .access_flush = {report_flush}};
    tick(&http->tick);
    return http;
}

void http_begin_shutdown(struct http *http) {
    struct exchange *exchange;
    LIST_FOREACH (exchange, &http->active, siblings)
        exchange_begin_shutdown(exchange);
}

bool http_is_idle(const struct http *http) {
    return LIST_EMPTY(&http->active);
}

void http_free(struct http *http) {
    struct loop *loop = http->worker->loop;
    struct exchange *exchange;
    // This also resumes them: MHD_stop_daemon aborts if any is suspended.
    LIST_FOREACH (exchange, &http->active, siblings)
        exchange_abandon(exchange);
    for (struct daemon *daemon; (daemon = http->daemons);) {
        http->daemons = daemon->next;
        loop_watch(loop, &daemon->watch, 0);
        MHD_stop_daemon(daemon->mhd);
        loop_cancel(loop, &daemon->run);
        memory_free(daemon);
    }
    for (struct exchange *next = LIST_FIRST(&http->spare); (exchange = next);) {
        next = LIST_NEXT(exchange, siblings);
        exchange_free(exchange);
    }
    response_pool_empty(&http->responses);
    if (http->access_lines.len)
        report_flush(&http->access_flush);
    buffer_free(&http->access_lines);
    loop_stop_timer(loop, &http->access_flush);
    loop_stop_timer(loop, &http->tick);
    memory_free(http);
}
