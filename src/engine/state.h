// The engine's state, for its own files.
#pragma once

#include <sys/queue.h>

#include "commands/dispatch.h"
#include "engine/defragger.h"
#include "engine/engine.h"
#include "engine/time.h"
#include "keyspace/victims.h"
#include "storage/log.h"

struct engine_worker {
    struct engine *engine;
    struct dispatch dispatch;
    struct error refuses_all; // if set, the error for any command
    struct log_watcher watcher;
    uint64_t seen_position; // the furthest in the log that the current client has seen
    int64_t growth;         // of the data, by the steps since memory_limit_enforce
    struct victims victims;
    LIST_ENTRY(engine_worker) siblings;
};

struct engine {
    struct engine_options options;
    struct memory_limits limits; // for each command
    struct keyspace *keyspace;
    struct hub *hub;
    struct cron *cron;
    struct defragger defragger;
    bool persistent;
    struct persistence *persistence; // NULL unless the engine is persistent
    struct log *_Atomic log;         // likewise, and NULL until the data is loaded
    _Atomic size_t waiters;
    struct logged_time logged_time;
    _Atomic uint64_t clock_steps;
    _Atomic int64_t write_ns; // the time that all logged writes have taken to run

    pthread_mutex_t workers_lock;
    LIST_HEAD(, engine_worker) workers;
    uint64_t retired_calls[COMMAND_MAX], retired_lookups[2]; // of workers that have been freed
};

// What counts towards max_memory.
static inline size_t engine_data_bytes(const struct engine *engine) {
    size_t kept = memory_kept_settled(), records = engine->keyspace->hidden_bytes;
    return kept - MIN(kept, records);
}

// Sets what the worker refuses because the data is loading or the disk is full. No stripe is held.
void worker_update_refusals(struct engine_worker *worker, const struct unit *unit);
// Every change to the data lies between these two. The first locks the stripes; the second logs
// the effects, unlocks, and returns the position that must be committed before anyone is told.
// Not while the data is loading: even a read removes what has expired by now, and a record that is
// yet to be replayed may extend its TTL.
void worker_begin(struct engine_worker *worker, uint64_t stripes);
uint64_t worker_commit(struct engine_worker *worker);
// Part of worker_commit, once the position is known. The stripes are still held, so that the
// changes to a key reach watchers in order.
void worker_notify(struct engine_worker *worker);
