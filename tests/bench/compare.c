// Costs that are measured on one server after another. race.c has those that take turns.
#include <math.h>
#include <stdio.h>

#include "tests/bench/row.h"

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
