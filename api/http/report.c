#include "api/http/report.h"

#include "api/http/client.h"
#include "api/observe/access_log.h"
#include "api/observe/request_stats.h"
#include "api/observe/slow_log.h"

// As nginx has it: the client left before there was a response.
#define STATUS_CLIENT_LEFT 499
#define ACCESS_LOG_FLUSH_MS 50

void report_flush(struct timer *timer) {
    struct http *http = CONTAINER_OF(timer, struct http, access_flush);
    access_log_submit(http->worker->server->access_log, &http->access_lines);
}

static void log_access(struct exchange *exchange, int status) {
    struct http *http = exchange->daemon->http;
    struct address peer = client_address(exchange->client);
    if (!http->access_lines.len)
        loop_start_timer(http->worker->loop, &http->access_flush, ACCESS_LOG_FLUSH_MS);
    bool has_body = exchange->phase == EXCHANGE_ANSWERED && !exchange->request.is_head;
    access_log_format(&http->access_lines,
                      &(struct access_entry){&exchange->request, &peer, &exchange->watch, status,
                                             has_body ? exchange_response_len(exchange) : 0});
}

void report_exchange(struct exchange *exchange) {
    if (exchange->reported)
        return;
    exchange->reported = true;
    exchange->run.watch = NULL;
    const struct request *request = &exchange->request;
    const struct server *server = request->worker->server;
    int status = request->status                         ? request->status
                 : exchange->phase == EXCHANGE_STREAMING ? MHD_HTTP_OK
                                                         : STATUS_CLIENT_LEFT;
    stats_add_request(exchange->daemon->http->stats, request, status, &exchange->watch);
    if (UNLIKELY(server_is_slow_call(server, exchange->watch.busy_ns)))
        slow_log_add_request(server->slow_log, request, exchange->watch.busy_ns);
    if (server->access_log)
        log_access(exchange, status);
}
