// Returns to the upstream what a blocking pop took for a client that left in the meantime.
#pragma once

#include "api/backend/upstream/router.h"
#include "protocol/unit.h"

// The command that undoes the unit's pop, or NULL if its client's leaving loses nothing: a move and
// a group read keep the item upstream, and an idempotency record keeps it for the retry.
const char *put_back_command(const struct unit *unit);
// `taken` is the pop's answer, which may be empty.
void put_back(struct router *router, const char *command, struct reply_reader taken);
