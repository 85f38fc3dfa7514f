#include "keyspace/load.h"

#include "keyspace/entry.h"
#include "keyspace/store.h"
#include "keyspace/usage.h"

#define PREFETCH_AHEAD 12
// Keys do not spread quite evenly, so each table gets 2% extra.
#define SPARE_IS_ONE_IN 50

struct loaded_key {
    struct entry *entry;
    uint64_t hash;
    int64_t deadline, item_deadline;
    enum key_space space;
};

void load_reserve(struct keyspace *keyspace, enum key_space space, size_t count) {
    size_t share = count / STRIPE_COUNT;
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        struct stripe *stripe = &keyspace->stripes[i];
        mutex_lock(&stripe->lock);
        table_reserve(&stripe->tables[space], share + share / SPARE_IS_ONE_IN);
        mutex_unlock(&stripe->lock);
    }
}

void loader_add(struct loader *loader, const struct key *key) {
    struct loaded_key loaded_key = {entry_pack_for(key, loader->keyspace), digest_keyed(key->name),
                                    key->deadline, store_item_deadline(key), key->space};
    loaded_key.entry->epoch = loader->keyspace->epoch;
    loaded_key.entry->usage = usage_new(loader->keyspace->counts_uses, loader->now);
    if (key->space == SPACE_HIDDEN)
        store_count_hidden(loader->keyspace, loaded_key.entry, &key->value);
    buffer_append(&loader->gathered[stripe_index(loaded_key.hash)],
                  (struct slice){(const char *)&loaded_key, sizeof loaded_key});
}

static bool insert(struct keyspace *keyspace, const struct loaded_key *loaded_key) {
    struct stripe *stripe = keyspace_stripe(keyspace, loaded_key->hash);
    struct table *table = &stripe->tables[loaded_key->space];
    if (table_find(table, entry_name(loaded_key->entry), loaded_key->hash)) {
        entry_free(loaded_key->entry);
        return false;
    }
    table_insert(table, loaded_key->entry, loaded_key->hash);
    stripe->expiring += loaded_key->space == SPACE_KEYS && loaded_key->entry->has_deadline;
    store_index_deadlines(keyspace, loaded_key->space, loaded_key->hash, loaded_key->deadline,
                          loaded_key->item_deadline);
    return true;
}

bool loader_flush(struct loader *loader) {
    bool distinct = true;
    for (size_t index = 0; index < STRIPE_COUNT; index++) {
        struct stripe *stripe = &loader->keyspace->stripes[index];
        struct buffer *gathered = &loader->gathered[index];
        const struct loaded_key *loaded = (const struct loaded_key *)gathered->data;
        size_t count = gathered->len / sizeof *loaded;
        mutex_lock(&stripe->lock);
        for (size_t i = 0; i < count + PREFETCH_AHEAD; i++) {
            if (i < count)
                table_prefetch(&stripe->tables[loaded[i].space], loaded[i].hash);
            if (i >= PREFETCH_AHEAD)
                distinct &= insert(loader->keyspace, &loaded[i - PREFETCH_AHEAD]);
        }
        mutex_unlock(&stripe->lock);
        gathered->len = 0;
    }
    return distinct;
}

void loader_free(struct loader *loader) {
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        buffer_free(&loader->gathered[i]);
}
