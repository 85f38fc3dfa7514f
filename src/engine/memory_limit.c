#include "engine/memory_limit.h"

#include "base/memory.h"
#include "keyspace/expiry.h"
#include "keyspace/reclaimer.h"

// A write evicts as many bytes as it adds, and then keeps evicting for at most this long. The cron
// thread does the rest, unless memory is over the limit by more than this fraction of it.
#define SLICE_NS (NS_PER_MS / 2)
#define SLACK_DIVISOR 8

// How far a write that was admitted may take the data past the limit.
static size_t overrun(const struct engine_options *options) {
    return MIN(options->max_memory, options->buffered ? options->buffered->limit : SIZE_MAX);
}

struct memory_limits memory_limit_for_commands(const struct engine_options *options) {
    struct memory_limits limits = {{SIZE_MAX, SIZE_MAX}};
    if (options->max_memory < SIZE_MAX / 4)
        limits.bytes[MEMORY_KEPT] =
            options->max_memory + overrun(options) + engine_idempotency_memory(options);
    if (options->buffered)
        limits.bytes[MEMORY_SCRATCH] = quota_scratch_limit(options->buffered);
    return limits;
}

static size_t slack_of(const struct engine_options *options) {
    return MIN(options->max_memory / SLACK_DIVISOR, overrun(options) / 2);
}

static size_t excess_after(const struct engine *engine, size_t growth) {
    size_t used = engine_data_bytes(engine) + growth;
    return used - MIN(used, engine->options.max_memory);
}

static size_t excess(const struct engine *engine) {
    return excess_after(engine, 0);
}

static bool may_evict(const struct engine *engine) {
    const struct log *log = engine->log;
    return engine->options.eviction != EVICTION_NONE && engine_is_ready(engine) &&
           !(log && log_is_full(log));
}

static bool may_evict_any_key(const struct engine *engine) {
    return may_evict(engine) && engine->options.eviction != EVICTION_TTL;
}

struct error memory_limit_refusal(const struct engine *engine, size_t growth) {
    const struct engine_options *options = &engine->options;
    if (may_evict_any_key(engine) && growth < overrun(options) - slack_of(options))
        return (struct error){ERROR_UNAVAILABLE,
                              "UNAVAILABLE other clients' large values leave no room for a write "
                              "of this size; try again"};
    return (struct error){ERROR_OUT_OF_MEMORY,
                          "OOM command not allowed when used memory > 'maxmemory'."};
}

// With no key left, the excess is values that a snapshot or a reply has yet to let go of. Writes
// that pass it cannot add up, since the next one evicts them.
static bool fits_with_nothing_to_evict(const struct engine *engine, size_t growth) {
    if (!may_evict_any_key(engine))
        return !excess(engine);
    return growth <= QUOTA_UNCOUNTED || excess_after(engine, growth) <= overrun(&engine->options);
}

// Returns false if no key is left to evict.
static bool evict_one(struct engine_worker *worker) {
    struct dispatch *dispatch = &worker->dispatch;
    const struct victim *victim = victims_next(&worker->victims, &dispatch->scope);
    if (!victim)
        return false;
    struct slice name = buffer_slice(&victim->name);
    worker_begin(worker, stripes_of(name));
    if (victim_evict(victim, &dispatch->scope))
        call_effect(&(struct call){.dispatch = dispatch}, SLICE_LIST(SLICE("DEL"), name));
    worker_commit(worker);
    return true;
}

// Returns false if nothing has expired.
static bool expire_some(struct engine_worker *worker) {
    const struct keyspace *keyspace = worker->engine->keyspace;
    uint64_t due = expiry_due_stripes(keyspace, keyspace->clock->now(keyspace->clock));
    if (!due || !engine_is_ready(worker->engine))
        return false;
    worker_begin(worker, due & -due);
    expiry_sweep(&worker->dispatch.scope, (size_t)__builtin_ctzll(due));
    worker_commit(worker);
    return true;
}

// Returns whether memory is under the limit, or soon will be.
static bool evict_to_fit(struct engine_worker *worker, size_t growth) {
    const struct engine *engine = worker->engine;
    struct reclaimer *reclaimer = engine->keyspace->reclaimer;
    size_t slack = slack_of(&engine->options);
    size_t over = excess(engine), target = over - MIN(over, growth);
    for (int64_t until = clock_monotonic_ns() + SLICE_NS; over; over = excess(engine)) {
        // Values that are still being freed count as used. Do not evict more keys because of them.
        if (reclaimer_is_busy(reclaimer)) {
            if (over <= slack)
                return true;
            reclaimer_drain(reclaimer);
        } else if (!expire_some(worker) && (!may_evict(engine) || !evict_one(worker))) {
            // Other threads may have evicted the last keys meanwhile.
            if (!reclaimer_is_busy(reclaimer))
                return fits_with_nothing_to_evict(engine, growth);
        } else if (over <= MIN(target, slack) && clock_monotonic_ns() > until) {
            return true;
        }
    }
    return true;
}

// The bytes that the steps may add. SIZE_MAX if a value could never fit: every other key would be
// evicted for it in vain.
static size_t growth_of(const struct engine *engine, const struct step *first,
                        const struct step *end) {
    size_t growth = 0;
    for (const struct step *step = first; step != end; step = step->next) {
        bool may_grow =
            step->command->flags & (COMMAND_GROWS | COMMAND_ADDS_METADATA | COMMAND_SCRIPTING);
        for (size_t i = 0; may_grow && i < step->argc; i++) {
            if (step->argv[i].len > engine->options.max_memory)
                return SIZE_MAX;
            growth += step->argv[i].len;
        }
    }
    // Otherwise a transaction would be stopped half way.
    bool too_much =
        UNLIKELY(growth > QUOTA_UNCOUNTED) &&
        excess_after(engine, growth - QUOTA_UNCOUNTED) > excess(engine) + overrun(&engine->options);
    return too_much ? SIZE_MAX : growth;
}

bool memory_limit_allows(const struct engine *engine, const struct step *step) {
    return !excess(engine) && growth_of(engine, step, step->next) != SIZE_MAX;
}

void memory_limit_enforce(struct engine_worker *worker, const struct step *first,
                          const struct step *end) {
    size_t growth = growth_of(worker->engine, first, end);
    bool fits = !growth || (growth != SIZE_MAX &&
                            (LIKELY(!excess(worker->engine)) || evict_to_fit(worker, growth)));
    if (UNLIKELY(worker->engine->defragger.is_urgent) && fits && growth &&
        engine_is_ready(worker->engine))
        defragger_help(&worker->engine->defragger, growth + (size_t)MAX(worker->growth, 0));
    worker->growth = 0;
    worker->dispatch.refuses_growth =
        LIKELY(fits) ? (struct error){0} : memory_limit_refusal(worker->engine, growth);
    bool metadata_fits = fits || excess(worker->engine) <= slack_of(&worker->engine->options);
    worker->dispatch.refuses_metadata =
        metadata_fits ? (struct error){0} : worker->dispatch.refuses_growth;
}

bool memory_limit_evict_until(struct engine_worker *worker, int64_t until_ns) {
    const struct engine *engine = worker->engine;
    while (may_evict(engine) && excess(engine)) {
        if (reclaimer_is_busy(engine->keyspace->reclaimer) || clock_monotonic_ns() > until_ns)
            return true;
        if (!evict_one(worker))
            break;
    }
    return false;
}

struct error memory_limit_error(const struct engine_worker *worker, const struct step *step) {
    const struct engine *engine = worker->engine;
    if (worker->growth > MEMORY_UNGUARDED_BYTES &&
        step->command->flags & (COMMAND_GROWS | COMMAND_ADDS_METADATA) &&
        excess(engine) > overrun(&engine->options))
        return memory_limit_refusal(engine, (size_t)worker->growth);
    return (struct error){0};
}
