#include "api/rest/run.h"

#include "api/worker.h"

// Returns true if that was the last round.
static bool end_round(struct run *run) {
    struct request *request = run->request;
    request_shape(request);
    if (!request->again || request->problem)
        return true;
    run->between_rounds = true;
    loop_post(request->worker->loop, &run->next_round);
    return false;
}

static bool start_round(struct run *run) {
    struct request *request = run->request;
    struct unit *unit = request->unit;
    unit_reset(unit);
    if (!request_bind(request))
        return true;
    bool has_work = unit->steps.count || unit->guards.count || run->job.position;
    return (!has_work || backend_submit(request->worker->backend, &run->job)) && end_round(run);
}

static void job_done(struct job *job) {
    struct run *run = CONTAINER_OF(job, struct run, job);
    if (end_round(run))
        run->finished(run);
}

static void next_round(struct task *task) {
    struct run *run = CONTAINER_OF(task, struct run, next_round);
    run->between_rounds = false;
    if (start_round(run))
        run->finished(run);
}

bool run_start(struct run *run, struct request *request) {
    run->request = request;
    run->job.done = job_done;
    run->next_round.run = next_round;
    return start_round(run);
}

void run_cancel(struct run *run) {
    if (!run->request)
        return;
    backend_cancel(run->request->worker->backend, &run->job);
    if (run->between_rounds)
        loop_cancel(run->request->worker->loop, &run->next_round);
    run->between_rounds = false;
}
