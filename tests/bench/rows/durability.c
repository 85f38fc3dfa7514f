// Restarts, snapshots and expiry. Both servers sync every write, so Redis's snapshot is the rewrite
// of its append-only file, which it loads as it does an RDB file.
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/notice.h"
#include "base/thread.h"
#include "tests/bench/row.h"

#define RESTARTS 3
#define POLL_US 2000
#define MEMORY_POLL_US 100000
#define SECONDS_OF_SNAPSHOTS 4
#define CONNECTIONS 16
#define HEAVY_COMMANDS 60
#define EXPIRING_KEYS 1000
#define TTL_MS 500

static double redis_info(struct server *redis, const char *field) {
    struct slice info =
        reply_peek(resp_client_run(&redis->admin, SLICE_LIST(SLICE("INFO"), SLICE("persistence"))))
            .bytes;
    const char *found = memmem(info.data, info.len, field, strlen(field));
    if (!found)
        notice_fatal("Redis's INFO has no %s", field);
    return strtod(found + strlen(field), NULL);
}

static bool redis_is_rewriting(struct server *redis) {
    return redis_info(redis, "aof_rewrite_in_progress:") > 0;
}

static void take_snapshot(struct server *server) {
    if (server->kind == STRUCTD) {
        load_fill(server, 1, "POST /admin/snapshot");
        return;
    }
    while (redis_is_rewriting(server))
        usleep(POLL_US);
    load_fill(server, 1, "BGREWRITEAOF");
    while (redis_is_rewriting(server))
        usleep(POLL_US);
}

static int64_t key_count(struct server *server) {
    struct reply_item keys;
    while ((keys = reply_peek(resp_client_run(&server->admin, SLICE_LIST(SLICE("DBSIZE"))))).kind ==
               REPLY_ERROR &&
           slice_starts_with(keys.bytes, SLICE("LOADING")))
        usleep(POLL_US);
    return keys.kind == REPLY_INTEGER ? keys.integer : -1;
}

static double kill_and_restart_ms(const struct row *row, struct server *server) {
    server_halt(server, SIGKILL);
    int64_t start = clock_monotonic_ns();
    server_resume(server, NULL);
    if ((uint64_t)key_count(server) != row->items)
        notice_fatal("%s did not load every key", server_name(server->kind));
    return (double)(clock_monotonic_ns() - start) / 1e6;
}

static double restart_ms(const struct row *row, enum server_kind kind) {
    struct server server;
    row_start_server(row, kind, &server);
    take_snapshot(&server);
    double best = INFINITY;
    for (size_t i = 0; i < RESTARTS; i++)
        best = fmin(best, kill_and_restart_ms(row, &server));
    server_close(&server);
    return best;
}

// With only the snapshots that each server takes by itself.
static double replay_ms(const struct row *row, enum server_kind kind) {
    struct server server;
    row_start_server(row, kind, &server);
    for (size_t i = 0; i < HEAVY_COMMANDS; i++)
        load_fill(&server, 1, row->work.pattern);
    double took = kill_and_restart_ms(row, &server);
    server_close(&server);
    return took;
}

static void compare_replay(const struct row *row) {
    compare_cost(row, replay_ms, "ms", "elapsed, after kill -9");
}

// From the last deadline until the last of those keys has gone, with nobody reading them.
static double expiry_ms(const struct row *row, enum server_kind kind) {
    struct server server;
    row_start_server(row, kind, &server);
    load_fill(&server, EXPIRING_KEYS, row->work.pattern);
    int64_t deadline = clock_monotonic_ns() + TTL_MS * NS_PER_MS;
    while ((uint64_t)key_count(&server) > row->items)
        usleep(POLL_US);
    int64_t late = clock_monotonic_ns() - deadline;
    server_close(&server);
    return (double)MAX(late, 1) / 1e6;
}

static void compare_expiry(const struct row *row) {
    compare_cost(row, expiry_ms, "ms", "elapsed, until the last is freed");
}

static void compare_restart(const struct row *row) {
    compare_cost(row, restart_ms, "ms", "elapsed, on one core, files cached");
}

struct snapshotter {
    struct server *server;
    _Atomic bool stop;
    size_t taken, peak_bytes;
};

static void *snapshot_again_and_again(void *argument) {
    struct snapshotter *snapshotter = argument;
    for (; !snapshotter->stop; snapshotter->taken++)
        take_snapshot(snapshotter->server);
    return NULL;
}

static void *watch_memory(void *argument) {
    struct snapshotter *snapshotter = argument;
    for (; !snapshotter->stop; usleep(MEMORY_POLL_US)) {
        size_t bytes = server_resident_bytes(snapshotter->server);
        snapshotter->peak_bytes = MAX(snapshotter->peak_bytes, bytes);
    }
    return NULL;
}

struct under_snapshots {
    enum server_kind kind;
    struct speed speed;
    double memory_growth;
    size_t taken;
};

static struct under_snapshots write_under_snapshots(const struct row *row, enum server_kind kind) {
    struct server server;
    row_start_server(row, kind, &server);
    take_snapshot(&server);
    size_t before = server_resident_bytes(&server);
    struct load *load = load_open(&server, row->work, CONNECTIONS, 1);
    struct snapshotter snapshotter = {&server};
    pthread_t threads[] = {thread_start("snapshots", snapshot_again_and_again, &snapshotter),
                           thread_start("memory", watch_memory, &snapshotter)};
    struct speed speed = load_run(load, SECONDS_OF_SNAPSHOTS, 0);
    snapshotter.stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    double copied = kind == STRUCTD ? 0 : redis_info(&server, "aof_last_cow_size:");
    load_close(load);
    server_close(&server);
    return (struct under_snapshots){
        kind, speed, ((double)snapshotter.peak_bytes + copied) / (double)before, snapshotter.taken};
}

static void compare_under_snapshots(const struct row *row) {
    struct under_snapshots ours = write_under_snapshots(row, STRUCTD);
    struct under_snapshots theirs = write_under_snapshots(row, REDIS);
    if (row_has_two_peers(row)) {
        struct under_snapshots valkey = write_under_snapshots(row, VALKEY);
        theirs = valkey.speed.p999_us < theirs.speed.p999_us ? valkey : theirs;
    }
    struct result result = {server_name(theirs.kind), "ms", ours.speed.p999_us / 1e3,
                            theirs.speed.p999_us / 1e3};
    snprintf(result.remark, sizeof result.remark,
             "%.0f, %.0f op/s; memory %.2fx, %.2fx; %zu, %zu snapshots", ours.speed.per_second,
             theirs.speed.per_second, ours.memory_growth, theirs.memory_growth, ours.taken,
             theirs.taken);
    report(row, &result);
}

// clang-format off
static const struct row durability[] = {
    {"restart from 3M strings", compare_restart, 2,
     {{3000000, "SET key:<i:12> value:<i:10>"}}, .durable = true, .items = 3000000},
    {"restart from 3M items of three types", compare_restart, 2,
     {{1000000, "SET key:<i:12> value:<i:10>"},
      {1000000, "ZADD board <r1000000> player:<i>"},
      {200000, "HSET user:<i> name name:<i> age <r90> city city:<r900> plan free visits <r9000>"}},
     .durable = true, .items = 1200001},
    {"restart after 60 heavy commands", compare_replay, 1,
     {{50000, "ZADD a <r1000000> a:<i>"}, {50000, "ZADD b <r1000000> b:<i>"}},
     {"ZUNIONSTORE union 2 a b"}, .durable = true, .items = 3},
    {"expiry among 1M permanent keys", compare_expiry, 1, {{1000000, "SET key:<i:12> value:<i:10>"}},
     {"SET brief:<i> value PX 500"}, .items = 1000000},
    {"p99.9 of synced SET during snapshots", compare_under_snapshots, 1,
     {{1000000, "SET key:<i:12> value:<i:10>"}}, {"SET key:<r1000000:12> value:<i:10>"},
     .durable = true},
    {"SET, synced, pipelined", compare_speed, 1, {{0}}, {"SET key:<r1000000:12> value:<i:10>"},
     .durable = true},
};
// clang-format on

REGISTER_ROWS(durability);
