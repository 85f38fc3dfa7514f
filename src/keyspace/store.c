#include "keyspace/store.h"

#include "base/memory.h"
#include "keyspace/entry.h"
#include "keyspace/usage.h"
#include "keyspace/wait_queue.h"

struct key store_view(struct lock_scope *scope, enum key_space space, struct entry *entry) {
    struct key key = {
        .name = entry_name(entry), .exists = true, .scope = scope, .entry = entry, .space = space};
    entry_unpack(entry, &key);
    return key;
}

void store_preserve(const struct key *key) {
    struct keyspace *keyspace = key->scope->keyspace;
    if (LIKELY(!key->entry || key->entry->epoch == keyspace->epoch))
        return;
    if (keyspace->preserve)
        keyspace->preserve(keyspace->preserve_context, key);
    key->entry->epoch = keyspace->epoch;
}

// Hidden keys are never evicted, so their entry's `usage` holds their size, in units of this.
#define HIDDEN_SIZE_UNIT 32

void store_count_hidden(struct keyspace *keyspace, struct entry *entry, const struct value *value) {
    size_t units = howmany(memory_size(entry) + value_allocated(value), HIDDEN_SIZE_UNIT);
    entry->usage = MIN(units, (1U << ENTRY_USAGE_BITS) - 1);
    keyspace->hidden_bytes += (size_t)entry->usage * HIDDEN_SIZE_UNIT;
}

static void uncount_hidden(const struct key *key) {
    if (UNLIKELY(key->space == SPACE_HIDDEN) && key->entry)
        key->scope->keyspace->hidden_bytes -= (size_t)key->entry->usage * HIDDEN_SIZE_UNIT;
}

static void record_change(struct lock_scope *scope, const struct key *key, enum change_kind kind,
                          enum value_type type) {
    if (!scope->keeps_changes && !scope->keeps_names)
        return;
    struct change change = {.hash = key->hash,
                            .kind = kind,
                            .type = type,
                            .event = key->event,
                            .undoable = scope->rollback.depth};
    if (scope->keeps_names && key->space == SPACE_KEYS)
        change.name = arena_copy(&scope->names, key->name);
    buffer_append(&scope->changes, (struct slice){(const char *)&change, sizeof change});
}

void store_close_journal(struct key *key) {
    struct journal *journal = key->value.journal;
    if (key->written)
        key->written->current = journal;
    key->written = NULL;
    if (!journal)
        return;
    value_share_journal(&key->value, NULL);
    journal->value = key->value;
    key->value.journal = NULL;
    struct saver *saver = journal->saver;
    if (!saver)
        return;
    saver->value = key->value;
    saver->entry = key->entry;
    LIST_REMOVE(saver, siblings); // RENAME may have taken the value to another stripe
    LIST_INSERT_HEAD(&keyspace_stripe(key->scope->keyspace, key->hash)->savers, saver, siblings);
}

// The index needs only a time before which the key does not expire, so a TTL that stays or is
// extended saves the cache miss.
static int64_t deadline_to_index(const struct key *key) {
    if (!key->entry || !key->entry->has_deadline)
        return key->deadline;
    struct key stored = {.scope = key->scope};
    entry_unpack(key->entry, &stored);
    return key->deadline < stored.deadline ? key->deadline : NO_DEADLINE;
}

void store_put(struct key *key) {
    struct lock_scope *scope = key->scope;
    struct keyspace *keyspace = scope->keyspace;
    struct stripe *stripe = keyspace_stripe(keyspace, key->hash);
    struct entry *old = key->entry;
    enum value_type old_type = old ? entry_type(old) : TYPE_NONE;
    int expiring_change = (key->deadline != NO_DEADLINE) - (old && old->has_deadline);
    if (expiring_change && key->space == SPACE_KEYS) // adding 0 would dirty a cache line
        stripe->expiring += expiring_change;

    int64_t unindexed = deadline_to_index(key);
    uncount_hidden(key);
    struct entry *entry = key->entry = entry_pack(key);
    if (!old) {
        entry->epoch = keyspace->epoch;
        entry->usage = usage_new(keyspace->counts_uses, scope->now);
        table_insert(&stripe->tables[key->space], entry, key->hash);
    } else if (entry != old) {
        table_replace(&stripe->tables[key->space], old, entry, key->hash);
        memory_free(old);
    }
    if (UNLIKELY(key->space == SPACE_HIDDEN))
        store_count_hidden(keyspace, entry, &key->value);

    store_close(key);
    store_index_deadlines(keyspace, key->space, key->hash, unindexed, store_item_deadline(key));
    record_change(scope, key, old ? CHANGE_UPDATED : CHANGE_CREATED, key->value.type);
    if (table_size(&stripe->waits) && key->space == SPACE_KEYS)
        wait_queue_notify(scope, table_find(&stripe->waits, key->name, key->hash), old_type,
                          key->value.type, key->wakes);
}

void store_remove(struct key *key, enum change_kind why) {
    struct stripe *stripe = keyspace_stripe(key->scope->keyspace, key->hash);
    enum value_type type = entry_type(key->entry);
    record_change(key->scope, key, why, type);
    if (key->space == SPACE_KEYS) {
        stripe->expiring -= key->entry->has_deadline;
        if (table_size(&stripe->waits))
            wait_queue_notify(key->scope, table_find(&stripe->waits, key->name, key->hash), type,
                              TYPE_NONE, false);
    }
    uncount_hidden(key);
    table_remove(&stripe->tables[key->space], key->entry, key->hash);
    memory_free(key->entry);
    key->entry = NULL;
    store_close(key);
}
