// Making and freeing what one thread needs to run units.
#include "base/counter.h"
#include "base/memory.h"
#include "engine/state.h"
#include "script/interpreter.h"

struct engine_worker *engine_worker_new(struct engine *engine) {
    struct engine_worker *worker = memory_alloc_zeroed(sizeof *worker);
    worker->engine = engine;
    worker->victims.policy = engine->options.eviction;
    dispatch_init(&worker->dispatch, engine->keyspace);
    worker->dispatch.logs = worker->dispatch.scope.keeps_changes = engine->persistent;
    worker->dispatch.hub = engine->hub;
    worker->dispatch.interpreter =
        interpreter_new(engine->options.script_milliseconds, engine->options.script_bytes);
    pthread_mutex_lock(&engine->workers_lock);
    LIST_INSERT_HEAD(&engine->workers, worker, siblings);
    pthread_mutex_unlock(&engine->workers_lock);
    return worker;
}

void engine_worker_free(struct engine_worker *worker) {
    struct engine *engine = worker->engine;
    if (engine->log)
        log_cancel_notify(engine->log, &worker->watcher);
    pthread_mutex_lock(&engine->workers_lock);
    LIST_REMOVE(worker, siblings);
    for (size_t i = 0; i < command_count(); i++)
        engine->retired_calls[i] += counter_read(&worker->dispatch.calls[i]);
    for (size_t i = 0; i < COUNT_OF(engine->retired_lookups); i++)
        engine->retired_lookups[i] += counter_read(&worker->dispatch.lookups[i]);
    pthread_mutex_unlock(&engine->workers_lock);
    interpreter_free(worker->dispatch.interpreter);
    victims_free(&worker->victims);
    dispatch_free(&worker->dispatch);
    memory_free(worker);
}
