#include "keyspace/key.h"

#include <assert.h>

#include "base/memory.h"
#include "keyspace/entry.h"
#include "keyspace/expiry.h"
#include "keyspace/reclaimer.h"
#include "keyspace/usage.h"

// What a key costs in its table, on average.
#define TABLE_SHARE 11

enum purpose { TO_INSPECT, TO_READ, TO_WRITE };

static void note_use(struct transaction *transaction, struct entry *entry) {
    bool counted = transaction->keyspace->counts_uses;
    uint32_t usage = usage_after_use(entry->usage, counted, transaction->now,
                                     counted ? random_next(&transaction->random) : 0);
    if (entry->usage != usage) // or reads would pass the cache line from core to core
        entry->usage = usage;
}

static void load(struct key *key, enum purpose purpose) {
    struct transaction *transaction = key->transaction;
    assert(transaction->stripes >> stripe_index(key->hash) & 1);
    struct stripe *stripe = keyspace_stripe(transaction->keyspace, key->hash);
    if (stripe->latest_stamp > transaction->position)
        transaction->position = MAX(transaction->position, *stripe_stamp(stripe, key->hash));

    key->entry = table_find(&stripe->tables[key->space], key->name, key->hash);
    if (!key->entry)
        return;
    entry_unpack(key->entry, key);
    if (LIKELY(!expiry_is_due(key, transaction->now)))
        return;
    if (purpose != TO_WRITE && key->deadline < transaction->now)
        key->entry = NULL;
    else
        expiry_apply(transaction, key, SIZE_MAX);
}

static struct key *open_key(struct transaction *transaction, enum key_space space,
                            struct slice name, enum value_type type, enum purpose purpose) {
    uint64_t hash = digest_keyed(name);
    for (struct key *key = transaction->open; key; key = key->next_open) {
        if (key->hash != hash || key->space != space || !slice_equal(key->name, name))
            continue;
        if (!key->present && type != TYPE_NONE && value_size(&key->value) == 0 &&
            key->value.type != type) {
            value_free(&key->value);
            key->value.type = type;
        }
        return key;
    }

    struct key *key = arena_alloc(transaction->scratch, sizeof *key);
    *key = (struct key){.name = name, .transaction = transaction, .hash = hash, .space = space};
    load(key, purpose);
    key->exists = key->present = key->entry != NULL;
    if (!key->exists) {
        key->value = (struct value){.type = type};
        key->deadline = NO_DEADLINE;
    } else if (purpose != TO_INSPECT) {
        note_use(transaction, key->entry);
    }
    if (purpose == TO_WRITE) {
        store_preserve(key);
        key->next_open = transaction->open;
        transaction->open = key;
    }
    return key;
}

const struct key *key_read(struct transaction *transaction, enum key_space space, struct slice name,
                           enum value_type type) {
    return open_key(transaction, space, name, type, TO_READ);
}

const struct key *key_inspect(struct transaction *transaction, struct slice name) {
    return open_key(transaction, SPACE_KEYS, name, TYPE_NONE, TO_INSPECT);
}

struct key *key_write(struct transaction *transaction, enum key_space space, struct slice name,
                      enum value_type type) {
    return open_key(transaction, space, name, type, TO_WRITE);
}

void key_close(struct key *key) {
    struct transaction *transaction = key->transaction;
    struct key **link = &transaction->open;
    while (*link && *link != key)
        link = &(*link)->next_open;
    if (!*link)
        return;
    *link = key->next_open;

    if (key->entry && !key->changed) {
        if (key->value.type != TYPE_STRING) // a collection may move without changing
            entry_pack(key);
        return;
    }
    if (key->present && !key->lapsed && !value_is_empty(&key->value)) {
        store_put(key);
        transaction->writes++;
        return;
    }
    reclaim_value(transaction->keyspace->reclaimer, &key->value);
    if (key->entry) {
        store_remove(key, key->evicted ? CHANGE_EVICTED : CHANGE_DELETED);
        transaction->writes++;
    }
}

void key_changed(struct key *key) {
    key->changed = key->present = true;
}

void key_replace(struct key *key, struct value value) {
    reclaim_value(key->transaction->keyspace->reclaimer, &key->value);
    key->value = value;
    key->exists = key->wakes = true;
    key_changed(key);
}

struct value key_take(struct key *key) {
    struct value value = key->value;
    if (value.type == TYPE_STRING && value.string.form == STRING_EMBEDDED) // the entry will go
        value.string.text = arena_copy(key->transaction->scratch, value.string.text);
    key->value = (struct value){.type = value.type};
    key_delete(key);
    return value;
}

void key_delete(struct key *key) {
    reclaim_value(key->transaction->keyspace->reclaimer, &key->value);
    key->deadline = NO_DEADLINE;
    key->exists = key->present = key->lapsed = false;
    key->changed = true;
}

void key_evict(struct key *key) {
    key_delete(key);
    key->evicted = true;
}

void key_set_deadline(struct key *key, int64_t deadline) {
    key->deadline = deadline;
    key->lapsed = deadline <= key->transaction->now;
    key->changed = true;
}

void key_wake(struct key *key) {
    key->wakes = true;
}

size_t key_allocated(const struct key *key) {
    return memory_size(key->entry) + TABLE_SHARE + value_allocated(&key->value);
}

int64_t key_idle_seconds(const struct key *key) {
    const struct transaction *transaction = key->transaction;
    return usage_idle_seconds(key->entry->usage, transaction->keyspace->counts_uses,
                              transaction->now);
}

unsigned key_frequency(const struct key *key) {
    const struct transaction *transaction = key->transaction;
    return usage_frequency(key->entry->usage, transaction->keyspace->counts_uses, transaction->now);
}
