// Where a Redis or Valkey is, and how to log in:
//
//     redis[s]://[[USER]:PASSWORD@]HOST[:PORT][,HOST[:PORT]...][/DATABASE]
//     redis[s]+sentinel://[[USER]:PASSWORD@]HOST[:PORT][,HOST[:PORT]...]/NAME[/DATABASE]
#pragma once

#include "api/net/tls.h"

#define REDIS_URL_MAX_HOSTS 8

// Zero-padded, so that two can be compared whole.
struct endpoint {
    char host[256]; // an IPv6 address has no brackets
    int port;
};

struct redis_url {
    struct endpoint hosts[REDIS_URL_MAX_HOSTS];
    size_t host_count;
    char user[256], password[1024]; // percent-decoded; empty if there is none
    char primary_name[256];         // what the Sentinels call the primary, or empty
    int database;
    bool needs_tls;
    bool has_sentinel_password; // STRUCTD_SENTINEL_PASSWORD has replaced the URL's own
    struct tls_context *tls;    // set by redis_url_open, if it needs TLS
};

// The scheme may begin with valkey, or be left out. A failure never quotes the text: it may hold a
// password.
bool redis_url_parse(const char *text, struct redis_url *url, struct failure *failure);
// Parses, and loads the TLS files. On success the caller frees `url->tls`.
bool redis_url_open(const char *text, const struct config *config, struct redis_url *url,
                    struct failure *failure);

struct endpoint endpoint_of(struct slice host, int port);
bool endpoint_equal(const struct endpoint *a, const struct endpoint *b);
// From HOST:PORT as Redis writes it, with no brackets. An empty host means `default_host`.
bool endpoint_parse(struct slice text, const char *default_host, struct endpoint *endpoint);

// A list of endpoints, kept in a buffer.

static inline size_t endpoints_count(const struct buffer *list) {
    return list->len / sizeof(struct endpoint);
}

static inline const struct endpoint *endpoints_at(const struct buffer *list, size_t index) {
    return (const struct endpoint *)list->data + index;
}

void endpoints_add(struct buffer *list, const struct endpoint *endpoint);
bool endpoints_have(const struct buffer *list, const struct endpoint *endpoint);

// For messages.
#define ENDPOINT_FORMAT "%s:%d"
#define ENDPOINT_ARGS(endpoint) (endpoint).host, (endpoint).port
