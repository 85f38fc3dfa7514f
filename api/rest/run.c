#include "api/rest/run.h"

#include "api/rest/condition.h"
#include "api/rest/idempotency.h"
#include "api/state/worker.h"

// Only a condition on something that differs at each read, such as a random sample, gets this far.
#define MOST_ATTEMPTS 10000

// Each stage names the next in `run->stage`, or NULL at the end. It returns false if it has left
// the run to be continued later.
static run_stage bind_round, ask_conditions, judge_conditions, shape_round;

static bool submit(struct run *run, bool provisional, run_stage *next) {
    const struct unit *unit = &run->job.unit;
    run->stage = next;
    run->job.provisional = provisional;
    bool has_work = unit->steps.count || unit->idempotency.key.data || run->job.position;
    return !has_work || backend_submit(run->request->worker->backend, &run->job);
}

static bool yield_to_loop(struct run *run, run_stage *next) {
    run->stage = next;
    run->yielding = true;
    loop_post(run->request->worker->loop, &run->resumption);
    return false;
}

static bool bind_round(struct run *run) {
    struct request *request = run->request;
    unit_reset(request->unit);
    run->stage = NULL;
    if (!request_bind(request) ||
        (request->headers[HEADER_IDEMPOTENCY_KEY].data && !idempotency_attach(request)))
        return true;
    if (!request->conditions)
        return submit(run, run->provisional, shape_round);
    run->plan = memcpy(ARENA_NEW(request->arena, struct unit), request->unit, sizeof *run->plan);
    return ask_conditions(run);
}

static bool ask_conditions(struct run *run) {
    unit_reset(run->request->unit);
    conditions_ask(run->request, run->plan->steps);
    return submit(run, true, judge_conditions);
}

static bool judge_conditions(struct run *run) {
    struct request *request = run->request;
    struct unit *unit = request->unit;
    if (unit->outcome == UNIT_REFUSED || unit->outcome == UNIT_CANCELLED) {
        if (unit->dry_run) // the batch says which item was refused
            request_shape(request);
        else
            problem_from_unit(request, unit);
        run->stage = NULL;
        return true;
    }
    struct slice failed_condition = conditions_judge(request);
    struct steps reads = conditions_reads(unit);
    struct reply spare = run->judged;
    run->judged = unit->reply;
    *unit = *run->plan;
    unit->reply = spare;
    reply_reset(&unit->reply);

    // A failed condition still goes to the backend, which may have an idempotency record of this
    // request from when the condition held.
    unit->failed_condition = failed_condition;
    if (!failed_condition.data && reads.count) {
        for (struct step *read = reads.first; read; read = read->next)
            read->expected = reply_reader_at(&run->judged, read->mark);
        reads.last->next = unit->guards.first;
        unit->guards =
            (struct steps){reads.first, unit->guards.last ? unit->guards.last : reads.last,
                           reads.count + unit->guards.count};
    }
    run->stage = shape_round;
    run->job.provisional = run->provisional;
    return backend_submit(request->worker->backend, &run->job);
}

static bool judgement_is_stale(const struct run *run) {
    const struct unit *unit = &run->job.unit;
    return run->request->conditions && unit->outcome != UNIT_REFUSED &&
           steps_place_of(&unit->guards, unit->failed_step) &&
           !steps_place_of(&run->plan->guards, unit->failed_step);
}

static bool shape_round(struct run *run) {
    struct request *request = run->request;
    run->stage = NULL;
    if (run->job.unit.outcome == UNIT_ALREADY_RAN) // a line of a bulk load, which answers nothing
        return true;
    if (run->job.unit.outcome == UNIT_CANCELLED) // there is nobody to answer
        return true;
    if (judgement_is_stale(run)) {
        if (++run->attempts < MOST_ATTEMPTS)
            return yield_to_loop(run, ask_conditions);
        request_fail(request, PROBLEM_UNAVAILABLE,
                     "A condition read something different each of %d times. Nothing was changed.",
                     MOST_ATTEMPTS);
        return true;
    }
    request_shape(request);
    reply_promise(&request->unit->reply, 0); // it has been rendered
    return request->again && !request->problem ? yield_to_loop(run, bind_round) : true;
}

static bool proceed(struct run *run) {
    while (run->stage)
        if (!run->stage(run))
            return false;
    if (run->plan)
        reply_free(&run->judged);
    return true;
}

static void job_done(struct job *job) {
    struct run *run = CONTAINER_OF(job, struct run, job);
    struct stopwatch *watch = run->watch;
    int64_t began = clock_monotonic_ns();
    if (proceed(run))
        run->finished(run);
    if (watch)
        stopwatch_add(watch, began);
}

static void resume(struct task *task) {
    struct run *run = CONTAINER_OF(task, struct run, resumption);
    run->yielding = false;
    job_done(&run->job);
}

bool run_start(struct run *run, struct request *request) {
    run->request = request;
    run->stage = bind_round;
    run->plan = NULL;
    run->attempts = 0;
    run->job.done = job_done;
    run->resumption.run = resume;
    return proceed(run);
}

bool run_await_commit(struct run *run) {
    unit_reset(&run->job.unit);
    return submit(run, false, NULL);
}

void run_cancel(struct run *run) {
    if (!run->request)
        return;
    backend_cancel(run->request->worker->backend, &run->job);
    if (run->yielding)
        loop_cancel(run->request->worker->loop, &run->resumption);
    run->yielding = false;
    if (run->plan)
        reply_free(&run->judged);
}
