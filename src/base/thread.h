// Starting threads, and waiting on them.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

// The name, of at most 15 bytes, shows in top and perf. Ends the process if no thread can be had.
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

// pthread_cond_wait for at most that long. False if the time ran out.
bool condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t nanoseconds);
