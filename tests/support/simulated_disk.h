// A data folder in memory that knows what has been synced, and so what a crash could do to it.
#pragma once

#include "storage/disk.h"

struct disk *simulated_disk_new(void);
void simulated_disk_free(struct disk *disk);

enum crash_kind {
    // Each unsynced write is kept, dropped or garbled, whole or sector by sector. Each unsynced
    // truncation, creation, rename and removal is kept or dropped.
    CRASH_POWER_CUT,
    // The process dies. Its unsynced writes are all there, and still unsynced.
    CRASH_KILL,
};

// A new disk, as a crash at this moment would leave this one.
struct disk *simulated_disk_crash_now(struct disk *disk, enum crash_kind kind, uint64_t seed);
// Plans such a crash for just before the Nth change or sync from now, counting from 1. The disk
// itself works on, so that its user can shut down in good order.
void simulated_disk_crash_at(struct disk *disk, uint64_t step, enum crash_kind kind, uint64_t seed);
bool simulated_disk_has_crashed(struct disk *disk);
// What the planned crash left, for the caller to free; or NULL, and the plan is dropped.
struct disk *simulated_disk_take_crashed(struct disk *disk);

// The most bytes that its files may hold together.
void simulated_disk_set_capacity(struct disk *disk, uint64_t bytes);
uint64_t simulated_disk_used(struct disk *disk);

enum sync_behaviour {
    SYNC_HONEST,
    SYNC_SKIPS_FILES,  // says that it synced, but did not
    SYNC_SKIPS_FOLDER, // the same for the folder
    SYNC_HANGS,        // until the behaviour is changed
    SYNC_FAILS,
};

// How many syncs are hanging now.
size_t simulated_disk_hanging(struct disk *disk);
void simulated_disk_set_sync(struct disk *disk, enum sync_behaviour behaviour);
