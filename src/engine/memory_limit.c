#include "engine/memory_limit.h"

#include "base/memory.h"
#include "keyspace/reclaimer.h"

#define ERROR_OUT_OF_MEMORY "OOM command not allowed when used memory > 'maxmemory'."

// A write evicts as much as it brings, and then goes on for at most this long. The janitor does
// the rest, unless memory is over the limit by more than this share of it.
#define SLICE_NS (NS_PER_MS / 2)
#define SLACK_SHARE 8
// A unit that was let in runs whole, unless it goes beyond the limit by both of these.
#define SMALLEST_OVERRUN (256 * MIB)
#define OVERRUN_SHARE 4

static size_t excess(const struct engine *engine) {
    size_t used = memory_kept();
    return used - MIN(used, engine->options.max_memory);
}

static bool may_evict(const struct engine *engine) {
    const struct log *log = engine->log;
    return engine->options.eviction != EVICTION_NONE && engine_is_ready(engine) &&
           !(log && log_is_full(log));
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

// Returns whether there is room, or soon will be.
static bool make_room(struct engine_worker *worker, size_t brought) {
    const struct engine *engine = worker->engine;
    struct reclaimer *reclaimer = engine->keyspace->reclaimer;
    size_t slack = engine->options.max_memory / SLACK_SHARE;
    size_t over = excess(engine), paid_at = over - MIN(over, brought);
    for (int64_t until = clock_monotonic_ns() + SLICE_NS; over; over = excess(engine)) {
        // What is being freed still counts, and must not cost other keys their place.
        if (reclaimer_is_busy(reclaimer)) {
            if (over <= slack)
                return true;
            reclaimer_drain(reclaimer);
        } else if (!may_evict(engine) || !evict_one(worker)) {
            return false;
        } else if (over <= MIN(paid_at, slack) && clock_monotonic_ns() > until) {
            return true;
        }
    }
    return true;
}

// The bytes that the steps may add. SIZE_MAX if a value could never fit: it would have every key
// evicted, and then go itself.
static size_t brought_by(const struct engine *engine, const struct step *first,
                         const struct step *end) {
    size_t brought = 0;
    for (const struct step *step = first; step != end; step = step->next) {
        // A script may not call a script, so that flag marks them.
        bool may_grow = step->command->flags & (COMMAND_GROWS | COMMAND_NO_SCRIPT);
        for (size_t i = 0; may_grow && i < step->argc; i++) {
            if (step->argv[i].len > engine->options.max_memory)
                return SIZE_MAX;
            brought += step->argv[i].len;
        }
    }
    return brought;
}

bool memory_limit_allows(const struct engine *engine, const struct step *step) {
    return !excess(engine) && brought_by(engine, step, step->next) != SIZE_MAX;
}

void memory_limit_enforce(struct engine_worker *worker, const struct step *first,
                          const struct step *end) {
    size_t brought = brought_by(worker->engine, first, end);
    bool fits = !brought || (brought != SIZE_MAX &&
                             (LIKELY(!excess(worker->engine)) || make_room(worker, brought)));
    worker->dispatch.refuses_growth = fits ? NULL : ERROR_OUT_OF_MEMORY;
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

const char *memory_limit_error(const struct engine *engine, const struct unit *unit,
                               const struct step *step) {
    const struct engine_options *options = &engine->options;
    if (step->command->flags & COMMAND_GROWS &&
        excess(engine) > MAX(options->max_memory / OVERRUN_SHARE, SMALLEST_OVERRUN))
        return ERROR_OUT_OF_MEMORY;
    // The steps of one request stay together: an earlier one may have popped something.
    bool of_first_request = unit->mode == UNIT_STRICT && step->tag == unit->steps.first->tag;
    if (unit->reply.items.len + unit->reply.shared_len > options->max_reply && !of_first_request)
        return "TOOLARGE the replies so far exceed --max-reply, so this was not run";
    return NULL;
}

void reply_size_error(const struct engine *engine, struct reply *reply, size_t limit) {
    const struct engine_options *options = &engine->options;
    if (limit == options->max_reply || limit >= options->buffered->most)
        reply_error(reply, "TOOLARGE the reply would exceed %zu bytes; read it in parts", limit);
    else
        reply_error(reply, "UNAVAILABLE clients hold too much of --max-buffered for a reply of "
                           "this size; try again, or read it in parts");
}
