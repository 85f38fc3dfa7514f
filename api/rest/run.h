// Takes a request whose parameters have been read through the backend: bind, submit and shape, for
// as many rounds as it needs.
#pragma once

#include "api/backend/backend.h"
#include "api/rest/request.h"

struct run {
    struct job job; // the request's unit is this job's
    struct request *request;
    // Called when a run that did not finish at once has finished.
    void (*finished)(struct run *run);
    struct task next_round;
    bool between_rounds;
};

// Returns true if the request has been shaped or has failed; otherwise `finished` is called later.
bool run_start(struct run *run, struct request *request);
// `finished` is not called after this.
void run_cancel(struct run *run);
