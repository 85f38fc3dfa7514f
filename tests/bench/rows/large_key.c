// What one large key costs other clients: the longest wait beside a snapshot, a mass expiry of
// fields or a trim with ACKED. And the cost of a rollback, which must not depend on the key's size.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/notice.h"
#include "tests/bench/row.h"

#define LONGEST_WAIT_MS 10
#define TURN_SECONDS 0.05
#define FIELD_TTL_MS_PER_MILLION 4000

struct watch {
    double longest_ms, memory_growth;
};

// server_resident_bytes walks the server's pages, which would itself make clients wait.
static double resident_pages(const struct server *server) {
    char path[64], line[128] = "";
    snprintf(path, sizeof path, "/proc/%d/statm", server->process.pid);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, sizeof line, file))
        notice_fatal("cannot read %s", path);
    fclose(file);
    return strtod(strchrnul(line, ' '), NULL);
}

// Sends the row's work from one client until `done`. The admin's output, if any, is sent as that
// begins.
static struct watch watch_until(const struct row *row, struct server *server,
                                bool (*done)(struct server *server)) {
    struct watch watch = {0};
    double before = resident_pages(server);
    struct load *load = load_open(server, row->work, 1, 1);
    bool awaits_admin = server->admin.output.len;
    resp_client_flush(&server->admin);
    do {
        double waited = load_run(load, TURN_SECONDS, 0).longest_us / 1e3;
        double growth = resident_pages(server) / before;
        watch = (struct watch){MAX(watch.longest_ms, waited), MAX(watch.memory_growth, growth)};
        if (awaits_admin)
            resp_client_receive(&server->admin);
        awaits_admin = false;
    } while (!done(server));
    load_close(load);
    return watch;
}

static void report_waits(const struct row *row, struct watch ours, const char *peer,
                         double theirs) {
    struct result result = {peer, "ms", ours.longest_ms, theirs};
    snprintf(result.remark, sizeof result.remark, "longest wait; our memory %.2fx",
             ours.memory_growth);
    report(row, &result);
}

static void compare_waits(const struct row *row,
                          struct watch (*measure)(const struct row *, enum server_kind)) {
    struct watch ours = measure(row, STRUCTD);
    report_waits(row, ours, "Redis", measure(row, REDIS).longest_ms);
}

static bool snapshot_is_done(struct server *server) {
    struct reply_reader info =
        resp_client_run(&server->admin, SLICE_LIST(SLICE("INFO"), SLICE("persistence")));
    struct slice text = reply_peek(info).bytes, busy = SLICE("rdb_bgsave_in_progress:1");
    return !memmem(text.data, text.len, busy.data, busy.len);
}

// Neither server waits for the disk, so the wait is the snapshot's doing.
static struct watch write_during_snapshot(const struct row *row, enum server_kind kind) {
    struct server server = {kind, .durable = kind == STRUCTD};
    server_start(&server, kind == STRUCTD ? ARGUMENTS("--fsync", "everysec") : NULL);
    for (size_t i = 0; i < MOST_FILLS && row->fills[i].count; i++)
        load_fill(&server, row->fills[i].count, row->fills[i].pattern);
    while (!snapshot_is_done(&server))
        usleep(10000);
    resp_encode(&server.admin.output, SLICE_LIST(SLICE("BGSAVE")));
    struct watch watch = watch_until(row, &server, snapshot_is_done);
    server_close(&server);
    return watch;
}

static void compare_snapshot(const struct row *row) {
    compare_waits(row, write_during_snapshot);
}

// Redis has no documents.
static void compare_snapshot_with_limit(const struct row *row) {
    report_waits(row, write_during_snapshot(row, STRUCTD), "limit", LONGEST_WAIT_MS);
}

static int64_t watch_ends;

static bool time_is_up(struct server *server) {
    return system_clock.now(&system_clock) > watch_ends;
}

static struct watch read_during_expiry(const struct row *row, enum server_kind kind) {
    struct server server;
    row_start_server(row, kind, &server);
    int64_t lead_ms = 500 + (int64_t)row->items * FIELD_TTL_MS_PER_MILLION / 1000000;
    int64_t deadline = system_clock.now(&system_clock) + lead_ms;
    char pattern[96];
    snprintf(pattern, sizeof pattern, "HPEXPIREAT h %lld FIELDS 100<*100> f<n><*>",
             (long long)deadline);
    load_fill(&server, row->fills[0].count, pattern);
    watch_ends = deadline + lead_ms / 2;
    struct watch watch = watch_until(row, &server, time_is_up);
    server_close(&server);
    return watch;
}

static void compare_expiry(const struct row *row) {
    compare_waits(row, read_during_expiry);
}

static struct watch add_with_backlog(const struct row *row, enum server_kind kind) {
    struct server server;
    row_start_server(row, kind, &server);
    watch_ends = system_clock.now(&system_clock) + 1000;
    struct watch watch = watch_until(row, &server, time_is_up);
    server_close(&server);
    return watch;
}

static void compare_trim(const struct row *row) {
    compare_waits(row, add_with_backlog);
}

// clang-format off
#define MEMBERS(count) {{(count) / 100, "ZADD z<*100> <r1000000000> member:<n><*>"}}
#define FIELDS(count) {{(count) / 100, "HSET h<*100> f<n> value<*>"}, {1, "HSET h kept 1"}}
#define PENDING(count)                                                                             \
    {{count, "XADD s * job <i>"}, {1, "XGROUP CREATE s g 0"},                                      \
     {(count) / 100, "XREADGROUP GROUP g c COUNT 100 STREAMS s >"}}
#define FAILING_BATCH(method, path)                                                                \
    "POST /batch {\"atomic\":true,\"requests\":["                                                  \
    "{\"method\":\"" method "\",\"path\":\"" path "\"},"                                           \
    "{\"method\":\"POST\",\"path\":\"/string/text/incr\"}]}"

static const struct row large_key[] = {
    {"ZADD during a snapshot, 1M members", compare_snapshot, 1, MEMBERS(1000000),
     {"ZADD z <r1000000000> member:<r1000000>"}},
    {"ZADD during a snapshot, 10M members", compare_snapshot, 1, MEMBERS(10000000),
     {"ZADD z <r1000000000> member:<r10000000>"}},
    {"SETBIT during a snapshot, 24 MB sparse", compare_snapshot, 1,
     {{1, "SETBIT b 4294967295 1"}, {50000, "BITFIELD b<*100> SET u1 <r4294967295> 1<*>"}},
     {"SETBIT b <r4294967295> 1"}},
    {"SETRANGE during a snapshot, 256 MB", compare_snapshot, 1,
     {{65536, "APPEND s <*256><i:16><*>"}}, {"SETRANGE s <r268435456> x"}},
    {"RPUSH, LPOP during a snapshot, 10M items", compare_snapshot, 1,
     {{100000, "RPUSH l<*100> item:<n><*>"}}, {"RPUSH l item\nLPOP l"}},
    {"XCLAIM during a snapshot, 1M pending", compare_snapshot, 1,
     {{1000000, "XADD s 1-<i> job <i>"}, {1, "XGROUP CREATE s g 0"},
      {10000, "XREADGROUP GROUP g c COUNT 100 STREAMS s >"}},
     {"XCLAIM s g d 0 1-<r1000000> JUSTID"}},
    {"XADD during a snapshot, 100,000 groups", compare_snapshot, 1,
     {{100000, "XGROUP CREATE s g<i> 0 MKSTREAM\nXGROUP CREATECONSUMER s g<i> c"}},
     {"XADD s * job <i>"}},
    {"VSETATTR during a snapshot, 50,000 vectors", compare_snapshot, 1,
     {{50000, "VADD v VALUES 32<*32> <r1000><*> m<i> EF 20"}}, {"VSETATTR v m<r50000> {\"n\":<i>}"}},
    {"JSON.INCRAT during a snapshot, 1M objects", compare_snapshot_with_limit, 1,
     {{10000, "JSON.SET d $ {\"a\":[]} NX\n"
              "JSON.ARRAPPEND d $.a<*100> {\"n\":<n>,\"text\":\"<i:80>\"}<*>"}},
     {"JSON.INCRAT d /a/<r1000000>/n 1"}},
    {"HGET as 200,000 fields expire", compare_expiry, 1, FIELDS(200000), {"HGET h kept"},
     .items = 200000},
    {"HGET as 2M fields expire", compare_expiry, 1, FIELDS(2000000), {"HGET h kept"},
     .items = 2000000},
    {"XADD ACKED MAXLEN, 100,000 pending", compare_trim, 1, PENDING(100000),
     {"XADD s ACKED MAXLEN 1000 * job <i>"}},
    {"XADD ACKED MAXLEN, 1M pending", compare_trim, 1, PENDING(1000000),
     {"XADD s ACKED MAXLEN 1000 * job <i>"}},
    {"rollback in a set of 10M", compare_growth, 0.9,
     {{1000, "SADD s<*100> member:<n><*>"}, {1, "SET text a"}},
     {FAILING_BATCH("PUT", "/set/s/new"), "\"index\":1", .refused = true}, .seconds = 1},
    {"rollback in a JSON object of 1M", compare_growth, 0.7,
     {{100, "JSON.MERGE d $ {<*100>\"m<n>\":1,<*>\"first\":1}"}, {1, "SET text a"}},
     {FAILING_BATCH("DELETE", "/json/d?pointer=/first"), "\"index\":1", .refused = true}, .seconds = 1},
};
// clang-format on
REGISTER_ROWS(large_key);
