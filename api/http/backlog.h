// Requests that arrive together run together, between two turns of the library. With no system call
// among them the code stays in the processor's caches, and their keys are fetched side by side.
#pragma once

#include "api/http/exchange.h"

// For a request that has been read. Returns false if it is the first of the turn and none waits. It
// should then run at once, so that a lone client pays for no second turn.
bool backlog_add(struct exchange *exchange);
void backlog_remove(struct exchange *exchange);
// Call just before running them.
void backlog_prefetch_values(struct daemon *daemon);
