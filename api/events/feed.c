#include "api/events/feed.h"

#include "api/http/exchange.h"
#include "base/digest.h"
#include "base/memory.h"

// How soon a feed runs again after a temporary failure. It also polls an upstream's stream this
// often, because no notification tells when one of its groups changes.
#define RETRY_MS 1000
#define NO_ROOM "Clients hold too much of --max-buffered for this read."

struct feeds {
    pthread_mutex_t lock; // guards the rest, and what the feeds and their readers share
    struct ordered all;
    uint64_t runs;
    struct quota *quota;
};

struct feed {
    struct ordered_node node;
    feed_preparer *prepare;
    struct slice id;
    struct worker *owner;
    struct task advance;

    // Under the lock.
    LIST_HEAD(, feed_reader) waiting;
    struct feed_result result;
    uint64_t digest;
    uint64_t result_run, latest_run; // runs are numbered, across all feeds, as they begin
    uint32_t readers;
    int32_t interval_ms;
    bool is_stale;  // its keys have changed since the latest run began
    bool is_urgent; // a new reader needs a run, whatever the interval

    // The owner's.
    bool rereads_at_expiry;
    uint32_t hint;
    struct observer observer;
    struct timer timer;
    int64_t ran_ns, stale_at_ns; // the latter is 0 for never
    struct query *query;         // while it runs
    struct slice keys[];         // followed by their bytes, and the ID's
};

// Exists only during a run, so that an idle feed is small.
struct query {
    struct feed *feed;
    struct run run;
    struct request request;
    struct arena arena;
    struct buffer body;
};

static struct feeds *feeds_of(const struct worker *worker) {
    return worker->server->feeds;
}

static bool has_new_result(const struct feed *feed, const struct feed_reader *reader) {
    return feed->result_run > reader->run && (reader->is_new || reader->digest != feed->digest);
}

static void stop_waiting(struct feed_reader *reader) {
    if (reader->waits)
        LIST_REMOVE(reader, siblings);
    reader->waits = false;
}

// Running, on the owner's thread.

static void free_query(struct feed *feed) {
    struct query *query = feed->query;
    run_cancel(&query->run);
    request_release(&query->request);
    reply_free(&query->run.job.unit.reply);
    arena_free(&query->arena);
    buffer_free(&query->body);
    memory_free_scratch(query);
    feed->query = NULL;
}

static void mark_stale_after(struct feed *feed, int64_t milliseconds) {
    int64_t at = clock_monotonic_ns() + MIN(milliseconds, INT32_MAX) * NS_PER_MS;
    if (!feed->stale_at_ns || at < feed->stale_at_ns)
        feed->stale_at_ns = at;
}

static void end_run(struct feed *feed) {
    free_query(feed);
    loop_post(feed->owner->loop, &feed->advance);
}

// A key is still there in the millisecond of its deadline.
static void note_expiry(struct feed *feed, int64_t left_ms) {
    if (left_ms >= 0)
        mark_stale_after(feed, left_ms + 1);
}

static void ttls_read(struct job *job) {
    struct feed *feed = CONTAINER_OF(job, struct query, run.job)->feed;
    for (const struct step *step = job->unit.steps.first; step && job->unit.outcome == UNIT_DONE;
         step = step->next) {
        struct reply_item ttl = reply_peek(step_reply(&job->unit, step));
        note_expiry(feed, ttl.kind == REPLY_INTEGER ? ttl.integer : -1);
    }
    end_run(feed);
}

// The sweep may lag behind a deadline, so the feed sets its own timer. Ends the run.
static void find_next_expiry(struct feed *feed) {
    struct backend *backend = feed->owner->backend;
    if (backend->next_expiry) {
        note_expiry(feed, backend->next_expiry(backend, &feed->observer));
        end_run(feed);
        return;
    }
    if (feed->query->request.route->type == TYPE_STREAM)
        mark_stale_after(feed, RETRY_MS);
    struct job *job = &feed->query->run.job;
    unit_reset(&job->unit);
    job->done = ttls_read;
    for (size_t i = 0; i < feed->observer.key_count; i++)
        UNIT_ADD(&job->unit, "PTTL", feed->keys[i]);
    if (backend_submit(backend, job))
        ttls_read(job);
}

static void publish(struct feed *feed, enum problem problem, struct slice body) {
    struct feeds *feeds = feeds_of(feed->owner);
    uint64_t digest = digest_keyed(body) + problem;
    struct feed_result result = {problem}, replaced = {0};
    if (!feed->result.body || digest != feed->digest) {
        if (!problem && !quota_fits(feeds->quota, 0, body.len)) {
            publish(feed, PROBLEM_UNAVAILABLE, SLICE(NO_ROOM));
            return;
        }
        result.body = shared_bytes_new(feeds->quota, body);
        replaced = feed->result;
    }
    pthread_mutex_lock(&feeds->lock);
    if (result.body)
        feed->result = result;
    feed->digest = digest;
    feed->result_run = feed->latest_run;
    for (struct feed_reader *reader = LIST_FIRST(&feed->waiting), *next; reader; reader = next) {
        next = LIST_NEXT(reader, siblings);
        if (has_new_result(feed, reader)) {
            stop_waiting(reader);
            loop_post(reader->worker->loop, reader->woken);
        }
    }
    pthread_mutex_unlock(&feeds->lock);
    shared_bytes_release(replaced.body);
}

static void query_finished(struct run *run) {
    struct query *query = CONTAINER_OF(run, struct query, run);
    struct request *request = &query->request;
    struct feed *feed = query->feed;
    request_finish(request);
    publish(feed, request->problem,
            request->problem ? request->detail : buffer_slice(&query->body));
    bool retries = problem_is_temporary(feed->result.problem);
    if (retries)
        mark_stale_after(feed, RETRY_MS);
    if (feed->rereads_at_expiry && !retries)
        find_next_expiry(feed);
    else
        end_run(feed);
}

// The request has no access of its own: each reader's was checked before it joined.
static void start_run(struct feed *feed) {
    struct backend *backend = feed->owner->backend;
    backend->observe(backend, &feed->observer);
    struct query *query = feed->query = memory_resize_scratch(NULL, sizeof *query);
    *query =
        (struct query){feed,
                       {.job.unit.arena = &query->arena, .finished = query_finished},
                       {feed->owner, &query->arena, &query->run.job.unit, {&query->body}, GET}};
    feed->prepare(&query->request, feed->id, feed->hint);
    if (run_start(&query->run, &query->request))
        query_finished(&query->run);
}

// It has been taken out of the set.
static void feed_free(struct feed *feed) {
    struct worker *owner = feed->owner;
    if (feed->query)
        free_query(feed);
    owner->backend->stop_observing(owner->backend, &feed->observer);
    loop_cancel(owner->loop, &feed->observer.changed);
    loop_cancel(owner->loop, &feed->advance);
    loop_stop_timer(owner->loop, &feed->timer);
    shared_bytes_release(feed->result.body);
    quota_free(feeds_of(owner)->quota, feed);
}

// Frees the feed, runs it, or sets its timer.
static void advance(struct feed *feed, bool changed) {
    struct feeds *feeds = feeds_of(feed->owner);
    int64_t now = clock_monotonic_ns();
    if (feed->stale_at_ns && feed->stale_at_ns <= now) {
        feed->stale_at_ns = 0;
        changed = true;
    }
    pthread_mutex_lock(&feeds->lock);
    feed->is_stale |= changed;
    int64_t allowed = feed->is_urgent ? now : feed->ran_ns + feed->interval_ms * NS_PER_MS;
    bool is_unused = !feed->readers;
    bool is_wanted =
        !feed->query && (feed->is_urgent || (feed->is_stale && !LIST_EMPTY(&feed->waiting)));
    bool runs = is_wanted && allowed <= now;
    if (is_unused) {
        ordered_remove(&feeds->all, &feed->node);
    } else if (runs) {
        feed->is_stale = feed->is_urgent = false;
        feed->latest_run = ++feeds->runs;
    }
    pthread_mutex_unlock(&feeds->lock);

    if (is_unused) {
        feed_free(feed);
    } else if (runs) {
        feed->ran_ns = now;
        feed->stale_at_ns = 0;
        start_run(feed);
    } else if (is_wanted || feed->stale_at_ns) {
        int64_t due = is_wanted ? allowed : feed->stale_at_ns;
        loop_start_timer(feed->owner->loop, &feed->timer, howmany(due - now, NS_PER_MS));
    }
}

static void advance_posted(struct task *task) {
    advance(CONTAINER_OF(task, struct feed, advance), false);
}

static void timer_fired(struct timer *timer) {
    advance(CONTAINER_OF(timer, struct feed, timer), false);
}

static void keys_changed(struct task *task) {
    advance(CONTAINER_OF(task, struct feed, observer.changed), true);
}

// Reading, on any worker.

static int compare_feed(const void *key, const struct ordered_node *node) {
    const struct feed_spec *spec = key;
    const struct feed *feed = CONTAINER_OF(node, struct feed, node);
    if (spec->prepare != feed->prepare)
        return (uintptr_t)spec->prepare < (uintptr_t)feed->prepare ? -1 : 1;
    return slice_compare(spec->id, feed->id);
}

static struct slice copy_to(char **end, struct slice bytes) {
    struct slice copy = {*end, bytes.len};
    *end = slice_copy_to(*end, bytes);
    return copy;
}

static struct feed *feed_new(struct worker *owner, const struct feed_spec *spec) {
    size_t size = sizeof(struct feed) + spec->id.len + spec->key_count * sizeof(struct slice) +
                  slices_len(spec->keys, spec->key_count);
    struct feed *feed = quota_alloc(feeds_of(owner)->quota, size);
    *feed = (struct feed){.prepare = spec->prepare,
                          .owner = owner,
                          .advance = {advance_posted},
                          .interval_ms = spec->interval_ms,
                          .rereads_at_expiry = spec->rereads_at_expiry,
                          .hint = (uint32_t)spec->hint,
                          .observer = {{keys_changed}, feed->keys, spec->key_count},
                          .timer = {timer_fired}};
    char *end = (char *)(feed->keys + spec->key_count);
    for (size_t i = 0; i < spec->key_count; i++)
        feed->keys[i] = copy_to(&end, spec->keys[i]);
    feed->id = copy_to(&end, spec->id);
    ordered_insert(&feeds_of(owner)->all, &feed->node, spec, compare_feed);
    return feed;
}

static void leave(struct feed_reader *reader) {
    stop_waiting(reader);
    if (--reader->feed->readers == 0)
        loop_post(reader->feed->owner->loop, &reader->feed->advance);
    reader->feed = NULL;
}

void feed_join(struct feed_reader *reader, const struct feed_spec *spec) {
    struct feeds *feeds = feeds_of(reader->worker);
    pthread_mutex_lock(&feeds->lock);
    struct feed *feed =
        ORDERED_ITEM(ordered_find(&feeds->all, spec, compare_feed), struct feed, node);
    if (!feed)
        feed = feed_new(reader->worker, spec);
    feed->readers++;
    feed->interval_ms = MIN(feed->interval_ms, spec->interval_ms);
    if (reader->feed) {
        leave(reader);
    } else {
        reader->run = feeds->runs;
        reader->worker->server->connections->feed_readers++;
    }
    if (feed->latest_run <= reader->run && !feed->is_urgent) {
        feed->is_urgent = true;
        loop_post(feed->owner->loop, &feed->advance);
    }
    reader->feed = feed;
    reader->is_new = true;
    pthread_mutex_unlock(&feeds->lock);
}

void feed_leave(struct feed_reader *reader) {
    if (!reader->feed)
        return;
    struct feeds *feeds = feeds_of(reader->worker);
    pthread_mutex_lock(&feeds->lock);
    leave(reader);
    pthread_mutex_unlock(&feeds->lock);
    reader->worker->server->connections->feed_readers--;
}

bool feed_take(struct feed_reader *reader, struct feed_result *result) {
    struct feeds *feeds = feeds_of(reader->worker);
    struct feed *feed = reader->feed;
    pthread_mutex_lock(&feeds->lock);
    bool takes = has_new_result(feed, reader);
    if (takes) {
        stop_waiting(reader);
        *result = feed->result;
        shared_bytes_retain(result->body);
        reader->run = feed->result_run;
        reader->digest = feed->digest;
        reader->is_new = false;
    } else if (!reader->waits) {
        if (feed->is_stale && LIST_EMPTY(&feed->waiting))
            loop_post(feed->owner->loop, &feed->advance);
        LIST_INSERT_HEAD(&feed->waiting, reader, siblings);
        reader->waits = true;
    }
    pthread_mutex_unlock(&feeds->lock);
    return takes;
}

struct feeds *feeds_new(struct quota *quota) {
    struct feeds *feeds = memory_alloc(sizeof *feeds);
    *feeds = (struct feeds){.lock = PTHREAD_MUTEX_INITIALIZER, .quota = quota};
    return feeds;
}

void feeds_free(struct feeds *feeds) {
    for (struct ordered_node *node; feeds && (node = feeds->all.last);) {
        ordered_remove(&feeds->all, node);
        feed_free(CONTAINER_OF(node, struct feed, node));
    }
    memory_free(feeds);
}
