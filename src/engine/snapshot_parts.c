#include "engine/snapshot_parts.h"

#include "base/memory.h"

// Parts are kept apart until the last, because a buffer that grows is in memory twice as it moves.
struct kept_part {
    struct kept_part *next;
    size_t offset, len;
    char bytes[];
};

struct partial_key {
    struct partial_key *next;
    uint64_t number;
    struct kept_part *parts;
    size_t received, len; // the second is 0 until the last part has come
};

// Returns the key, no longer in the store, if it now has all its parts.
static struct partial_key *add(struct part_store *store, struct snapshot_part part,
                               struct kept_part *kept) {
    struct partial_key **link = &store->keys;
    while (*link && (*link)->number != part.number)
        link = &(*link)->next;
    if (!*link)
        *link = memory_alloc_zeroed(sizeof **link);
    struct partial_key *key = *link;
    key->number = part.number;
    kept->next = key->parts;
    key->parts = kept;
    key->received += kept->len;
    if (part.is_last)
        key->len = kept->offset + kept->len;
    if (!key->len || key->received != key->len)
        return NULL;
    *link = key->next;
    return key;
}

// Frees the key, and copies its parts to `whole` unless that is NULL. False if one lies outside.
static bool take_parts(struct partial_key *key, char *whole) {
    bool fit = true;
    for (struct kept_part *part; (part = key->parts);) {
        fit &= part->offset <= key->len && part->len <= key->len - part->offset;
        if (whole && fit)
            memcpy(whole + part->offset, part->bytes, part->len);
        key->parts = part->next;
        memory_discard(part);
    }
    memory_free(key);
    return fit;
}

bool part_store_add(struct part_store *store, struct snapshot_part part, struct slice *whole) {
    if (!part.bytes.len && !part.is_last) // its key may be whole already
        return true;
    struct kept_part *kept = memory_alloc(sizeof *kept + part.bytes.len);
    *kept = (struct kept_part){.offset = part.offset, .len = part.bytes.len};
    slice_copy_to(kept->bytes, part.bytes);
    pthread_mutex_lock(&store->lock);
    struct partial_key *key = add(store, part, kept);
    pthread_mutex_unlock(&store->lock);
    if (!key)
        return true;
    *whole = (struct slice){memory_alloc_zeroed(key->len), key->len};
    return take_parts(key, (char *)whole->data);
}

bool part_store_free(struct part_store *store) {
    bool complete = !store->keys;
    for (struct partial_key *key; (key = store->keys);) {
        store->keys = key->next;
        take_parts(key, NULL);
    }
    return complete;
}
