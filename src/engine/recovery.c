#include "engine/recovery.h"

static bool load_newest_snapshot(struct recovery *recovery, struct failure *failure) {
    struct file file;
    if (file_open(&file, recovery->disk, FILE_SNAPSHOT, recovery->contents.snapshot, DISK_READ,
                  failure) != FILE_OK)
        return false;
    bool loaded = recovery_load_snapshot(recovery, &file, failure);
    file_close(&file);
    return loaded;
}

bool recovery_run(struct recovery *recovery, struct failure *failure) {
    if (!folder_scan(recovery->disk, &recovery->contents, failure))
        return false;
    recovery->bytes_in_all = folder_data_size(recovery->disk, recovery->contents);
    int64_t began = clock_monotonic_ns();
    recovery->next_notice = began + RECOVERY_NOTICE_NS;
    if (recovery->contents.snapshot && !load_newest_snapshot(recovery, failure))
        return false;
    recovery->snapshot_ns = clock_monotonic_ns() - began;
    bool replayed = recovery_replay_log(recovery, failure);
    recovery->replay_ns = clock_monotonic_ns() - began - recovery->snapshot_ns;
    return replayed;
}

size_t recovery_key_count(const struct recovery *recovery) {
    size_t count = 0;
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        count += table_size(&recovery->keyspace->stripes[i].tables[SPACE_KEYS]);
    return count;
}
