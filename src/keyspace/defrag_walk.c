#include "keyspace/defrag_walk.h"

#include "base/defrag.h"
#include "keyspace/entry.h"
#include "keyspace/store.h"
#include "types/saver.h"

struct step {
    struct defrag_walk *walk;
    struct keyspace *keyspace;
    struct stripe *stripe;
    struct lock_scope *scope; // only names the keyspace
};

// A saver points at the entry and its value. A large value that has none is read by the snapshot
// with its stripe unlocked.
static bool snapshot_may_hold(const struct step *step, const struct key *key) {
    if (LIKELY(!step->keyspace->preserve))
        return false;
    const struct saver *saver;
    LIST_FOREACH (saver, &step->stripe->savers, siblings)
        if (saver->entry == key->entry)
            return true;
    return key->entry->epoch != step->keyspace->epoch &&
           value_allocated(&key->value) > SAVER_LARGE_VALUE;
}

// Returns false if the key is to be left alone.
static bool defrag_value(const struct step *step, struct entry *entry, uint64_t *cursor) {
    struct key key = store_view(step->scope, step->walk->space, entry);
    if (snapshot_may_hold(step, &key)) {
        *cursor = 0;
        return false;
    }
    if (key.value.type != TYPE_STRING || string_allocated(&key.value.string)) {
        *cursor = value_defrag(&key.value, *cursor);
        entry_pack(&key);
    }
    return true;
}

static void *defrag_entry(void *context, void *entry) {
    const struct step *step = context;
    uint64_t cursor = 0;
    if (!defrag_value(step, entry, &cursor))
        return entry;
    if (cursor) {
        struct slice name = entry_name(entry);
        buffer_append(&step->walk->large, name);
        buffer_append(&step->walk->large, (struct slice){(const char *)&name.len, sizeof name.len});
    }
    return defrag_block(entry);
}

// The key may have been replaced since the last step, which any value's cursor can bear.
static void continue_large_value(const struct step *step, const struct table *table) {
    struct defrag_walk *walk = step->walk;
    struct slice name;
    size_t end = walk->large.len - sizeof name.len;
    memcpy(&name.len, walk->large.data + end, sizeof name.len);
    name.data = walk->large.data + end - name.len;
    struct entry *entry = table_find(table, name, digest_keyed(name));
    if (entry)
        defrag_value(step, entry, &walk->value_cursor);
    if (!entry || !walk->value_cursor) {
        walk->large.len = end - name.len;
        walk->value_cursor = 0;
    }
}

bool defrag_walk_step(struct defrag_walk *walk, struct keyspace *keyspace) {
    struct step step = {walk, keyspace, &keyspace->stripes[walk->stripe],
                        &(struct lock_scope){keyspace}};
    struct table *table = &step.stripe->tables[walk->space];
    if (walk->large.len) {
        continue_large_value(&step, table);
    } else {
        walk->cursor = table_defrag(table, walk->cursor, defrag_entry, &step);
        walk->table_is_done = !walk->cursor;
    }
    if (walk->large.len || !walk->table_is_done)
        return true;
    buffer_free(&walk->large);
    walk->space = (walk->space + 1) % SPACE_COUNT;
    walk->stripe = (walk->stripe + !walk->space) % STRIPE_COUNT;
    return walk->space || walk->stripe;
}

void defrag_walk_free(struct defrag_walk *walk) {
    buffer_free(&walk->large);
}
