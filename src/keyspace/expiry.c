#include "keyspace/expiry.h"

#include "keyspace/reclaimer.h"

#define KEYS_PER_SLICE 128
#define ITEMS_PER_SLICE 1024

void expiry_apply(struct lock_scope *scope, struct key *key, size_t limit) {
    store_preserve(key);
    if (key->deadline >= scope->now) {
        value_expire(&key->value, scope->now, limit);
        if (!value_is_empty(&key->value)) {
            store_put(key);
            return;
        }
    }
    reclaim_value(scope->keyspace->reclaimer, &key->value);
    store_remove(key, CHANGE_EXPIRED);
    keyspace_stripe(scope->keyspace, key->hash)->expired += key->space == SPACE_KEYS;
}

struct pass {
    struct lock_scope *scope;
    struct sweep *sweep;
    size_t visited;
    struct key *due; // removed after the scan, which must not see its table change
};

static void examine(void *context, void *entry) {
    struct pass *pass = context;
    struct key key = store_view(pass->scope, pass->sweep->space, entry);
    pass->visited++;
    if (!expiry_is_due(&key, pass->scope->now)) {
        pass->sweep->next_deadline = MIN(pass->sweep->next_deadline, store_next_deadline(&key));
        return;
    }
    key.hash = digest_keyed(key.name);
    key.name = arena_copy(pass->scope->scratch, key.name);
    key.next_open = pass->due;
    pass->due = memcpy(arena_alloc(pass->scope->scratch, sizeof key), &key, sizeof key);
}

struct sweep_tally expiry_sweep(struct lock_scope *scope, struct stripe *stripe) {
    struct sweep *sweep = &stripe->sweep;
    struct pass pass = {.scope = scope, .sweep = sweep};
    struct sweep_tally tally = {0};
    while (stripe->next_deadline < scope->now && pass.visited < KEYS_PER_SLICE) {
        sweep->cursor = table_scan(&stripe->tables[sweep->space], sweep->cursor, examine, &pass);
        pass.visited++; // so that empty buckets end a slice too
        for (; pass.due; pass.due = pass.due->next_open, tally.expired++)
            expiry_apply(scope, pass.due, ITEMS_PER_SLICE);
        if (sweep->cursor == 0 && ++sweep->space == SPACE_COUNT) {
            stripe->next_deadline = sweep->next_deadline;
            *sweep = (struct sweep){.next_deadline = NO_DEADLINE};
            break;
        }
    }
    tally.visited = pass.visited;
    return tally;
}
