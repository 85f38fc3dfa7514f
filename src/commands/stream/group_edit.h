// Changes to one consumer group, each logged as the plain Redis command that has the same effect.
// So what a queue command chooses to do is no part of the log's format.
#pragma once

#include "commands/stream/shared.h"

#define KEEP_DELIVERIES (-1)
#define EDIT_BATCH 128

struct group_edit {
    struct call *call;
    struct key *key;
    struct stream *stream;
    struct stream_group *group;
    uint64_t connection; // if not 0, entries that are given are sent on it

    // Private: like changes in a row, which are logged as one command.
    struct stream_consumer *owner; // NULL if they are acknowledgements
    int64_t delivered_at, deliveries;
    size_t count;
    struct stream_id ids[EDIT_BATCH];
    bool has_moved;
};

// The key is open to write. Nothing is sure to be logged until group_edit_end.
void group_edit_begin(struct group_edit *edit, struct call *call, struct key *key,
                      struct stream_group *group);
void group_edit_end(struct group_edit *edit);
// Logs the deliveries and acknowledgements so far, which must come before an entry's deletion.
void group_edit_flush(struct group_edit *edit);

// Creates the consumer if it is new.
struct stream_consumer *group_edit_consumer(struct group_edit *edit, struct slice name);

// These two need the entry to exist. They make it pending if it is not.
void group_edit_give(struct group_edit *edit, struct stream_id id, struct stream_consumer *consumer,
                     int64_t deliveries);
void group_edit_delay(struct group_edit *edit, struct stream_id id, int64_t due,
                      int64_t deliveries);
void group_edit_acknowledge(struct group_edit *edit, struct stream_pending *pending);

// `entries_read` counts every entry ever added, other than those that the group has yet to read. So
// what it falls short by is what was trimmed unread.
void group_edit_move(struct group_edit *edit, struct stream_id last_delivered,
                     int64_t entries_read);
// Moves past one more entry: the next one, or with the same ID, one that is deleted unread.
void group_edit_count(struct group_edit *edit, struct stream_id last_delivered);
// Corrects `entries_read` if it can be known, and returns how many entries were trimmed unread.
int64_t group_edit_take_skipped(struct group_edit *edit);
