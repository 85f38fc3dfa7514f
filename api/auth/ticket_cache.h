// Scoped tickets that have been verified lately. Verifying one costs from one to ten times what a
// small request does, and a page sends the same ticket with each. Any thread may call it.
#pragma once

#include "protocol/access.h"

struct ticket_cache *ticket_cache_new(void);
void ticket_cache_free(struct ticket_cache *cache);

// What a verdict depends on.
struct ticket_query {
    struct slice text;
    const void *tokens; // stands for the set of tokens, and is never reused for another
    int64_t now;
};

// Copies the access, which is that of a valid ticket.
void ticket_cache_add(struct ticket_cache *cache, struct ticket_query query,
                      const struct access *access);
// A copy in the arena, or NULL if the ticket has to be verified.
const struct access *ticket_cache_find(struct ticket_cache *cache, struct ticket_query query,
                                       struct arena *arena);
