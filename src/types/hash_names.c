#include "types/hash_names.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/digest.h"
#include "base/memory.h"
#include "containers/table.h"

#define SHARD_BITS 4
#define RECENT_MISSES 64

// A reference count goes to or from 0 only under its shard's lock. Nothing else is locked while it
// is held.
static struct shard {
    pthread_mutex_t lock;
    struct table lists;
    uint32_t recent_misses[RECENT_MISSES]; // digests of lists that were looked up and not found
} shards[1 << SHARD_BITS];

static struct slice bytes_of(const struct pack *list) {
    return (struct slice){list->data, list->len};
}

static struct slice key_of(const void *names) {
    return bytes_of(((const struct hash_names *)names)->list);
}

__attribute__((constructor)) static void init_shards(void) {
    for (size_t i = 0; i < COUNT_OF(shards); i++) {
        pthread_mutex_init(&shards[i].lock, NULL);
        table_init(&shards[i].lists, key_of);
    }
}

static struct shard *shard_of(uint64_t digest) {
    return &shards[digest >> (64 - SHARD_BITS)];
}

static bool missed_recently(struct shard *shard, uint64_t digest) {
    uint32_t *miss = &shard->recent_misses[(digest >> 32) % RECENT_MISSES];
    bool seen = *miss == (uint32_t)digest;
    *miss = (uint32_t)digest;
    return seen;
}

struct hash_names *hash_names_acquire(const struct pack *list) {
    uint64_t digest = digest_keyed(bytes_of(list));
    struct shard *shard = shard_of(digest);
    pthread_mutex_lock(&shard->lock);
    struct hash_names *names = table_find(&shard->lists, bytes_of(list), digest);
    if (names) {
        names->references++;
    } else if (missed_recently(shard, digest)) {
        names = memory_alloc(sizeof *names);
        *names = (struct hash_names){pack_copy(list), digest, 1};
        table_insert(&shard->lists, names, digest);
    }
    pthread_mutex_unlock(&shard->lock);
    return names;
}

void hash_names_retain(struct hash_names *names) {
    names->references++;
}

void hash_names_release(struct hash_names *names) {
    for (size_t count = names->references; count > 1;)
        if (atomic_compare_exchange_weak(&names->references, &count, count - 1))
            return;
    struct shard *shard = shard_of(names->digest);
    pthread_mutex_lock(&shard->lock);
    if (--names->references == 0) {
        table_remove(&shard->lists, names, names->digest);
        memory_free(names->list);
        memory_free(names);
    }
    pthread_mutex_unlock(&shard->lock);
}
