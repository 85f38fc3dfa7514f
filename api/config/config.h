// The settings, from flags and from the environment.
#pragma once

#include <stdio.h>

#include "api/config/setting.h"
#include "engine/engine.h"

#define ALL_HEALTHY_REPLICAS SIZE_MAX

// Its strings are borrowed.
struct config {
    const char *listen;
    const char *resp_listen; // or NULL
    size_t threads;
    const char *data;
    bool ephemeral;
    const char *upstream; // or NULL; it may hold a password
    size_t upstream_replicas;
    const char *upstream_ca, *upstream_cert, *upstream_key, *sentinel_password;
    bool confirmed;         // --yes
    const char *prefix;     // for import and export, or NULL
    size_t max_body;        // bytes of a JSON body
    unsigned notifications; // the flags of --notify-keyspace-events
    size_t max_connections, max_buffered;
    size_t request_seconds, idle_seconds, idempotency_seconds;
    size_t slow_milliseconds;
    const char *access_log;     // or NULL
    const char *token, *tokens; // an admin's token; the path of the tokens file
    struct setting_list cors_origins;
    const char *tls_cert, *tls_key;
    bool resp_tls;
    struct packing_limits packing;
    struct engine_options engine;
};

// A request or a reply gets another second beyond --request-timeout for this many bytes.
#define SLOWEST_BYTES_PER_SECOND (4 * KIB)

struct config config_defaults(void);

// Applies the environment, then the flags. Leaves in `argv` what is not a flag, and counts that in
// `*argc`.
bool config_parse(struct config *config, int *argc, char **argv, struct failure *failure);
void config_print_options(FILE *out);
