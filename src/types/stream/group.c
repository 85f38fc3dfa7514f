#include "types/stream/group.h"

#include "base/memory.h"

#define PENDING_OF(node, member) ORDERED_ITEM(node, struct stream_pending, member)

static int compare_name(const void *name, const struct ordered_node *node) {
    return slice_compare(*(const struct slice *)name,
                         CONTAINER_OF(node, struct stream_named, node)->name);
}

void *stream_named_find(const struct ordered *set, struct slice name) {
    return ORDERED_ITEM(ordered_find(set, &name, compare_name), struct stream_named, node);
}

void *stream_named_add(struct ordered *set, struct slice name, size_t size) {
    if (stream_named_find(set, name))
        return NULL;
    struct stream_named *named = memory_alloc_zeroed(size + name.len);
    named->name = (struct slice){(char *)named + size, name.len};
    slice_copy_to((char *)named + size, name);
    ordered_insert(set, &named->node, &name, compare_name);
    return named;
}

void stream_named_remove(struct ordered *set, struct stream_named *named) {
    ordered_remove(set, &named->node);
    memory_free(named);
}

struct stream_group *stream_group_find(const struct ordered *groups, struct slice name) {
    return stream_named_find(groups, name);
}

struct stream_group *stream_group_add(struct ordered *groups, struct slice name) {
    struct stream_group *group = stream_named_add(groups, name, sizeof *group);
    if (group)
        group->nobody.named.name = SLICE("");
    return group;
}

static void remove_pending_of(struct stream_group *group, struct stream_consumer *consumer) {
    while (consumer->pending.last)
        stream_pending_remove(group, PENDING_OF(consumer->pending.last, in_consumer));
}

void stream_group_remove(struct ordered *groups, struct stream_group *group) {
    remove_pending_of(group, &group->nobody);
    while (group->consumers.last)
        stream_consumer_remove(
            group, CONTAINER_OF(group->consumers.last, struct stream_consumer, named.node));
    stream_named_remove(groups, &group->named);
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
    struct stream_consumer *consumer = stream_named_add(&group->consumers, name, sizeof *consumer);
    if (consumer) {
        consumer->seen_at = now;
        consumer->active_at = STREAM_UNKNOWN;
    }
    return consumer;
}

void stream_consumer_remove(struct stream_group *group, struct stream_consumer *consumer) {
    remove_pending_of(group, consumer);
    stream_named_remove(&group->consumers, &consumer->named);
}

static int compare_in_group(const void *id, const struct ordered_node *node) {
    return stream_id_compare(*(const struct stream_id *)id, PENDING_OF(node, in_group)->id);
}

static int compare_in_consumer(const void *id, const struct ordered_node *node) {
    return stream_id_compare(*(const struct stream_id *)id, PENDING_OF(node, in_consumer)->id);
}

// A delivery goes after the others of its millisecond.
static int compare_by_age(const void *time, const struct ordered_node *node) {
    return *(const int64_t *)time < PENDING_OF(node, by_age)->delivered_at ? -1 : 1;
}

struct stream_pending *stream_pending_find(const struct stream_group *group, struct stream_id id) {
    if (!group->pending.last || compare_in_group(&id, group->pending.last) > 0)
        return NULL;
    return PENDING_OF(ordered_find(&group->pending, &id, compare_in_group), in_group);
}

static void link_delivery(struct stream_group *group, struct stream_pending *pending,
                          struct stream_consumer *consumer, int64_t delivered_at) {
    pending->consumer = consumer;
    pending->delivered_at = delivered_at;
    ordered_insert(&consumer->pending, &pending->in_consumer, &pending->id, compare_in_consumer);
    ordered_insert(&group->pending_by_age, &pending->by_age, &delivered_at, compare_by_age);
}

static void unlink_delivery(struct stream_group *group, struct stream_pending *pending) {
    ordered_remove(&pending->consumer->pending, &pending->in_consumer);
    ordered_remove(&group->pending_by_age, &pending->by_age);
}

struct stream_pending *stream_pending_add(struct stream_group *group, struct stream_id id,
                                          struct stream_consumer *consumer, int64_t delivered_at) {
    if (stream_pending_find(group, id))
        return NULL;
    struct stream_pending *pending = memory_alloc(sizeof *pending);
    pending->id = id;
    pending->deliveries = 0;
    ordered_insert(&group->pending, &pending->in_group, &id, compare_in_group);
    link_delivery(group, pending, consumer, delivered_at);
    return pending;
}

void stream_pending_assign(struct stream_group *group, struct stream_pending *pending,
                           struct stream_consumer *consumer, int64_t delivered_at) {
    unlink_delivery(group, pending);
    link_delivery(group, pending, consumer, delivered_at);
}

void stream_pending_remove(struct stream_group *group, struct stream_pending *pending) {
    unlink_delivery(group, pending);
    ordered_remove(&group->pending, &pending->in_group);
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
