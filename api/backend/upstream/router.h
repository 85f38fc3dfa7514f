// Takes commands to the node that has their slot, and follows redirections. One for each worker.
// It sends a command again only when the upstream has said that it did not run.
#pragma once

#include "api/backend/upstream/replica_wait.h"

enum { ANY_SLOT = -1, ONE_PRIMARY = -2 };

struct destination {
    int slot;       // or one of the above
    size_t primary; // for ONE_PRIMARY, its index in the slot map
    // Writes have their own connection, so that reads do not queue behind a WAIT. A read that must
    // stay in order with writes goes on it too.
    bool with_writes;
    bool in_resp3;
};

// Commands that go to one node together.
struct node_request {
    // Gets the last command's reply, or an error that begins with UNAVAILABLE. It is never called
    // from within node_request_send.
    void (*done)(struct node_request *request, const struct resp_value *reply);
    struct router *router;
    struct destination to;
    bool has_user_script;      // whose own error may look like a redirection
    bool will_confirm;         // node_request_confirm is likely to follow
    struct link_limits limits; // reset to zero before `done` is called

    // Private, and zero at first.
    struct node_connection *connection;
    struct buffer commands;
    size_t count, awaited, redirections;
    bool asking; // it is following an ASK redirection, so ASKING goes first
    int64_t deadline_ns;
    struct buffer error; // a redirection, or why the request failed
    TAILQ_ENTRY(node_request) siblings;
};

struct router *router_new(struct topology *topology, struct loop *loop);
// Fails the requests that are left.
void router_free(struct router *router);
bool router_is_idle(const struct router *router);
bool router_is_cluster(const struct router *router);
size_t router_primary_count(struct router *router);

void node_request_add(struct node_request *request, const struct slice *argv, size_t argc);
// The same, from `argc` arguments that are already encoded as RESP, in any number of pieces.
void node_request_add_written(struct node_request *request, size_t argc, const struct slice *pieces,
                              size_t piece_count);
// The request is empty again when `done` is called, and holds no memory.
void node_request_send(struct node_request *request);
// Waits until replicas have what the request wrote, and returns as replica_wait_add does. Call it
// from within `done`, for a request `with_writes` that the node has answered.
bool node_request_confirm(struct node_request *request, struct unconfirmed_write *write);
// These two are for the `done` of a write that the replicas did not confirm. If its connection is
// still open, send_next sends `request` on it, ahead of the commands that queued during the WAIT.
bool node_request_is_connected(const struct node_request *request);
void node_request_send_next(struct node_request *request, const struct node_request *unconfirmed);
