#include "keyspace/scan.h"

#include <assert.h>

#include "keyspace/entry.h"
#include "keyspace/expiry.h"
#include "keyspace/reclaimer.h"
#include "keyspace/wait_queue.h"

// A result about all keys depends on every write so far, so its reply waits for them all to commit.
static struct stripe *all_stripes(struct lock_scope *scope) {
    assert(scope->stripes == ALL_STRIPES);
    struct stripe *stripes = scope->keyspace->stripes;
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        scope->position = MAX(scope->position, stripes[i].latest_stamp);
    return stripes;
}

struct deferred {
    struct deferred *next;
    struct slice name;
};

struct scan {
    struct lock_scope *scope;
    key_visitor *visit;
    void *context;
    struct deferred *partly_expired; // visited last: opening them may change the table
};

INLINE_CALLS static void visit_if_live(void *context, void *entry) {
    struct scan *scan = context;
    struct lock_scope *scope = scan->scope;
    struct key key = store_view(scope, SPACE_KEYS, entry);
    if (!expiry_is_due(&key, scope->now)) {
        scan->visit(scan->context, &key);
    } else if (key.deadline >= scope->now) {
        struct deferred *later = arena_alloc(scope->scratch, sizeof *later);
        *later = (struct deferred){scan->partly_expired, arena_copy(scope->scratch, key.name)};
        scan->partly_expired = later;
    }
}

static void visit_deferred(const struct scan *scan) {
    for (const struct deferred *later = scan->partly_expired; later; later = later->next) {
        const struct key *key = key_inspect(scan->scope, later->name);
        if (key->exists)
            scan->visit(scan->context, key);
    }
}

static struct table *table_to_walk(struct lock_scope *scope, size_t index) {
    if (!(scope->stripes >> index & 1))
        lock_scope_extend(scope, index);
    struct stripe *stripe = &scope->keyspace->stripes[index];
    scope->position = MAX(scope->position, stripe->latest_stamp);
    return &stripe->tables[SPACE_KEYS];
}

// The stripe is in the cursor's low bits, and the table's own cursor above them.
uint64_t keyspace_scan(struct lock_scope *scope, uint64_t cursor, key_visitor *visit,
                       void *context) {
    struct scan scan = {scope, visit, context};
    size_t index = cursor % STRIPE_COUNT;
    uint64_t within =
        table_scan(table_to_walk(scope, index), cursor / STRIPE_COUNT, visit_if_live, &scan);
    visit_deferred(&scan);
    if (within)
        return within * STRIPE_COUNT + index;
    while (++index < STRIPE_COUNT && table_size(table_to_walk(scope, index)) == 0)
        continue;
    return index % STRIPE_COUNT;
}

void keyspace_scan_stripe(struct lock_scope *scope, size_t index, struct slice prefix,
                          key_visitor *visit, void *context) {
    assert(scope->stripes == ALL_STRIPES);
    struct scan scan = {scope, visit, context};
    const struct stripe *stripe = &scope->keyspace->stripes[index];
    struct table_iterator iterator = {&stripe->tables[SPACE_KEYS]};
    for (void *entry; (entry = table_next(&iterator));)
        if (slice_starts_with(entry_name(entry), prefix))
            visit_if_live(&scan, entry);
    visit_deferred(&scan);
    scope->position = MAX(scope->position, stripe->latest_stamp);
}

size_t keyspace_count(struct lock_scope *scope) {
    const struct stripe *stripes = all_stripes(scope);
    size_t count = 0;
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        count += table_size(&stripes[i].tables[SPACE_KEYS]);
    return count;
}

const struct key *keyspace_random_key(struct lock_scope *scope, struct random *random) {
    for (size_t count; (count = keyspace_count(scope));) {
        struct stripe *stripe = scope->keyspace->stripes;
        for (size_t skip = random_below(random, count);
             skip >= table_size(&stripe->tables[SPACE_KEYS]); stripe++)
            skip -= table_size(&stripe->tables[SPACE_KEYS]);
        struct slice name = arena_copy(
            scope->scratch, entry_name(table_random(&stripe->tables[SPACE_KEYS], random)));
        const struct key *key = key_inspect(scope, name);
        if (key->exists)
            return key;
        // Opening it to write removes the expired key, so that this loop ends.
        key_close(key_write(scope, SPACE_KEYS, name, TYPE_NONE));
    }
    return NULL;
}

static void visit_all(struct table *table, void (*visit)(void *, void *), void *context) {
    uint64_t cursor = 0;
    while ((cursor = table_scan(table, cursor, visit, context)))
        continue;
}

static void preserve(void *scope, void *entry) {
    struct key key = store_view(scope, SPACE_KEYS, entry);
    store_preserve(&key);
}

static void notify_deleted(void *context, void *queue) {
    struct lock_scope *scope = context;
    struct slice name = wait_queue_name(queue);
    uint64_t hash = digest_keyed(name);
    const struct entry *entry =
        table_find(&keyspace_stripe(scope->keyspace, hash)->tables[SPACE_KEYS], name, hash);
    if (entry)
        wait_queue_notify(scope, queue, entry_type(entry), TYPE_NONE, false);
}

// A value that is still being saved must not be freed with its table. Deleting its key leaves it to
// its saver.
static void preserve_stripe(struct lock_scope *scope, struct stripe *stripe) {
    visit_all(&stripe->tables[SPACE_KEYS], preserve, scope);
    for (struct saver *saver = LIST_FIRST(&stripe->savers), *next; saver; saver = next) {
        next = LIST_NEXT(saver, siblings);
        if (!saver->entry)
            continue;
        struct slice name = arena_copy(scope->scratch, entry_name(saver->entry));
        if (table_find(&stripe->tables[SPACE_KEYS], name, digest_keyed(name)) != saver->entry)
            continue;
        struct key *key = key_write(scope, SPACE_KEYS, name, TYPE_NONE);
        key_delete(key);
        key_close(key);
    }
}

void keyspace_delete_all(struct lock_scope *scope) {
    struct keyspace *keyspace = scope->keyspace;
    if (keyspace_count(scope) == 0)
        return;
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        if (keyspace->preserve)
            preserve_stripe(scope, &keyspace->stripes[i]);
        visit_all(&keyspace->stripes[i].waits, notify_deleted, scope);
    }
    if (scope->rollback.depth)
        rollback_take_all(scope);
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        reclaim_entries(keyspace->reclaimer, &keyspace->stripes[i].tables[SPACE_KEYS]);
        keyspace->stripes[i].expiring = 0;
    }
    scope->cleared = true;
    scope->writes++;
}

size_t keyspace_list_hidden(struct lock_scope *scope, struct slice *names, size_t most) {
    size_t count = 0;
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        struct table_iterator iterator = {&scope->keyspace->stripes[i].tables[SPACE_HIDDEN]};
        for (const void *entry; count < most && (entry = table_next(&iterator));)
            names[count++] = arena_copy(scope->scratch, entry_name(entry));
    }
    return count;
}
