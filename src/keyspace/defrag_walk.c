#include "keyspace/defrag_walk.h"

#include "base/defrag.h"
#include "keyspace/entry.h"
#include "keyspace/store.h"
#include "types/saver.h"

// A step meets a few dozen keys. Once it has looked at this much, each further value gets its own.
#define STEP_BYTES (128 * KIB)

struct step {
    struct defrag_walk *walk;
    struct keyspace *keyspace;
    struct stripe *stripe;
    struct lock_scope *scope; // only names the keyspace
    size_t seen_before;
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

static bool has_blocks(const struct value *value) {
    return value->type != TYPE_STRING || string_allocated(&value->string);
}

static uint64_t defrag_value(struct key *key, uint64_t cursor) {
    cursor = value_defrag(&key->value, cursor);
    entry_pack(key);
    return cursor;
}

static void *defrag_entry(void *context, void *entry) {
    const struct step *step = context;
    struct key key = store_view(step->scope, step->walk->space, entry);
    if (snapshot_may_hold(step, &key))
        return entry;
    if (has_blocks(&key.value) &&
        (defrag_totals().seen - step->seen_before >= STEP_BYTES || defrag_value(&key, 0))) {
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
    struct key key = entry ? store_view(step->scope, walk->space, entry) : (struct key){0};
    bool may_move = entry && has_blocks(&key.value) && !snapshot_may_hold(step, &key);
    walk->value_cursor = may_move ? defrag_value(&key, walk->value_cursor) : 0;
    if (!walk->value_cursor)
        walk->large.len = end - name.len;
}

bool defrag_walk_step(struct defrag_walk *walk, struct keyspace *keyspace) {
    struct step step = {walk, keyspace, &keyspace->stripes[walk->stripe],
                        &(struct lock_scope){keyspace}, defrag_totals().seen};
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
