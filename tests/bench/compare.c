// Costs that are measured on one server after another. race.c has those that take turns.
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/row.h"

#define SETTLING_US 1500000

static void send_fills(const struct row *row, const struct server *server) {
    for (size_t i = 0; i < MOST_FILLS && row->fills[i].count; i++)
        load_fill(server, row->fills[i].count, row->fills[i].pattern);
}

void row_start_server(const struct row *row, enum server_kind kind, struct server *server) {
    *server = (struct server){kind, row->durable};
    server_start(server, NULL);
    send_fills(row, server);
}

bool row_has_two_peers(const struct row *row) {
    return row->peer == REDIS && !row->redis_only && server_installed(VALKEY);
}

void compare_cost(const struct row *row, double (*cost)(const struct row *, enum server_kind),
                  const char *unit, const char *remark) {
    struct result result = {server_name(REDIS), unit, cost(row, STRUCTD), cost(row, REDIS)};
    double valkey = row_has_two_peers(row) ? cost(row, VALKEY) : INFINITY;
    if (valkey < result.theirs) {
        result.peer = server_name(VALKEY);
        result.theirs = valkey;
    }
    snprintf(result.remark, sizeof result.remark, "%s", remark);
    report(row, &result);
}

static double bytes_per_item(const struct row *row, enum server_kind kind) {
    struct server server = {kind};
    server_start(&server, NULL);
    size_t before = server_resident_bytes(&server);
    send_fills(row, &server);
    usleep(SETTLING_US);
    // A peer would give its free pages back within seconds, so they are not held against it.
    if (kind != STRUCTD)
        resp_client_run(&server.admin, SLICE_LIST(SLICE("MEMORY"), SLICE("PURGE")));
    double grown = (double)server_resident_bytes(&server) - (double)before;
    server_close(&server);
    return grown / (double)(row->items ?: row->fills[0].count);
}

void compare_memory(const struct row *row) {
    struct result result = {server_name(REDIS), "B", bytes_per_item(row, STRUCTD),
                            bytes_per_item(row, REDIS)};
    if (server_installed(VALKEY)) {
        double valkey = bytes_per_item(row, VALKEY);
        snprintf(result.remark, sizeof result.remark, "Redis %.1f, Valkey %.1f", result.theirs,
                 valkey);
        result.peer = server_name(valkey < result.theirs ? VALKEY : REDIS);
        result.theirs = MIN(valkey, result.theirs);
    } else {
        snprintf(result.remark, sizeof result.remark, "VALKEY_SERVER is not set");
    }
    report(row, &result);
}
