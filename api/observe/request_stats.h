// One worker's counters of requests. Only that worker writes to them.
#pragma once

#include "api/rest/request.h"
#include "base/histogram.h"
#include "base/stopwatch.h"

#define STATUS_CLASSES 4 // 2xx to 5xx
#define STATS_NO_ROUTE ROUTE_MAX

struct route_stats {
    _Atomic uint64_t statuses[STATUS_CLASSES];
    _Atomic uint64_t busy_ns;
    struct histogram durations;
};

struct request_stats {
    _Alignas(64) struct route_stats routes[ROUTE_MAX + 1];
    _Atomic uint64_t resp_commands;
};

static inline void stats_add_request(struct request_stats *stats, const struct request *request,
                                     int status, const struct stopwatch *watch) {
    struct route_stats *route =
        &stats->routes[request->route ? request->route_index : STATS_NO_ROUTE];
    counter_add(&route->statuses[status / 100 - 2], 1);
    counter_add(&route->busy_ns, (uint64_t)watch->busy_ns);
    histogram_add(&route->durations, watch->last_ns - watch->first_ns);
}

// Adds up one route's counters over `count` workers.
static inline void stats_sum(struct route_stats *sum, const struct request_stats *worker_stats,
                             size_t count, size_t route_index) {
    for (const struct request_stats *stats = worker_stats; stats < worker_stats + count; stats++) {
        const struct route_stats *part = &stats->routes[route_index];
        for (size_t i = 0; i < STATUS_CLASSES; i++)
            counter_add(&sum->statuses[i], counter_read(&part->statuses[i]));
        counter_add(&sum->busy_ns, counter_read(&part->busy_ns));
        histogram_merge(&sum->durations, &part->durations);
    }
}

static inline uint64_t stats_request_count(const struct route_stats *route) {
    uint64_t requests = 0;
    for (size_t i = 0; i < STATUS_CLASSES; i++)
        requests += counter_read(&route->statuses[i]);
    return requests;
}
