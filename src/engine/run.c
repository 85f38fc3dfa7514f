// Runs units: admission, locking, guards and types, then the commands.
#include "engine/fairness.h"
#include "engine/idempotency.h"
#include "engine/memory_limit.h"
#include "engine/prefetch.h"
#include "engine/snapshot.h"
#include "engine/step_limits.h"

static uint64_t stripes_of_step(const struct step *step, bool lazily) {
    return dispatch_stripes(step->command, step->argv, step->argc, lazily);
}

static struct error refusal_of(const struct engine_worker *worker, const struct step *step) {
    if (UNLIKELY(worker->refuses_all.code))
        return worker->refuses_all;
    return dispatch_refusal(&worker->dispatch, step->command, step->argv, step->argc);
}

static bool stop_unit(struct unit *unit, enum unit_outcome outcome,
                      const struct step *failed_step) {
    unit->outcome = outcome;
    unit->failed_step = failed_step;
    return false;
}

// Adds the stripes that these steps need, or refuses the unit.
static bool admit(struct engine_worker *worker, struct unit *unit, const struct steps *steps,
                  bool lazily, uint64_t *stripes) {
    for (struct step *step = steps->first; step; step = step->next) {
        struct error refusal = refusal_of(worker, step);
        if (refusal.code) {
            reply_raise(&unit->reply, refusal);
            step->mark = 0;
            return stop_unit(unit, UNIT_REFUSED, step);
        }
        *stripes |= stripes_of_step(step, lazily);
    }
    return true;
}

// Returns false if there is no TTL to restore.
static bool fill_in_deadline(struct unit *unit, struct step *step) {
    int64_t deadline = reply_peek(step_reply(unit, step->restores_ttl_of)).integer;
    step->argv[step->argc - 1] = arena_integer(unit->arena, deadline);
    return deadline >= 0;
}

// Returns false if it answered an error.
static bool run_step(struct engine_worker *worker, struct unit *unit, struct step *step) {
    struct reply *reply = &unit->reply;
    step->mark = reply_mark(reply);
    if (UNLIKELY(step->restores_ttl_of) && !fill_in_deadline(unit, step)) {
        reply_null(reply);
        return true;
    }
    struct error overrun = memory_limit_error(worker, step);
    if (UNLIKELY(overrun.code)) {
        reply_raise(reply, overrun);
        return false;
    }
    return step_run_within_limits(worker, unit, step) && !worker->dispatch.needs_all_stripes &&
           !reply_peek(step_reply(unit, step)).error;
}

static bool types_match(struct engine_worker *worker, struct unit *unit, const struct step *step) {
    if (step->expects == TYPE_NONE)
        return true;
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    for (size_t i = 0; i < key_positions_total(&keys); i++) {
        struct slice name = step->argv[key_positions_at(&keys, i)];
        const struct key *key = key_inspect(&worker->dispatch.scope, name);
        if (key->exists && key->value.type != step->expects) {
            unit->found_key = name;
            unit->found_type = key->value.type;
            return stop_unit(unit, UNIT_WRONG_TYPE, step);
        }
    }
    return true;
}

static bool guard_holds(struct engine_worker *worker, struct unit *unit, struct step *guard) {
    if (!types_match(worker, unit, guard))
        return false;
    if (!run_step(worker, unit, guard) && guard->test != GUARD_EQUAL && !unit->dry_run)
        return stop_unit(unit, UNIT_STOPPED, guard);
    return step_passes(guard, step_reply(unit, guard)) || stop_unit(unit, UNIT_GUARD_FAILED, guard);
}

static bool preconditions_hold(struct engine_worker *worker, struct unit *unit) {
    if (unit->disturbed && *unit->disturbed)
        return stop_unit(unit, UNIT_GUARD_FAILED, unit->guards.first);
    if (unit->failed_condition.data) {
        reply_bytes(&unit->reply, unit->failed_condition);
        return stop_unit(unit, UNIT_CONDITION_FAILED, NULL);
    }
    for (struct step *guard = unit->guards.first; guard; guard = guard->next)
        if (!guard->before && !guard_holds(worker, unit, guard))
            return false;
    return true;
}

// How far a unit's requests have been checked. A request is a run of steps with one tag.
struct progress {
    const struct step *next_request;
    struct step *next_guard;
};

// Runs the next request's guards, and checks the types of all its keys before it changes one.
static bool request_may_start(struct engine_worker *worker, struct unit *unit,
                              struct progress *at) {
    const struct step *first = at->next_request;
    for (; at->next_guard && at->next_guard->before == first;
         at->next_guard = guard_next_late(at->next_guard->next))
        if (!guard_holds(worker, unit, at->next_guard))
            return false;
    for (; at->next_request && at->next_request->tag == first->tag;
         at->next_request = at->next_request->next)
        if (!types_match(worker, unit, at->next_request))
            return false;
    return !unit->dry_run || at->next_guard;
}

// Returns true if the unit has to wait.
static bool run_steps(struct engine_worker *worker, struct unit *unit) {
    const struct dispatch *dispatch = &worker->dispatch;
    struct progress progress = {unit->steps.first, guard_next_late(unit->guards.first)};
    const struct step *unfetched = unit->steps.first;
    for (struct step *step = unit->steps.first; step; step = step->next, unit->applied++) {
        if (step == unfetched)
            unfetched = prefetch_steps(&dispatch->scope, step);
        bool has_written = dispatch->scope.writes > 0;
        if (step == progress.next_request ? !request_may_start(worker, unit, &progress)
                                          : has_written && !types_match(worker, unit, step))
            return false;
        if (!run_step(worker, unit, step) && unit->mode == UNIT_STRICT)
            return stop_unit(unit, UNIT_STOPPED, step);
        // A woken unit runs again from its first step, so it may wait only if no earlier step
        // wrote.
        if (dispatch->wants_wait && unit->may_wait && !has_written)
            return true;
        if (UNLIKELY(step->test) && !step_passes(step, step_reply(unit, step)))
            return stop_unit(unit, UNIT_GUARD_FAILED, step);
    }
    return false;
}

// A command that fails has changed nothing, but the test of its answer may fail afterwards.
static bool may_fail_after_writing(const struct unit *unit) {
    for (const struct step *step = unit->steps.first; step; step = step->next)
        if (step->command->flags & COMMAND_WRITES && (step->next || step->test))
            return unit->mode == UNIT_STRICT;
    return false;
}

// Returns true if the unit has to wait.
static bool run_all_or_nothing(struct engine_worker *worker, struct unit *unit) {
    if (!may_fail_after_writing(unit))
        return run_steps(worker, unit);
    dispatch_begin(&worker->dispatch);
    bool waits = run_steps(worker, unit);
    if (unit->outcome != UNIT_DONE || unit->dry_run)
        dispatch_rollback(&worker->dispatch);
    dispatch_end(&worker->dispatch);
    return waits;
}

// Returns true if the unit has to wait. With an idempotency key, it runs at most once.
static bool run_unit(struct engine_worker *worker, struct unit *unit) {
    if (unit->idempotency.key.data && idempotency_replay(worker, unit))
        return false;
    bool waits = preconditions_hold(worker, unit) && run_all_or_nothing(worker, unit);
    if (unit->outcome != UNIT_DONE)
        unit->applied = 0;
    if (unit->idempotency.key.data && !waits)
        idempotency_record(&worker->dispatch, unit);
    return waits;
}

static void leave_queues(struct engine_worker *worker, struct waiter *waiter) {
    wait_leave(&worker->dispatch.scope, waiter);
    worker->engine->waiters--;
}

// Whether the steps from `first` up to `end`, whose keys are locked, have to be tried again later.
static inline bool must_give_way(const struct engine_worker *worker, const struct waiter *waiter,
                                 const struct step *first, const struct step *end) {
    const struct lock_scope *scope = &worker->dispatch.scope;
    if (UNLIKELY(scope->stripes && scope->keyspace->preserve) && waiter && waiter->gives_way)
        for (const struct step *step = first; step != end; step = step->next)
            if (step->command->flags & COMMAND_WRITES && snapshot_is_behind(scope))
                return true;
    return fairness_forbids(worker, waiter, first, end);
}

static bool give_way(struct engine_worker *worker, struct unit *unit, struct step *step) {
    worker_commit(worker);
    unit->gave_way_at = step;
    return false;
}

// Only a lone step can simply be run again: the steps before another may have written.
static bool has_lone_step(const struct unit *unit) {
    return unit->steps.count == 1 && !unit->guards.first && !unit->idempotency.key.data;
}

// For a step that has given up for want of locks. Its caller must run it again.
static void start_over(struct engine_worker *worker, struct unit *unit, const struct step *step) {
    reply_rewind(&unit->reply, step->mark);
    worker_commit(worker);
}

static bool run_atomically(struct engine_worker *worker, struct unit *unit, struct waiter *waiter,
                           bool lazily) {
    struct dispatch *dispatch = &worker->dispatch;
    bool queued = waiter && waiter->links;
    uint64_t stripes = queued ? waiter->stripes : 0;
    if (UNLIKELY(worker->refuses_all.code) && !unit->guards.first && !unit->steps.first) {
        reply_raise(&unit->reply, worker->refuses_all); // `admit` would find no step to refuse
        unit->outcome = UNIT_REFUSED;
        return true;
    }
    memory_limit_enforce(worker, unit->steps.first, NULL);
    if (!admit(worker, unit, &unit->guards, false, &stripes) ||
        !admit(worker, unit, &unit->steps, lazily && has_lone_step(unit), &stripes)) {
        if (queued)
            engine_stop_waiting(worker, waiter);
        return true;
    }

    if (unit->idempotency.key.data)
        stripes |= stripes_of(unit->idempotency.key);
    worker_begin(worker, stripes);
    if (UNLIKELY(must_give_way(worker, waiter, unit->steps.first, NULL)))
        return give_way(worker, unit, unit->steps.first);
    bool waits = run_unit(worker, unit) && waiter;
    if (UNLIKELY(dispatch->needs_all_stripes)) {
        start_over(worker, unit, unit->steps.first);
        return false;
    }
    if (waits) {
        wait_join(&dispatch->scope, waiter, &dispatch->wait);
        worker->engine->waiters += !queued;
        unit->wait_ms = dispatch->wait_ms;
        unit->recheck_ms = dispatch->wait.recheck_ms;
    } else if (queued) {
        leave_queues(worker, waiter);
    }
    unit->position = worker_commit(worker);
    return !waits;
}

// Whether the next command can run under the locks that are held. Not after a write, so that each
// write has its own log record and events; nor when memory is short, as evicting needs other locks.
static bool shares_locks(const struct engine_worker *worker, const struct step *next) {
    const struct lock_scope *scope = &worker->dispatch.scope;
    return !scope->writes && memory_limit_allows(worker->engine, next) &&
           stripes_of_step(next, false) == scope->stripes && !refusal_of(worker, next).code;
}

static bool is_same_script(const struct step *step, const struct step *script) {
    return step->command == script->command && slice_equal(step->argv[1], script->argv[1]);
}

static bool run_pipeline(struct engine_worker *worker, struct unit *unit, struct step *first,
                         const struct waiter *waiter) {
    struct lock_scope *scope = &worker->dispatch.scope;
    const struct step *unfetched = first, *restarted = NULL;
    for (struct step *step = first, *next; step; unit->applied += next != step, step = next) {
        next = step->next;
        if (step == unfetched)
            unfetched = prefetch_steps(scope, step);
        if (step->command->flags & COMMAND_WRITES)
            memory_limit_enforce(worker, step, step->next);
        struct error refusal = refusal_of(worker, step);
        if (refusal.code) {
            step->mark = reply_mark(&unit->reply);
            reply_raise(&unit->reply, refusal);
            continue;
        }
        uint64_t stripes = stripes_of_step(step, !restarted || !is_same_script(step, restarted));
        worker_begin(worker, stripes);
        scope->continues_batch = stripes != 0; // only then has its time become the keyspace's
        if (UNLIKELY(must_give_way(worker, waiter, step, step->next)))
            return give_way(worker, unit, step);
        run_step(worker, unit, step);
        if (UNLIKELY(worker->dispatch.needs_all_stripes)) {
            start_over(worker, unit, step);
            worker->dispatch.needs_all_stripes = false;
            restarted = next = step;
            continue;
        }
        // Taking every lock costs more than most commands do.
        while (stripes == ALL_STRIPES && next != unfetched && shares_locks(worker, next) &&
               !must_give_way(worker, waiter, next, next->next)) {
            step = next;
            next = step->next;
            unit->applied++;
            run_step(worker, unit, step);
        }
        uint64_t position = worker_commit(worker);
        unit->position = MAX(unit->position, position);
    }
    return true;
}

// Runs the unit, or the rest of a pipeline. A pipeline decides `lazily` step by step.
static bool attempt(struct engine_worker *worker, struct unit *unit, struct waiter *waiter,
                    bool lazily) {
    struct step *resumed = unit->mode == UNIT_PIPELINE ? unit->gave_way_at : NULL;
    unit->gave_way_at = NULL;
    if (!resumed) {
        reply_reset(&unit->reply);
        unit->reply.shared_len = 0;
        unit->outcome = UNIT_DONE;
        unit->failed_step = NULL;
        unit->applied = 0;
        unit->position = 0;
    }
    worker->dispatch.access = unit->access;
    worker->dispatch.resp3 = unit->resp3;
    worker->dispatch.resumed = waiter && waiter->links;
    worker->dispatch.lasting = unit->arena;
    worker_update_refusals(worker, unit);
    if (unit->mode != UNIT_PIPELINE)
        return run_atomically(worker, unit, waiter, lazily);
    bool finished = run_pipeline(worker, unit, resumed ?: unit->steps.first, waiter);
    worker->dispatch.scope.continues_batch = false;
    return finished;
}

bool engine_run(struct engine_worker *worker, struct unit *unit, struct waiter *waiter) {
    for (bool lazily = true;; lazily = false) {
        bool done = attempt(worker, unit, waiter, lazily);
        if (LIKELY(!worker->dispatch.needs_all_stripes))
            return done;
        worker->dispatch.needs_all_stripes = false;
    }
}

bool engine_watch(struct engine_worker *worker, struct slice key, struct waiter *waiter) {
    struct lock_scope *scope = &worker->dispatch.scope;
    if (!engine_is_ready(worker->engine)) {
        waiter->wake(waiter);
        return false;
    }
    worker_begin(worker, stripes_of(key));
    bool exists = key_inspect(scope, key)->exists;
    wait_join(scope, waiter, &(struct wait){&key, 1, TYPE_NONE});
    worker->engine->waiters++;
    worker_commit(worker);
    return exists;
}

void engine_stop_waiting(struct engine_worker *worker, struct waiter *waiter) {
    if (!waiter->links)
        return;
    worker_begin(worker, waiter->stripes);
    leave_queues(worker, waiter);
    worker_commit(worker);
}
