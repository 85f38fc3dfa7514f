// Takes a request whose parameters have been read through the backend: bind, check its conditions,
// submit and shape, for as many rounds as it needs.
#pragma once

#include "api/backend/backend.h"
#include "api/rest/request.h"
#include "base/stopwatch.h"

struct run;
typedef bool run_stage(struct run *run);

struct run {
    struct job job; // the request's unit is this job's
    // Called when a run that did not finish at once has finished.
    void (*finished)(struct run *run);
    // Finish without waiting for the disk. Nothing may be shown before run_await_commit.
    bool provisional;
    struct stopwatch *watch; // if not NULL, it times what is done after run_start has returned

    // The rest is run.c's.
    struct request *request;
    run_stage *stage;
    struct task resumption;
    bool yielding;
    struct unit *plan;   // the request's own unit, while its conditions are read
    struct reply judged; // what they read
    size_t attempts;
    int64_t wait_ends_ms; // on the monotonic clock; 0 unless it may wait for its condition
};

// These return true if they have finished; otherwise `finished` is called later.
// When this one has, the request has been shaped or has failed, unless its unit was cancelled.
bool run_start(struct run *run, struct request *request);
// Waits until all that the provisional runs saw or wrote is committed. The last request must still
// be there.
bool run_await_commit(struct run *run);
// `finished` is not called after this.
void run_cancel(struct run *run);
