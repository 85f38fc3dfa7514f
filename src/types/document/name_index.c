#include "types/document/name_index.h"

#include <assert.h>

#include "base/digest.h"
#include "base/memory.h"

#define HASH_BITS 32
#define FORK_BITS 4
#define FORK_WIDTH (1 << FORK_BITS)
// A full bucket becomes a fork. Its parts then have enough entries to be worth their headers.
#define BUCKET_MAX_ENTRIES 128
#define JOINED_MAX_ENTRIES (BUCKET_MAX_ENTRIES / 2)

uint32_t name_hash(struct slice name) {
    return (uint32_t)digest_keyed(name);
}

// `used` is how many of the hash's bits the forks above have looked at.
static struct document **child_for(const struct document *fork, uint32_t hash, unsigned used) {
    return (struct document **)block_contents(fork) + (hash << used >> (HASH_BITS - FORK_BITS));
}

static size_t entry_count(const struct document *bucket) {
    return bucket->size / sizeof(struct name_entry);
}

// The first entry whose hash is not lower. Hashes are evenly spread, so a guess lands near it.
static size_t lower_bound(const struct document *bucket, uint32_t hash, unsigned used) {
    const struct name_entry *entries = block_contents(bucket);
    size_t count = entry_count(bucket);
    size_t at = (uint32_t)((uint64_t)hash << used) * (uint64_t)count >> HASH_BITS;
    while (at > 0 && entries[at - 1].hash >= hash)
        at--;
    while (at < count && entries[at].hash < hash)
        at++;
    return at;
}

size_t name_index_find(const struct document *index, uint32_t hash,
                       const struct name_entry **first) {
    unsigned used = 0;
    for (; index && index->kind == BLOCK_FORK; used += FORK_BITS)
        index = *child_for(index, hash, used);
    if (!index)
        return 0;
    size_t at = lower_bound(index, hash, used), count = 0;
    *first = (const struct name_entry *)block_contents(index) + at;
    while (at + count < entry_count(index) && (*first)[count].hash == hash)
        count++;
    return count;
}

// The slot of the hash's bucket. It and all above it may be changed.
static struct document **own_bucket(struct document **slot, uint32_t hash, unsigned *used) {
    for (; *slot && block_own(slot)->kind == BLOCK_FORK; *used += FORK_BITS)
        slot = child_for(*slot, hash, *used);
    return slot;
}

static void add(struct document **slot, struct name_entry entry, unsigned used);

static void split(struct document **slot, unsigned used) {
    struct document *bucket = *slot;
    *slot = block_new(BLOCK_FORK, FORK_WIDTH * sizeof(struct document *));
    (*slot)->children = FORK_WIDTH;
    memset(block_contents(*slot), 0, (*slot)->size);
    for (size_t i = 0; i < entry_count(bucket); i++)
        add(slot, ((struct name_entry *)block_contents(bucket))[i], used);
    block_release(bucket);
}

static void add(struct document **slot, struct name_entry entry, unsigned used) {
    slot = own_bucket(slot, entry.hash, &used);
    struct document *bucket = *slot ?: block_new(BLOCK_BUCKET, 0);
    size_t at = lower_bound(bucket, entry.hash, used), count = entry_count(bucket);
    size_t size = sizeof *bucket + bucket->size + sizeof entry;
    *slot = bucket = size <= memory_size(bucket) ? bucket : memory_resize(bucket, size);
    bucket->size += sizeof entry;
    struct name_entry *entries = block_contents(bucket);
    memmove(entries + at + 1, entries + at, (count - at) * sizeof entry);
    entries[at] = entry;
    if (count >= BUCKET_MAX_ENTRIES && used < HASH_BITS)
        split(slot, used);
}

void name_index_add(struct document **index, struct name_entry entry) {
    add(index, entry, 0);
}

static struct name_entry *entry_in(struct document *bucket, struct name_entry entry,
                                   unsigned used) {
    assert(bucket);
    struct name_entry *found = block_contents(bucket);
    found += lower_bound(bucket, entry.hash, used);
    while (found->position != entry.position)
        found++;
    return found;
}

void name_index_move(struct document **index, struct name_entry entry, uint32_t position) {
    unsigned used = 0;
    struct document *bucket = *own_bucket(index, entry.hash, &used);
    entry_in(bucket, entry, used)->position = position;
}

static void remove_from_bucket(struct document **slot, struct name_entry entry, unsigned used) {
    struct document *bucket = *slot;
    struct name_entry *found = entry_in(bucket, entry, used);
    bucket->size -= sizeof entry;
    memmove(found, found + 1,
            (size_t)((char *)block_contents(bucket) + bucket->size - (char *)found));
    size_t size = sizeof *bucket + bucket->size;
    if (bucket->size == 0) {
        block_release(bucket);
        *slot = NULL;
    } else if (size <= memory_size(bucket) * 3 / 4) {
        *slot = memory_resize(bucket, size);
    }
}

// Turns a fork back into a bucket, if it has only buckets and few entries.
static void join(struct document **slot) {
    struct document *fork = *slot, **children = block_contents(fork);
    size_t count = 0;
    for (size_t i = 0; i < FORK_WIDTH; i++) {
        count += children[i] ? entry_count(children[i]) : 0;
        if (count > JOINED_MAX_ENTRIES || (children[i] && children[i]->kind == BLOCK_FORK))
            return;
    }
    *slot = count ? block_new(BLOCK_BUCKET, count * sizeof(struct name_entry)) : NULL;
    char *end = count ? block_contents(*slot) : NULL;
    for (size_t i = 0; count && i < FORK_WIDTH; i++)
        if (children[i])
            end = slice_copy_to(end, document_string(block_bytes(children[i])));
    block_release(fork);
}

static void remove_entry(struct document **slot, struct name_entry entry, unsigned used) {
    assert(*slot);
    if (block_own(slot)->kind == BLOCK_BUCKET) {
        remove_from_bucket(slot, entry, used);
        return;
    }
    struct document **child = child_for(*slot, entry.hash, used);
    remove_entry(child, entry, used + FORK_BITS);
    // The other children are worth a look only when this one is down to its share.
    if (!*child ||
        ((*child)->kind == BLOCK_BUCKET && entry_count(*child) <= JOINED_MAX_ENTRIES / FORK_WIDTH))
        join(slot);
}

void name_index_remove(struct document **index, struct name_entry entry) {
    remove_entry(index, entry, 0);
}
