#include "engine/time.h"

#include "commands/arguments.h"
#include "engine/state.h"
#include "keyspace/expiry.h"

#define SMALLEST_REPORTED_MS 1000

// CLOCKSTEP time: runs at the time before the step.
static void run_clockstep(struct call *call) {
    int64_t time;
    if (!argument_integer(call, 1, NULL, &time))
        return;
    for (size_t stripe = 0; stripe < STRIPE_COUNT; stripe++)
        while (expiry_sweep(call->scope, stripe))
            continue;
    call->scope->keyspace->latest_time = time;
    call_effect(call, call->argv, call->argc);
    reply_ok(call->reply);
}

static const struct command time_commands[] = {
    {"clockstep", run_clockstep, 2,
     COMMAND_WRITES | COMMAND_ALL_KEYS | COMMAND_OWN | COMMAND_INTERNAL, KEYS_NONE, TYPE_NONE,
     "O(N)"},
};

REGISTER_COMMANDS(time_commands);

// While nothing can be committed, reads go on and expired keys are freed all the same.
static bool can_log_time(const struct engine *engine) {
    const struct log *log = engine->log;
    return log && !log_is_full(log) && !log_is_stalled(log);
}

// With the lock held.
static void note_commits(struct logged_time *logged, const struct log *log) {
    uint64_t committed = log_committed(log);
    if (logged->oldest.position > committed)
        return;
    logged->committed =
        (logged->newest.position <= committed ? logged->newest : logged->oldest).time;
    logged->oldest = logged->newest;
}

int64_t time_committed(struct engine *engine) {
    struct logged_time *logged = &engine->logged_time;
    if (!can_log_time(engine))
        return INT64_MAX;
    pthread_mutex_lock(&logged->lock);
    note_commits(logged, engine->log);
    pthread_mutex_unlock(&logged->lock);
    return logged->committed;
}

void time_log_expiry(struct engine_worker *worker) {
    struct engine *engine = worker->engine;
    struct logged_time *logged = &engine->logged_time;
    struct lock_scope *scope = &worker->dispatch.scope;
    if (scope->latest_expired < logged->committed || scope->latest_expired < time_committed(engine))
        return;
    pthread_mutex_lock(&logged->lock);
    if (scope->latest_expired >= logged->newest.time) {
        struct buffer *record = &worker->dispatch.effects;
        encode_word(record, (uint64_t)scope->now);
        logged->newest = (struct time_record){scope->now, log_append(engine->log, record)};
    }
    uint64_t position = logged->newest.position;
    pthread_mutex_unlock(&logged->lock);
    // Whoever finds a removed key missing must wait too. Stamps never go back.
    size_t removed;
    lock_scope_changes(scope, &removed);
    lock_scope_stamp(scope, removed ? log_appended(engine->log) : MAX(scope->position, position));
}

void time_report_step_forward(struct engine *engine, int64_t *boot_time) {
    if (engine->keyspace->clock != &system_clock)
        return;
    int64_t before = *boot_time;
    *boot_time = clock_boot_time_ms();
    if (*boot_time - before < SMALLEST_REPORTED_MS)
        return;
    engine->clock_steps++;
    notice_warning("the clock has jumped ahead by %.3f s; keys expire by the new time",
                   (double)(*boot_time - before) / 1000);
}
