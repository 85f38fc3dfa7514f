#include "engine/defragger.h"

#include "base/defrag.h"
#include "base/memory.h"
#include "engine/state.h"

#define SMALLEST_WASTE (4 * MIB)
// With room to spare, gaps are left until they are this fraction of the data.
#define IDLE_DIVISOR 4
#define STEADY_GROWTH (256 * KIB)
// The peak's formula allows an eighth of --max-memory. A walk is urgent from a twelfth, and ends
// before writers have added the remaining twenty-fourth.
#define URGENT_DIVISOR 12
#define WALK_DIVISOR 24
// A walk that moves less than this fraction of the gaps was futile, and is followed by a rest of
// many times its length.
#define FUTILE_DIVISOR 64
#define REST_TIMES 100
// After the data has changed by much of its limit, the gaps are measured more often for this long.
#define WATCH_NS (100 * NS_PER_MS)

void defragger_init(struct defragger *defragger, struct engine *engine) {
    *defragger = (struct defragger){engine, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void defragger_free(struct defragger *defragger) {
    defrag_walk_free(&defragger->walk);
}

static bool passes_limit(const struct engine *engine, size_t waste) {
    size_t limit = engine->options.max_memory, room = limit - MIN(limit, engine_data_bytes(engine));
    return waste > room && waste - room > limit / URGENT_DIVISOR + SMALLEST_WASTE;
}

// Returns whether to work now.
static bool assess(struct defragger *defragger) {
    struct defrag_waste waste = defrag_measure();
    if (waste.dirty > SMALLEST_WASTE &&
        passes_limit(defragger->engine, waste.gaps + waste.dirty + memory_scratch()))
        defrag_purge();
    int64_t now = clock_monotonic_ns();
    defragger->immovable = now < defragger->retry_at ? MIN(defragger->immovable, waste.gaps) : 0;
    size_t movable = waste.gaps - defragger->immovable;
    bool is_steady = waste.gaps < defragger->gaps + STEADY_GROWTH;
    bool is_large = movable > memory_kept() / IDLE_DIVISOR + SMALLEST_WASTE;
    defragger->gaps = waste.gaps;
    size_t used = memory_kept(), limit = defragger->engine->options.max_memory;
    if (MAX(used, defragger->used) - MIN(used, defragger->used) > limit / WALK_DIVISOR) {
        defragger->used = used;
        defragger->watch_until = now + WATCH_NS;
    }
    defragger->is_urgent = passes_limit(defragger->engine, movable);
    if (!defragger->is_walking && (defragger->is_urgent || is_large)) {
        defragger->is_walking = true;
        defragger->gaps_at_start = waste.gaps;
        defragger->moved = 0;
        defragger->started_at = now;
    }
    return defragger->is_walking && (defragger->is_urgent || is_steady);
}

static void end_walk(struct defragger *defragger) {
    int64_t now = clock_monotonic_ns();
    if (defragger->moved < defragger->gaps_at_start / FUTILE_DIVISOR) {
        defragger->immovable = defragger->gaps_at_start;
        defragger->retry_at = now + REST_TIMES * (now - defragger->started_at);
    }
    defragger->is_walking = false;
    assess(defragger);
}

// Returns the bytes that it looked at.
static size_t take_step(struct defragger *defragger, bool holds_stripes) {
    struct keyspace *keyspace = defragger->engine->keyspace;
    struct mutex *lock = &keyspace->stripes[defragger->walk.stripe].lock;
    struct defrag_totals before = defrag_totals();
    if (!holds_stripes)
        mutex_lock(lock);
    bool goes_on = defrag_walk_step(&defragger->walk, keyspace);
    if (!holds_stripes)
        mutex_unlock(lock);
    defragger->moved += defrag_totals().moved - before.moved;
    if (!goes_on)
        end_walk(defragger);
    return defrag_totals().seen - before.seen;
}

bool defragger_work_until(struct defragger *defragger, int64_t until_ns) {
    pthread_mutex_lock(&defragger->lock);
    bool is_due = assess(defragger), watches = clock_monotonic_ns() < defragger->watch_until;
    pthread_mutex_unlock(&defragger->lock);
    while (is_due && clock_monotonic_ns() < until_ns) {
        pthread_mutex_lock(&defragger->lock);
        if (defragger->is_walking)
            take_step(defragger, false);
        is_due = defragger->is_walking;
        pthread_mutex_unlock(&defragger->lock);
    }
    return is_due || watches;
}

void defragger_help(struct defragger *defragger, size_t growth) {
    pthread_mutex_lock(&defragger->lock);
    defragger->credit -= (int64_t)growth;
    while (defragger->credit < 0 && defragger->is_urgent)
        defragger->credit += (int64_t)(take_step(defragger, false) / WALK_DIVISOR) + 1;
    defragger->credit = MAX(defragger->credit, 0);
    pthread_mutex_unlock(&defragger->lock);
}

void defragger_catch_up(struct defragger *defragger) {
    for (assess(defragger); defragger->is_urgent;) {
        size_t gaps = defragger->gaps;
        int64_t started_at = defragger->started_at;
        take_step(defragger, true);
        if (defragger->started_at != started_at && defragger->gaps >= gaps)
            return; // a whole walk gained nothing, and neither would the next
    }
}
