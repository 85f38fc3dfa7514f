#include "keyspace/victims.h"

#include "keyspace/entry.h"
#include "keyspace/store.h"
#include "keyspace/usage.h"

#define CANDIDATES_PER_VICTIM 8
#define ROUND (VICTIMS_MAX * CANDIDATES_PER_VICTIM)
// Keys sampled each time a stripe is locked, to spread the cost of the lock.
#define CANDIDATES_PER_VISIT 16

struct round {
    struct victims *victims;
    struct lock_scope *scope;
    size_t candidates;
};

void victims_free(struct victims *victims) {
    for (size_t i = 0; i < VICTIMS_MAX; i++)
        buffer_free(&victims->chosen[i].name);
}

static int64_t score_of(const struct key *key) {
    if (key->deadline < key->scope->now)
        return INT64_MAX;
    return key_idle_seconds(key) - ((int64_t)key_frequency(key) << ENTRY_USAGE_BITS);
}

static void consider(void *context, void *entry) {
    struct round *round = context;
    struct victims *victims = round->victims;
    struct key key = store_view(round->scope, SPACE_KEYS, entry);
    round->candidates++;
    int64_t score = score_of(&key);
    struct victim *chosen = victims->chosen;
    if (victims->count == VICTIMS_MAX && score <= chosen[VICTIMS_MAX - 1].score)
        return;
    victims->count += victims->count < VICTIMS_MAX;
    size_t place = victims->count - 1;
    struct buffer name = chosen[place].name;
    for (; place && chosen[place - 1].score < score; place--)
        chosen[place] = chosen[place - 1];
    buffer_reset(&name);
    buffer_append(&name, key.name);
    chosen[place] = (struct victim){name, score, key.entry->usage, key.deadline};
}

static void visit_stripe(struct round *round, size_t index) {
    struct stripe *stripe = &round->scope->keyspace->stripes[index];
    uint64_t *cursor = &round->victims->cursors[index];
    size_t enough = round->candidates + CANDIDATES_PER_VISIT;
    lock_scope_begin(round->scope, UINT64_C(1) << index);
    // A walk that was left half-way starts again once, or a small table's keys could all be missed.
    for (bool may_wrap = *cursor, goes_on = true; goes_on;) {
        *cursor = table_scan(&stripe->tables[SPACE_KEYS], *cursor, consider, round);
        goes_on = (*cursor || may_wrap) && round->candidates < enough;
        may_wrap &= *cursor != 0;
    }
    lock_scope_end(round->scope);
}

static void choose(struct victims *victims, struct lock_scope *scope) {
    struct round round = {victims, scope};
    victims->count = victims->taken = 0;
    for (size_t visits = 0; visits < STRIPE_COUNT && round.candidates < ROUND; visits++)
        visit_stripe(&round, victims->next_stripe++ % STRIPE_COUNT);
    victims->count = MIN(victims->count, howmany(round.candidates, CANDIDATES_PER_VICTIM));
}

struct search {
    struct lock_scope *scope;
    struct key soonest;
};

static int64_t compare_deadline(void *context, void *entry) {
    struct search *search = context;
    if (!((struct entry *)entry)->has_deadline)
        return NO_DEADLINE;
    struct key key = store_view(search->scope, SPACE_KEYS, entry);
    if (key.deadline < search->soonest.deadline)
        search->soonest = key;
    return key.deadline;
}

// A range's time may be that of a key which has gone. Scanning corrects it, and the search goes on.
static const struct victim *find_soonest(struct victim *victim, struct lock_scope *scope) {
    struct deadlines *deadlines = scope->keyspace->deadlines[DEADLINES_OF_KEYS];
    for (bool found = false; !found;) {
        size_t index = 0;
        int64_t earliest = NO_DEADLINE;
        for (size_t i = 0; i < STRIPE_COUNT; i++) {
            int64_t time = deadlines[i].earliest;
            index = time < earliest ? i : index;
            earliest = MIN(earliest, time);
        }
        if (earliest == NO_DEADLINE)
            return NULL;
        struct search search = {scope, {.deadline = NO_DEADLINE}};
        const struct key *key = &search.soonest;
        lock_scope_begin(scope, UINT64_C(1) << index);
        if (deadlines[index].earliest == earliest)
            deadlines_scan_earliest(&deadlines[index],
                                    &scope->keyspace->stripes[index].tables[SPACE_KEYS],
                                    compare_deadline, &search);
        found = key->deadline <= earliest;
        if (found) {
            buffer_reset(&victim->name);
            buffer_append(&victim->name, key->name);
            *victim = (struct victim){victim->name, 0, key->entry->usage, key->deadline};
        }
        lock_scope_end(scope);
    }
    return victim;
}

const struct victim *victims_next(struct victims *victims, struct lock_scope *scope) {
    if (victims->policy == EVICTION_TTL)
        return find_soonest(victims->chosen, scope);
    if (victims->taken == victims->count)
        choose(victims, scope);
    return victims->count ? &victims->chosen[victims->taken++] : NULL;
}

bool victim_evict(const struct victim *victim, struct lock_scope *scope) {
    struct slice name = buffer_slice(&victim->name);
    const struct key *seen = key_inspect(scope, name);
    if (seen->exists && (seen->entry->usage != victim->usage || seen->deadline != victim->deadline))
        return false;
    struct key *key = key_write(scope, SPACE_KEYS, name, TYPE_NONE); // removes it if expired
    bool exists = key->exists;
    if (exists) {
        key_evict(key);
        keyspace_stripe(scope->keyspace, key->hash)->evicted++;
    }
    key_close(key);
    return exists;
}
