// What a full or busy server does to its other clients, and how cost grows below the limits.
#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/notice.h"
#include "base/number.h"
#include "tests/bench/row.h"

#define MILLION 1000000
#define CACHE_SIZE "32mb"
#define LOOKUPS (3 * MILLION)
#define LOOKUPS_AT_ONCE 500
#define EXPIRY_AHEAD_MS 2500
#define STALL_WATCHED_NS (1500 * NS_PER_MS)
#define SCALING_REQUESTS 5

static struct reply_item receive(struct resp_client *client) {
    struct reply_item item = reply_peek(resp_client_receive(client));
    if (item.kind == REPLY_ERROR)
        notice_fatal("a server answered %.*s", SLICE_ARGS(item.bytes));
    return item;
}

// As a cache is used: look each key up, and store those that were missing.
static size_t count_misses(struct resp_client *client, struct requests *lookups,
                           struct arena *arena) {
    static const char value[100] = "value";
    struct slice keys[LOOKUPS_AT_ONCE];
    arena_reset(arena);
    for (size_t i = 0; i < LOOKUPS_AT_ONCE; i++) {
        requests_next(lookups, &client->output);
        keys[i] = arena_copy(arena, slice_skip(buffer_slice(&lookups->text), strlen("GET ")));
    }
    size_t misses = 0;
    for (size_t i = 0; i < LOOKUPS_AT_ONCE; i++)
        if (reply_is_null(receive(client)))
            keys[misses++] = keys[i];
    for (size_t i = 0; i < misses; i++)
        resp_encode(&client->output, SLICE_LIST(SLICE("SET"), keys[i], {value, sizeof value}));
    for (size_t i = 0; i < misses; i++)
        receive(client);
    return misses;
}

static int64_t key_count(struct server *server) {
    return reply_peek(resp_client_run(&server->admin, SLICE_LIST(SLICE("DBSIZE")))).integer;
}

// The work's pattern is the policy. The first half of the lookups warms the cache.
static void compare_misses(const struct row *row) {
    const char *const *arguments[] = {
        ARGUMENTS("--max-memory", CACHE_SIZE, "--eviction", row->work.pattern),
        ARGUMENTS("--maxmemory", CACHE_SIZE, "--maxmemory-policy", row->peer_work.pattern)};
    const enum server_kind kinds[] = {STRUCTD, REDIS, VALKEY};
    double percent[COUNT_OF(kinds)] = {0}, keys[COUNT_OF(kinds)], resident[COUNT_OF(kinds)];
    size_t sides = row_has_two_peers(row) ? 3 : 2;
    for (size_t side = 0; side < sides; side++) {
        struct server server = {kinds[side]};
        server_start(&server, arguments[side > 0]);
        struct requests lookups = {"GET key:<z1000000:12>"};
        struct arena arena = {0};
        for (int done = 0; done < LOOKUPS; done += LOOKUPS_AT_ONCE) {
            double misses = (double)count_misses(&server.admin, &lookups, &arena);
            percent[side] += done >= LOOKUPS / 2 ? 200 * misses / LOOKUPS : 0;
        }
        requests_free(&lookups);
        arena_free(&arena);
        keys[side] = (double)key_count(&server);
        resident[side] = (double)server_resident_bytes(&server) / MIB;
        server_close(&server);
    }
    size_t peer = percent[sides - 1] < percent[1] ? sides - 1 : 1;
    struct result result = {server_name(kinds[peer]), "%", percent[0], percent[peer]};
    snprintf(result.remark, sizeof result.remark, "%.0f, %.0f keys; %.0f, %.0f MB resident",
             keys[0], keys[peer], resident[0], resident[peer]);
    report(row, &result);
}

// A GET, sent the moment that the last was answered. Returns how long it took.
static int64_t probe(struct resp_client *client) {
    int64_t began = clock_monotonic_ns();
    char key[NUMBER_TEXT_MAX];
    resp_encode(&client->output, SLICE_LIST(SLICE("GET"), number_format_integer(began, key)));
    receive(client);
    return clock_monotonic_ns() - began;
}

// Watches until every key has gone, and for long enough to cover freeing in the background.
static double longest_stall_ms(struct server *server) {
    int64_t longest = 0, until = clock_monotonic_ns() + STALL_WATCHED_NS;
    struct resp_client client;
    resp_client_connect(&client, server_resp_port(server));
    probe(&client);
    resp_client_flush(&server->admin);
    for (bool done = false; !done;) {
        int64_t took = probe(&client), began = clock_monotonic_ns();
        resp_encode(&client.output, SLICE_LIST(SLICE("DBSIZE")));
        done = receive(&client).integer == 0 && began > until;
        longest = MAX(longest, MAX(took, clock_monotonic_ns() - began));
    }
    resp_client_close(&client);
    return (double)longest / NS_PER_MS;
}

static double stall_of_expiry(const struct row *row, enum server_kind kind) {
    struct server server;
    row_start_server(row, kind, &server);
    int64_t deadline = system_clock.now(&system_clock) + EXPIRY_AHEAD_MS;
    char pattern[64];
    snprintf(pattern, sizeof pattern, "PEXPIREAT key:<i:12> %lld", (long long)deadline);
    load_fill(&server, row->fills[0].count, pattern);
    int64_t early_ms = deadline - system_clock.now(&system_clock);
    if (early_ms < 0)
        notice_fatal("setting the deadlines took too long");
    usleep((useconds_t)early_ms * 1000);
    double stall = longest_stall_ms(&server);
    server_close(&server);
    return stall;
}

static double stall_of_deletion(const struct row *row, enum server_kind kind) {
    struct server server;
    row_start_server(row, kind, &server);
    resp_encode(&server.admin.output,
                SLICE_LIST(kind == STRUCTD ? SLICE("DEL") : SLICE("UNLINK"), SLICE("big")));
    double stall = longest_stall_ms(&server);
    server_close(&server);
    return stall;
}

static void compare_expiry(const struct row *row) {
    compare_cost(row, stall_of_expiry, "ms", "the slowest of another client's calls");
}

static void compare_deletion(const struct row *row) {
    compare_cost(row, stall_of_deletion, "ms", "the same; the peer is sent UNLINK");
}

static double cost_ms(const struct row *row, struct work work) {
    struct server server;
    row_start_server(row, STRUCTD, &server);
    struct load *load = load_open(&server, work, 1, 1);
    load_run(load, 0, 1);
    double cost = load_run(load, 0, SCALING_REQUESTS).cpu_us / 1e3;
    load_close(load);
    server_close(&server);
    return cost;
}

// The peer's work is a tenth of ours.
static void compare_tenfold(const struct row *row) {
    report(row,
           &(struct result){"10 x", "ms", cost_ms(row, row->work),
                            10 * cost_ms(row, row->peer_work), "against ten of a tenth the size"});
}

// clang-format off
#define TENFOLD(name, before, count, after, ...)                                                   \
    {"tenfold: " name, compare_tenfold, 1 / 1.5, .work = {before count "0" after},                 \
     .peer_work = {before count after}, __VA_ARGS__}
#define ITEM "{\"method\":\"PUT\",\"path\":\"/string/<n>\",\"body\":{\"value\":1}}"

static const struct row limits[] = {
    {"LRU's misses on a Zipf load, in 32 MB", compare_misses, 1,
     .work = {"lru"}, .peer_work = {"allkeys-lru"}},
    {"LFU's misses on a Zipf load, in 32 MB", compare_misses, 1,
     .work = {"lfu"}, .peer_work = {"allkeys-lfu"}},
    {"stall while 1M keys expire at once", compare_expiry, 1, {{MILLION, "SET key:<i:12> v"}}},
    {"stall while 10M members are deleted", compare_deletion, 1,
     {{10000, "SADD big <*1000>m<n> <*>"}}},
    TENFOLD("a 10 MB value", "PUT /string/k {\"value\":\"<*", "100000", ">some text <*>\"}"),
    TENFOLD("500,000 members in a body", "POST /set/s<i>/add {\"members\":[<*", "50000", ">\"m<n>\",<*>0]}"),
    TENFOLD("a document of 500,000 members", "PUT /json/d {<*", "50000", ">\"m<n>\":1,<*>\"m\":1}"),
    TENFOLD("a batch of 99,990", "POST /batch {\"requests\":[<*", "9999", ">" ITEM ",<*>" ITEM "]}"),
    TENFOLD("an atomic batch of 99,990", "POST /batch {\"atomic\":true,\"requests\":[<*", "9999", ">" ITEM ",<*>" ITEM "]}"),
    TENFOLD("a pipeline of 100,000", "POST /redis/pipeline [<*", "10000", ">[\"incr\",\"<n>\"],<*>[\"ping\"]]"),
    TENFOLD("a reply of 1M elements", "GET /list/l?stop=", "100000", "", .fills = {{10000, "RPUSH l <*100>value:<n> <*>"}}),
    TENFOLD("1M arguments over RESP", "ZADD z<i> <*", "50000", "><r1000000> m<n> <*>"),
    TENFOLD("200,000 keys in one command", "MSET <*", "20000", ">k<n> v <*>"),
    TENFOLD("a glob on a name of 1 MB", "SET <*", "100000", ">a<*> v\nKEYS *<*200>?<*>a\nFLUSHALL"),
    TENFOLD("a regex on a text of 1 MB", "JSON.SET d $ [\"<*", "100000", ">a<*>\"]\nJSON.GET d $[?search(@,\"[b-z]+c\")]"),
};
// clang-format on

REGISTER_ROWS(limits);
