// Takes commands to the node that has their slot, and follows redirections. One for each worker.
// It sends a command again only when the upstream has said that it did not run.
#pragma once

#include "api/backend/upstream/topology.h"

enum { ANY_SLOT = -1, ONE_PRIMARY = -2 };

struct destination {
    int slot;       // or one of the above
    size_t primary; // for ONE_PRIMARY, its place in the map
};

// Commands that go to one node together.
struct errand {
    // With the last one's reply, or an error that begins with UNAVAILABLE. Never from errand_send.
    void (*done)(struct errand *errand, const redisReply *reply);
    struct router *router;
    struct destination to;
    // A user's script can answer anything: a false redirection, or arrays too deep for hiredis.
    bool has_user_script;

    // The rest is the router's, and zero at first.
    struct buffer commands; // each after its length
    size_t count, awaited, redirections;
    struct line *line;
    bool asking;
    int64_t gives_up_ns;
    struct buffer setback; // the redirection or failure that it has met
    TAILQ_ENTRY(errand) siblings;
};

struct router *router_new(struct topology *topology, struct loop *loop);
// Fails the errands that are left.
void router_free(struct router *router);
bool router_is_idle(const struct router *router);
bool router_is_cluster(const struct router *router);
size_t router_primary_count(struct router *router);

void errand_add(struct errand *errand, const struct slice *argv, size_t argc);
// The same, from `argc` arguments that are in RESP already.
void errand_add_written(struct errand *errand, size_t argc, const struct slice *pieces,
                        size_t piece_count);
// The errand is empty again when `done` is called, and holds no memory.
void errand_send(struct errand *errand);
