// The kinds of measurement that most rows use.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/row.h"

#define ROUNDS 15
#define DEFAULT_SECONDS 3
#define WARM_UP_SHARE 0.1
#define SETTLING_US 1500000
#define GROWTH 100

static void send_fills(const struct row *row, const struct server *server) {
    for (size_t i = 0; i < MOST_FILLS && row->fills[i].count; i++)
        load_fill(server, row->fills[i].count, row->fills[i].pattern);
}

void row_start_server(const struct row *row, enum server_kind kind, struct server *server) {
    *server = (struct server){kind, row->durable};
    server_start(server, NULL);
    send_fills(row, server);
}

static struct load *open_load(const struct row *row, const struct server *server, bool is_peer) {
    struct work work = is_peer && row->peer_work.pattern ? row->peer_work : row->work;
    bool http = pattern_is_http(row->work.pattern);
    return load_open(server, work, row->connections ?: http ? 64 : 4, row->depth ?: http ? 1 : 32);
}

// One turn of each side, the second straight after the first.
struct round {
    struct speed sides[2];
};

static double ratio_of(const struct round *round) {
    return round->sides[1].cpu_us / round->sides[0].cpu_us;
}

static int compare_ratios(const void *a, const void *b) {
    return (ratio_of(a) > ratio_of(b)) - (ratio_of(a) < ratio_of(b));
}

// Reports structd on the first row against `peer` on the second.
static void race(const struct row *const rows[2], enum server_kind peer, const char *peer_name) {
    double seconds = rows[0]->seconds > 0 ? rows[0]->seconds : DEFAULT_SECONDS;
    struct server servers[2];
    struct load *loads[2];
    struct round rounds[ROUNDS];
    for (size_t side = 0; side < 2; side++) {
        enum server_kind kind = rows[side]->upstream ? FRONT_END : STRUCTD;
        row_start_server(rows[side], side ? peer : kind, &servers[side]);
        loads[side] = open_load(rows[side], &servers[side], side);
        load_run(loads[side], seconds * WARM_UP_SHARE, 0);
    }
    for (size_t i = 0; i < ROUNDS; i++)
        for (size_t side = 0; side < 2; side++)
            rounds[i].sides[side] = load_run(loads[side], seconds / ROUNDS, 0);
    for (size_t side = 0; side < 2; side++) {
        load_close(loads[side]);
        server_close(&servers[side]);
    }
    qsort(rounds, ROUNDS, sizeof *rounds, compare_ratios);
    struct speed ours = rounds[ROUNDS / 2].sides[0], theirs = rounds[ROUNDS / 2].sides[1];
    struct result result = {peer_name, "us", ours.cpu_us, theirs.cpu_us};
    snprintf(result.remark, sizeof result.remark, "%.0f, %.0f op/s; p99 %.2f, %.2f ms",
             ours.per_second, theirs.per_second, ours.p99_us / 1e3, theirs.p99_us / 1e3);
    report(rows[0], &result);
}

void compare_speed(const struct row *row) {
    race((const struct row *[]){row, row}, row->peer, server_name(row->peer));
}

void compare_growth(const struct row *row) {
    struct row large = *row;
    for (size_t i = 0; i < MOST_FILLS; i++)
        large.fills[i].count *= GROWTH;
    large.work.operations *= GROWTH;
    race((const struct row *[]){&large, row}, STRUCTD, "1/100");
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
