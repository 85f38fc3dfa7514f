#include "api/net/redis_url.h"

#include <microhttpd.h>

#include "base/number.h"

#define DEFAULT_PORT 6379
#define DEFAULT_SENTINEL_PORT 26379
#define FORM "redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]"

static bool copy_decoded(struct slice text, char *to, size_t size) {
    if (text.len >= size)
        return false;
    *slice_copy_to(to, text) = '\0';
    return MHD_http_unescape(to) == strlen(to);
}

// As redis-cli reads it, a lone word before the @ is the password.
static bool parse_credentials(struct slice text, struct redis_url *url) {
    struct slice first = slice_split(&text, ':');
    if (!text.data)
        return copy_decoded(first, url->password, sizeof url->password);
    return copy_decoded(first, url->user, sizeof url->user) &&
           copy_decoded(text, url->password, sizeof url->password);
}

// An empty text leaves `*value` as it is.
static bool parse_number(struct slice text, int min, int max, int *value) {
    int64_t number = *value;
    if (text.len && (!number_parse_integer(text, &number) || number < min || number > max))
        return false;
    *value = (int)number;
    return true;
}

static bool parse_host(struct slice text, int port, struct endpoint *endpoint) {
    bool bracketed = slice_starts_with(text, SLICE("["));
    text = slice_skip(text, bracketed);
    struct slice host = slice_split(&text, bracketed ? ']' : ':');
    char decoded[sizeof endpoint->host];
    if ((bracketed && (!text.data || slice_split(&text, ':').len)) || !host.len ||
        !copy_decoded(host, decoded, sizeof decoded) || strpbrk(decoded, " \t\r\n?#") ||
        !parse_number(text, 1, UINT16_MAX, &port))
        return false;
    *endpoint = endpoint_of(slice_of(decoded), port);
    return true;
}

static bool parse_hosts(struct slice text, int default_port, struct redis_url *url) {
    while (text.data)
        if (url->host_count == REDIS_URL_MAX_HOSTS ||
            !parse_host(slice_trim(slice_split(&text, ',')), default_port,
                        &url->hosts[url->host_count++]))
            return false;
    return true;
}

static bool parse_scheme(struct slice suffix, struct redis_url *url, bool *names_sentinels) {
    struct slice scheme = slice_split(&suffix, '+');
    url->needs_tls = slice_is(scheme, "rediss") || slice_is(scheme, "valkeys");
    *names_sentinels = slice_is(suffix, "sentinel");
    return (url->needs_tls || slice_is(scheme, "redis") || slice_is(scheme, "valkey")) &&
           (!suffix.data || *names_sentinels);
}

bool redis_url_parse(const char *text, struct redis_url *url, struct failure *failure) {
    *url = (struct redis_url){0};
    struct slice rest = slice_trim(slice_of(text));
    struct slice scheme = {rest.data, strcspn(rest.data, ":@")};
    bool names_sentinels = false;
    if (strncmp(scheme.data + scheme.len, "://", 3) == 0) {
        if (!parse_scheme(scheme, url, &names_sentinels))
            return failure_set(failure, "a Redis URL has the form " FORM);
        rest = slice_skip(rest, scheme.len + 3);
    }
    // The last @, so that a password works as it was pasted, with any @ or / unescaped.
    const char *at = memrchr(rest.data, '@', rest.len);
    if (at) {
        struct slice credentials = {rest.data, (size_t)(at - rest.data)};
        if (!parse_credentials(credentials, url))
            return failure_set(failure,
                               "the Redis URL's user or password is too long, or has %%00");
        rest = slice_skip(rest, credentials.len + 1);
    }
    if (!parse_hosts(slice_split(&rest, '/'),
                     names_sentinels ? DEFAULT_SENTINEL_PORT : DEFAULT_PORT, url))
        return failure_set(failure,
                           "the Redis URL needs 1 to %d valid hosts and ports: its form is " FORM,
                           REDIS_URL_MAX_HOSTS);
    if (names_sentinels &&
        !copy_decoded(slice_split(&rest, '/'), url->primary_name, sizeof url->primary_name))
        return failure_set(failure, "the primary's name in the Redis URL is too long, or has %%00");
    return parse_number(rest, 0, INT32_MAX, &url->database) ||
           failure_set(failure, "only a database's number may follow the port: the form is " FORM);
}

bool redis_url_open(const char *text, const struct config *config, struct redis_url *url,
                    struct failure *failure) {
    if (!redis_url_parse(text, url, failure))
        return false;
    if (!url->needs_tls)
        return !(config->upstream_ca || config->upstream_cert || config->upstream_key) ||
               failure_set(failure,
                           "--upstream-ca, --upstream-cert and --upstream-key are for TLS, "
                           "so the URL must begin with rediss://");
    url->tls = tls_new_client(config, failure);
    return url->tls != NULL;
}

struct endpoint endpoint_of(struct slice host, int port) {
    struct endpoint endpoint = {.port = port};
    slice_copy_to(endpoint.host, slice_head(host, sizeof endpoint.host - 1));
    return endpoint;
}

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b) {
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

bool endpoint_parse(struct slice text, const char *default_host, struct endpoint *endpoint) {
    const char *colon = text.len ? memrchr(text.data, ':', text.len) : NULL;
    struct slice host = {text.data, colon ? (size_t)(colon - text.data) : 0};
    int port = 0;
    if (!colon || !parse_number(slice_skip(text, host.len + 1), 1, UINT16_MAX, &port))
        return false;
    *endpoint = endpoint_of(host.len ? host : slice_of(default_host), port);
    return port != 0;
}

void endpoints_add(struct buffer *list, const struct endpoint *endpoint) {
    buffer_append(list, (struct slice){(const char *)endpoint, sizeof *endpoint});
}

bool endpoints_have(const struct buffer *list, const struct endpoint *endpoint) {
    for (size_t i = 0; i < endpoints_count(list); i++)
        if (endpoint_equal(endpoints_at(list, i), endpoint))
            return true;
    return false;
}
