// A feed is one read that any number of clients follow, on any workers. It is run again when its
// keys have changed and a reader wants the next result, and all readers share that one rendering.
// The worker that opened it runs it.
#pragma once

#include "api/rest/request.h"
#include "api/state/worker.h"
#include "base/shared_bytes.h"

// Makes the request that a feed stands for, as route_find and params_read would.
typedef void feed_preparer(struct request *request, struct slice id, size_t hint);

// All of it is borrowed only during the call that takes it.
struct feed_spec {
    feed_preparer *prepare;
    struct slice id; // readers that give the same `prepare` and `id` share a feed
    const struct slice *keys;
    size_t key_count;
    size_t hint;            // the first reader's is used
    int32_t interval_ms;    // between runs; the readers' least is used
    bool rereads_at_expiry; // run it again when something expires, without waiting for the sweep
};

struct feed_reader {
    struct worker *worker;
    struct task *woken; // posted when feed_take has something, after it had nothing

    // The rest is private, and zero at first.
    struct feed *feed;
    LIST_ENTRY(feed_reader) siblings; // while it waits
    uint64_t run;                     // it takes only the results of later runs
    uint64_t digest;                  // of the result that it took last
    bool waits, is_new;
};

struct feed_result {
    enum problem problem;
    struct shared_bytes *body; // the caller's to release; the detail, if there is a problem
};

struct feeds *feeds_new(struct quota *quota);
// Once the workers have stopped, and before their backends are freed. It may be NULL.
void feeds_free(struct feeds *feeds);

// A new reader's first result is read after this call. One that has a feed leaves it, and gets
// nothing that was read before its last result was.
void feed_join(struct feed_reader *reader, const struct feed_spec *spec);
// `woken` is not posted after this. Does nothing if the reader has no feed.
void feed_leave(struct feed_reader *reader);
// The latest result, unless the reader has had an equal one last.
bool feed_take(struct feed_reader *reader, struct feed_result *result);
