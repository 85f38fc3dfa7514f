// One request and its response on an HTTP connection. Only routes that have a `serve` function use
// this directly. All of it happens on the worker's thread.
#pragma once

#include "api/http/outbox.h"
#include "api/rest/run.h"

// The callbacks of a route that serves the exchange itself. Any may be NULL.
struct exchange_owner {
    // For a streamed body: `input` has more, or `body_complete` has been set.
    void (*body_arrived)(struct exchange *exchange);
    // Everything written to a streamed response has been taken for sending.
    void (*drained)(struct exchange *exchange);
    // The server is stopping, or the ticket has expired: end the response soon.
    void (*shut_down)(struct exchange *exchange);
    // The last call: the response is complete, or the client has gone. Free everything.
    void (*closed)(struct exchange *exchange);
};

enum exchange_phase {
    EXCHANGE_OPENED,
    EXCHANGE_READING,
    EXCHANGE_QUEUED, // in its daemon's backlog
    EXCHANGE_WORKING,
    EXCHANGE_ANSWERED,  // the response is ready to send
    EXCHANGE_STREAMING, // the same, with its body still to come
    EXCHANGE_ABANDONED,
};

struct exchange {
    struct request request;
    struct run run;
    const struct exchange_owner *owner;
    void *state;     // the owner's
    bool takes_long; // set by an owner that will not answer within milliseconds
    bool body_complete;
    bool wants_events;
    bool ticket_expired; // which is why `shut_down` was called
    size_t query_len;    // with any ticket in it
    struct stopwatch watch;

    // The rest is for api/http alone.
    enum exchange_phase phase;
    struct daemon *daemon;
    struct MHD_Connection *connection;
    struct client *client;
    struct watch hangup;
    struct timer ticket_expiry;
    struct pooled_response *pooled; // or NULL
    struct gzip *gzip;              // if the body is compressed
    size_t max_body;
    int64_t held_at;       // by clock_coarse_ns
    size_t dropped;        // bytes discarded of a refused request's body
    size_t share;          // bytes charged to --max-buffered
    struct outbox outbox;  // `output`, while streaming
    bool can_write_chunks; // itself: the response is chunked, and not encrypted
    bool held, suspended, body_paused, stream_ended, reported;
    LIST_ENTRY(exchange) siblings;
    TAILQ_ENTRY(exchange) in_backlog;

    // These keep their memory from one request to the next.
    struct arena arena;
    struct buffer input, output;
};

// Whether the same request may succeed later, with nothing changed by the client.
static inline bool problem_is_temporary(enum problem problem) {
    int status = problem ? problem_status(problem) : 0;
    return status == 429 || status == 503 || status == 507;
}

// Ends a response of events, and tells EventSource when to connect again.
#define EVENTS_RETRY_LATER "retry: 1000\n\n"

// Binds, runs and answers the request as if its route had no `serve`.
void exchange_run(struct exchange *exchange);
// Sends the request's response, or its problem.
void exchange_answer(struct exchange *exchange);

// Stops or goes on reading a streamed body.
void exchange_want_body(struct exchange *exchange, bool wanted);

// Sends the request's status and headers now. The body is whatever is added to `output`, each time
// exchange_flush is called, until exchange_end_stream.
void exchange_start_stream(struct exchange *exchange);
void exchange_flush(struct exchange *exchange);
void exchange_end_stream(struct exchange *exchange);
// The same as exchange_flush, but returns true if it could write everything at once. The owner's
// `drained` is then not called.
bool exchange_flush_now(struct exchange *exchange);
// Makes the kernel queue little for a slow client, so that it is not sent what is long out of date.
void exchange_keep_socket_short(struct exchange *exchange);
// Drops the connection, so that the client can tell that the response is incomplete. The owner's
// `closed` is called from in here.
void exchange_abandon(struct exchange *exchange);

// Adds `bytes`, which lie in `owner`, to a streamed response. A long run is not copied.
static inline void exchange_send_shared(struct exchange *exchange, struct shared_bytes *owner,
                                        struct slice bytes) {
    outbox_add_shared(&exchange->outbox, owner, bytes);
}

static inline size_t exchange_unsent(const struct exchange *exchange) {
    return outbox_unsent(&exchange->outbox);
}

static inline size_t exchange_response_len(const struct exchange *exchange) {
    return exchange->request.raw.data ? exchange->request.raw.len : exchange->output.len;
}

// Counts its buffers against --max-buffered, and returns whether they are within it.
bool exchange_hold(struct exchange *exchange);

// Whether the client is still connected. Asks the socket, which knows before the event loop does.
bool exchange_has_client(struct exchange *exchange);
