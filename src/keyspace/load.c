#include "keyspace/load.h"

#include "keyspace/entry.h"
#include "keyspace/store.h"
#include "keyspace/usage.h"

#define PREFETCH_AHEAD 12
// Some stripes get more than their share.
#define SPARE_IS_ONE_IN 50

struct arrival {
    struct entry *entry;
    uint64_t hash;
    int64_t next_deadline;
    enum key_space space;
};

void load_reserve(struct keyspace *keyspace, enum key_space space, size_t count) {
    size_t share = count / STRIPE_COUNT;
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        struct stripe *stripe = &keyspace->stripes[i];
        pthread_mutex_lock(&stripe->lock);
        table_reserve(&stripe->tables[space], share + share / SPARE_IS_ONE_IN);
        pthread_mutex_unlock(&stripe->lock);
    }
}

void loader_add(struct loader *loader, const struct key *key) {
    struct arrival arrival = {entry_pack(key), digest_keyed(key->name), store_next_deadline(key),
                              key->space};
    arrival.entry->epoch = loader->keyspace->epoch;
    arrival.entry->usage = usage_new(loader->keyspace->counts_uses, loader->now);
    buffer_append(&loader->gathered[stripe_index(arrival.hash)],
                  (struct slice){(const char *)&arrival, sizeof arrival});
}

static bool insert(struct stripe *stripe, const struct arrival *arrival) {
    struct table *table = &stripe->tables[arrival->space];
    if (table_find(table, entry_name(arrival->entry), arrival->hash)) {
        entry_free(arrival->entry);
        return false;
    }
    table_insert(table, arrival->entry, arrival->hash);
    stripe->expiring += arrival->space == SPACE_KEYS && arrival->entry->has_deadline;
    stripe->next_deadline = MIN(stripe->next_deadline, arrival->next_deadline);
    return true;
}

bool loader_flush(struct loader *loader) {
    bool distinct = true;
    for (size_t index = 0; index < STRIPE_COUNT; index++) {
        struct stripe *stripe = &loader->keyspace->stripes[index];
        struct buffer *gathered = &loader->gathered[index];
        const struct arrival *arrivals = (const struct arrival *)gathered->data;
        size_t count = gathered->len / sizeof *arrivals;
        pthread_mutex_lock(&stripe->lock);
        for (size_t i = 0; i < count + PREFETCH_AHEAD; i++) {
            if (i < count)
                table_prefetch(&stripe->tables[arrivals[i].space], arrivals[i].hash);
            if (i >= PREFETCH_AHEAD)
                distinct &= insert(stripe, &arrivals[i - PREFETCH_AHEAD]);
        }
        pthread_mutex_unlock(&stripe->lock);
        gathered->len = 0;
    }
    return distinct;
}

void loader_free(struct loader *loader) {
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        buffer_free(&loader->gathered[i]);
}
