#include "types/document/name_index.h"

#include <assert.h>

#include "base/digest.h"
#include "base/memory.h"

#define HASH_BITS 32
#define FORK_BITS 4
#define FORK_WIDTH (1 << FORK_BITS)
// A full bucket becomes a fork. Its parts then have enough entries to be worth their headers.
#define BUCKET_MAX_ENTRIES 128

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

void name_index_remove(struct document **index, struct name_entry entry) {
    unsigned used = 0;
    struct document **slot = own_bucket(index, entry.hash, &used), *bucket = *slot;
    assert(bucket);
    struct name_entry *entries = block_contents(bucket);
    size_t at = lower_bound(bucket, entry.hash, used);
    while (entries[at].position != entry.position)
        at++;
    bucket->size -= sizeof entry;
    memmove(entries + at, entries + at + 1, (entry_count(bucket) - at) * sizeof entry);
    if (bucket->size == 0) {
        block_release(bucket);
        *slot = NULL;
    }
}
