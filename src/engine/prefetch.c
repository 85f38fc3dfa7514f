// Each round of fetching needs what the last one fetched: a key's bucket, then its entry, then the
// start of a collection or the members inside it.
#include "engine/prefetch.h"

#include "base/number.h"
#include "engine/state.h"
#include "keyspace/entry.h"

struct upcoming {
    const struct step *step;
    struct slice key;
    uint64_t hash;
    bool is_repeated; // a later step has the same key
};

typedef void prefetch_round(const struct table *keys, const struct upcoming *next,
                            const struct upcoming *end);

// Its place among the arguments, or 0 if there is none.
static size_t first_key_of(const struct step *step) {
    if (LIKELY(step->command->keys.first))
        return (size_t)step->command->keys.first;
    struct key_positions keys = command_named_keys(step->command, step->argv, step->argc);
    return keys.count ? keys.first : 0;
}

static void fetch_bucket(const struct table *keys, const struct upcoming *next,
                         const struct upcoming *end) {
    table_prefetch(keys, next->hash);
}

static void fetch_entry(const struct table *keys, const struct upcoming *next,
                        const struct upcoming *end) {
    table_prefetch_item(keys, next->hash);
}

static struct member_use use_of(const struct step *step) {
    struct member_use use = {step->command->member, step->argv[2]};
    if (use.access < MEMBER_SET_SCORE)
        return use;
    use.name = step->argv[step->argc - 1];
    if (!number_parse_double(step->argv[step->argc - 2], &use.score))
        use.access = MEMBER_FIND;
    return use;
}

static void fetch_collection(const struct table *keys, const struct upcoming *next,
                             const struct upcoming *end) {
    const struct entry *entry = table_find(keys, next->key, next->hash);
    const void *collection = entry && entry_type(entry) != TYPE_STRING ? entry_object(entry) : NULL;
    if (!collection)
        return;
    prefetch_two_lines(collection);
    if (!next->is_repeated || !value_class_of(entry_type(entry))->prefetch)
        return;
    struct member_use uses[PREFETCH_WINDOW];
    size_t count = 0;
    for (const struct upcoming *other = next; other < end; other++)
        if (other->hash == next->hash && other->step->command->member)
            uses[count++] = use_of(other->step);
    value_class_of(entry_type(entry))->prefetch(collection, uses, count);
}

static inline void fetch(struct keyspace *keyspace, uint64_t held, prefetch_round *round,
                         const struct upcoming *next, const struct upcoming *end) {
    struct stripe *stripe = keyspace_stripe(keyspace, next->hash);
    bool is_held = held >> stripe_index(next->hash) & 1;
    if (!is_held && !mutex_try_lock(&stripe->lock))
        return;
    round(&stripe->tables[SPACE_KEYS], next, end);
    if (!is_held)
        mutex_unlock(&stripe->lock);
}

INLINE_CALLS const struct step *prefetch_steps(const struct lock_scope *scope,
                                               const struct step *first) {
    if (!first->next)
        return NULL;
    struct upcoming steps[PREFETCH_WINDOW], *end = steps, *distinct[PREFETCH_WINDOW];
    // The first step of each key, by a few bits of its hash. A clash only hides a repeat.
    struct upcoming *by_hash[2 * PREFETCH_WINDOW] = {0};
    size_t count = 0;
    const struct step *step = first;
    for (size_t seen = 0; step && seen < PREFETCH_WINDOW; step = step->next, seen++) {
        size_t at = first_key_of(step);
        if (!at)
            continue;
        struct upcoming *next = end++;
        *next = (struct upcoming){step, step->argv[at], digest_keyed(step->argv[at])};
        struct upcoming **earlier = &by_hash[next->hash % COUNT_OF(by_hash)];
        if (*earlier && (*earlier)->hash == next->hash)
            (*earlier)->is_repeated = true;
        else
            *earlier = distinct[count++] = next;
    }
    for (size_t i = 0; i < count; i++)
        fetch(scope->keyspace, scope->stripes, fetch_bucket, distinct[i], end);
    for (size_t i = 0; i < count; i++)
        fetch(scope->keyspace, scope->stripes, fetch_entry, distinct[i], end);
    for (size_t i = 0; i < count; i++)
        if (distinct[i]->step->command->type > TYPE_STRING)
            fetch(scope->keyspace, scope->stripes, fetch_collection, distinct[i], end);
    return step;
}

void engine_prefetch(struct engine *engine, struct slice key, bool with_value) {
    struct upcoming next = {.hash = digest_keyed(key)};
    fetch(engine->keyspace, 0, with_value ? fetch_entry : fetch_bucket, &next, NULL);
}
