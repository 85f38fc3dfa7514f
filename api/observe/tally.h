// What one worker has counted of its HTTP requests. Only that worker writes to it.
#pragma once

#include "api/rest/request.h"
#include "base/histogram.h"
#include "base/stopwatch.h"

#define STATUS_CLASSES 4 // 2xx to 5xx
#define TALLY_NO_ROUTE ROUTE_MAX

struct route_tally {
    _Atomic uint64_t statuses[STATUS_CLASSES];
    _Atomic uint64_t busy_ns;
    struct histogram durations;
};

struct tally {
    _Alignas(64) struct route_tally routes[ROUTE_MAX + 1];
};

static inline void tally_request(struct tally *tally, const struct request *request, int status,
                                 const struct stopwatch *watch) {
    struct route_tally *route =
        &tally->routes[request->route ? request->route_index : TALLY_NO_ROUTE];
    counter_add(&route->statuses[status / 100 - 2], 1);
    counter_add(&route->busy_ns, (uint64_t)watch->busy_ns);
    histogram_add(&route->durations, watch->last_ns - watch->first_ns);
}

// Adds up one route's figures in `count` tallies.
static inline void tally_sum(struct route_tally *sum, const struct tally *tallies, size_t count,
                             size_t route_index) {
    for (const struct tally *tally = tallies; tally < tallies + count; tally++) {
        const struct route_tally *part = &tally->routes[route_index];
        for (size_t i = 0; i < STATUS_CLASSES; i++)
            counter_add(&sum->statuses[i], counter_read(&part->statuses[i]));
        counter_add(&sum->busy_ns, counter_read(&part->busy_ns));
        histogram_merge(&sum->durations, &part->durations);
    }
}

static inline uint64_t tally_requests(const struct route_tally *route) {
    uint64_t requests = 0;
    for (size_t i = 0; i < STATUS_CLASSES; i++)
        requests += counter_read(&route->statuses[i]);
    return requests;
}
