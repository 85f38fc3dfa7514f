// Returns to the upstream what a pop took, when its client cannot be given it.
#pragma once

#include "api/backend/upstream/router.h"
#include "protocol/unit.h"

// The command that undoes the unit's blocking pop, or NULL if its client's leaving loses nothing: a
// move and a group read keep the item upstream, and an idempotency record keeps it for the retry.
const char *put_back_command(const struct unit *unit);
// `taken` is the pop's answer, which may be empty.
void put_back(struct router *router, const char *command, struct reply_reader taken);
// For a unit that `request` has run and that replicas did not confirm, so that its client gets an
// error. Does nothing unless its only write is a pop.
void put_back_unconfirmed(const struct unit *unit, const struct node_request *request);
