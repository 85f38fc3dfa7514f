#include "keyspace/victims.h"

#include "keyspace/entry.h"
#include "keyspace/store.h"
#include "keyspace/usage.h"

#define CANDIDATES_PER_VICTIM 8
#define ROUND (VICTIMS_MOST * CANDIDATES_PER_VICTIM)
// Where few keys have a deadline, a round gives up after this many keys and buckets.
#define LONGEST_ROUND 8192
// Keys sampled each time a stripe is locked, to spread the cost of the lock.
#define CANDIDATES_PER_VISIT 16

struct round {
    struct victims *victims;
    struct lock_scope *scope;
    size_t candidates, steps;
};

void victims_free(struct victims *victims) {
    for (size_t i = 0; i < VICTIMS_MOST; i++)
        buffer_free(&victims->chosen[i].name);
}

static int64_t score_of(const struct key *key, enum eviction_policy policy) {
    if (key->deadline < key->scope->now)
        return INT64_MAX;
    if (policy == EVICTION_TTL)
        return -key->deadline;
    return key_idle_seconds(key) - ((int64_t)key_frequency(key) << ENTRY_USAGE_BITS);
}

static void consider(void *context, void *entry) {
    struct round *round = context;
    struct victims *victims = round->victims;
    struct key key = store_view(round->scope, SPACE_KEYS, entry);
    round->steps++;
    if (victims->policy == EVICTION_TTL && key.deadline == NO_DEADLINE)
        return;
    round->candidates++;
    int64_t score = score_of(&key, victims->policy);
    struct victim *chosen = victims->chosen;
    if (victims->count == VICTIMS_MOST && score <= chosen[VICTIMS_MOST - 1].score)
        return;
    victims->count += victims->count < VICTIMS_MOST;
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
    bool goes_on = round->victims->policy != EVICTION_TTL || stripe->expiring;
    // A walk that was left half-way starts again once, or a small table's keys could all be missed.
    for (bool may_wrap = *cursor; goes_on; round->steps++) {
        *cursor = table_scan(&stripe->tables[SPACE_KEYS], *cursor, consider, round);
        goes_on =
            (*cursor || may_wrap) && round->candidates < enough && round->steps < LONGEST_ROUND;
        may_wrap &= *cursor != 0;
    }
    lock_scope_end(round->scope);
}

static void choose(struct victims *victims, struct lock_scope *scope) {
    struct round round = {victims, scope};
    victims->count = victims->taken = 0;
    for (size_t visits = 0;
         visits < STRIPE_COUNT && round.candidates < ROUND && round.steps < LONGEST_ROUND; visits++)
        visit_stripe(&round, victims->next_stripe++ % STRIPE_COUNT);
    victims->count = MIN(victims->count, howmany(round.candidates, CANDIDATES_PER_VICTIM));
}

const struct victim *victims_next(struct victims *victims, struct lock_scope *scope) {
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
