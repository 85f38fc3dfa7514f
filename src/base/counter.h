// A statistic that one thread writes and any may read, without the cost of a locked instruction.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

static inline uint64_t counter_read(const _Atomic uint64_t *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static inline void counter_add(_Atomic uint64_t *counter, uint64_t amount) {
    atomic_store_explicit(counter, counter_read(counter) + amount, memory_order_relaxed);
}
