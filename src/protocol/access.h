// What a caller may do. This is the one check on commands, whatever the transport or the backend,
// and inside scripts too.
#pragma once

#include "protocol/command.h"

enum role { ROLE_READ, ROLE_WRITE, ROLE_ADMIN };

struct globs {
    const struct slice *items;
    size_t count;
};

#define TICKET_MIN_RATE 0.001

// What a scoped ticket leaves of its token's rights.
struct ticket {
    const struct access *token;
    struct globs read, append, write; // whoever may write a key may also read it
    struct slice subject;             // `data` is NULL if it has none
    uint64_t id;
    int64_t expires;
    size_t max_bytes;
    double rate; // writes a second
};

// NULL may do anything.
struct access {
    enum role role;
    bool scoped; // only to keys and channels that match one of the globs
    struct globs globs;
    const struct ticket *ticket; // or NULL; its globs then apply instead, and its token's
    uint64_t identity;           // stable across restarts, to tell whose idempotency keys are whose
    _Atomic bool revoked;        // it may do nothing any more
};

#define ERROR_CHANNEL_DENIED "NOPERM this token's key patterns do not cover the channel"
#define ERROR_COPY_DENIED                                                                          \
    "NOPERM a ticket may not copy data, as its max_bytes could not limit that; use a token"

static inline bool access_is_scoped(const struct access *access) {
    return access && access->scoped;
}

static inline bool access_is_revoked(const struct access *access) {
    return access && (access->ticket ? access->ticket->token : access)->revoked;
}

bool access_may_see(const struct access *access, struct slice name);
bool access_may_publish(const struct access *access, struct slice channel);
// These return NULL if it is allowed, and otherwise an error that begins with NOPERM. What needs
// the admin role concerns every key, so it is not for a token that is limited to some.
const char *access_role_refusal(const struct access *access, enum role role);
const char *access_refusal(const struct access *access, const struct command *command,
                           const struct slice *argv, size_t argc);
