#include "base/mutex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SPINS 100

static void pause_processor(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

RARE void mutex_wait(struct mutex *mutex) {
    for (int spin = 0; spin < SPINS; spin++) {
        pause_processor();
        if (atomic_load_explicit(&mutex->state, memory_order_relaxed) == MUTEX_FREE &&
            mutex_try_lock(mutex))
            return;
    }
    // A thread that has slept cannot know whether others still sleep, so it leaves the mutex marked
    // as having sleepers.
    while (atomic_exchange_explicit(&mutex->state, MUTEX_CONTENDED, memory_order_acquire) !=
           MUTEX_FREE)
        syscall(SYS_futex, &mutex->state, FUTEX_WAIT_PRIVATE, MUTEX_CONTENDED, NULL);
}

RARE void mutex_wake(struct mutex *mutex) {
    syscall(SYS_futex, &mutex->state, FUTEX_WAKE_PRIVATE, 1);
}
