#include "engine/snapshot_parts.h"

#include "base/memory.h"
#include <sys/param.h>

struct partial_key {
    struct partial_key *next;
    uint64_t number;
    struct buffer bytes; // up to the end of the furthest part, with zeros in the gaps
    size_t received;
    bool has_last;
};

static bool add(struct part_store *store, struct snapshot_part part, struct buffer *whole) {
    struct partial_key **link = &store->keys;
    while (*link && (*link)->number != part.number)
        link = &(*link)->next;
    if (!*link)
        *link = memory_alloc_zeroed(sizeof **link);
    struct partial_key *key = *link;
    key->number = part.number;
    if (part.offset > key->bytes.len + store->most_bytes)
        return false;
    size_t end = part.offset + part.bytes.len, growth = end - MIN(end, key->bytes.len);
    if (growth > store->most_bytes)
        return false;
    store->most_bytes -= growth;
    memset(buffer_extend(&key->bytes, growth), 0, growth - MIN(growth, part.bytes.len));
    slice_copy_to(key->bytes.data + part.offset, part.bytes);
    key->received += part.bytes.len;
    key->has_last |= part.is_last;
    if (key->has_last && key->received == key->bytes.len) {
        *whole = key->bytes;
        *link = key->next;
        memory_free(key);
    }
    return true;
}

bool part_store_add(struct part_store *store, struct snapshot_part part, struct buffer *whole) {
    pthread_mutex_lock(&store->lock);
    bool possible = add(store, part, whole);
    pthread_mutex_unlock(&store->lock);
    return possible;
}

bool part_store_free(struct part_store *store) {
    bool complete = !store->keys;
    for (struct partial_key *key; (key = store->keys);) {
        store->keys = key->next;
        buffer_free(&key->bytes);
        memory_free(key);
    }
    return complete;
}
