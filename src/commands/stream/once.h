// XADD's options IDMP and IDMPAUTO, which drop a message that its producer has sent before.
#pragma once

#include "commands/stream/shared.h"

struct once {
    size_t at, words; // the option among the arguments, and its length; both 0 for none
    struct slice producer, message;
};

// Whether one of the options is at `index`, with enough arguments after it.
bool once_is_at(const struct call *call, size_t index);
// Leaves `*index` on the option's last word.
bool once_take(struct call *call, size_t *index, struct once *once);
// Whether the message, whose fields follow `id_at`, has been added before, and as which ID.
bool once_is_repeat(struct call *call, struct key *key, struct once *once, size_t id_at,
                    struct stream_id *id);
// Call it after every XADD, with an option or not: it also expires the old message IDs.
void once_remember(struct call *call, struct stream *stream, const struct once *once);
