// Keeps expiry right when the system's clock is stepped, also across a crash.
//
// A key is expired because the time is past its deadline, and a step back would undo that. So
// before time follows the clock back, all that has expired is removed, and the log records the
// step. After a restart, the latest time in the log shows whether the clock went back meanwhile.
// For that to cover every key that was seen to expire, a reply that has seen one waits until a
// later time is committed: in a write's record, or else in a record with no commands.
#pragma once

#include <pthread.h>
#include <stdint.h>

struct engine;
struct engine_worker;

struct time_record {
    int64_t time;
    uint64_t position;
};

struct logged_time {
    _Atomic int64_t committed;
    pthread_mutex_t lock;
    struct time_record oldest, newest; // of those that may not be committed yet
};

// Part of worker_commit, for a scope that logs nothing else.
void time_log_expiry(struct engine_worker *worker);
// What expired before this time can be removed with no wait for the disk. Ask with a stripe held.
int64_t time_committed(struct engine *engine);
// Tells the operator if the system's clock has jumped ahead since the last call. `*boot_time` is
// the caller's to keep, and starts as clock_boot_time_ms().
void time_report_step_forward(struct engine *engine, int64_t *boot_time);
