// Confirms that replicas have the writes of one connection.
//
// WAIT blocks its connection, so writes go in groups: those of one turn of the loop, then one WAIT.
// While it runs, the owner holds back further commands, and they become the next group.
#pragma once

#include "api/backend/upstream/topology.h"

// A write that the primary has answered.
struct unconfirmed_write {
    // `error` is NULL once it is confirmed.
    void (*done)(struct unconfirmed_write *write, const char *error);
    TAILQ_ENTRY(unconfirmed_write) siblings;
};

struct replica_wait {
    struct link *link;
    struct topology *topology;
    // Asked afresh as the wait goes on, since a replica may be declared dead meanwhile.
    struct write_quorum (*quorum)(struct replica_wait *wait);
    // The link takes commands again.
    void (*ended)(struct replica_wait *wait);

    // Only these functions change the rest.
    bool is_running; // nothing else may be sent on the link
    bool is_scheduled;
    bool lacks_marker; // the node has refused it, for a reason that another attempt can avoid
    int slot;          // one that the node has, or negative
    struct task start;
    int64_t deadline_ns;
    size_t awaited;
    struct write_quorum reached;
    struct failure refusal;
    TAILQ_HEAD(, unconfirmed_write) writes;
};

// Set the first four members before.
void replica_wait_init(struct replica_wait *wait);
// Before sending a write: makes the WAIT follow it in the same packet. False if it needs none.
bool replica_wait_schedule(struct replica_wait *wait, int slot);
// On a write's reply. Returns false if it has nothing to wait for; then `done` is not called.
bool replica_wait_add(struct replica_wait *wait, struct unconfirmed_write *write, int slot);
// When the link has closed.
void replica_wait_abort(struct replica_wait *wait, const char *why);
