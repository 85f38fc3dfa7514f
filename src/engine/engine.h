// The embedded engine: runs units against the keyspace. It is all that api/ knows of src/, beside
// protocol/ and base/.
#pragma once

#include "base/clock.h"
#include "base/histogram.h"
#include "base/notice.h"
#include "base/quota.h"
#include "channels/hub.h"
#include "engine/durability.h"
#include "keyspace/eviction_policy.h"
#include "keyspace/wait.h"
#include "protocol/unit.h"
#include "types/packing.h"

struct engine;
// What one thread needs to run units. Never shared.
struct engine_worker;

#define ENGINE_DEFAULT_MAX_REPLY (1 * GIB)

struct engine_options {
    const struct clock *clock; // NULL for the system's
    size_t max_reply;          // bytes that a unit may answer, as rendered; 0 for the default
    size_t script_milliseconds, script_bytes; // for each Lua script; 0 for the defaults
    size_t max_memory;                        // 0 for no limit
    size_t idempotency_memory;                // 0 for a tenth of max_memory
    enum eviction_policy eviction;
    // The --max-buffered quota, or NULL. A read's reply must fit in what is left of it.
    const struct quota *buffered;
    const struct packing_limits *packing; // if not NULL, for every engine of the process
    struct durability_options durability;
};

static inline size_t engine_idempotency_memory(const struct engine_options *options) {
    return options->idempotency_memory ?: options->max_memory / 10;
}

struct engine *engine_open(const struct engine_options *options, struct failure *failure);
// Its workers must have been freed.
void engine_close(struct engine *engine);

struct engine_worker *engine_worker_new(struct engine *engine);
void engine_worker_free(struct engine_worker *worker);

// Runs the unit and returns true; or, if it must wait, queues `waiter` and returns false. Run it
// again when the waiter is woken, and with `may_wait` cleared when its time is up. `waiter` may be
// NULL for a unit that may not wait.
//
// If the waiter `gives_way`, it also returns false, with `gave_way_at` set, while the unit could
// take what another waiter has been woken for, or would add to a snapshot that is behind. Run it
// again shortly: a pipeline goes on from that step.
bool engine_run(struct engine_worker *worker, struct unit *unit, struct waiter *waiter);
// 0, unless the unit writes and the disk is too far behind. Then it should not run until the log
// is committed up to the position that is returned, and must ask again.
uint64_t engine_congested_until(const struct engine *engine, const struct unit *unit);
// Gives the position that the client's earlier units reached, before its next is run. A message
// that it publishes may refer to those writes, so subscribers get it only once they are committed.
void engine_continue_from(struct engine_worker *worker, uint64_t position);
// Hints that a unit will soon need the key. A later call `with_value` fetches its value too.
void engine_prefetch(struct engine *engine, struct slice key, bool with_value);
// Queues a waiter that is woken by every change to the key. Returns whether the key exists.
// While the data is loading any key may change, so the waiter is woken at once and not queued.
bool engine_watch(struct engine_worker *worker, struct slice key, struct waiter *waiter);
// Takes a waiter out of its queues. It is not woken after this.
void engine_stop_waiting(struct engine_worker *worker, struct waiter *waiter);

// As engine_watch, for several keys, and not counted among the waiters. It does nothing if the
// waiter is queued already, or while the data is loading.
void engine_observe(struct engine_worker *worker, const struct slice *keys, size_t count,
                    struct waiter *waiter);
void engine_stop_observing(struct engine_worker *worker, struct waiter *waiter);
// The milliseconds until one of the keys, or a field of one, expires; or -1.
int64_t engine_next_expiry(struct engine_worker *worker, const struct slice *keys, size_t count);

// Where to subscribe to channels and to changes of keys.
struct hub *engine_hub(const struct engine *engine);

// How far the log is committed. Nobody may be shown a reply whose position is beyond it.
uint64_t engine_committed(const struct engine *engine);
// Has `advanced` called, on the log's thread, once the log is committed up to `position`. A worker
// has one such request at a time: a new one replaces it. Returns false, and asks for nothing, if
// the log is committed that far already. Asking starts a sync, so first run all that is ready.
bool engine_notify_at(struct engine_worker *worker, uint64_t position, void (*advanced)(void *),
                      void *context);

struct engine_totals {
    size_t data_bytes, idempotency_bytes;
    size_t keys, expiring_keys, waiters;
    uint64_t hits, misses, expired_keys, evicted_keys, commands, clock_steps;
};

// No keys are counted while the data is loading.
struct engine_totals engine_totals(struct engine *engine);
// NULL unless there is a log, and the data is loaded.
const struct histogram *engine_sync_times(const struct engine *engine);
uint64_t engine_command_calls(struct engine *engine, const struct command *command);
