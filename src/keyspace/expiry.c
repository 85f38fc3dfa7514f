#include "keyspace/expiry.h"

#include "keyspace/entry.h"

#define KEYS_PER_SLICE 128
#define ITEMS_PER_SLICE 1024
#define BASE_STEP_MS (INT64_C(24) * 3600 * 1000)

static void expire(struct lock_scope *scope, struct key *key, size_t limit) {
    store_open(key);
    if (key->deadline >= scope->now) {
        size_t size = value_size(&key->value);
        value_expire(&key->value, scope->now, limit);
        if (value_size(&key->value) == size) { // it only freed hidden items, which is no event
            entry_pack(key);
            store_close(key);
            return;
        }
        scope->latest_expired = scope->now - 1;
        if (!value_is_empty(&key->value)) {
            store_put(key);
            return;
        }
    }
    rollback_discard(key);
    store_remove(key, CHANGE_EXPIRED);
    keyspace_stripe(scope->keyspace, key->hash)->expired += key->space == SPACE_KEYS;
}

// A rollback leaves expiry and its events alone, unless the scope itself wrote what has expired.
void expiry_apply(struct lock_scope *scope, struct key *key, size_t limit) {
    unsigned depth = scope->rollback.depth;
    if (!rollback_has_key(key))
        scope->rollback.depth = 0;
    expire(scope, key, limit);
    scope->rollback.depth = depth;
}

static enum key_space space_of(enum deadline_kind kind) {
    return kind == DEADLINES_OF_HIDDEN ? SPACE_HIDDEN : SPACE_KEYS;
}

struct sweep {
    struct lock_scope *scope;
    enum deadline_kind kind;
    size_t work;
    struct key *due; // removed after the scan, which must not see its table change
    struct arena copies;
};

static int64_t examine(void *context, void *entry) {
    struct sweep *sweep = context;
    struct key key = store_view(sweep->scope, space_of(sweep->kind), entry);
    sweep->work++;
    int64_t deadline = sweep->kind == DEADLINES_OF_KEYS    ? key.deadline
                       : sweep->kind == DEADLINES_OF_ITEMS ? store_item_deadline(&key)
                                                           : store_next_deadline(&key);
    if (deadline >= sweep->scope->now || !expiry_is_due(&key, sweep->scope->now))
        return deadline;
    key.hash = digest_keyed(key.name);
    key.name = arena_copy(&sweep->copies, key.name);
    key.next_open = sweep->due;
    sweep->due = memcpy(arena_alloc(&sweep->copies, sizeof key), &key, sizeof key);
    return NO_DEADLINE;
}

bool expiry_sweep(struct lock_scope *scope, size_t stripe) {
    struct keyspace *keyspace = scope->keyspace;
    struct sweep sweep = {.scope = scope};
    for (; sweep.kind < DEADLINE_KINDS; sweep.kind++) {
        struct deadlines *deadlines = &keyspace->deadlines[sweep.kind][stripe];
        const struct table *table = &keyspace->stripes[stripe].tables[space_of(sweep.kind)];
        for (size_t end = sweep.work + KEYS_PER_SLICE;
             deadlines->earliest < scope->now && sweep.work < end; sweep.work++) {
            deadlines_scan_earliest(deadlines, table, examine, &sweep);
            for (struct key *key; (key = sweep.due);) {
                sweep.due = key->next_open;
                expiry_apply(scope, key, ITEMS_PER_SLICE);
                if (!key->entry)
                    continue;
                store_index_deadlines(keyspace, key->space, key->hash, key->deadline,
                                      store_item_deadline(key));
                if (store_item_deadline(key) < scope->now) // it has had a whole slice
                    sweep.work += KEYS_PER_SLICE;
            }
        }
    }
    arena_free(&sweep.copies);
    return sweep.work;
}

uint64_t expiry_due_stripes(const struct keyspace *keyspace, int64_t now) {
    uint64_t stripes = 0;
    for (size_t kind = 0; kind < DEADLINE_KINDS; kind++)
        for (size_t i = 0; i < STRIPE_COUNT; i++)
            stripes |= (uint64_t)(keyspace->deadlines[kind][i].earliest < now) << i;
    return stripes;
}

void expiry_shrink_index(struct keyspace *keyspace, size_t stripe) {
    for (enum deadline_kind kind = 0; kind < DEADLINE_KINDS; kind++)
        deadlines_shrink(&keyspace->deadlines[kind][stripe],
                         &keyspace->stripes[stripe].tables[space_of(kind)]);
}

int64_t expiry_next_base(const struct keyspace *keyspace, int64_t now) {
    int64_t base = now, worth_moving = keyspace->deadline_base + BASE_STEP_MS;
    for (size_t i = 0; i < STRIPE_COUNT && base >= worth_moving; i++) {
        int64_t of_keys = keyspace->deadlines[DEADLINES_OF_KEYS][i].earliest;
        int64_t of_hidden = keyspace->deadlines[DEADLINES_OF_HIDDEN][i].earliest;
        base = MIN(base, MIN(of_keys, of_hidden));
    }
    return base >= worth_moving ? base : keyspace->deadline_base;
}
