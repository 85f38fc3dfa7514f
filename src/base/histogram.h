// Durations, counted in fixed buckets. As with a counter, one thread writes and any may read.
#pragma once

#include <stddef.h>

#include "base/counter.h"

#define HISTOGRAM_BOUNDS 12

// In nanoseconds. Each is the longest duration of its bucket.
static const int64_t histogram_bounds[HISTOGRAM_BOUNDS] = {
    25000,    100000,    250000,    1000000,    2500000,    10000000,
    25000000, 100000000, 250000000, 1000000000, 2500000000, 10000000000};

struct histogram {
    _Atomic uint64_t total_ns;
    _Atomic uint64_t counts[HISTOGRAM_BOUNDS + 1]; // the last has no bound
};

static inline void histogram_add(struct histogram *histogram, int64_t nanoseconds) {
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && nanoseconds > histogram_bounds[bucket])
        bucket++;
    counter_add(&histogram->counts[bucket], 1);
    counter_add(&histogram->total_ns, (uint64_t)nanoseconds);
}

static inline void histogram_merge(struct histogram *sum, const struct histogram *part) {
    counter_add(&sum->total_ns, counter_read(&part->total_ns));
    for (size_t bucket = 0; bucket <= HISTOGRAM_BOUNDS; bucket++)
        counter_add(&sum->counts[bucket], counter_read(&part->counts[bucket]));
}
