// Where units run. Each worker has its own backend, and everything here happens on its thread.
#pragma once

#include "api/net/loop.h"
#include "engine/engine.h"

enum job_state {
    JOB_IDLE,    // not submitted, or finished
    JOB_PENDING, // will finish soon: it waits for the disk or for the upstream
    JOB_WAITING, // a blocking command waits for a key, perhaps for long
};

// A unit on its way through a backend. It may be submitted again once it is idle.
struct job {
    struct unit unit;
    // Called when a job that did not finish at once has finished.
    void (*done)(struct job *job);
    // Called just before a waiting job pops anything. On false it finishes as UNIT_CANCELLED.
    bool (*is_wanted)(struct job *job);
    // Finish without waiting for the disk. The submitter must show nothing of the reply until a
    // later unit of this job, which may be empty, has finished without this.
    bool provisional;
    // If set: called when a job that was pending has begun to wait.
    void (*waits)(struct job *job);

    // The rest is the backend's, and zero at first.
    enum job_state state;
    unsigned retries;  // since its unit first gave way to a waiter
    bool deferred;     // it has not run yet, because the disk is too far behind
    uint64_t position; // the furthest in the log that any of its units has seen
    struct backend *backend;
    struct waiter waiter;
    size_t wait_share; // of --max-buffered, for its places in the keys' queues
    struct task woken;
    struct timer timeout, recheck;
    void (*try_again)(struct job *job);
    TAILQ_ENTRY(job) siblings;
    struct upstream_job *upstream;
};

// Is told of every change to some keys, and perhaps of others.
struct observer {
    struct task changed; // posted to the backend's loop
    const struct slice *keys;
    size_t key_count;

    // The rest is the backend's, and zero at first.
    struct loop *loop;
    union {
        struct waiter waiter;
        struct blocked_client *client;
    };
};

struct backend {
    // Returns true if the job has finished; otherwise `done` is called later, never from in here.
    bool (*submit)(struct backend *backend, struct job *job);
    // `done` is not called after this. A job that was pending may have taken effect.
    void (*cancel)(struct backend *backend, struct job *job);
    // Its jobs must be idle.
    void (*free)(struct backend *backend);
    // As engine_watch and engine_stop_waiting. NULL in a backend that cannot do it.
    bool (*watch)(struct backend *backend, struct slice key, struct waiter *waiter);
    void (*unwatch)(struct backend *backend, struct waiter *waiter);
    // If set: whether the work of cancelled jobs has finished too.
    bool (*is_idle)(struct backend *backend);
    // If set: as engine_prefetch and engine_committed.
    void (*prefetch)(struct backend *backend, struct slice key, bool with_value);
    uint64_t (*committed)(struct backend *backend);
    // Call it before each read of the keys: it may have had no effect while the data was loading.
    void (*observe)(struct backend *backend, struct observer *observer);
    void (*stop_observing)(struct backend *backend, struct observer *observer);
    // If set: as engine_next_expiry.
    int64_t (*next_expiry)(struct backend *backend, const struct observer *observer);
    struct quota *buffered; // set by the worker
};

// For backends: makes `woken`, `timeout` and `recheck` each call `try_again`.
void job_init_wakeups(struct job *job, void (*try_again)(struct job *job));
void job_cancel_wakeups(struct job *job, struct loop *loop);

static inline bool backend_submit(struct backend *backend, struct job *job) {
    return backend->submit(backend, job);
}

static inline void backend_cancel(struct backend *backend, struct job *job) {
    if (job->state != JOB_IDLE)
        backend->cancel(backend, job);
}

static inline void backend_prefetch(struct backend *backend, struct slice key, bool with_value) {
    if (backend->prefetch && key.data)
        backend->prefetch(backend, key, with_value);
}

// Whether what was written at this position of the log may be shown to clients.
static inline bool backend_has_committed(struct backend *backend, uint64_t position) {
    return !backend->committed || position <= backend->committed(backend);
}
