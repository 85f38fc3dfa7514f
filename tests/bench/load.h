// The load generator. Each connection sends a batch of requests, awaits their replies, and repeats.
#pragma once

#include "tests/bench/request.h"
#include "tests/bench/server.h"

// Every reply is checked, and one that fails ends the bench.
struct work {
    const char *pattern; // see request.h
    // Text that each reply holds. Without it, a Redis reply must not be null or an empty array.
    // Errors, and HTTP statuses other than 2xx, always fail.
    const char *expect;
    size_t operations; // in one request, if not 1
    bool refused;      // each HTTP reply is a 4xx instead
};

struct speed {
    double cpu_us; // the server's, for one operation
    double per_second;
    double p99_us, p999_us, longest_us; // of a batch
};

struct load *load_open(const struct server *server, struct work work, size_t connections,
                       size_t depth);
// Stops sending after that long or that many requests, whichever is first. 0 is no bound.
struct speed load_run(struct load *load, double seconds, uint64_t requests);
void load_close(struct load *load);

// Sends `count` requests in order, unmeasured.
void load_fill(const struct server *server, uint64_t count, const char *pattern);
