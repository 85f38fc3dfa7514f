// A scoped ticket is a JWT that is signed with a token, and has some of that token's rights.
#pragma once

#include "api/auth/token.h"
#include "base/json_reader.h"

// It has to fit in a request's headers, beside the rest of them.
#define TICKET_MAX_LEN (4 * KIB)

// Results come from the arena.

// `claims` is a JSON object. `key_id` may be NULL.
struct slice scoped_ticket_sign(const struct token *token, const char *key_id, struct slice claims,
                                struct arena *arena);
// Returns false unless it is a JWT for HS256. Nothing is verified. `*key_id` is NULL if it has
// none.
bool scoped_ticket_key_id(struct slice text, struct arena *arena, const char **key_id);
// NULL unless `token` signed it and it is valid at `now`. If it is genuine, `*fault` then says why.
const struct access *scoped_ticket_verify(struct slice text, const struct token *token, int64_t now,
                                          struct arena *arena, const char **fault);
