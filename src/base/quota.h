// A bound on the bytes that many holders, on any threads, have between them. The first bytes of
// each holder are not counted, so ordinary traffic never writes to the shared total.
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

#define QUOTA_UNCOUNTED (64 * KIB)

struct quota {
    _Alignas(64) _Atomic size_t used;
    size_t most;
};

static inline size_t quota_used(const struct quota *quota) {
    return atomic_load_explicit(&quota->used, memory_order_relaxed);
}

// What a holder may have in all, if `share` is counted for it now.
static inline size_t quota_room(const struct quota *quota, size_t share) {
    size_t of_others = quota_used(quota) - share;
    return QUOTA_UNCOUNTED + quota->most - MIN(of_others, quota->most);
}

// Says what a holder has, whether there is room or not. Its `share` starts at 0, and must end so.
static inline void quota_hold(struct quota *quota, size_t *share, size_t bytes) {
    size_t counted = bytes - MIN(bytes, QUOTA_UNCOUNTED);
    if (LIKELY(counted == *share))
        return;
    atomic_fetch_add_explicit(&quota->used, counted - *share, memory_order_relaxed);
    *share = counted;
}
