// A mutex for holds that mostly last well under a microsecond: it spins briefly before it sleeps.
// glibc's adaptive mutex does the same, but a pipelined GET spent a tenth of its time in it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/macros.h"

enum { MUTEX_FREE, MUTEX_HELD, MUTEX_CONTENDED };

// A zeroed mutex is free.
struct mutex {
    _Atomic unsigned state;
};

void mutex_wait(struct mutex *mutex);
void mutex_wake(struct mutex *mutex);

static inline bool mutex_try_lock(struct mutex *mutex) {
    unsigned expected = MUTEX_FREE;
    return atomic_compare_exchange_strong_explicit(&mutex->state, &expected, MUTEX_HELD,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void mutex_lock(struct mutex *mutex) {
    if (UNLIKELY(!mutex_try_lock(mutex)))
        mutex_wait(mutex);
}

static inline void mutex_unlock(struct mutex *mutex) {
    if (UNLIKELY(atomic_exchange_explicit(&mutex->state, MUTEX_FREE, memory_order_release) ==
                 MUTEX_CONTENDED))
        mutex_wake(mutex);
}
