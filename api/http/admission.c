#include "api/http/admission.h"

#include <arpa/inet.h>

#include "api/http/daemon.h"

#define MAX_RAW_BODY (512 * MIB)
// A refused request's body is read and dropped up to this size. Closing instead would reset the
// connection, and the client might never see why it was refused.
#define LARGEST_DRAINED_BODY (1 * MIB)

static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   size_t name_len, const char *value, size_t value_len) {
    struct request *request = context;
    enum header header = header_parse((struct slice){name, name_len});
    if (header == HEADER_COUNT)
        return MHD_YES;
    struct slice *known = &request->headers[header];
    struct slice text = slice_trim((struct slice){value ? value : "", value_len});
    bool is_list =
        header == HEADER_ACCEPT || header == HEADER_IF_MATCH || header == HEADER_IF_NONE_MATCH;
    if (known->data && is_list)
        text = arena_printf(request->arena, "%.*s, %.*s", SLICE_ARGS(*known), SLICE_ARGS(text));
    else if (known->data && (header != HEADER_CONTENT_TYPE || !slice_equal(*known, text)))
        request_fail(request, PROBLEM_BAD_REQUEST, "The %s header is given twice. Give it once.",
                     header_name(header));
    *known = text;
    return MHD_YES;
}

// A proxy in front might split such a request elsewhere than we do.
static bool has_clear_framing(struct request *request) {
    struct slice encoding = request->headers[HEADER_TRANSFER_ENCODING];
    if (encoding.data && request->headers[HEADER_CONTENT_LENGTH].data)
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "Send Content-Length or Transfer-Encoding, not both.");
    return !encoding.data || slice_is(encoding, "chunked") ||
           request_fail(request, PROBLEM_BAD_REQUEST,
                        "The only Transfer-Encoding that is understood is chunked.");
}

static bool is_local_host(struct slice host) {
    if (slice_starts_with(host, SLICE("[::1]")))
        return host.len == strlen("[::1]") || host.data[strlen("[::1]")] == ':';
    struct slice name = slice_split(&host, ':');
    if (slice_equal(name, SLICE("127.0.0.1")) || slice_is(name, "localhost"))
        return true;
    char text[INET_ADDRSTRLEN] = "";
    struct in_addr address;
    slice_copy_to(text, name.len < sizeof text ? name : SLICE(""));
    return inet_pton(AF_INET, text, &address) == 1 &&
           ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

// A page on another site can have its own name resolve to this machine, and so pass for
// same-origin.
static bool has_local_host(struct request *request) {
    struct slice host = request->headers[HEADER_HOST];
    return !host.data || is_local_host(host) || server_port(request->worker->server) == 0 ||
           request_fail(request, PROBLEM_FORBIDDEN,
                        "Without tokens this server answers only to localhost, and the Host is "
                        "'%.*s'. Use localhost, or set STRUCTD_TOKEN.",
                        SLICE_ARGS(slice_head(host, REQUEST_LONGEST_QUOTE)));
}

static bool is_from_another_site(const struct request *request) {
    struct slice site = request->headers[HEADER_SEC_FETCH_SITE];
    struct slice origin = request->headers[HEADER_ORIGIN];
    if (site.data && !slice_is(site, "same-origin") && !slice_is(site, "none"))
        return true;
    // A browser's word that it is the same origin holds behind a proxy too, where Host may differ.
    if (!origin.data || (site.data && auth_is_required(request->worker->server->auth)))
        return false;
    slice_split(&origin, '/');
    return !slice_starts_with(origin, SLICE("/")) ||
           !slice_equal(slice_skip(origin, 1), request->headers[HEADER_HOST]);
}

static bool is_from_this_site(struct request *request) {
    // A link on any site may lead to the dashboard, which changes nothing by being opened.
    bool opens_page = slice_equal(request->path, SLICE("/")) && request->method == GET &&
                      slice_is(request->headers[HEADER_SEC_FETCH_MODE], "navigate");
    return opens_page || !is_from_another_site(request) ||
           request_fail(request, PROBLEM_FORBIDDEN,
                        "A page on another site made this request. To allow it, start the server "
                        "with --cors-origin and that site's origin.");
}

static bool authenticate(struct request *request) {
    struct slice token = request->headers[HEADER_AUTHORIZATION];
    if (slice_is(slice_split(&token, ' '), "Bearer"))
        request->unit->access = auth_find(request->worker->server->auth, slice_trim(token));
    if (request->unit->access || (request->route && request->route->flags & ROUTE_PUBLIC))
        return true;
    request->problem = PROBLEM_NONE; // a stranger is not told which routes exist
    request->response_headers = NULL;
    request_add_header(request, "WWW-Authenticate", "Bearer");
    return request_fail(request, PROBLEM_UNAUTHORIZED, "%s Send Authorization: Bearer TOKEN.",
                        token.len ? "That token is not known." : "This server needs a token.");
}

static void admit(struct request *request) {
    bool needs_token = auth_is_required(request->worker->server->auth);
    if ((!needs_token && !has_local_host(request)) || !is_from_this_site(request))
        return;
    bool found = route_find(request);
    if ((!needs_token || authenticate(request)) && found)
        request_has_role(request);
}

bool admission_allows_body(struct exchange *exchange, size_t len) {
    return len <= exchange->max_body ||
           request_fail(&exchange->request, PROBLEM_TOO_LARGE,
                        "The body is larger than %zu bytes. Split it, raise --max-body, or send "
                        "one value of up to 512 MiB as application/octet-stream.",
                        exchange->max_body);
}

bool admission_check(struct exchange *exchange, struct slice method) {
    struct request *request = &exchange->request;
    request->is_head = slice_equal(method, SLICE("HEAD"));
    request->method = request->is_head ? GET : method_parse(method);
    MHD_get_connection_values_n(exchange->connection, MHD_HEADER_KIND, take_header, request);
    if (request->problem || !has_clear_framing(request))
        return false;
    admit(request);

    bool raw =
        request->route && request->route->flags & ROUTE_RAW_BODY && request_has_raw_body(request);
    exchange->max_body = raw ? MAX_RAW_BODY : request->worker->server->config.max_body;
    request->streams_body =
        request->route && request->route->flags & ROUTE_LINES &&
        (request_header_has(request, HEADER_CONTENT_TYPE, "application/x-ndjson") ||
         request_header_has(request, HEADER_CONTENT_TYPE, "application/jsonl"));
    if (request->streams_body)
        exchange->max_body = SIZE_MAX;
    struct slice length = request->headers[HEADER_CONTENT_LENGTH];
    size_t len = length.data ? strtoull(length.data, NULL, 10) : 0;
    if (!request->problem && admission_allows_body(exchange, len))
        return true;
    return request->problem != PROBLEM_TOO_LARGE && len <= LARGEST_DRAINED_BODY &&
           !request->headers[HEADER_TRANSFER_ENCODING].data;
}
