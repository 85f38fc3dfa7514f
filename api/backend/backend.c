// The wake-ups of a blocked job, which both backends use.
#include "api/backend/backend.h"

static void woken(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, woken);
    job->try_again(job);
}

static void recheck(struct timer *timer) {
    struct job *job = CONTAINER_OF(timer, struct job, recheck);
    job->try_again(job);
}

static void timed_out(struct timer *timer) {
    struct job *job = CONTAINER_OF(timer, struct job, timeout);
    job->unit.may_wait = false;
    job->try_again(job);
}

void job_init_wakeups(struct job *job, void (*try_again)(struct job *job)) {
    job->try_again = try_again;
    job->woken.run = woken;
    job->timeout.fire = timed_out;
    job->recheck.fire = recheck;
}

void job_cancel_wakeups(struct job *job, struct loop *loop) {
    loop_cancel(loop, &job->woken);
    loop_stop_timer(loop, &job->timeout);
    loop_stop_timer(loop, &job->recheck);
}
