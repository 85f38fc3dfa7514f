#include "api/rest/run.h"

#include "api/rest/condition.h"
#include "api/rest/idempotency.h"
#include "api/rest/precondition.h"
#include "api/state/worker.h"

// Only a condition on something that differs at each read, such as a random sample, gets this far.
#define MAX_ATTEMPTS 10000

// Each stage names the next in `run->stage`, or NULL at the end. It returns false if it has left
// the run to be continued later.
static run_stage bind_round, ask_conditions, judge_conditions, end_wait, shape_round;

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
    int64_t wait_ms = precondition_wait_ms(request);
    run->wait_ends_ms = wait_ms ? clock_monotonic_ns() / NS_PER_MS + wait_ms : 0;
    return ask_conditions(run);
}

static bool ask_conditions(struct run *run) {
    unit_reset(run->request->unit);
    conditions_ask(run->request, run->plan->steps);
    return submit(run, true, judge_conditions);
}

// Waits until one of the reads answers otherwise. An idempotency record ends the wait at once, as a
// mismatch, since the request may have taken effect before.
static bool await_change(struct run *run, struct steps reads, int64_t wait_ms) {
    struct unit *unit = run->request->unit;
    unit_reset(unit);
    for (struct step *read = reads.first; read; read = read->next) {
        read->test = GUARD_EQUAL;
        read->expected = reply_reader_at(&run->judged, read->mark);
    }
    unit->guards = reads;
    UNIT_ADD(unit, "AWAITCHANGE", run->request->key, arena_integer(unit->arena, wait_ms));
    unit->may_wait = true;
    unit->idempotency = run->plan->idempotency;
    unit->idempotency.fingerprint++;
    unit->idempotency.takes = true;
    return submit(run, true, end_wait);
}

static bool end_wait(struct run *run) {
    if (run->job.unit.outcome != UNIT_GUARD_FAILED)
        run->wait_ends_ms = 0;
    run->stage = run->job.unit.outcome == UNIT_CANCELLED ? NULL : ask_conditions;
    return true;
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
    bool may_change = unit->outcome == UNIT_DONE;
    struct slice failed_condition = conditions_judge(request);
    struct steps reads = conditions_reads(unit);
    struct reply spare = run->judged;
    run->judged = unit->reply;
    *unit = *run->plan;
    unit->reply = spare;
    reply_reset(&unit->reply);
    int64_t wait_ms = run->wait_ends_ms ? run->wait_ends_ms - clock_monotonic_ns() / NS_PER_MS : 0;
    if (failed_condition.data && may_change && wait_ms > 0)
        return await_change(run, reads, wait_ms);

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
        if (++run->attempts < MAX_ATTEMPTS)
            return yield_to_loop(run, ask_conditions);
        request_fail(request, PROBLEM_UNAVAILABLE,
                     "A condition read something different each of %d times. Nothing was changed.",
                     MAX_ATTEMPTS);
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
    else if (job->state == JOB_WAITING && job->waits)
        job->waits(job);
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
