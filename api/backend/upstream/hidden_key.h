// The keys that structd keeps upstream for itself. No command may name one, and none lists them.
#pragma once

#include "api/backend/upstream/link.h"

#define HIDDEN_PREFIX "__structd__:"

static inline bool key_is_hidden(struct slice key) {
    return slice_starts_with(key, SLICE(HIDDEN_PREFIX));
}

// Appends the start of a name in that slot, or in any if it is negative.
void hidden_key_begin(struct buffer *name, const char *role, int slot);
// Makes a change that leaves nothing behind, and that is replicated and notified like any other.
// `answered` may be NULL. It is called once, with an error if nothing was changed.
void hidden_key_touch(struct link *link, int slot, link_callback *answered, void *context);
// The same by a script, which costs more but is also accepted when the upstream is out of memory.
void hidden_key_force_touch(struct link *link, int slot, link_callback *answered, void *context);
