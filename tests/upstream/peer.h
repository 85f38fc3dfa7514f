// Which server is the upstream in a test.
#pragma once

#include <stdlib.h>

// The program that the environment variable names, or else Debian's Redis 7.0.
static inline const char *peer_program(const char *variable) {
    const char *program = getenv(variable);
    return program && *program ? program : "redis-server";
}
