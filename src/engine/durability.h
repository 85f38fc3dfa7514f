// The engine's interface for persistence: options, status, snapshots and backups. Included by
// engine.h.
#pragma once

#include <sys/queue.h>

#include "base/buffer.h"
#include "base/notice.h"

struct engine;

// With neither a folder nor a disk, nothing is kept.
struct durability_options {
    const char *folder;
    struct disk *disk; // in place of a folder; the caller frees it
    bool sync_every_second;
    // engine_open does not wait for a long recovery. Until that is done every command is refused,
    // and if it fails the process ends.
    bool recovers_in_background;
    // engine_close takes a last snapshot. If the disk has stalled, it ends the process instead.
    bool saves_on_close;
    // 0 for the defaults.
    int64_t replay_limit_ns; // a log that would take longer to replay calls for a snapshot
    size_t log_reserve;
    size_t snapshot_floor; // a folder smaller than this gets no automatic snapshot
};

// False while the data is being loaded.
bool engine_is_ready(const struct engine *engine);

struct durability_status {
    bool persistent, loading, disk_full, disk_stalled, saving, last_save_failed;
    uint64_t snapshots;                 // taken by this process
    uint64_t snapshot_bytes, log_bytes; // of the newest snapshot, and logged since
    int64_t saved_at;                   // the time of that snapshot, or of start-up
};

struct durability_status engine_durability(struct engine *engine);

// A finished snapshot, open for reading. It stays whole when a newer one replaces it.
struct backup;

// Fails only if the disk does. From any one thread.
bool backup_read(struct backup *backup, char *bytes, size_t len, uint64_t offset);
void backup_close(struct backup *backup);

struct snapshot_request {
    // Called once, on any thread. It must not block or call the engine.
    void (*done)(struct snapshot_request *request);
    bool wants_backup;

    bool succeeded;
    struct failure failure; // its `error` is ENOSPC if the disk is full
    uint64_t keys, bytes;
    struct backup *backup; // the requester closes it, before the engine is closed

    LIST_ENTRY(snapshot_request) link;
    bool listed;
};

// Asks for a snapshot that holds every write made so far. The engine must be persistent.
void engine_request_snapshot(struct engine *engine, struct snapshot_request *request);
// After this `done` is not called, and no call is under way.
void engine_cancel_snapshot(struct engine *engine, struct snapshot_request *request);
// Takes a snapshot and waits for it. The caller holds no stripe. `done` is not used.
bool engine_snapshot(struct engine *engine, struct snapshot_request *request);

// Whether the folder is missing or has no log and no snapshot. False if that cannot be told.
bool data_is_empty(const char *folder);
// Removes the logs and snapshots of a folder that no server is using.
bool data_discard(const char *folder, struct failure *failure);

// For a folder that no server is using. Each says what it found or did in `report`.

// Loads it as a server would, and changes nothing.
bool data_check(const char *folder, struct buffer *report, struct failure *failure);
// Says what it would drop: the log from any damage on, and commands that fail in replay. If
// `confirmed`, does so.
bool data_repair(const char *folder, bool confirmed, struct buffer *report,
                 struct failure *failure);
// Verifies a backup and makes it the data of a folder that has none.
bool data_restore(const char *folder, const char *backup, struct buffer *report,
                  struct failure *failure);
