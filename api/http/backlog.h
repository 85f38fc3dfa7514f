// Requests that arrive together run together, between two calls of MHD_run. With no system call
// between them the code stays in the CPU's caches, and their keys are prefetched in parallel.
#pragma once

#include "api/http/exchange.h"

// Queues a request that has been read. Returns false if it is the first of this MHD_run and the
// backlog is empty: run it at once, so that a lone client does not wait for a second run.
bool backlog_add(struct exchange *exchange);
void backlog_remove(struct exchange *exchange);
// Call just before running them.
void backlog_prefetch_values(struct daemon *daemon);
