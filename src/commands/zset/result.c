#include "commands/zset/result.h"

#include "base/memory.h"

// What a member of a large sorted set takes beside its name.
#define MEMBER_OVERHEAD 32

bool store_zset_entries(struct call *call, struct slice name, struct zset_entry *entries,
                        size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += MEMBER_OVERHEAD + entries[i].member.len;
    if (!memory_reserve(MEMORY_KEPT, size))
        return false;
    zset_sort(entries, count);
    // The entries may point into the value that is replaced.
    struct value value = {TYPE_ZSET, .zset = zset_from_sorted(entries, count)};
    struct key *key = call_write(call, name, TYPE_NONE);
    key_delete(key);
    if (count)
        key_replace(key, value);
    reply_integer(call->reply, (int64_t)count);
    return true;
}
