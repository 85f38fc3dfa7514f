#include "base/thread.h"

#include <string.h>

#include "base/clock.h"
#include "base/notice.h"

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, argument);
    if (error)
        notice_fatal("cannot start the %s thread: %s", name, strerror(error));
    pthread_setname_np(thread, name);
    return thread;
}

bool condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t nanoseconds) {
    int64_t until = clock_monotonic_ns() + nanoseconds;
    struct timespec time = {until / (1000 * NS_PER_MS), until % (1000 * NS_PER_MS)};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &time) == 0;
}
