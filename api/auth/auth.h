// Authentication: finds what a token may do, for every transport. Any thread may call it.
#pragma once

#include "api/config/config.h"
#include "protocol/access.h"

#define TICKET_LIFETIME_MS 60000

struct auth *auth_new(const struct config *config, struct failure *failure);
void auth_free(struct auth *auth);
// Reads the tokens file again, on one thread at a time. A token that has gone or has changed is
// revoked, also on connections that already use it. On failure nothing changes.
bool auth_reload(struct auth *auth, struct failure *failure);

// Whether tokens are configured. If not, every caller may do anything.
bool auth_is_required(const struct auth *auth);
// NULL for an unknown token. The result lasts as long as `auth`.
const struct access *auth_find(struct auth *auth, struct slice token);

// An event ticket stands in for a token for a minute. It is signed with the token itself, so it
// needs no state, works on every server that has the token, and goes with it. `access` may be NULL.
struct slice auth_issue_ticket(struct auth *auth, const struct access *access, struct arena *arena);
// NULL unless the ticket is genuine and fresh.
const struct access *auth_find_by_ticket(struct auth *auth, struct slice text);

// Scoped tickets: see scoped_ticket.h. `access` is a token's.
struct slice auth_sign_ticket(struct auth *auth, const struct access *access, struct slice claims,
                              struct arena *arena);
// The result is from the arena. If it is NULL, `*fault` ends the sentence "That ticket ...", or is
// NULL if the text is no JWT for HS256.
const struct access *auth_find_by_scoped_ticket(struct auth *auth, struct slice text,
                                                struct arena *arena, const char **fault);
// Returns false, and counts nothing, if one more write would pass the ticket's rate.
bool auth_count_write(struct auth *auth, const struct ticket *ticket);

// The time that tickets go by, in milliseconds.
int64_t auth_now(const struct auth *auth);

static inline int64_t auth_ticket_time_left(const struct auth *auth, const struct ticket *ticket) {
    return ticket->expires - auth_now(auth);
}
