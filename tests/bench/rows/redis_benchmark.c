// The engine, under a load generator that is not ours. It notices only errors, so the warm-up,
// which is ours, checks that the replies are the right ones.
#include "tests/bench/redis_benchmark.h"
#include "tests/bench/count_script.h"
#include "tests/bench/row.h"

// clang-format off
#define ROW(name, target, data, pattern, answer) \
    {name, compare_speed, target, data, {pattern, answer}, .redis_benchmark = true, .reuses = true, \
     .connections = REDIS_BENCHMARK_CONNECTIONS, .depth = REDIS_BENCHMARK_DEPTH}

#define NOTHING {{0}}
#define VALUES {{1000000, "SET key:<i:12> xxx"}}
#define USERS {{1000000, "HSET user:<i:12> name user<i> plan free visits 0"}}
#define PLAYERS {{1000000, "ZADD board <r1000000> player:<i:12>"}}
#define COUNTERS {{1, "SCRIPT LOAD '" COUNT_SCRIPT "'"}, {1000000, "SET hits:<i:12> 0 PX 600000"}}

static const struct row redis_benchmark[] = {
    ROW("GET", 1.7, VALUES, "GET key:" RAND_INT, "xxx"),
    ROW("SET", 1.7, VALUES, "SET key:" RAND_INT " xxx", "+OK"),
    ROW("LPUSH", 1.7, NOTHING, "LPUSH list xxx", ":"),
    ROW("HSET on 1M small hashes", 2, USERS, "HSET user:" RAND_INT " visits " RAND_INT, ":0"),
    ROW("ZRANK among 1M members", 2, PLAYERS, "ZRANK board player:" RAND_INT, ":"),
    ROW("ZINCRBY among 1M members", 2, PLAYERS, "ZINCRBY board " RAND_INT " player:" RAND_INT, NULL),
    ROW("EVALSHA of INCR and PEXPIRE", 2, COUNTERS,
        "EVALSHA " COUNT_SCRIPT_NAME " 1 hits:" RAND_INT " 600000", ":"),
};
// clang-format on
REGISTER_ROWS(redis_benchmark);
