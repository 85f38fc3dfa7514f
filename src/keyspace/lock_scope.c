#include "keyspace/lock_scope.h"

#include <assert.h>
#include <stdatomic.h>

// If the clock goes back by no more than this, time stands still until it has caught up.
#define CLOCK_TOLERANCE_MS 50

void lock_scope_free(struct lock_scope *scope) {
    buffer_free(&scope->changes);
    arena_free(&scope->names);
    arena_free(&scope->rollback.log.arena);
}

static struct stripe *lowest_of(struct lock_scope *scope, uint64_t stripes) {
    return &scope->keyspace->stripes[__builtin_ctzll(stripes)];
}

// A scope with no stripes leaves `latest_time` alone, because nothing orders it with a reset of
// that.
static void read_clock(struct lock_scope *scope) {
    struct keyspace *keyspace = scope->keyspace;
    int64_t latest = keyspace->latest_time, now = keyspace->clock->now(keyspace->clock);
    scope->clock_went_back = now < latest - CLOCK_TOLERANCE_MS;
    scope->now = MAX(now, latest);
    while (UNLIKELY(now > latest) && scope->stripes &&
           !atomic_compare_exchange_weak(&keyspace->latest_time, &latest, now))
        continue;
}

void lock_scope_begin(struct lock_scope *scope, uint64_t stripes) {
    assert(!scope->stripes);
    if (scope->changes.len) {
        buffer_reset(&scope->changes);
        arena_reset(&scope->names);
    }
    scope->stripes = stripes;
    scope->writes = 0;
    scope->position = 0;
    scope->cleared = false;
    scope->latest_expired = INT64_MIN;

    for (uint64_t left = stripes; left; left &= left - 1)
        mutex_lock(&lowest_of(scope, left)->lock);
    int64_t last_began_ns = scope->began_ns;
    scope->began_ns = clock_coarse_ns();
    if (scope->continues_batch && scope->began_ns == last_began_ns && !scope->clock_went_back)
        scope->now = scope->keyspace->latest_time;
    else
        read_clock(scope);
}

void lock_scope_extend(struct lock_scope *scope, size_t stripe) {
    assert(!(scope->stripes >> stripe) && !scope->writes);
    mutex_lock(&scope->keyspace->stripes[stripe].lock);
    scope->stripes |= UINT64_C(1) << stripe;
    if (scope->now != scope->keyspace->latest_time)
        read_clock(scope);
}

void lock_scope_close_keys(struct lock_scope *scope) {
    while (scope->open)
        key_close(scope->open);
}

void lock_scope_stamp(struct lock_scope *scope, uint64_t position) {
    scope->position = position;
    size_t count;
    const struct change *changes = lock_scope_changes(scope, &count);
    for (size_t i = 0; i < count; i++) {
        struct stripe *stripe = keyspace_stripe(scope->keyspace, changes[i].hash);
        stripe->latest_stamp = *stripe_stamp(stripe, changes[i].hash) = position;
    }
    for (size_t i = 0; scope->cleared && i < STRIPE_COUNT; i++) {
        struct stripe *stripe = &scope->keyspace->stripes[i];
        stripe->latest_stamp = position;
        for (size_t slot = 0; slot < STAMPS_PER_STRIPE; slot++)
            stripe->stamps[slot] = position;
    }
}

void lock_scope_end(struct lock_scope *scope) {
    assert(!scope->open && !scope->rollback.depth);
    if (UNLIKELY(scope->rollback.log.newest))
        rollback_release(scope);
    for (uint64_t left = scope->stripes; left; left &= left - 1)
        mutex_unlock(&lowest_of(scope, left)->lock);
    scope->stripes = 0;
}
