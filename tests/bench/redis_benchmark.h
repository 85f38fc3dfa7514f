// Load from the redis-benchmark beside REDIS8_SERVER, as `-c 8 -P 100 -r 1000000`.
#pragma once

#include "tests/bench/load.h"

#define REDIS_BENCHMARK_CONNECTIONS 8
#define REDIS_BENCHMARK_DEPTH 100
// In a pattern, this becomes __rand_int__, which means the same. Nothing else is expanded.
#define RAND_INT "<r1000000:12>"

// Sends at least that many of one command. An error reply ends the bench.
struct speed redis_benchmark_run(const struct server *server, const char *pattern,
                                 uint64_t requests);
