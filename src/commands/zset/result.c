#include "commands/zset/result.h"

void store_zset_entries(struct call *call, struct slice name, struct zset_entry *entries,
                        size_t count) {
    zset_sort(entries, count);
    // The entries may point into the value that is replaced.
    struct value value = {TYPE_ZSET, .zset = zset_from_sorted(entries, count)};
    struct key *key = call_write(call, name, TYPE_NONE);
    key_delete(key);
    if (count)
        key_replace(key, value);
    reply_integer(call->reply, (int64_t)count);
}
