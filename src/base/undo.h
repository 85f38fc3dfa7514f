// An undo log. Before each change, its maker pushes a record that can reverse it. In the end the
// records are either all reverted, newest first, or all released. A zeroed log is empty.
//
// Whatever a change would free goes into its record instead, so that older records' pointers stay
// valid, and is freed only if the change is kept.
#pragma once

#include "base/arena.h"

struct undo_log {
    struct arena arena;
    struct undo_record *newest;
    size_t bytes; // that the records hold
};

typedef void undo_action(void *payload);

// Returns `size` bytes for the caller to fill in. Exactly one of the two actions gets them later.
// Either may be NULL. `release` must not rely on what the record points to but does not own.
void *undo_push(struct undo_log *log, undo_action *revert, undo_action *release, size_t size);
// The payload is a `type`, and the remaining arguments initialise it.
#define UNDO_PUSH(log, revert, release, type, ...)                                                 \
    (*(type *)undo_push(log, revert, release, sizeof(type)) = (type){__VA_ARGS__})
// A copy that lasts as long as the records do.
struct slice undo_copy(struct undo_log *log, struct slice bytes);
// Records memory that is about to be overwritten, and will not move. `log` may be NULL.
void undo_save(struct undo_log *log, void *address, size_t size);

// These leave the log without records. Its arena is the owner's to reset.
void undo_revert(struct undo_log *log);
void undo_release(struct undo_log *log);
