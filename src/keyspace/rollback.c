#include "keyspace/rollback.h"

#include <assert.h>

#include "keyspace/entry.h"
#include "keyspace/reclaimer.h"
#include "keyspace/store.h"

#define FIRST_SLOT_COUNT 8

// What a key held. It is the payload of an undo record, which is older than those of its items.
struct original {
    struct journal journal;
    struct keyspace *keyspace;
    int64_t deadline;
    uint32_t usage;
    uint32_t buckets; // of the value's table, if it has one
};

// What FLUSHALL took away, and the keys that had been written before it.
struct flushed {
    struct flushed *older;
    struct written_key *keys;
    struct keyspace *keyspace;
    struct flushed_stripe {
        struct table table;
        size_t expiring;
        struct deadlines of_keys, of_items;
    } stripes[STRIPE_COUNT];
};

static struct slice name_of(const struct written_key *written) {
    return (struct slice){written->name, written->name_len};
}

// The key's slot, or else the empty one where it belongs.
static struct written_key **slot_of(const struct rollback *rollback, uint64_t hash,
                                    enum key_space space, struct slice name) {
    for (size_t at = hash;; at++) {
        struct written_key **slot = &rollback->slots[at & (rollback->slot_count - 1)];
        if (!*slot ||
            ((*slot)->hash == hash && (*slot)->space == space && slice_equal(name_of(*slot), name)))
            return slot;
    }
}

static void grow_slots(struct rollback *rollback) {
    rollback->slot_count = MAX(FIRST_SLOT_COUNT, 4 * rollback->slot_count);
    rollback->slots = ARENA_ARRAY(&rollback->log.arena, struct written_key *, rollback->slot_count);
    memset(rollback->slots, 0, rollback->slot_count * sizeof *rollback->slots);
    for (struct written_key *written = rollback->keys; written; written = written->older)
        *slot_of(rollback, written->hash, written->space, name_of(written)) = written;
}

static void forget_keys(struct rollback *rollback) {
    rollback->keys = NULL;
    rollback->key_count = rollback->slot_count = 0;
}

bool rollback_has_key(const struct key *key) {
    const struct rollback *rollback = &key->scope->rollback;
    return rollback->key_count && *slot_of(rollback, key->hash, key->space, key->name);
}

static struct saver *saver_of(const struct key *key) {
    struct saver *saver;
    LIST_FOREACH (saver, &keyspace_stripe(key->scope->keyspace, key->hash)->savers, siblings)
        if (saver->entry == key->entry)
            break;
    return saver;
}

static void release_original(void *payload) {
    struct original *original = payload;
    struct journal *journal = &original->journal;
    if (!journal->detached)
        return;
    journal->value.journal = NULL;
    if (journal->saver)
        saver_adopt(journal->saver, journal->value, original->keyspace->scratch_limit / 2);
    else
        reclaim_value(original->keyspace->reclaimer, &journal->value);
}

static struct original *keep_original(const struct key *key, struct undo_log *undo,
                                      struct saver *saver) {
    struct undo_log *log = &key->scope->rollback.log;
    struct original *original =
        undo_push(log, undo ? NULL : release_original, release_original, sizeof *original);
    *original = (struct original){{undo, saver, key->value, .has_records = saver},
                                  key->scope->keyspace,
                                  key->deadline,
                                  key->entry->usage};
    struct value *value = &original->journal.value;
    const struct table *table = value_table(value);
    original->buckets = table ? table_buckets(table) : 0;
    value->journal = &original->journal;
    if (value->type == TYPE_STRING && !string_allocated(&value->string)) { // it lies in the entry
        value->string = string_copy(&value->string, &log->arena);
        original->journal.detached = true;
    }
    return original;
}

static struct journal *journal_of(struct original *original) {
    return original && !original->journal.detached ? &original->journal : NULL;
}

static struct written_key *note_key(const struct key *key) {
    struct rollback *rollback = &key->scope->rollback;
    if (rollback->key_count >= rollback->slot_count / 4 * 3)
        grow_slots(rollback);
    struct written_key **slot = slot_of(rollback, key->hash, key->space, key->name);
    if (*slot)
        return *slot;
    struct original *original =
        key->entry ? keep_original(key, &rollback->log, saver_of(key)) : NULL;
    struct written_key *written =
        arena_alloc(&rollback->log.arena, sizeof *written + key->name.len);
    const struct stripe *stripe = keyspace_stripe(key->scope->keyspace, key->hash);
    *written = (struct written_key){rollback->keys, key->hash,
                                    original,       journal_of(original),
                                    key->name.len,  table_buckets(&stripe->tables[key->space]),
                                    key->space};
    slice_copy_to(written->name, key->name);
    rollback->key_count++;
    return rollback->keys = *slot = written;
}

void rollback_open(struct key *key) {
    if (key->scope->rollback.depth) {
        key->written = note_key(key);
        key->value.journal = key->written->current;
    } else {
        struct saver *saver = key->entry ? saver_of(key) : NULL;
        key->value.journal = saver ? journal_of(keep_original(key, NULL, saver)) : NULL;
    }
    if (key->value.journal)
        value_share_journal(&key->value, key->value.journal);
}

void rollback_discard(struct key *key) {
    if (LIKELY(!key->value.journal)) {
        reclaim_value(key->scope->keyspace->reclaimer, &key->value);
        return;
    }
    value_share_journal(&key->value, NULL);
    journal_detach(&key->value, (struct value){key->value.type});
}

// FLUSHALL.

static void swap_deadlines(struct deadlines *a, struct deadlines *b) {
    struct deadlines was = {a->earliest, a->nodes, a->ranges};
    a->nodes = b->nodes;
    a->ranges = b->ranges;
    a->earliest = b->earliest;
    *b = was;
}

static void swap_stripes(struct flushed *flushed) {
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        struct stripe *stripe = &flushed->keyspace->stripes[i];
        struct flushed_stripe *aside = &flushed->stripes[i];
        struct table table = aside->table;
        size_t expiring = aside->expiring;
        aside->table = stripe->tables[SPACE_KEYS];
        aside->expiring = stripe->expiring;
        stripe->tables[SPACE_KEYS] = table;
        stripe->expiring = expiring;
        swap_deadlines(&flushed->keyspace->deadlines[DEADLINES_OF_KEYS][i], &aside->of_keys);
        swap_deadlines(&flushed->keyspace->deadlines[DEADLINES_OF_ITEMS][i], &aside->of_items);
    }
}

static void release_flushed(void *payload) {
    struct flushed *flushed = payload;
    for (struct flushed_stripe *aside = flushed->stripes; aside < flushed->stripes + STRIPE_COUNT;
         aside++) {
        reclaim_entries(flushed->keyspace->reclaimer, &aside->table);
        deadlines_free(&aside->of_keys);
        deadlines_free(&aside->of_items);
    }
}

void rollback_take_all(struct lock_scope *scope) {
    struct rollback *rollback = &scope->rollback;
    struct flushed *flushed = undo_push(&rollback->log, NULL, release_flushed, sizeof *flushed);
    *flushed = (struct flushed){rollback->flushed, rollback->keys, scope->keyspace};
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        table_init(&flushed->stripes[i].table, entry_name);
        flushed->stripes[i].of_keys.earliest = flushed->stripes[i].of_items.earliest = NO_DEADLINE;
    }
    swap_stripes(flushed);
    rollback->flushed = flushed;
    forget_keys(rollback);
}

// Ending.

void rollback_release(struct lock_scope *scope) {
    struct rollback *rollback = &scope->rollback;
    undo_release(&rollback->log);
    arena_reset(&rollback->log.arena);
    rollback->flushed = NULL;
    forget_keys(rollback);
}

void rollback_begin(struct lock_scope *scope) {
    struct rollback *rollback = &scope->rollback;
    assert(!scope->open);
    if (rollback->depth++)
        return;
    if (rollback->log.newest)
        rollback_release(scope);
    rollback->changes_len = scope->changes.len;
    rollback->writes = scope->writes;
    rollback->cleared = scope->cleared;
}

void rollback_end(struct lock_scope *scope) {
    assert(!scope->open);
    if (--scope->rollback.depth == 0)
        rollback_release(scope);
}

// Reverting goes through some of the mutators, which must not record again.
static void stop_recording(const struct written_key *written) {
    for (; written; written = written->older)
        if (written->original)
            written->original->journal.undo = NULL;
}

static void restore_key(struct lock_scope *scope, const struct written_key *written) {
    struct key key = {
        .name = name_of(written), .scope = scope, .hash = written->hash, .space = written->space};
    struct stripe *stripe = keyspace_stripe(scope->keyspace, key.hash);
    key.entry = table_find(&stripe->tables[key.space], key.name, key.hash);
    if (key.entry && !written->current) {
        entry_unpack(key.entry, &key);
        reclaim_value(scope->keyspace->reclaimer, &key.value);
    }
    if (written->original) {
        key.value = written->original->journal.value;
        key.deadline = written->original->deadline;
        if (value_table(&key.value))
            table_undo_growth(value_table(&key.value), written->original->buckets);
        store_put(&key);
        if (key.space == SPACE_KEYS)
            key.entry->usage = written->original->usage;
    } else if (key.entry) {
        store_remove(&key, CHANGE_DELETED);
    }
    table_undo_growth(&stripe->tables[key.space], written->buckets);
}

static void restore_keys(struct lock_scope *scope, const struct written_key *written) {
    for (; written; written = written->older)
        restore_key(scope, written);
}

static void keep_only_expiry_events(struct lock_scope *scope) {
    struct change *changes = (struct change *)scope->changes.data;
    size_t kept = scope->rollback.changes_len / sizeof *changes;
    for (size_t i = kept; i < scope->changes.len / sizeof *changes; i++)
        if (!changes[i].undoable)
            changes[kept++] = changes[i];
    scope->changes.len = kept * sizeof *changes;
}

void rollback_revert(struct lock_scope *scope) {
    struct rollback *rollback = &scope->rollback;
    assert(rollback->depth && !scope->open);
    stop_recording(rollback->keys);
    for (struct flushed *flushed = rollback->flushed; flushed; flushed = flushed->older)
        stop_recording(flushed->keys);
    undo_revert(&rollback->log);

    restore_keys(scope, rollback->keys);
    for (struct flushed *flushed = rollback->flushed; flushed; flushed = flushed->older) {
        swap_stripes(flushed);
        release_flushed(flushed);
        restore_keys(scope, flushed->keys);
    }
    undo_revert(&rollback->log); // the wake-ups that restoring has asked for
    keep_only_expiry_events(scope);
    scope->writes = rollback->writes;
    scope->cleared = rollback->cleared;
    rollback_release(scope);
}
