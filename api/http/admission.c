#include "api/http/admission.h"

#include "api/http/cors.h"
#include "api/http/daemon.h"
#include "api/http/gzip.h"
#include "api/rest/ticket_limits.h"
#include "api/rest/url.h"

#define MAX_RAW_BODY (512 * MIB)

static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   size_t name_len, const char *value, size_t value_len) {
    struct request *request = context;
    enum header header = header_parse((struct slice){name, name_len});
    if (header == HEADER_COUNT)
        return MHD_YES;
    struct slice *known = &request->headers[header];
    struct slice text = slice_trim((struct slice){value ? value : "", value_len});
    bool is_list = header == HEADER_ACCEPT || header == HEADER_IF_MATCH ||
                   header == HEADER_IF_NONE_MATCH || header == HEADER_FORWARDED ||
                   header == HEADER_VIA || header == HEADER_X_FORWARDED_FOR;
    if (known->data && is_list)
        text = arena_printf(request->arena, "%.*s, %.*s", SLICE_ARGS(*known), SLICE_ARGS(text));
    else if (known->data && (header != HEADER_CONTENT_TYPE || !slice_equal(*known, text)))
        request_fail(request, PROBLEM_BAD_REQUEST, "The %s header is given twice. Give it once.",
                     header_name(header));
    *known = text;
    return MHD_YES;
}

// A proxy in front might disagree about where such a request ends (request smuggling).
static bool has_clear_framing(struct request *request) {
    struct slice encoding = request->headers[HEADER_TRANSFER_ENCODING];
    if (encoding.data && request->headers[HEADER_CONTENT_LENGTH].data)
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "Send Content-Length or Transfer-Encoding, not both.");
    return !encoding.data || slice_is(encoding, "chunked") ||
           request_fail(request, PROBLEM_BAD_REQUEST,
                        "The only Transfer-Encoding that is understood is chunked.");
}

static bool wants_events(const struct request *request) {
    const struct route *route = request->route;
    if (!route || route->method != GET)
        return false;
    if (route->serve_events && route->serve == route->serve_events)
        return true;
    return request_asks_for(request, "text/event-stream") &&
           (route->serve_events || route_is_live(route));
}

// EventSource cannot send a header, so the query of a request for events may stand in for two.
// Returns the ticket.
static struct slice take_event_params(struct exchange *exchange) {
    struct request *request = &exchange->request;
    struct slice resumed = url_take_pair(&request->query, "lastEventId", request->arena);
    if (!request->headers[HEADER_LAST_EVENT_ID].len)
        request->headers[HEADER_LAST_EVENT_ID] = resumed;
    exchange->query_len = request->query.len;
    return url_take_pair(&request->query, param_ticket.name, request->arena);
}

// From the header, or under /redis from the query. Its `data` is NULL if the request has none.
// Returns false if the query cannot be read.
static bool find_token(struct request *request, struct slice *token) {
    struct slice header = request->headers[HEADER_AUTHORIZATION];
    *token = slice_is(slice_split(&header, ' '), "Bearer") ? slice_trim(header) : (struct slice){0};
    if (request->headers[HEADER_AUTHORIZATION].data || !request_is_for_gateway(request))
        return true;
    struct url_pair *pairs;
    size_t count;
    if (!url_split_query(request->query, request->arena, &pairs, &count))
        return false;
    for (size_t i = 0; i < count && !token->data; i++)
        if (slice_equal(pairs[i].name, SLICE(GATEWAY_TOKEN_PARAMETER)))
            *token = pairs[i].value;
    return true;
}

static bool authenticate(struct request *request, struct slice ticket) {
    struct auth *auth = request->worker->server->auth;
    struct slice token;
    bool is_readable = find_token(request, &token);
    if (request->headers[HEADER_AUTHORIZATION].data)
        ticket = (struct slice){0};
    request->unit->access = token.data ? auth_find(auth, token) : auth_find_by_ticket(auth, ticket);
    const char *fault = NULL;
    if (!request->unit->access)
        request->unit->access =
            auth_find_by_scoped_ticket(auth, token.data ? token : ticket, request->arena, &fault);
    if (request->unit->access || (request->route && request->route->flags & ROUTE_PUBLIC))
        return true;
    request->problem = PROBLEM_NONE; // hides which routes exist
    request->response_headers = NULL;
    if (!is_readable)
        return request_fail(request, PROBLEM_BAD_REQUEST, "The query has " URL_BAD_ESCAPE);
    request_add_header(request, "WWW-Authenticate", "Bearer");
    if (fault)
        return request_fail(request, PROBLEM_UNAUTHORIZED, "That ticket %s.", fault);
    if (ticket.data)
        return request_fail(
            request, PROBLEM_UNAUTHORIZED,
            "That ticket has expired or is not genuine. POST /tickets for another.");
    return request_fail(request, PROBLEM_UNAUTHORIZED, "%s Send Authorization: Bearer TOKEN.",
                        token.data ? "That token is not known." : "This server needs a token.");
}

static void admit(struct exchange *exchange, struct slice method) {
    struct request *request = &exchange->request;
    if (!cors_check_origin(request))
        return;
    if (slice_equal(method, SLICE("OPTIONS")) && cors_add_headers(request)) {
        cors_answer_preflight(request);
        return;
    }
    bool found = route_find(request);
    exchange->wants_events = wants_events(request);
    struct slice ticket = exchange->wants_events ? take_event_params(exchange) : (struct slice){0};
    if ((!auth_is_required(request->worker->server->auth) || authenticate(request, ticket)) &&
        found)
        request_has_role(request);
    cors_add_headers(request);
}

bool admission_fail_busy(struct request *request) {
    return request_fail(request, PROBLEM_UNAVAILABLE,
                        "Clients hold too much of --max-buffered for a body of this size. Nothing "
                        "was changed; try again.");
}

static bool fits_buffer_quota(struct exchange *exchange, size_t len) {
    const struct quota *buffered = exchange->request.worker->server->buffered;
    if (len <= quota_room(buffered, exchange->share))
        return true;
    if (len > buffered->limit)
        return request_fail(&exchange->request, PROBLEM_TOO_LARGE,
                            "The body is larger than --max-buffered, %zu bytes. Split it.",
                            buffered->limit);
    return admission_fail_busy(&exchange->request);
}

bool admission_allows_body(struct exchange *exchange, size_t len) {
    if (exchange->request.streams_body) // it buffers one line at a time
        return true;
    const struct ticket *ticket = request_ticket(&exchange->request);
    if (ticket && len > ticket->max_bytes)
        return request_fail(&exchange->request, PROBLEM_TOO_LARGE,
                            "The body is larger than this ticket's 'max_bytes', %zu.",
                            ticket->max_bytes);
    if (len <= exchange->max_body)
        return fits_buffer_quota(exchange, len);
    return request_fail(&exchange->request, PROBLEM_TOO_LARGE,
                        "The body is larger than %zu bytes. Split it, raise --max-body, or send "
                        "one value of up to 512 MiB as application/octet-stream.",
                        exchange->max_body);
}

// A part of a value, or compressed bytes, must not be stored as if they were the value.
static void check_body_headers(struct exchange *exchange) {
    struct request *request = &exchange->request;
    struct slice encoding = request->headers[HEADER_CONTENT_ENCODING];
    if (request->headers[HEADER_CONTENT_RANGE].data) {
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "An upload cannot be resumed with Content-Range. Send the whole value.");
    } else if (slice_is(encoding, "gzip") || slice_is(encoding, "x-gzip")) {
        exchange->gzip = gzip_new();
    } else if (encoding.len && !slice_is(encoding, "identity")) {
        request_add_header(request, "Accept-Encoding", "gzip");
        request_fail(request, PROBLEM_UNSUPPORTED_ENCODING,
                     "Content-Encoding must be gzip or absent, not '%.*s'.",
                     SLICE_ARGS(slice_head(encoding, REQUEST_LONGEST_QUOTE)));
    }
}

static bool has_json_lines(const struct request *request) {
    static const char *const types[] = {"application/x-ndjson", "application/ndjson",
                                        "application/jsonl", "application/x-jsonlines",
                                        "application/jsonlines"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (request_header_has(request, HEADER_CONTENT_TYPE, types[i]))
            return true;
    return false;
}

bool admission_check(struct exchange *exchange, struct slice method) {
    struct request *request = &exchange->request;
    request->is_head = slice_equal(method, SLICE("HEAD"));
    request->method = request->is_head ? GET : method_parse(method);
    MHD_get_connection_values_n(exchange->connection, MHD_HEADER_KIND, take_header, request);
    if (request->problem || !has_clear_framing(request))
        return false;
    admit(exchange, method);
    if (!request->problem)
        check_body_headers(exchange);

    bool raw =
        request->route && request->route->flags & ROUTE_RAW_BODY && request_has_raw_body(request);
    exchange->max_body = raw ? MAX_RAW_BODY : request->worker->server->config.max_body;
    request->streams_body =
        request->route && request->route->flags & ROUTE_LINES && has_json_lines(request);
    struct slice length = request->headers[HEADER_CONTENT_LENGTH];
    size_t len = length.data ? strtoull(length.data, NULL, 10) : 0;
    if (!request->problem && admission_allows_body(exchange, len))
        return true;
    return request->problem != PROBLEM_TOO_LARGE && len <= ADMISSION_MAX_DRAINED &&
           !request->headers[HEADER_TRANSFER_ENCODING].data;
}
