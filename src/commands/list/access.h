// What the commands on lists share. A list's left is its deque's front.
#pragma once

#include "commands/call.h"
#include "types/list.h"

// False, after replying, unless the list can take `count` more items.
static inline bool list_has_room(struct call *call, const struct key *key, size_t count) {
    return deque_size(key->value.list) + count <= COLLECTION_MAX_SIZE ||
           call_fail(call, "ERR a list holds at most 4294967295 items");
}

// Replies with an array of `count` items, all of which exist.
static inline void reply_list_items(struct reply *reply, const struct deque *list,
                                    enum deque_end from, size_t skipped, size_t count) {
    reply_array(reply, count);
    if (count == 0)
        return;
    struct deque_reader reader = deque_reader_at(list, from, skipped);
    for (size_t i = 0; i < count; i++)
        reply_bytes(reply, deque_read(&reader));
}
