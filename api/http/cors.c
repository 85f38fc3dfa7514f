#include "api/http/cors.h"

#include <arpa/inet.h>

#include "api/state/worker.h"

static struct slice without_suffix(struct slice text, struct slice suffix) {
    if (text.len >= suffix.len && slice_equal(slice_skip(text, text.len - suffix.len), suffix))
        text.len -= suffix.len;
    return text;
}

// Normalises to what a browser sends: people add a trailing slash or the default port.
static struct slice next_origin(struct slice *list) {
    struct slice origin = without_suffix(slice_trim(slice_split(list, ',')), SLICE("/"));
    bool secure = slice_is(slice_head(origin, strlen("https:")), "https:");
    return without_suffix(origin, secure ? SLICE(":443") : SLICE(":80"));
}

// What follows "scheme://", or nothing.
static struct slice authority_of(struct slice origin) {
    slice_split(&origin, ':');
    return slice_starts_with(origin, SLICE("//")) ? slice_skip(origin, 2) : (struct slice){0};
}

bool cors_check_config(const struct config *config, struct failure *failure) {
    for (size_t i = 0; i < config->cors_origins.count; i++) {
        for (struct slice list = slice_of(config->cors_origins.items[i]); list.data;) {
            struct slice origin = next_origin(&list), authority = authority_of(origin);
            bool any = slice_equal(origin, SLICE("*"));
            if (any && !config->token && !config->tokens)
                return failure_set(failure,
                                   "--cors-origin '*' would open the data to every web page; "
                                   "set a token first");
            if (!any && (!authority.len || slice_has(authority, '/') || slice_has(authority, '*')))
                return failure_set(failure,
                                   "--cors-origin must be like https://app.example.com, not '%.*s'",
                                   SLICE_ARGS(origin));
        }
    }
    return true;
}

static bool is_listed(const struct request *request) {
    const struct setting_list *listed = &request->worker->server->config.cors_origins;
    struct slice origin = request->headers[HEADER_ORIGIN];
    for (size_t i = 0; origin.len && i < listed->count; i++) {
        for (struct slice list = slice_of(listed->items[i]); list.data;) {
            struct slice allowed = next_origin(&list);
            if (slice_equal(allowed, SLICE("*")) ||
                (allowed.len == origin.len &&
                 strncasecmp(allowed.data, origin.data, origin.len) == 0))
                return true;
        }
    }
    return false;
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

// DNS rebinding: another site can point its name at this machine, and pass for same-origin.
static bool has_local_host(struct request *request) {
    struct slice host = request->headers[HEADER_HOST];
    return !host.data || is_local_host(host) || server_port(request->worker->server) == 0 ||
           request_fail(request, PROBLEM_FORBIDDEN,
                        "Without tokens this server answers only to localhost, and the Host is "
                        "'%.*s'. Use localhost, or set STRUCTD_TOKEN.",
                        SLICE_ARGS(slice_head(host, REQUEST_LONGEST_QUOTE)));
}

// A proxy makes a local address reachable from anywhere, and may rewrite the Host to localhost.
static bool is_not_proxied(struct request *request) {
    static const enum header marks[] = {HEADER_FORWARDED, HEADER_X_FORWARDED_FOR, HEADER_VIA};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (request->headers[marks[i]].data)
            return request_fail(request, PROBLEM_FORBIDDEN,
                                "The %s header shows that this request came through a proxy, and "
                                "this server has no token. Set STRUCTD_TOKEN.",
                                header_name(marks[i]));
    return true;
}

static bool is_from_another_site(const struct request *request) {
    struct slice site = request->headers[HEADER_SEC_FETCH_SITE];
    struct slice origin = request->headers[HEADER_ORIGIN];
    if (site.data && !slice_is(site, "same-origin") && !slice_is(site, "none"))
        return true;
    // Trust Sec-Fetch-Site over Host, which a proxy may have rewritten.
    if (!origin.data || (site.data && auth_is_required(request->worker->server->auth)))
        return false;
    struct slice authority = authority_of(origin);
    return !authority.len || !slice_equal(authority, request->headers[HEADER_HOST]);
}

bool cors_check_origin(struct request *request) {
    if (!auth_is_required(request->worker->server->auth) &&
        !(is_not_proxied(request) && has_local_host(request)))
        return false;
    if (!is_from_another_site(request) || is_listed(request))
        return true;
    // A link on any site may lead to the dashboard, which changes nothing by being opened.
    bool opens_page = slice_equal(request->path, SLICE("/")) && request->method == GET &&
                      slice_is(request->headers[HEADER_SEC_FETCH_MODE], "navigate");
    return opens_page ||
           request_fail(request, PROBLEM_FORBIDDEN,
                        "A page on another site made this request. To allow it, start the server "
                        "with --cors-origin and that site's origin.");
}

bool cors_add_headers(struct request *request) {
    if (!is_listed(request))
        return false;
    request_add_header(request, "Access-Control-Allow-Origin",
                       arena_copy(request->arena, request->headers[HEADER_ORIGIN]).data);
    request_add_header(request, "Access-Control-Expose-Headers",
                       "ETag, Allow, Retry-After, upstash-sync-token");
    request_add_header(request, "Vary", "Origin");
    return true;
}

void cors_answer_preflight(struct request *request) {
    request->status = 204;
    request_add_header(request, "Access-Control-Allow-Methods",
                       "GET, HEAD, PUT, POST, PATCH, DELETE");
    request_add_header(
        request, "Access-Control-Allow-Headers",
        "Authorization, Cache-Control, Content-Encoding, Content-Type, Idempotency-Key, If-Match, "
        "If-None-Match, Last-Event-ID, Upstash-Encoding, Upstash-Response-Format, "
        "Upstash-Sync-Token, "
        "Upstash-Telemetry-Platform, Upstash-Telemetry-Retry, Upstash-Telemetry-Runtime, "
        "Upstash-Telemetry-Sdk");
    request_add_header(request, "Access-Control-Allow-Private-Network", "true");
    request_add_header(request, "Access-Control-Max-Age", "7200");
}
