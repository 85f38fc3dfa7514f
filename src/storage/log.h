// The log, with group commit. Any thread appends records to memory; the log's own thread writes all
// that have gathered as one frame and syncs it.
//
// A position counts the bytes appended since the log was opened. Appending wakes nobody: a group
// starts when someone asks for a position, so a worker that asks once per turn of its loop pays for
// one sync however many requests it served. Other records are committed within milliseconds.
#pragma once

#include <sys/queue.h>

#include "base/buffer.h"
#include "base/histogram.h"
#include "storage/log_reader.h"

struct log;

struct log_options {
    bool sync_every_second; // a record is committed once it is written, and synced later
    size_t reserve;         // how much space to keep allocated ahead; 0 for the default
    size_t max_backlog;     // of bytes that are appended and not committed: see log_is_congested
};

// Resumes at the end that log_read found, and truncates what follows. A file in an older format is
// ended there, and the log goes on in a new one.
struct log *log_open(struct disk *disk, struct folder_contents contents, struct log_end end,
                     struct log_options options, struct failure *failure);
// Commits and syncs what is left.
void log_close(struct log *log);

// Whether the disk has space for a record of about `len` bytes. Ask before making a change, with no
// lock held: it waits for the disk if the preallocated space is used up.
bool log_has_space(struct log *log, size_t len);
// Whether a writer of about `len` bytes should wait for the next commit first: because the disk is
// too far behind, or because log_has_space would have to wait for it.
bool log_is_congested(const struct log *log, size_t len);
// Empties `record`, and returns its position. If it turns out not to fit the disk, it is committed
// when space returns.
uint64_t log_append(struct log *log, struct buffer *record);
uint64_t log_appended(const struct log *log);
uint64_t log_committed(const struct log *log);
const struct histogram *log_sync_times(const struct log *log);
// Whether writes are being refused for lack of space.
bool log_is_full(const struct log *log);
// Whether a write or a sync has been under way for seconds, so that nothing is being committed.
bool log_is_stalled(const struct log *log);

// A request to be told of a commit. Zero it once; only the log changes its fields.
struct log_watcher {
    LIST_ENTRY(log_watcher) link;
    uint64_t position; // 0 while it asks for nothing
    void (*advanced)(void *context);
    void *context;
};

// Has `advanced` called once, on the log's thread, in place of the watcher's last request. Returns
// false, and asks for nothing, if the log is committed that far already.
bool log_notify_at(struct log *log, struct log_watcher *watcher, uint64_t position,
                   void (*advanced)(void *), void *context);
// After this the watcher is not called, and no call is under way.
void log_cancel_notify(struct log *log, struct log_watcher *watcher);

// Moving to the next file takes three steps, all on one thread. The first makes the file, and
// returns its generation or 0. The second never waits: records after the position that it returns
// go to the new file. The third waits until the old file is ended and synced, and is false if the
// disk is too full for that.
uint64_t log_prepare_switch(struct log *log, struct failure *failure);
uint64_t log_switch(struct log *log);
bool log_await_switch(struct log *log, struct failure *failure);
