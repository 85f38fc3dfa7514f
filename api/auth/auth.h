// From a token to what it may do, for every transport. Any thread may ask.
#pragma once

#include "api/config.h"
#include "protocol/access.h"

struct auth *auth_new(const struct config *config, struct failure *failure);
void auth_free(struct auth *auth);

// Whether any token is set. If none is, every caller may do anything.
bool auth_is_required(const struct auth *auth);
// NULL for an unknown token. The result lasts as long as `auth`.
const struct access *auth_find(struct auth *auth, struct slice token);
