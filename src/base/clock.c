#include "base/clock.h"

#include <time.h>

static int64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int64_t system_now(const struct clock *clock) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

const struct clock system_clock = {system_now};

int64_t clock_monotonic_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

int64_t clock_coarse_ns(void) {
    return read_ns(CLOCK_MONOTONIC_COARSE);
}

int64_t clock_thread_cpu_ns(void) {
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

int64_t clock_boot_time_ms(void) {
    for (;;) {
        int64_t before = read_ns(CLOCK_BOOTTIME), now = system_now(&system_clock);
        if (read_ns(CLOCK_BOOTTIME) - before < 10 * NS_PER_MS) // or the thread was preempted
            return now - before / NS_PER_MS;
    }
}
