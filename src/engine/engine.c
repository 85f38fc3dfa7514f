#include "engine/engine.h"

#include "base/counter.h"
#include "base/memory.h"
#include "engine/cron.h"
#include "engine/memory_limit.h"
#include "engine/persistence.h"

struct engine *engine_open(const struct engine_options *options, struct failure *failure) {
    struct engine *engine = memory_alloc(sizeof *engine);
    *engine = (struct engine){.options = *options,
                              .logged_time.lock = PTHREAD_MUTEX_INITIALIZER,
                              .workers_lock = PTHREAD_MUTEX_INITIALIZER};
    if (!options->max_reply)
        engine->options.max_reply = ENGINE_DEFAULT_MAX_REPLY;
    if (!options->max_memory)
        engine->options.max_memory = SIZE_MAX;
    engine->limits = memory_limit_for_commands(&engine->options);
    if (options->packing && memcmp(options->packing, &packing_limits, sizeof packing_limits) != 0)
        packing_limits = *options->packing;
    engine->hub = hub_new();
    engine->keyspace = keyspace_new(options->clock ? options->clock : &system_clock);
    engine->keyspace->counts_uses = options->eviction == EVICTION_LFU;
    engine->keyspace->scratch_limit = engine->limits.bytes[MEMORY_SCRATCH];
    defragger_init(&engine->defragger, engine);
    engine->persistent = options->durability.folder || options->durability.disk;
    engine->cron = cron_start(engine);
    if (engine->persistent && !persistence_start(engine, failure)) {
        engine_close(engine);
        return NULL;
    }
    return engine;
}

void engine_close(struct engine *engine) {
    cron_stop(engine->cron);
    persistence_stop(engine);
    defragger_free(&engine->defragger);
    keyspace_free(engine->keyspace);
    hub_free(engine->hub);
    memory_free(engine);
}

uint64_t engine_command_calls(struct engine *engine, const struct command *command) {
    size_t index = command_index(command);
    pthread_mutex_lock(&engine->workers_lock);
    uint64_t calls = engine->retired_calls[index];
    const struct engine_worker *worker;
    LIST_FOREACH (worker, &engine->workers, siblings)
        calls += counter_read(&worker->dispatch.calls[index]);
    pthread_mutex_unlock(&engine->workers_lock);
    return calls;
}

const struct histogram *engine_sync_times(const struct engine *engine) {
    const struct log *log = engine->log;
    return log ? log_sync_times(log) : NULL;
}

static uint64_t count_lookups(struct engine *engine, bool found) {
    pthread_mutex_lock(&engine->workers_lock);
    uint64_t lookups = engine->retired_lookups[found];
    const struct engine_worker *worker;
    LIST_FOREACH (worker, &engine->workers, siblings)
        lookups += counter_read(&worker->dispatch.lookups[found]);
    pthread_mutex_unlock(&engine->workers_lock);
    return lookups;
}

struct engine_totals engine_totals(struct engine *engine) {
    struct engine_totals totals = {.data_bytes = engine_data_bytes(engine),
                                   .idempotency_bytes = engine->keyspace->hidden_bytes,
                                   .waiters = engine->waiters,
                                   .clock_steps = engine->clock_steps};
    for (size_t i = 0; i < STRIPE_COUNT && engine_is_ready(engine); i++) {
        struct stripe *stripe = &engine->keyspace->stripes[i];
        mutex_lock(&stripe->lock);
        totals.keys += table_size(&stripe->tables[SPACE_KEYS]);
        totals.expiring_keys += stripe->expiring;
        totals.expired_keys += stripe->expired;
        totals.evicted_keys += stripe->evicted;
        mutex_unlock(&stripe->lock);
    }
    for (size_t i = 0; i < command_count(); i++)
        totals.commands += engine_command_calls(engine, command_at(i));
    totals.hits = count_lookups(engine, true);
    totals.misses = count_lookups(engine, false);
    return totals;
}
