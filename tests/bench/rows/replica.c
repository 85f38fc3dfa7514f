// What waiting for one replica costs: a front end by default, against one with --upstream-replicas
// 0. This compares rates, not CPU. The front end and its primary share the server's core, and the
// replica, which would have a machine of its own, shares the load's.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/row.h"

#define ROUNDS 9
#define ROUND_SECONDS 0.3
#define CLIENTS 64

struct side {
    struct server server;
    struct process replica;
    struct load *load;
};

static void side_open(struct side *side, const struct row *row, const char *flag) {
    struct server *server = &side->server;
    *server = (struct server){FRONT_END};
    server_start(server, ARGUMENTS("--repl-diskless-sync-delay", "0"));
    process_open(&side->replica);
    process_start_redis(&side->replica, server_program(FRONT_END),
                        ARGUMENTS("--replicaof", "127.0.0.1", server_resp_port(server)->text));
    do
        resp_client_run(&server->admin, SLICE_LIST(SLICE("SET"), SLICE("first"), SLICE("1")));
    while (!reply_peek(resp_client_run(&server->admin,
                                       SLICE_LIST(SLICE("WAIT"), SLICE("1"), SLICE("100"))))
                .integer);
    process_stop(&server->gateway, SIGTERM);
    cores_move_to(SERVER_CORE);
    process_start_structd(
        &server->gateway, server_program(STRUCTD),
        ARGUMENTS("--threads", "1", "--upstream", server_resp_port(server)->address, flag));
    cores_move_to(LOAD_CORE);
    side->load = load_open(server, row->work, CLIENTS, 1);
    load_run(side->load, ROUND_SECONDS, 0);
}

static int compare_ratios(const void *left, const void *right) {
    const struct speed *a = left, *b = right;
    double difference = a[0].per_second / a[1].per_second - b[0].per_second / b[1].per_second;
    return (difference > 0) - (difference < 0);
}

static void compare_with_no_wait(const struct row *row) {
    struct side sides[2];
    struct speed rounds[ROUNDS][2];
    side_open(&sides[0], row, NULL);
    side_open(&sides[1], row, "--upstream-replicas=0");
    for (size_t i = 0; i < ROUNDS; i++)
        for (size_t side = 0; side < 2; side++)
            rounds[i][side] = load_run(sides[side].load, ROUND_SECONDS, 0);
    for (size_t side = 0; side < 2; side++) {
        load_close(sides[side].load);
        process_close(&sides[side].replica);
        server_close(&sides[side].server);
    }
    qsort(rounds, ROUNDS, sizeof *rounds, compare_ratios);
    const struct speed *median = rounds[ROUNDS / 2];
    struct result result = {"no wait", "us", 1e6 / median[0].per_second,
                            1e6 / median[1].per_second};
    snprintf(result.remark, sizeof result.remark, "%.0f, %.0f op/s; p99 %.2f, %.2f ms",
             median[0].per_second, median[1].per_second, median[0].p99_us / 1e3,
             median[1].p99_us / 1e3);
    report(row, &result);
}

static const struct row replica[] = {
    {"PUT, waiting for one replica", compare_with_no_wait, 0.7,
     .work = {"PUT /string/key:<r100000:12> {\"value\":\"value:<i:10>\"}", "\"ok\":true"}},
};
REGISTER_ROWS(replica);
