// What the commands on strings share.
#pragma once

#include "commands/call.h"

#define TEXT_STRING_TOO_LONG "ERR string exceeds maximum allowed size (proto-max-bulk-len)"

// Replies with `len` bytes from `offset`, all of which exist. A large string is shared, not copied.
void reply_string_part(struct call *call, const struct string *string, size_t offset, size_t len);
// Replies with the key's string, or with null if it is absent or of another type.
void reply_string_of(struct call *call, const struct key *key);

// Replaces whatever the key holds. The deadline stays.
static inline void store_string(struct key *key, struct string string) {
    key_replace(key, (struct value){.type = TYPE_STRING, .string = string});
}
