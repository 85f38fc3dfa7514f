#include "api/net/redis_url.h"

#include <microhttpd.h>
#include <stdio.h>

#include "base/number.h"

#define DEFAULT_PORT 6379
#define FORM "redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]"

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

static bool parse_address(struct slice text, struct redis_url *url) {
    bool bracketed = slice_starts_with(text, SLICE("["));
    text = slice_skip(text, bracketed);
    struct slice host = slice_split(&text, bracketed ? ']' : ':');
    if (bracketed && (!text.data || slice_split(&text, ':').len))
        return false;
    if (!host.len || !copy_decoded(host, url->host, sizeof url->host) ||
        strpbrk(url->host, " \t\r\n?#") || !parse_number(text, 1, UINT16_MAX, &url->port))
        return false;
    snprintf(url->address, sizeof url->address, bracketed ? "[%s]:%d" : "%s:%d", url->host,
             url->port);
    return true;
}

bool redis_url_parse(const char *text, struct redis_url *url, struct failure *failure) {
    *url = (struct redis_url){.port = DEFAULT_PORT};
    struct slice rest = slice_trim(slice_of(text));
    struct slice scheme = {rest.data, strcspn(rest.data, ":@")};
    if (strncmp(scheme.data + scheme.len, "://", 3) == 0) {
        if (slice_is(scheme, "rediss") || slice_is(scheme, "valkeys"))
            return failure_set(failure, "TLS to a Redis is not supported: put a tunnel such as "
                                        "stunnel in between, and use redis://");
        if (!slice_is(scheme, "redis") && !slice_is(scheme, "valkey"))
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
    if (!parse_address(slice_split(&rest, '/'), url))
        return failure_set(failure, "the Redis URL has no valid host and port: its form is " FORM);
    return parse_number(rest, 0, INT32_MAX, &url->database) ||
           failure_set(failure, "only a database's number may follow the port: the form is " FORM);
}
