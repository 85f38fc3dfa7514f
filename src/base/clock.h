// Time. Whatever decides about data takes a `struct clock`, so that tests can move it.
#pragma once

#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)

// A deadline is in milliseconds since 1970, and has passed once the time is later than it.
#define NO_DEADLINE INT64_MAX

struct clock {
    // Milliseconds since 1970. Called from any thread.
    int64_t (*now)(const struct clock *clock);
};

extern const struct clock system_clock;

// Nanoseconds since an arbitrary start, for timers and durations.
int64_t clock_monotonic_ns(void);
// The same in steps of a few milliseconds, and several times cheaper. Summed over many short
// intervals, the errors cancel.
int64_t clock_coarse_ns(void);
// The CPU time that this thread has used.
int64_t clock_thread_cpu_ns(void);
// The system's time less the time since boot. It changes only when the system's clock is stepped.
int64_t clock_boot_time_ms(void);
