// A response of server-sent events. Its source works in rounds: it binds a unit, which may wait,
// and shapes the reply into events. The next round starts only once those have been sent, so a
// client that reads slowly is paused, and costs one round's memory.
#pragma once

#include "api/http/exchange.h"

struct events;

struct event_source {
    // Adds the round's steps as a route does, but the request's arena is now the round's. False if
    // there is nothing to do until events_advance is called.
    bool (*bind)(struct events *events);
    void (*shape)(struct events *events, struct reply_reader *reply);
    // May be NULL. The last call, if the source was started.
    void (*release)(struct events *events);
    bool consumes; // a round takes something that others then cannot have

    // A source that has no rounds sets these in place of `bind` and `shape`. `gather` writes the
    // events that are ready, until the response is backed up. `committed` is called when the job,
    // which the source may submit, has finished. `free` follows `release`, once the client has
    // gone.
    void (*gather)(struct events *events);
    void (*committed)(struct events *events);
    void (*free)(struct events *events);
};

// A source embeds this in its own state, which is from the request's arena.
struct events {
    struct request *request;
    struct job *job;
    struct arena round; // emptied before each

    struct exchange *exchange;
    bool open, ended; // the response has begun; nothing more may be written

    // The rest is private.
    const struct event_source *source;
    struct timer heartbeat;
    struct task next_round;
    int64_t deadline_ns; // of the request's `wait`, or 0 while none is running
    bool stopping;
};

// Call this first, with `events` zeroed. If the request has failed or is a HEAD, it is answered and
// the result is false.
bool events_accept(struct events *events, struct exchange *exchange);
// Runs the first round. If that fails, its problem is the response, with its own status.
void events_start(struct events *events, const struct event_source *source);
// Starts a round, unless one is running or the client has yet to take the last.
void events_advance(struct events *events);

// Sends the headers and the opening comment, unless that has been done.
void events_begin_response(struct events *events);

// For `bind`. Lets the unit wait, and returns for how many milliseconds, or 0 for ever. When the
// request's `wait` has passed without an event, the response ends with a `timeout`.
int64_t events_wait(struct events *events);

// For `shape`.

// An event is one JSON object, whose members go between these two. `name` is NULL for data, and
// `id` may be empty; both are the server's own text.
struct json_writer *events_begin(struct events *events, const char *name, struct slice id);
void events_finish(struct events *events);
// Whether enough has been written for one round.
bool events_are_backed_up(const struct events *events);

// Ends the response, and invites the client to come straight back.
void events_end(struct events *events);
// The same, after a `timeout` event.
void events_time_out(struct events *events);
// Ends it, and invites the client to come back in a second.
void events_end_for_now(struct events *events);
// Ends it with the problem that the request has been failed with.
void events_fail(struct events *events);
