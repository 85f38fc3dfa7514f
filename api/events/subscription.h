// A subscription is a source of events that takes nothing from others: a live read, a follower of a
// stream, a channel, or /watch. A response carries one of them, or for GET /events, many by name.
// It pulls their events in turn, and only as fast as the client reads.
#pragma once

#include "api/http/events.h"
#include "api/state/worker.h"
#include "base/stream_id.h"

struct subscription;

struct subscription_type {
    // Called until it returns true, each time that it is woken. The response begins when all have
    // started, so this finds what must be known by then, and sends nothing. May be NULL.
    bool (*start)(struct subscription *subscription);
    // Sends at most one event. After false it is not called until the subscription is woken.
    bool (*pull)(struct subscription *subscription);
    // Called on a wake-up, even if the client is not reading. May be NULL.
    void (*check)(struct subscription *subscription);
    // The last call. The subscription must not be woken after it.
    void (*stop)(struct subscription *subscription);
};

// The first member of each type's own struct.
struct subscription {
    struct task woken; // any thread may post it to the worker's loop
    struct worker *worker;
    // For a stream: the ID to resume after. It is set from Last-Event-ID before `start`.
    struct stream_id position;
    uint32_t position_tag; // not 0 if it can resume: a hash of what it follows
    bool has_position;

    // The rest is private.
    bool started : 1, is_ready : 1, is_failing : 1, ended : 1, awaits_commit : 1;
    uint8_t first_problem; // an enum problem that came before the response began
    const char *first_detail;
    const struct subscription_type *type;
    struct subscription_set *set;
    struct subscription *next;
    TAILQ_ENTRY(subscription) in_ready;
    const char *name; // NULL if the response has no other
};

// For a route's `subscribe`. `size` is of the type's own struct, which is zeroed.
void *subscription_new(struct request *request, const struct subscription_type *type, size_t size);

// For `pull`.

// A data event. `json` lies in `owner`, or that is NULL. With `moved`, it tells the new position.
void subscription_send(struct subscription *subscription, struct shared_bytes *owner,
                       struct slice json, bool moved);
// A built-in event, whose members go between this and subscription_finish_own_event.
struct json_writer *subscription_begin_own_event(struct subscription *subscription,
                                                 const char *event, bool moved);
void subscription_finish_own_event(struct subscription *subscription);
// Tells the position without an event.
void subscription_send_position(struct subscription *subscription);
// Whether what is at this position of the log may be sent. If not, it is woken when it may.
bool subscription_is_committed(struct subscription *subscription, uint64_t position);
// The response, for a subscription that is alone in it.
struct events *subscription_events(const struct subscription *subscription);

// Sends a problem. That ends a response that has no other subscription. Among others, one that is
// not `final` goes on, and counts as failing until its next data event or subscription_recover.
void subscription_fail(struct subscription *subscription, enum problem problem, struct slice detail,
                       bool final);
void subscription_recover(struct subscription *subscription);

// For whoever serves the request.

struct subscription_set *subscription_set_new(struct exchange *exchange);
// `name` is copied, and its `data` is NULL for the only one.
void subscription_set_add(struct subscription_set *set, struct subscription *subscription,
                          struct slice name);
// Stands in for one that could not be made.
void subscription_set_add_failure(struct subscription_set *set, const struct request *failed,
                                  struct slice name);
// Answers the request, also if that has failed meanwhile.
void subscription_set_serve(struct subscription_set *set);

// Serves the request as the one subscription that `subscribe` makes of it.
void subscription_serve_with(struct exchange *exchange,
                             struct subscription *(*subscribe)(struct request *request));
// The same, with its route's `subscribe`.
void subscription_serve(struct exchange *exchange);
