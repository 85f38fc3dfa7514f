#include "keyspace/key.h"

#include <assert.h>

#include "base/memory.h"
#include "keyspace/entry.h"
#include "keyspace/expiry.h"

#include "keyspace/usage.h"

// What a key costs in its table, on average.
#define TABLE_SHARE 11

// The other expired items of a large value are only hidden, and are left to the sweep.
#define ITEMS_FREED_ON_OPENING 16

enum purpose { TO_INSPECT, TO_READ, TO_WRITE };

static void note_use(struct lock_scope *scope, struct entry *entry) {
    bool counted = scope->keyspace->counts_uses;
    uint32_t usage = usage_after_use(entry->usage, counted, scope->now,
                                     counted ? random_next(&scope->random) : 0);
    if (entry->usage != usage) // or reads would pass the cache line from core to core
        entry->usage = usage;
}

static void load(struct key *key, enum purpose purpose) {
    struct lock_scope *scope = key->scope;
    assert(scope->stripes >> stripe_index(key->hash) & 1);
    struct stripe *stripe = keyspace_stripe(scope->keyspace, key->hash);
    if (stripe->latest_stamp > scope->position)
        scope->position = MAX(scope->position, *stripe_stamp(stripe, key->hash));

    key->entry = table_find(&stripe->tables[key->space], key->name, key->hash);
    if (!key->entry)
        return;
    entry_unpack(key->entry, key);
    if (LIKELY(!expiry_is_due(key, scope->now)))
        return;
    if (purpose != TO_WRITE && key->deadline < scope->now)
        key->entry = NULL;
    else
        expiry_apply(scope, key, ITEMS_FREED_ON_OPENING);
}

static struct key *open_key(struct lock_scope *scope, enum key_space space, struct slice name,
                            enum value_type type, enum purpose purpose) {
    uint64_t hash = digest_keyed(name);
    for (struct key *key = scope->open; key; key = key->next_open) {
        if (key->hash != hash || key->space != space || !slice_equal(key->name, name))
            continue;
        if (!key->present && type != TYPE_NONE && value_size(&key->value) == 0 &&
            key->value.type != type) {
            value_free(&key->value);
            key->value.type = type;
        }
        return key;
    }

    struct key *key = arena_alloc(scope->scratch, sizeof *key);
    *key = (struct key){.name = name, .scope = scope, .hash = hash, .space = space};
    load(key, purpose);
    key->exists = key->present = key->entry != NULL;
    if (!key->exists) {
        key->value = (struct value){.type = type};
        key->deadline = NO_DEADLINE;
    } else if (purpose != TO_INSPECT && space == SPACE_KEYS) {
        note_use(scope, key->entry);
    }
    if (purpose == TO_WRITE) {
        store_open(key);
        key->next_open = scope->open;
        scope->open = key;
    }
    return key;
}

const struct key *key_read(struct lock_scope *scope, enum key_space space, struct slice name,
                           enum value_type type) {
    return open_key(scope, space, name, type, TO_READ);
}

const struct key *key_inspect(struct lock_scope *scope, struct slice name) {
    return open_key(scope, SPACE_KEYS, name, TYPE_NONE, TO_INSPECT);
}

struct key *key_write(struct lock_scope *scope, enum key_space space, struct slice name,
                      enum value_type type) {
    return open_key(scope, space, name, type, TO_WRITE);
}

void key_close(struct key *key) {
    struct lock_scope *scope = key->scope;
    struct key **link = &scope->open;
    while (*link && *link != key)
        link = &(*link)->next_open;
    if (!*link)
        return;
    *link = key->next_open;

    if (key->entry && !key->changed) {
        if (key->value.type != TYPE_STRING) // it may have been reallocated
            entry_pack(key);
        store_close(key);
        return;
    }
    if (key->present && !key->deadline_passed && !value_is_empty(&key->value)) {
        store_put(key);
        scope->writes++;
        return;
    }
    rollback_discard(key);
    if (key->entry) {
        store_remove(key, key->evicted ? CHANGE_EVICTED : CHANGE_DELETED);
        scope->writes++;
    }
}

void key_changed(struct key *key) {
    key->changed = key->present = true;
}

void key_replace(struct key *key, struct value value) {
    rollback_discard(key);
    key->value = value;
    key->exists = key->wakes = true;
    key_changed(key);
}

struct value key_take(struct key *key) {
    struct value value = key->value;
    if (value.type == TYPE_STRING && value.string.form == STRING_EMBEDDED) // the entry will go
        value.string.text = arena_copy(key->scope->scratch, value.string.text);
    key->value = (struct value){.type = value.type};
    key_delete(key);
    return value;
}

void key_delete(struct key *key) {
    rollback_discard(key);
    key->deadline = NO_DEADLINE;
    key->exists = key->present = key->deadline_passed = false;
    key->changed = true;
}

void key_evict(struct key *key) {
    key_delete(key);
    key->evicted = true;
}

void key_set_deadline(struct key *key, int64_t deadline) {
    key->deadline = deadline;
    key->deadline_passed = deadline <= key->scope->now;
    if (deadline == NO_DEADLINE)
        key->event = key->changed ? NULL : "persist"; // replacing a value is not "persist"
    else
        key->event = key->deadline_passed ? NULL : "expire";
    key->changed = true;
}

void key_wake(struct key *key) {
    key->wakes = true;
}

size_t key_allocated(const struct key *key) {
    return memory_size(key->entry) + TABLE_SHARE + value_allocated(&key->value);
}

int64_t key_idle_seconds(const struct key *key) {
    const struct lock_scope *scope = key->scope;
    return usage_idle_seconds(key->entry->usage, scope->keyspace->counts_uses, scope->now);
}

unsigned key_frequency(const struct key *key) {
    const struct lock_scope *scope = key->scope;
    return usage_frequency(key->entry->usage, scope->keyspace->counts_uses, scope->now);
}
