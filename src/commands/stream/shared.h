// What the stream commands have in common. A function that returns false or NULL has replied with
// an error.
#pragma once

#include "commands/arguments.h"
#include "types/stream/stream.h"

#define ERROR_STREAM_ID "ERR Invalid stream ID specified as stream command argument"
// How often a waiter polls if an entry is idle enough already, or any at all would be.
#define CLAIM_RETRY_MS 50

// "5-3", or "5" for "5-0".
bool argument_id(struct call *call, size_t index, struct stream_id *id);
// An array in the scratch arena.
struct stream_id *argument_ids(struct call *call, size_t first, size_t count);
// The ends of a range also take "-", "+", and "(" before an ID to leave it out.
bool argument_low_id(struct call *call, size_t index, struct stream_id *id);
bool argument_high_id(struct call *call, size_t index, struct stream_id *id);
// The value of BLOCK, in milliseconds.
bool argument_block(struct call *call, size_t index, int64_t *timeout_ms);
// Whether the argument is KEEPREF, DELREF or ACKED. It never replies.
bool argument_is_references(const struct call *call, size_t index,
                            enum stream_references *references);

// These refuse the names that are reserved for finished and for delayed entries.
bool argument_group(struct call *call, size_t index);
bool argument_consumer(struct call *call, size_t index);

// Creates the stream if the key is absent.
struct stream *stream_of_key(struct key *key);
// NULL, with no reply, if the key or the group is absent.
struct stream_group *group_of_key(const struct key *key, struct slice name);
// The same with a reply. A NULL key, whose error has been replied, is passed on.
struct stream_group *group_or_fail(struct call *call, const struct key *key, struct slice name);
// For XGROUP and XINFO, which word it differently. Returns false.
bool fail_no_group(struct call *call, const struct key *key, struct slice name);

// A member of a group: a consumer, with its group and its stream's key, which is open to write.
struct group_reader {
    struct key *key;
    struct stream *stream;
    struct stream_group *group;
    struct stream_consumer *consumer;
    int64_t now;
};

// Creates the consumer if it is new, and notes that it has been seen.
struct group_reader group_reader_start(struct call *call, struct key *key,
                                       struct stream_group *group, struct slice name);
// Moves the group past its next unread entry. If `tracked`, that becomes the member's.
void group_reader_take_unread(struct group_reader *reader, struct stream_id id, bool tracked);
// Gives the member a pending entry as of now, and counts the delivery.
void group_reader_redeliver(struct group_reader *reader, struct stream_pending *pending);
// Takes an entry off the pending list, and wakes its consumer if that waits for an acknowledgement.
void acknowledge(struct key *key, struct stream_group *group, struct stream_pending *pending);
// How soon to look again for an entry that has been idle for `min_idle`. Never 0.
int64_t time_to_next_claim(const struct stream_group *group, int64_t min_idle, int64_t now);

// Over the entries whose IDs are above `after`.
void cursor_start_after(struct stream_cursor *cursor, const struct stream *stream,
                        struct stream_id after);

void reply_id(struct reply *reply, struct stream_id id);
// An array of the ID, the fields, and `extra` more items that the caller adds.
void reply_entry(struct reply *reply, struct stream_entry entry, size_t extra);
// An array of up to `limit` entries. Returns how many.
size_t reply_entries(struct reply *reply, struct stream_cursor *cursor, size_t limit);
// An array of the IDs from id_list_add. Frees the buffer.
void reply_id_list(struct reply *reply, struct buffer *ids);

static inline void id_list_add(struct buffer *ids, struct stream_id id) {
    buffer_append(ids, (struct slice){(const char *)&id, sizeof id});
}
