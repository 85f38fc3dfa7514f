#include "types/hash_names.h"

#include <pthread.h>

#include "base/digest.h"
#include "base/memory.h"
#include "containers/table.h"

#define SHARD_BITS 4
#define SIGHTINGS 64

// A shard's lock guards its reference counts too. Nothing else is locked while it is held.
static struct shard {
    pthread_mutex_t lock;
    struct table lists;
    uint32_t sightings[SIGHTINGS]; // digests of lists that were lately asked for in vain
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

static bool was_seen(struct shard *shard, uint64_t digest) {
    uint32_t *sighting = &shard->sightings[(digest >> 32) % SIGHTINGS];
    bool seen = *sighting == (uint32_t)digest;
    *sighting = (uint32_t)digest;
    return seen;
}

struct hash_names *hash_names_acquire(const struct pack *list) {
    uint64_t digest = digest_keyed(bytes_of(list));
    struct shard *shard = shard_of(digest);
    pthread_mutex_lock(&shard->lock);
    struct hash_names *names = table_find(&shard->lists, bytes_of(list), digest);
    if (names) {
        names->references++;
    } else if (was_seen(shard, digest)) {
        names = memory_alloc(sizeof *names);
        *names = (struct hash_names){pack_copy(list), digest, 1};
        table_insert(&shard->lists, names, digest);
    }
    pthread_mutex_unlock(&shard->lock);
    return names;
}

void hash_names_release(struct hash_names *names) {
    struct shard *shard = shard_of(names->digest);
    pthread_mutex_lock(&shard->lock);
    if (--names->references == 0) {
        table_remove(&shard->lists, names, names->digest);
        memory_free(names->list);
        memory_free(names);
    }
    pthread_mutex_unlock(&shard->lock);
}
