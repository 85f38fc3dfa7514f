// What a caller may do. This is the one check on commands, whatever the transport or the backend,
// and inside scripts too.
#pragma once

#include "protocol/command.h"

enum role { ROLE_READ, ROLE_WRITE, ROLE_ADMIN };

// NULL may do anything.
struct access {
    enum role role;
    bool scoped; // only to keys and channels that match one of the globs
    const struct slice *globs;
    size_t glob_count;
    uint64_t identity; // stable across restarts, to tell whose idempotency keys are whose
};

#define ERROR_CHANNEL_DENIED "NOPERM this token's key patterns do not cover the channel"

bool access_may_see(const struct access *access, struct slice name);
// NULL if the command may run; otherwise an error that begins with NOPERM.
const char *access_refusal(const struct access *access, const struct command *command,
                           const struct slice *argv, size_t argc);
