// Takes commands to the node that has their slot, and follows redirections. One for each worker.
// It sends a command again only when the upstream has said that it did not run.
#pragma once

#include "api/backend/upstream/topology.h"

enum { ANY_SLOT = -1, ONE_PRIMARY = -2 };

struct destination {
    int slot;       // or one of the above
    size_t primary; // for ONE_PRIMARY, its index in the slot map
};

// Commands that go to one node together.
struct node_request {
    // Gets the last command's reply, or an error that begins with UNAVAILABLE. It is
    // never called from within node_request_send.
    void (*done)(struct node_request *request, const redisReply *reply);
    struct router *router;
    struct destination to;
    // A user's script can answer anything: a false redirection, or arrays too deep for hiredis.
    bool has_user_script;

    // Private, and zero at first.
    struct buffer commands; // each after its length
    size_t count, awaited, redirections;
    struct node_connection *connection;
    bool asking;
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
// The same, from `argc` arguments that are in RESP already.
void node_request_add_written(struct node_request *request, size_t argc, const struct slice *pieces,
                              size_t piece_count);
// The request is empty again when `done` is called, and holds no memory.
void node_request_send(struct node_request *request);
