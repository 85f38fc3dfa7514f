// The certificate and key, read and checked once for all the daemons.
#pragma once

#include "api/config/config.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

// PEM text, followed by a NUL. Both are empty without TLS.
struct tls {
    struct buffer certificate, key;
};

bool tls_load(struct tls *tls, const struct config *config, struct failure *failure);
void tls_free(struct tls *tls);
