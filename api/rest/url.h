// Paths and queries: split first, then percent-decoded once.
#pragma once

#include "base/arena.h"

// Ends a sentence about what was refused.
#define URL_BAD_ESCAPE "a %% that two hexadecimal digits do not follow. Write a %% itself as %%25."

// The results borrow from the input, or come from the arena.

// `path` begins with a slash. Returns the number of segments, or 0 if one is malformed.
size_t url_split_path(struct slice path, struct arena *arena, struct slice **segments);

struct url_pair {
    struct slice name;
    struct slice value; // `data` is NULL if there was no =
};

// A + is a space. Returns false if it is malformed.
bool url_split_query(struct slice query, struct arena *arena, struct url_pair **pairs,
                     size_t *count);

// The path and query of a target, which a client may send as a whole URL (RFC 9112, 3.2.2).
const char *url_skip_origin(const char *target);

// Removes a parameter from the query, and returns its value, or a slice whose `data` is NULL. A
// second one stays for the route to refuse. So does one whose value is a path, as in /events.
struct slice url_take_pair(struct slice *query, const char *name, struct arena *arena);
