// A stream's consumer groups. A group remembers how far it has read, and which entries it has
// delivered to which consumer without an acknowledgement. It knows entries only by their IDs.
#pragma once

#include "base/stream_delay.h"
#include "base/stream_finished.h"
#include "base/stream_id.h"
#include "base/undo.h"
#include "containers/ordered.h"

#define STREAM_UNKNOWN (-1)
// The `delivered_at` of an entry that XNACK released. It sorts before every real time.
#define STREAM_RELEASED (-1)

// The first member of groups, consumers and producers, which are kept in order of name.
struct stream_named {
    struct ordered_node node;
    struct slice name;
};

struct stream_consumer {
    struct stream_named named;
    int64_t seen_at;   // when it last asked
    int64_t active_at; // when it last got something, or STREAM_UNKNOWN
    struct ordered pending;
    bool holds_delayed; // it is STREAM_DELAYED_CONSUMER
};

struct stream_age {
    int64_t delivered_at;
    uint64_t ordinal;
};

struct stream_group {
    struct stream_named named;
    struct stream *stream;
    struct stream_id last_delivered;
    int64_t entries_read; // how many entries were ever added up to there, or STREAM_UNKNOWN
    struct ordered consumers;
    struct ordered pending, pending_by_age;
    size_t unindexed;               // pending entries added since awaited.c last looked
    struct stream_consumer unowned; // owns the released entries; not in `consumers`
    bool holds_finished;            // it is STREAM_FINISHED_GROUP
    struct stream_id sweep_from; // if so, the next entry for finish.c to look at again; not saved
    struct ordered connections;  // how many pending entries each one has
    // The entries up to these ages are known to have the same consumer as the oldest, or the same
    // connection too. So a reader that claims need not pass over its own entries again.
    struct stream_age one_consumer_through, one_connection_through;
};

// Its fields may be assigned only right after stream_pending_add or stream_pending_assign, which
// record the whole entry.
struct stream_pending {
    struct stream_id id;
    struct ordered_node in_group, by_age, in_consumer;
    struct stream_consumer *consumer;
    int64_t delivered_at;
    int64_t deliveries;
    uint64_t ordinal; // of the delivery, which orders those of one millisecond
    // The consumer's connection that it was sent on, or 0. It is not saved: no connection outlives
    // the process.
    uint64_t connection;
};

// Delayed entries come after all the others in the order of age, and so by their due times.
#define STREAM_DELAYED_AGE (INT64_C(1) << 62)

static inline struct stream_age stream_pending_age(const struct stream_pending *pending) {
    int64_t time = MIN(pending->delivered_at, STREAM_DELAYED_AGE - 1);
    return (struct stream_age){time + (pending->consumer->holds_delayed ? STREAM_DELAYED_AGE : 0),
                               pending->ordinal};
}

static inline int stream_age_compare(struct stream_age a, struct stream_age b) {
    if (a.delivered_at != b.delivered_at)
        return a.delivered_at < b.delivered_at ? -1 : 1;
    return (a.ordinal > b.ordinal) - (a.ordinal < b.ordinal);
}

#define STREAM_GROUP_FOREACH(group, groups)                                                        \
    ORDERED_FOREACH (struct stream_group, group, groups, named.node)
#define STREAM_CONSUMER_FOREACH(consumer, group)                                                   \
    ORDERED_FOREACH (struct stream_consumer, consumer, &(group)->consumers, named.node)

// A find gives NULL for an unknown name, and an add for one that is taken.
void *stream_named_find(const struct ordered *set, struct slice name);
// The first whose name sorts after this one, or NULL.
void *stream_named_after(const struct ordered *set, struct slice name);
// A zeroed item of `size` bytes, with its name after it. `undo` may be NULL.
void *stream_named_add(struct undo_log *undo, struct ordered *set, struct slice name, size_t size);
void stream_named_remove(struct undo_log *undo, struct ordered *set, struct stream_named *named);

struct stream_group *stream_group_find(const struct ordered *groups, struct slice name);
struct stream_group *stream_group_add(struct stream *stream, struct slice name);
void stream_group_remove(struct stream_group *group);
void stream_group_move(struct stream_group *group, struct stream_id last_delivered,
                       int64_t entries_read);
size_t stream_group_allocated(const struct stream_group *group);
// For a copy that takes the original's place: gives it the fields that are not saved.
void stream_group_inherit(struct stream_group *copy, const struct stream_group *original);

struct stream_consumer *stream_consumer_find(const struct stream_group *group, struct slice name);
struct stream_consumer *stream_consumer_add(struct stream_group *group, struct slice name,
                                            int64_t now);
// Notes that it has asked for entries, or that it has got some.
void stream_consumer_seen(struct stream_group *group, struct stream_consumer *consumer,
                          int64_t now);
void stream_consumer_served(struct stream_group *group, struct stream_consumer *consumer,
                            int64_t now);
// Its pending entries go with it.
void stream_consumer_remove(struct stream_group *group, struct stream_consumer *consumer);

struct stream_pending *stream_pending_find(const struct stream_group *group, struct stream_id id);
// The new entry has had no deliveries. NULL if `id` is pending already.
struct stream_pending *stream_pending_add(struct stream_group *group, struct stream_id id,
                                          struct stream_consumer *consumer, int64_t delivered_at);
// The entry keeps its connection if it keeps its consumer.
void stream_pending_assign(struct stream_group *group, struct stream_pending *pending,
                           struct stream_consumer *consumer, int64_t delivered_at);
void stream_pending_remove(struct stream_group *group, struct stream_pending *pending);
// Only right after stream_pending_add or stream_pending_assign.
void stream_pending_set_connection(struct stream_group *group, struct stream_pending *pending,
                                   uint64_t connection);
size_t stream_pending_count_on(const struct stream_group *group, uint64_t connection);

// In order of ID, from `low`: the entries of `consumer`, or of the whole group if that is NULL.
struct stream_pending *stream_pending_seek(const struct stream_group *group,
                                           const struct stream_consumer *consumer,
                                           struct stream_id low);
struct stream_pending *stream_pending_next(const struct stream_pending *pending,
                                           const struct stream_consumer *consumer);

// In order of delivery.
struct stream_pending *stream_pending_oldest(const struct stream_group *group);
struct stream_pending *stream_pending_next_oldest(const struct stream_pending *pending);
// The oldest that is younger than `age`.
struct stream_pending *stream_pending_younger(const struct stream_group *group,
                                              struct stream_age age);

// The delayed entry that is due first, or NULL.
static inline struct stream_pending *stream_pending_first_due(const struct stream_group *group) {
    return stream_pending_younger(group, (struct stream_age){STREAM_DELAYED_AGE});
}

static inline int64_t stream_pending_due(const struct stream_pending *delayed) {
    return MIN(delayed->delivered_at, STREAM_DELAYED_AGE) + STREAM_DELAY_OFFSET_MS;
}

static inline int64_t stream_pending_idle(const struct stream_pending *pending, int64_t now) {
    return pending->delivered_at == STREAM_RELEASED ? INT64_MAX
                                                    : MAX(now - pending->delivered_at, 0);
}
