// Times work that is done in intervals, with waits between them.
#pragma once

#include "base/clock.h"

// Zeroed, it has never run.
struct stopwatch {
    int64_t first_ns, last_ns; // when the first interval began, and the latest ended
    int64_t busy_ns;           // the sum of the intervals
};

// Counts the interval from `began_ns` until now. Intervals must not nest.
static inline void stopwatch_add(struct stopwatch *watch, int64_t began_ns) {
    watch->last_ns = clock_monotonic_ns();
    watch->busy_ns += watch->last_ns - began_ns;
    if (!watch->first_ns)
        watch->first_ns = began_ns;
}
