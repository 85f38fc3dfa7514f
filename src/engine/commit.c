// The write path: from a lock scope's effects to the log. A record is the effects (dispatch.h),
// then the scope's time as a word.
#include <assert.h>

#include "base/number.h"
#include "engine/state.h"

#define TEXT_LOADING "LOADING the data is still being loaded; try again soon"
#define TEXT_NO_SPACE                                                                              \
    "NOSPACE the disk is full, so nothing was changed; writes resume once there is space"
// A generous bound on what a record adds to each argument.
#define ARGUMENT_OVERHEAD 16

bool engine_is_ready(const struct engine *engine) {
    return engine->log || !engine->persistent;
}

// About how much the unit will log.
static size_t size_of_writes(const struct unit *unit) {
    size_t size = 0;
    for (const struct step *step = unit->steps.first; step; step = step->next)
        for (size_t i = 0; step->command->flags & COMMAND_WRITES && i < step->argc; i++)
            size += step->argv[i].len + ARGUMENT_OVERHEAD;
    return size;
}

uint64_t engine_congested_until(const struct engine *engine, const struct unit *unit) {
    const struct log *log = engine->log;
    size_t size = log ? size_of_writes(unit) : 0;
    if (!size)
        return 0;
    uint64_t committed = log_committed(log);
    return log_is_congested(log, size) ? committed + 1 : 0;
}

void engine_continue_from(struct engine_worker *worker, uint64_t position) {
    worker->seen_position = position;
}

void worker_update_refusals(struct engine_worker *worker, const struct unit *unit) {
    if (!worker->engine->persistent)
        return;
    struct log *log = worker->engine->log;
    worker->refuses_all = (struct error){log ? ERROR_NONE : ERROR_LOADING, TEXT_LOADING};
    if (!log)
        return;
    size_t size = size_of_writes(unit);
    bool fits = size ? log_has_space(log, size) : !log_is_full(log);
    worker->dispatch.refuses_writes =
        (struct error){fits ? ERROR_NONE : ERROR_DISK_FULL, TEXT_NO_SPACE};
}

static void worker_lock(struct engine_worker *worker, uint64_t stripes) {
    assert(engine_is_ready(worker->engine));
    lock_scope_begin(&worker->dispatch.scope, stripes);
    worker->dispatch.scope.keeps_names = hub_is_watched(worker->engine->hub);
}

// For a scope that found `clock_went_back`, once it has ended: see time.h.
static void follow_clock_back(struct engine_worker *worker) {
    struct engine *engine = worker->engine;
    struct lock_scope *scope = &worker->dispatch.scope;
    const struct clock *clock = engine->keyspace->clock;
    worker_lock(worker, ALL_STRIPES);
    int64_t before = scope->now, after = clock->now(clock);
    bool steps = scope->clock_went_back && after < before; // or another thread came first
    if (steps) {
        char text[NUMBER_TEXT_MAX];
        struct reply ignored = {0};
        dispatch_run(&worker->dispatch, command_find(SLICE("clockstep")),
                     SLICE_LIST(SLICE("CLOCKSTEP"), number_format_integer(after, text)), &ignored);
        reply_free(&ignored);
        struct logged_time *logged = &engine->logged_time;
        logged->oldest = logged->newest = (struct time_record){0};
        logged->committed = 0;
        engine->clock_steps++;
    }
    worker_commit(worker);
    if (steps)
        notice_warning(
            "the clock has gone back by %.3f s. What had expired stays so; TTLs that were "
            "set before last that much longer",
            (double)(before - after) / 1000);
}

void worker_begin(struct engine_worker *worker, uint64_t stripes) {
    struct lock_scope *scope = &worker->dispatch.scope;
    worker_lock(worker, stripes);
    while (UNLIKELY(scope->clock_went_back)) {
        lock_scope_end(scope);
        follow_clock_back(worker);
        worker_lock(worker, stripes);
    }
}

uint64_t worker_commit(struct engine_worker *worker) {
    struct lock_scope *scope = &worker->dispatch.scope;
    struct buffer *effects = &worker->dispatch.effects;
    if (effects->len) {
        encode_word(effects, (uint64_t)scope->now);
        lock_scope_stamp(scope, log_append(worker->engine->log, effects));
        int64_t took = clock_coarse_ns() - scope->began_ns;
        if (UNLIKELY(took))
            worker->engine->write_ns += took;
    } else if (UNLIKELY(scope->latest_expired != INT64_MIN)) {
        time_log_expiry(worker);
    }
    worker->seen_position = MAX(worker->seen_position, scope->position);
    worker_notify(worker);
    lock_scope_end(scope);
    arena_reset(scope->scratch);
    return scope->position;
}

uint64_t engine_committed(const struct engine *engine) {
    const struct log *log = engine->log;
    return log ? log_committed(log) : engine->persistent ? 0 : UINT64_MAX;
}

bool engine_notify_at(struct engine_worker *worker, uint64_t position, void (*advanced)(void *),
                      void *context) {
    struct log *log = worker->engine->log;
    return log && log_notify_at(log, &worker->watcher, position, advanced, context);
}
