#include "engine/snapshot_pace.h"

#include <unistd.h>

#include "base/clock.h"

#define WORK_NS 200000
#define SLEEP_US 800
// Writes count as going on for this long after the last, as the next may be waiting for this core.
#define WRITES_LINGER_NS (50 * NS_PER_MS)
// Longer than a writer that lost its core to another thread would hold the lock.
#define LONG_WAIT_NS (5 * NS_PER_MS)

void pace_lock(struct snapshot_pace *pace, struct keyspace *keyspace, size_t stripe) {
    struct mutex *lock = &keyspace->stripes[stripe].lock;
    if (mutex_try_lock(lock))
        return;
    int64_t start = clock_monotonic_ns(), until = pace->reserved[stripe].until;
    if (start < until) { // then a read has it, and slow reads must not keep writes out for good
        mutex_lock(lock);
        return;
    }
    // Reserved already during a long wait, or a pipeline could keep taking the lock back.
    pace->reserved[stripe].from = start + LONG_WAIT_NS;
    pace->reserved[stripe].until = INT64_MAX;
    mutex_lock(lock);
    int64_t now = clock_monotonic_ns(), waited = now - start;
    if (waited > LONG_WAIT_NS)
        until = now + waited / 2;
    pace->reserved[stripe].until = until;
    pace->work_ends = MAX(pace->work_ends, until);
}

void pace_pause(struct snapshot_pace *pace, uint64_t log_position) {
    int64_t now = clock_monotonic_ns();
    if (now < pace->work_ends)
        return;
    if (log_position != pace->log_position)
        pace->pauses_end = now + WRITES_LINGER_NS;
    pace->log_position = log_position;
    if (now < pace->pauses_end)
        usleep(SLEEP_US);
    pace->work_ends = clock_monotonic_ns() + WORK_NS;
}

bool pace_is_reserved(const struct snapshot_pace *pace, size_t stripe) {
    int64_t until = pace->reserved[stripe].until, now = until ? clock_monotonic_ns() : 0;
    return now < until && now >= pace->reserved[stripe].from;
}
