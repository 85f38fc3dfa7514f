// Certificates for tests of TLS, from the openssl program.
#pragma once

#include "tests/support/process.h"

// A self-signed certificate, which can also be its own authority.
struct certificate {
    char path[300], key_path[300];
};

// Writes `folder`/NAME.pem and NAME.key, replacing any. `subject` is as "IP:127.0.0.1".
struct certificate certificate_make(const char *folder, const char *name, const char *subject);
