// A limit on the total bytes of many holders, such as connections, on any threads. The first bytes
// of each holder are not counted, so ordinary traffic never writes to the shared total.
#pragma once

#include <stdatomic.h>

#include "base/macros.h"
#include "base/memory.h"

#define QUOTA_UNCOUNTED (64 * KIB)
// Uncounted bytes add up when there are very many holders. While they keep scratch memory far above
// its limit, each holder may have only this much.
#define QUOTA_SMALLEST_ROOM (4 * KIB)

struct quota {
    _Alignas(64) _Atomic size_t used;
    size_t limit;
};

static inline size_t quota_used(const struct quota *quota) {
    return atomic_load_explicit(&quota->used, memory_order_relaxed);
}

// The limit on all scratch memory. A request or a reply exists in up to three forms at once: as
// it is sent, parsed or typed, and as the log's record.
static inline size_t quota_scratch_limit(const struct quota *quota) {
    return 3 * quota->limit + 16 * MIB;
}

// The most bytes that a holder may have. `share` is what the quota counts for it now.
static inline size_t quota_room(const struct quota *quota, size_t share) {
    size_t scratch = memory_scratch(), limit = quota_scratch_limit(quota);
    if (UNLIKELY(scratch >= limit))
        return scratch > limit + quota->limit / 2 ? QUOTA_SMALLEST_ROOM : QUOTA_UNCOUNTED;
    size_t of_others = quota_used(quota) - share;
    size_t unclaimed = quota->limit - MIN(of_others, quota->limit);
    return QUOTA_UNCOUNTED + MIN(unclaimed, share + limit - scratch);
}

// Records a holder's bytes, even past the limit. `*share` starts at 0; record 0 bytes at the end.
static inline void quota_hold(struct quota *quota, size_t *share, size_t bytes) {
    size_t counted = bytes - MIN(bytes, QUOTA_UNCOUNTED);
    if (LIKELY(counted == *share))
        return;
    atomic_fetch_add_explicit(&quota->used, counted - *share, memory_order_relaxed);
    *share = counted;
}
