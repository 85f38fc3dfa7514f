#include "engine/recovery.h"

static unsigned recovery_percent(const struct recovery *recovery) {
    return (unsigned)MIN(recovery->bytes_read * 100 / MAX(recovery->bytes_in_all, 1), 100);
}

bool recovery_advance(struct recovery *recovery, uint64_t bytes, struct failure *failure) {
    recovery->bytes_read += bytes;
    int64_t now = clock_monotonic_ns(), due = recovery->next_notice;
    if (now >= due &&
        atomic_compare_exchange_strong(&recovery->next_notice, &due, now + RECOVERY_NOTICE_NS) &&
        due)
        notice("loading %s: %u%%", recovery->disk->path, recovery_percent(recovery));
    return !(recovery->stop && *recovery->stop) || failure_set(failure, "the server is stopping");
}
