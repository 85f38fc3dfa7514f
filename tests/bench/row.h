// A row of the bench's table. A file under rows/ declares some, and ends with REGISTER_ROWS.
#pragma once

#include "base/registry.h"
#include "tests/bench/load.h"

#define MOST_FILLS 3

struct fill {
    uint64_t count;
    const char *pattern;
};

struct row {
    const char *name;
    // One of the compare functions below, or one that measures in its own way and calls report.
    void (*measure)(const struct row *row);
    double target; // the ratio that we aim to reach
    struct fill fills[MOST_FILLS];
    struct work work;

    // What follows has a default.
    enum server_kind peer; // the better of Redis and Valkey
    struct work peer_work; // the same as ours
    size_t connections;    // 64 over HTTP, 4 over RESP
    size_t depth;          // requests in a batch: 1 over HTTP, 32 over RESP
    double seconds;        // of load on each server, at most: 3
    bool durable;
    bool upstream;  // ours is a front end on a Redis
    uint64_t items; // that the fills add: the count of the first

    bool redis_only; // Valkey lacks the commands
    bool reuses;     // it may run on the servers of the row before, if their fills are the same
    bool redis_benchmark; // that program sends the load
};

struct row_family {
    const char *name;
    const struct row *rows;
    size_t count;
};

// The table's name is the family's.
#define REGISTER_ROWS(table)                                                                       \
    static const struct row_family table##_family = {#table, table, COUNT_OF(table)};              \
    REGISTRY_ADD(rows, table##_family)

// Server CPU for one operation. The servers take turns until the ratio is steady.
void compare_speed(const struct row *row);
// The same for structd with 100 times the fills, against itself with the fills as they are. Any
// `operations` grow likewise.
void compare_growth(const struct row *row);
// Ends the servers that those two leave running.
void race_close_servers(void);
// Any cost, measured once on structd and once on each peer.
void compare_cost(const struct row *row, double (*cost)(const struct row *, enum server_kind),
                  const char *unit, const char *remark);
// Resident bytes for one item, against the leaner of Redis and Valkey, at the median of three
// sizes.
void compare_memory(const struct row *row);

// Whether Valkey is measured beside Redis.
bool row_has_two_peers(const struct row *row);
// Starts a server and sends it the row's fills.
void row_start_server(const struct row *row, enum server_kind kind, struct server *server);

struct result {
    const char *peer;
    const char *unit; // of a cost, so that less is better: "us", "ms", "B"
    double ours, theirs;
    char remark[96];
};

// Prints a line of the table, with the ratio of their cost to ours.
void report(const struct row *row, const struct result *result);
