// Replies with the members that a command has selected, or stores them in a key.
#pragma once

#include "commands/arguments.h"
#include "types/zset.h"

static inline void reply_zset_entry(struct reply *reply, struct zset_entry entry, bool with_score) {
    if (with_score)
        reply_scored(reply, entry.member, entry.score);
    else
        reply_bytes(reply, entry.member);
}

// Opens the container for `count` calls of reply_zset_entry.
static inline void reply_zset_entries(struct reply *reply, size_t count, bool with_scores) {
    reply_container(reply, with_scores ? REPLY_PAIRS : REPLY_ARRAY, count << with_scores);
}

// Replaces a key of any type with these distinct members, which it sorts, and replies how many.
// False, with no change and no reply, if memory is short.
bool store_zset_entries(struct call *call, struct slice name, struct zset_entry *entries,
                        size_t count);
