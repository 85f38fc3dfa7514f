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
    uint64_t identity;    // stable across restarts, to tell whose idempotency keys are whose
    _Atomic bool revoked; // it may do nothing any more
};

#define ERROR_CHANNEL_DENIED "NOPERM this token's key patterns do not cover the channel"

static inline bool access_is_scoped(const struct access *access) {
    return access && access->scoped;
}

static inline bool access_is_revoked(const struct access *access) {
    return access && access->revoked;
}

bool access_may_see(const struct access *access, struct slice name);
// These return NULL if it is allowed, and otherwise an error that begins with NOPERM. What needs
// the admin role concerns every key, so it is not for a token that is limited to some.
const char *access_role_refusal(const struct access *access, enum role role);
const char *access_refusal(const struct access *access, const struct command *command,
                           const struct slice *argv, size_t argc);
