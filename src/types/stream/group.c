#include "types/stream/group.h"

#include "base/memory.h"
#include "types/stream/awaited.h"
#include "types/stream/saver.h"

#define PENDING_OF(node, member) ORDERED_ITEM(node, struct stream_pending, member)

static int compare_name(const void *name, const struct ordered_node *node) {
    return slice_compare(*(const struct slice *)name,
                         CONTAINER_OF(node, struct stream_named, node)->name);
}

void *stream_named_find(const struct ordered *set, struct slice name) {
    return ORDERED_ITEM(ordered_find(set, &name, compare_name), struct stream_named, node);
}

void *stream_named_after(const struct ordered *set, struct slice name) {
    const struct ordered_node *node = ordered_seek(set, &name, compare_name);
    if (node && compare_name(&name, node) == 0)
        node = ordered_next(node);
    return ORDERED_ITEM(node, struct stream_named, node);
}

struct named_change {
    struct ordered *set;
    struct stream_named *named;
};

static void revert_named_add(void *payload) {
    const struct named_change *change = payload;
    stream_named_remove(NULL, change->set, change->named);
}

static void revert_named_remove(void *payload) {
    const struct named_change *change = payload;
    ordered_insert(change->set, &change->named->node, &change->named->name, compare_name);
}

static void release_named(void *payload) {
    memory_free(((struct named_change *)payload)->named);
}

void *stream_named_add(struct undo_log *undo, struct ordered *set, struct slice name, size_t size) {
    if (stream_named_find(set, name))
        return NULL;
    struct stream_named *named = memory_alloc_zeroed(size + name.len);
    named->name = (struct slice){(char *)named + size, name.len};
    slice_copy_to((char *)named + size, name);
    ordered_insert(set, &named->node, &name, compare_name);
    if (undo)
        UNDO_PUSH(undo, revert_named_add, NULL, struct named_change, set, named);
    return named;
}

void stream_named_remove(struct undo_log *undo, struct ordered *set, struct stream_named *named) {
    ordered_remove(set, &named->node);
    if (undo)
        UNDO_PUSH(undo, revert_named_remove, release_named, struct named_change, set, named);
    else
        memory_free(named);
}

struct stream_group *stream_group_find(const struct ordered *groups, struct slice name) {
    return stream_named_find(groups, name);
}

// Call these before a group or a consumer of this name changes, comes or goes.

static void keep_group(const struct stream *stream, struct slice name) {
    if (UNLIKELY(journal_saver(stream->journal)))
        stream_saver_keep_group(stream, name);
}

static void keep_consumer(const struct stream_group *group, struct slice name) {
    if (UNLIKELY(journal_saver(group->stream->journal)))
        stream_saver_keep_consumer(group, name);
}

struct stream_group *stream_group_add(struct stream *stream, struct slice name) {
    keep_group(stream, name);
    struct stream_group *group =
        stream_named_add(stream_undo(stream), &stream->groups, name, sizeof *group);
    if (group) {
        group->stream = stream;
        group->unowned.named.name = SLICE("");
        group->holds_finished = slice_equal(name, SLICE(STREAM_FINISHED_GROUP));
    }
    return group;
}

static void remove_pending_of(struct stream_group *group, struct stream_consumer *consumer) {
    while (consumer->pending.last)
        stream_pending_remove(group, PENDING_OF(consumer->pending.last, in_consumer));
}

void stream_group_move(struct stream_group *group, struct stream_id last_delivered,
                       int64_t entries_read) {
    keep_group(group->stream, group->named.name);
    STREAM_SET(group->stream, group->last_delivered, last_delivered);
    STREAM_SET(group->stream, group->entries_read, entries_read);
}

void stream_group_remove(struct stream_group *group) {
    keep_group(group->stream, group->named.name);
    remove_pending_of(group, &group->unowned);
    while (group->consumers.last)
        stream_consumer_remove(
            group, CONTAINER_OF(group->consumers.last, struct stream_consumer, named.node));
    stream_named_remove(stream_undo(group->stream), &group->stream->groups, &group->named);
}

size_t stream_group_allocated(const struct stream_group *group) {
    return memory_size(group) + group->consumers.size * memory_size(group->consumers.last) +
           group->pending.size * memory_size(PENDING_OF(group->pending.last, in_group));
}

struct stream_consumer *stream_consumer_find(const struct stream_group *group, struct slice name) {
    return stream_named_find(&group->consumers, name);
}

struct stream_consumer *stream_consumer_add(struct stream_group *group, struct slice name,
                                            int64_t now) {
    keep_consumer(group, name);
    struct stream_consumer *consumer =
        stream_named_add(stream_undo(group->stream), &group->consumers, name, sizeof *consumer);
    if (consumer) {
        consumer->seen_at = now;
        consumer->holds_delayed = slice_equal(name, SLICE(STREAM_DELAYED_CONSUMER));
        consumer->active_at = STREAM_UNKNOWN;
    }
    return consumer;
}

static void set_time(struct stream_group *group, struct stream_consumer *consumer, int64_t *time,
                     int64_t now) {
    if (*time == now)
        return;
    keep_consumer(group, consumer->named.name);
    STREAM_SET(group->stream, *time, now);
}

void stream_consumer_seen(struct stream_group *group, struct stream_consumer *consumer,
                          int64_t now) {
    set_time(group, consumer, &consumer->seen_at, now);
}

void stream_consumer_served(struct stream_group *group, struct stream_consumer *consumer,
                            int64_t now) {
    set_time(group, consumer, &consumer->active_at, now);
}

void stream_consumer_remove(struct stream_group *group, struct stream_consumer *consumer) {
    keep_consumer(group, consumer->named.name);
    remove_pending_of(group, consumer);
    stream_named_remove(stream_undo(group->stream), &group->consumers, &consumer->named);
}

static int compare_in_group(const void *id, const struct ordered_node *node) {
    return stream_id_compare(*(const struct stream_id *)id, PENDING_OF(node, in_group)->id);
}

static int compare_in_consumer(const void *id, const struct ordered_node *node) {
    return stream_id_compare(*(const struct stream_id *)id, PENDING_OF(node, in_consumer)->id);
}

static int compare_by_age(const void *age, const struct ordered_node *node) {
    return stream_age_compare(*(const struct stream_age *)age,
                              stream_pending_age(PENDING_OF(node, by_age)));
}

struct stream_pending *stream_pending_find(const struct stream_group *group, struct stream_id id) {
    if (!group->pending.last || compare_in_group(&id, group->pending.last) > 0)
        return NULL;
    return PENDING_OF(ordered_find(&group->pending, &id, compare_in_group), in_group);
}

// Exists while the connection has pending entries.
struct connection {
    struct ordered_node node;
    uint64_t number;
    size_t pending_count;
};

static int compare_connection(const void *number, const struct ordered_node *node) {
    uint64_t a = *(const uint64_t *)number, b = CONTAINER_OF(node, struct connection, node)->number;
    return (a > b) - (a < b);
}

static struct connection *find_connection(const struct stream_group *group, uint64_t number) {
    return ORDERED_ITEM(ordered_find(&group->connections, &number, compare_connection),
                        struct connection, node);
}

size_t stream_pending_count_on(const struct stream_group *group, uint64_t connection) {
    const struct connection *found = find_connection(group, connection);
    return found ? found->pending_count : 0;
}

void stream_pending_set_connection(struct stream_group *group, struct stream_pending *pending,
                                   uint64_t connection) {
    if (pending->connection == connection)
        return;
    struct connection *old = find_connection(group, pending->connection);
    if (old && !--old->pending_count) {
        ordered_remove(&group->connections, &old->node);
        memory_free(old);
    }
    pending->connection = connection;
    if (!connection)
        return;
    struct connection *new = find_connection(group, connection);
    if (!new) {
        new = memory_alloc(sizeof *new);
        *new = (struct connection){.number = connection};
        ordered_insert(&group->connections, &new->node, &connection, compare_connection);
    }
    new->pending_count++;
}

void stream_group_inherit(struct stream_group *copy, const struct stream_group *original) {
    copy->sweep_from = original->sweep_from;
    const struct ordered_node *twin = ordered_first(&original->pending);
    ORDERED_FOREACH (struct stream_pending, pending, &copy->pending, in_group) {
        stream_pending_set_connection(copy, pending, PENDING_OF(twin, in_group)->connection);
        twin = ordered_next(twin);
    }
}

// A delivery can be older than others after a step of the clock, an XCLAIM or a rollback.
static void keep_below(struct stream_age *known, struct stream_age age) {
    if (stream_age_compare(age, *known) <= 0)
        *known = (struct stream_age){age.delivered_at, age.ordinal - 1};
}

static void link_by_age(struct stream_group *group, struct stream_pending *pending,
                        struct stream_age age) {
    pending->delivered_at = age.delivered_at;
    pending->ordinal = age.ordinal;
    age = stream_pending_age(pending);
    ordered_insert(&group->pending_by_age, &pending->by_age, &age, compare_by_age);
    keep_below(&group->one_consumer_through, age);
    keep_below(&group->one_connection_through, age);
}

static void link_delivery(struct stream_group *group, struct stream_pending *pending,
                          struct stream_consumer *consumer, struct stream_age age) {
    pending->consumer = consumer;
    ordered_insert(&consumer->pending, &pending->in_consumer, &pending->id, compare_in_consumer);
    link_by_age(group, pending, age);
}

static void unlink_delivery(struct stream_group *group, struct stream_pending *pending) {
    ordered_remove(&pending->consumer->pending, &pending->in_consumer);
    ordered_remove(&group->pending_by_age, &pending->by_age);
}

static void relink_delivery(struct stream_group *group, struct stream_pending *pending,
                            struct stream_consumer *consumer, struct stream_age age) {
    if (consumer == pending->consumer) {
        ordered_remove(&group->pending_by_age, &pending->by_age);
        link_by_age(group, pending, age);
    } else {
        unlink_delivery(group, pending);
        link_delivery(group, pending, consumer, age);
    }
}

struct pending_change {
    struct stream_group *group;
    struct stream_pending *pending;
    struct stream_consumer *consumer;
    struct stream_age age;
    int64_t deliveries;
    uint64_t connection;
};

static void revert_add(void *payload) {
    const struct pending_change *change = payload;
    stream_pending_remove(change->group, change->pending);
}

static void revert_assign(void *payload) {
    const struct pending_change *change = payload;
    relink_delivery(change->group, change->pending, change->consumer, change->age);
    change->pending->deliveries = change->deliveries;
    stream_pending_set_connection(change->group, change->pending, change->connection);
}

static void revert_remove(void *payload) {
    const struct pending_change *change = payload;
    struct stream_pending *pending = change->pending;
    ordered_insert(&change->group->pending, &pending->in_group, &pending->id, compare_in_group);
    link_delivery(change->group, pending, change->consumer, change->age);
    stream_pending_set_connection(change->group, pending, change->connection);
}

static void release_pending(void *payload) {
    memory_free(((struct pending_change *)payload)->pending);
}

static void record(struct stream_group *group, struct stream_pending *pending, undo_action *revert,
                   undo_action *release) {
    const struct journal *journal = group->stream->journal;
    if (journal_saver(journal))
        stream_saver_keep_pending(group, pending);
    if (journal_undo(journal))
        UNDO_PUSH(journal->undo, revert, release, struct pending_change, group, pending,
                  pending->consumer, {pending->delivered_at, pending->ordinal}, pending->deliveries,
                  pending->connection);
}

struct stream_pending *stream_pending_add(struct stream_group *group, struct stream_id id,
                                          struct stream_consumer *consumer, int64_t delivered_at) {
    if (stream_pending_find(group, id))
        return NULL;
    keep_group(group->stream, group->named.name);
    struct stream_pending *pending = memory_alloc(sizeof *pending);
    pending->id = id;
    pending->deliveries = 0;
    pending->connection = 0;
    ordered_insert(&group->pending, &pending->in_group, &id, compare_in_group);
    link_delivery(group, pending, consumer,
                  (struct stream_age){delivered_at, ++group->stream->ordinals});
    record(group, pending, revert_add, NULL);
    stream_awaited_gained(group);
    return pending;
}

void stream_pending_assign(struct stream_group *group, struct stream_pending *pending,
                           struct stream_consumer *consumer, int64_t delivered_at) {
    record(group, pending, revert_assign, NULL);
    if (consumer != pending->consumer)
        stream_pending_set_connection(group, pending, 0);
    relink_delivery(group, pending, consumer,
                    (struct stream_age){delivered_at, ++group->stream->ordinals});
}

void stream_pending_remove(struct stream_group *group, struct stream_pending *pending) {
    record(group, pending, revert_remove, release_pending);
    stream_pending_set_connection(group, pending, 0);
    unlink_delivery(group, pending);
    ordered_remove(&group->pending, &pending->in_group);
    stream_awaited_lost(group->stream, pending->id);
    if (!stream_undo(group->stream))
        memory_free(pending);
}

struct stream_pending *stream_pending_seek(const struct stream_group *group,
                                           const struct stream_consumer *consumer,
                                           struct stream_id low) {
    if (consumer)
        return PENDING_OF(ordered_seek(&consumer->pending, &low, compare_in_consumer), in_consumer);
    return PENDING_OF(ordered_seek(&group->pending, &low, compare_in_group), in_group);
}

struct stream_pending *stream_pending_next(const struct stream_pending *pending,
                                           const struct stream_consumer *consumer) {
    if (consumer)
        return PENDING_OF(ordered_next(&pending->in_consumer), in_consumer);
    return PENDING_OF(ordered_next(&pending->in_group), in_group);
}

struct stream_pending *stream_pending_oldest(const struct stream_group *group) {
    return PENDING_OF(ordered_first(&group->pending_by_age), by_age);
}

struct stream_pending *stream_pending_next_oldest(const struct stream_pending *pending) {
    return PENDING_OF(ordered_next(&pending->by_age), by_age);
}

struct stream_pending *stream_pending_younger(const struct stream_group *group,
                                              struct stream_age age) {
    age.ordinal++;
    return PENDING_OF(ordered_seek(&group->pending_by_age, &age, compare_by_age), by_age);
}
