#include "api/http/client.h"

#include <gnutls/gnutls.h>
#include <netinet/in.h>

#include "api/http/exchange.h"
#include "api/http/http.h"
#include "base/memory.h"

void client_stop_timing(struct client *client) {
    if (client->timed)
        LIST_REMOVE(client, siblings);
    client->timed = false;
}

void client_notify(void *daemon, struct MHD_Connection *connection, void **context,
                   enum MHD_ConnectionNotificationCode what) {
    struct http *http = ((struct daemon *)daemon)->http;
    struct connections *connections = http->worker->server->connections;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        struct client *client = *context = memory_alloc(sizeof *client);
        *client = (struct client){http, connection};
        client_restart_timeout(client);
        connections->open++;
        if (http->worker->server->tls)
            tls_set_credentials(
                http->worker->server->tls,
                MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)
                    ->tls_session);
    } else {
        client_stop_timing(*context);
        memory_free(*context);
        connections->open--;
    }
}

// libmicrohttpd restarts a connection's timer when its timeout is switched on.
void client_restart_idle_time(struct client *client) {
    MHD_set_connection_option(client->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_set_connection_option(client->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)client->http->worker->server->config.idle_seconds);
}

int client_socket(const struct client *client) {
    return MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

struct address client_address(const struct client *client) {
    const struct sockaddr *peer =
        MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr;
    struct address address = {.len = peer->sa_family == AF_INET    ? sizeof(struct sockaddr_in)
                                     : peer->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                                                   : sizeof peer->sa_family};
    memcpy(&address.socket, peer, address.len);
    return address;
}

static struct slice problem_text(enum problem problem, struct slice detail, struct arena *arena) {
    struct buffer body = {0};
    struct json_writer json = {.out = &body};
    json_write_object_start(&json);
    problem_write_members(&json, problem, detail);
    json_write_object_end(&json);
    struct slice text = arena_copy(arena, buffer_slice(&body));
    buffer_free(&body);
    return text;
}

static struct slice last_response(enum problem problem, struct slice detail, struct arena *arena) {
    struct slice body = problem_text(problem, detail, arena);
    int status = problem_status(problem);
    char date[RESPONSE_DATE_SIZE];
    response_format_date(time(NULL), date);
    return arena_printf(arena,
                        "HTTP/1.1 %d %s\r\nDate: %s\r\nConnection: close\r\n"
                        "Content-Type: application/problem+json; charset=utf-8\r\n"
                        "Cache-Control: no-store\r\nContent-Length: %zu\r\n\r\n%.*s\n",
                        status, MHD_get_reason_phrase_for((unsigned)status), date, body.len + 1,
                        SLICE_ARGS(body));
}

struct slice http_refusal(const struct server *server, struct slice why, struct slice request,
                          struct arena *arena) {
    // With TLS just close: a handshake is too costly for a server at its limit.
    if (server->tls)
        return SLICE("");
    if (!slice_starts_with(request, SLICE("GET ")) ||
        !memmem(request.data, request.len, "text/event-stream", strlen("text/event-stream")))
        return last_response(PROBLEM_UNAVAILABLE, why, arena);
    // EventSource gives up for good on a 503, or on a response that its page may not read.
    return arena_printf(
        arena,
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/event-stream\r\n"
        "Cache-Control: no-store\r\nAccess-Control-Allow-Origin: *\r\n\r\n"
        "event: problem\ndata: %s\n\n" EVENTS_RETRY_LATER,
        problem_text(PROBLEM_UNAVAILABLE, why, arena).data);
}

void client_send_problem(struct client *client) {
    struct request *request = &client->exchange->request;
    struct slice response = last_response(request->problem, request->detail, request->arena);
    const union MHD_ConnectionInfo *tls =
        MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    if (tls)
        gnutls_record_send(tls->tls_session, response.data, response.len);
    else
        send(client_socket(client), response.data, response.len, MSG_NOSIGNAL);
    request->status = problem_status(request->problem);
}
