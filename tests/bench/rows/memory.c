// Resident bytes for one item. A target of 2 is half the bytes of the leaner peer.
//
// A hash table's cost swings with how full it is, so each row is measured at three sizes. Its fills
// are for the middle one.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/notice.h"
#include "tests/bench/row.h"

#define MILLION 1000000
#define SETTLING_US 1500000
#define REQUESTS_AT_ONCE 100
#define SIZES 3

static const double scales[SIZES] = {0.3, 1, 3};

// Servers that are sent the same requests, and so fill and settle together. Ours is the first.
struct trial {
    struct server servers[3];
    size_t empty_bytes[3], count;
    struct requests requests[MOST_FILLS];
};

static void trial_start(struct trial *trial, const struct row *row) {
    *trial = (struct trial){{{STRUCTD}, {REDIS}, {VALKEY}}, .count = 2 + row_has_two_peers(row)};
    for (size_t i = 0; i < trial->count; i++) {
        server_start(&trial->servers[i], NULL);
        trial->empty_bytes[i] = server_resident_bytes(&trial->servers[i]);
    }
    for (size_t i = 0; i < MOST_FILLS; i++)
        trial->requests[i].pattern = row->fills[i].pattern;
}

static void trial_end(struct trial *trial) {
    for (size_t i = 0; i < trial->count; i++)
        server_close(&trial->servers[i]);
    for (size_t i = 0; i < MOST_FILLS; i++)
        requests_free(&trial->requests[i]);
}

static void fill_up_to(struct trial *trial, struct requests *requests, uint64_t count) {
    struct buffer batch = {0};
    for (; requests->made < count; batch.len = 0) {
        size_t replies = 0;
        while (requests->made < count && replies < REQUESTS_AT_ONCE)
            replies += requests_next(requests, &batch);
        for (size_t i = 0; i < trial->count; i++) {
            buffer_append(&trial->servers[i].admin.output, buffer_slice(&batch));
            resp_client_flush(&trial->servers[i].admin);
        }
        for (size_t i = 0; i < trial->count * replies; i++) {
            struct reply_item reply =
                reply_peek(resp_client_receive(&trial->servers[i / replies].admin));
            if (reply.kind == REPLY_ERROR)
                notice_fatal("%s: %.*s", requests->pattern, SLICE_ARGS(reply.bytes));
        }
    }
    buffer_free(&batch);
}

static struct result weigh(struct trial *trial, double items) {
    struct result result = {.unit = "B", .theirs = INFINITY};
    usleep(SETTLING_US);
    for (size_t i = 0; i < trial->count; i++) {
        struct server *server = &trial->servers[i];
        // A peer would give its free pages back within seconds, so they are not held against it.
        if (server->kind != STRUCTD)
            resp_client_run(&server->admin, SLICE_LIST(SLICE("MEMORY"), SLICE("PURGE")));
        double bytes =
            ((double)server_resident_bytes(server) - (double)trial->empty_bytes[i]) / items;
        if (server->kind == STRUCTD) {
            result.ours = bytes;
        } else if (bytes < result.theirs) {
            result.theirs = bytes;
            result.peer = server_name(server->kind);
        }
    }
    return result;
}

static double share_of(const struct result *result) {
    return result->ours / result->theirs;
}

static int compare_shares(const void *a, const void *b) {
    return (share_of(a) > share_of(b)) - (share_of(a) < share_of(b));
}

void compare_memory(const struct row *row) {
    struct trial trial;
    struct result results[SIZES];
    bool only_adds = !row->fills[1].count; // then each size goes on from the one before
    for (size_t size = 0; size < SIZES; size++) {
        if (!only_adds || size == 0)
            trial_start(&trial, row);
        for (size_t i = 0; i < MOST_FILLS; i++)
            fill_up_to(&trial, &trial.requests[i],
                       (uint64_t)llround((double)row->fills[i].count * scales[size]));
        results[size] = weigh(&trial, (double)(row->items ?: row->fills[0].count) * scales[size]);
        if (!only_adds || size == SIZES - 1)
            trial_end(&trial);
    }
    char remark[sizeof results->remark];
    snprintf(remark, sizeof remark, "share of the peer, by size: %.3f, %.3f, %.3f",
             share_of(&results[0]), share_of(&results[1]), share_of(&results[2]));
    qsort(results, SIZES, sizeof *results, compare_shares);
    memcpy(results[SIZES / 2].remark, remark, sizeof remark);
    report(row, &results[SIZES / 2]);
}

// A million items, sent a hundred to a command.
#define HUNDREDS(command, item)                                                                    \
    { MILLION / 100, command " <*100>" item " <*>" }
#define MIXED "<i:8-300>"
#define ROW(name, share, ...)                                                                      \
    { name, compare_memory, 1 / (share), {__VA_ARGS__}, .items = MILLION }
// The keys come in pairs, and one of each is deleted.
#define HALF_DELETED(first_value, second_value)                                                    \
    {MILLION / 100, "MSET <*50>key:<n/2:11>0 " first_value " key:<n/2:11>1 " first_value " <*>"},  \
        {MILLION / 200, "DEL <*100>key:<n:11><r2> <*>"}, {                                         \
        MILLION / 200, "MSET <*100>new:<n:12> " second_value " <*>"                                \
    }

// clang-format off
static const struct row memory[] = {
    ROW("strings, 16-byte key and value", 0.73, HUNDREDS("MSET", "key:<n:12> value:<i:10>")),
    ROW("the same with a TTL", 0.60, {MILLION, "SET key:<i:12> value:<i:10> EX 3600"}),
    ROW("strings of 8 to 300 bytes", 0.85, HUNDREDS("MSET", "key:<n:12> " MIXED)),
    ROW("six-field user hashes", 0.50,
        {MILLION, "HSET user:<i> name 'User <i>' email user<i>@example.com age <r80> country DE "
                  "created 17<r100000000:8> bio <*7>text<r1000000:6><*>"}),
    ROW("a sorted set of player:N", 0.75, HUNDREDS("ZADD board", "<r1000000> player:<n>")),
    ROW("a sorted set, members of 8 to 300 bytes", 1.0, HUNDREDS("ZADD board", "<r1000000> <n:8-300>")),
    ROW("a set of uid:N", 0.75, HUNDREDS("SADD users", "uid:<n>")),
    ROW("a set, members of 8 to 300 bytes", 1.0, HUNDREDS("SADD users", "<n:8-300>")),
    ROW("a hash, 16-byte values", 0.75, HUNDREDS("HSET hash", "field:<n> value:<i:10>")),
    ROW("a hash, values of up to 13 bytes", 0.75, HUNDREDS("HSET hash", "field:<n> value:<r1000000>")),
    ROW("a hash, values of 8 to 300 bytes", 1.0, HUNDREDS("HSET hash", "field:<n> " MIXED)),
    // The factor shares no divisor with 10M, so no number comes twice.
    ROW("a set of integers below 10M", 0.20, HUNDREDS("SADD numbers", "<n*7654321%10000000>")),
    ROW("a list of 16-byte items", 1.0, HUNDREDS("RPUSH list", "value:<n:10>")),
    ROW("a list, items of 8 to 300 bytes", 1.0, HUNDREDS("RPUSH list", MIXED)),
    ROW("a stream", 0.80, {MILLION, "XADD stream * sensor <r1000> reading value:<r100000>"}),
    ROW("a stream, values of 8 to 300 bytes", 1.0, {MILLION, "XADD stream * sensor <r1000> reading " MIXED}),
    ROW("strings: half deleted, refilled larger", 1.0, HALF_DELETED("value:<i:10>", "<i:50>")),
    ROW("strings: half deleted, refilled smaller", 1.0, HALF_DELETED("<i:100>", "value:<i:10>")),
    {"1,000 bits set among 2^32", compare_memory, 536, {{1000, "SETBIT bits <r4294967296> 1"}}},
};
// clang-format on
REGISTER_ROWS(memory);
