#include "commands/stream/group_edit.h"

#include "base/stream_delay.h"

void group_edit_begin(struct group_edit *edit, struct call *call, struct key *key,
                      struct stream_group *group) {
    edit->call = call;
    edit->key = key;
    edit->stream = key->value.stream;
    edit->group = group;
    edit->connection = 0;
    edit->count = 0;
    edit->has_moved = false;
}

void group_edit_flush(struct group_edit *edit) {
    if (!edit->count)
        return;
    struct arena *scratch = edit->call->scratch;
    struct slice argv[EDIT_BATCH + 11], *word = argv;
    char texts[EDIT_BATCH][STREAM_ID_TEXT_MAX];
    *word++ = edit->owner ? SLICE("xclaim") : SLICE("xack");
    *word++ = edit->key->name;
    *word++ = edit->group->named.name;
    if (edit->owner) {
        *word++ = edit->owner->named.name;
        *word++ = SLICE("0");
    }
    for (size_t i = 0; i < edit->count; i++)
        *word++ = stream_id_format(edit->ids[i], texts[i]);
    if (edit->owner) {
        *word++ = SLICE("force");
        *word++ = SLICE("justid");
        if (edit->delivered_at != edit->call->now) {
            *word++ = SLICE("time");
            *word++ = arena_integer(scratch, edit->delivered_at);
        }
        if (edit->deliveries != KEEP_DELIVERIES) {
            *word++ = SLICE("retrycount");
            *word++ = arena_integer(scratch, edit->deliveries);
        }
    }
    call_effect(edit->call, argv, (size_t)(word - argv));
    edit->count = 0;
}

static void add_to_batch(struct group_edit *edit, struct stream_id id,
                         struct stream_consumer *owner, int64_t delivered_at, int64_t deliveries) {
    if (edit->count && (edit->count == EDIT_BATCH || owner != edit->owner ||
                        delivered_at != edit->delivered_at || deliveries != edit->deliveries))
        group_edit_flush(edit);
    edit->owner = owner;
    edit->delivered_at = delivered_at;
    edit->deliveries = deliveries;
    edit->ids[edit->count++] = id;
    key_changed(edit->key);
}

void group_edit_end(struct group_edit *edit) {
    struct arena *scratch = edit->call->scratch;
    group_edit_flush(edit);
    if (edit->has_moved)
        CALL_EFFECT(edit->call, SLICE("xgroup"), SLICE("setid"), edit->key->name,
                    edit->group->named.name, stream_id_text(edit->group->last_delivered, scratch),
                    SLICE("entriesread"), arena_integer(scratch, edit->group->entries_read));
}

struct stream_consumer *group_edit_consumer(struct group_edit *edit, struct slice name) {
    size_t known = edit->group->consumers.size;
    struct group_reader reader = group_reader_start(edit->call, edit->key, edit->group, name);
    if (edit->group->consumers.size > known)
        CALL_EFFECT(edit->call, SLICE("xgroup"), SLICE("createconsumer"), edit->key->name,
                    edit->group->named.name, name);
    return reader.consumer;
}

static struct stream_pending *assign(struct group_edit *edit, struct stream_id id,
                                     struct stream_consumer *consumer, int64_t delivered_at,
                                     int64_t deliveries) {
    struct stream_pending *pending = stream_pending_find(edit->group, id);
    if (!pending) {
        pending = stream_pending_add(edit->group, id, consumer, delivered_at);
    } else {
        if (pending->consumer != consumer || (edit->connection && pending->connection))
            wait_wake_subqueue(edit->key, pending->consumer->named.name);
        stream_pending_assign(edit->group, pending, consumer, delivered_at);
    }
    if (deliveries != KEEP_DELIVERIES)
        pending->deliveries = deliveries;
    stream_consumer_served(edit->group, consumer, edit->call->now);
    add_to_batch(edit, id, consumer, delivered_at, deliveries);
    return pending;
}

void group_edit_give(struct group_edit *edit, struct stream_id id, struct stream_consumer *consumer,
                     int64_t deliveries) {
    struct stream_pending *pending = assign(edit, id, consumer, edit->call->now, deliveries);
    if (edit->connection)
        stream_pending_set_connection(edit->group, pending, edit->connection);
}

void group_edit_delay(struct group_edit *edit, struct stream_id id, int64_t due,
                      int64_t deliveries) {
    assign(edit, id, group_edit_consumer(edit, SLICE(STREAM_DELAYED_CONSUMER)),
           MIN(due - STREAM_DELAY_OFFSET_MS, edit->call->now), deliveries);
}

void group_edit_acknowledge(struct group_edit *edit, struct stream_pending *pending) {
    add_to_batch(edit, pending->id, NULL, 0, 0);
    acknowledge(edit->key, edit->group, pending);
}

void group_edit_move(struct group_edit *edit, struct stream_id last_delivered,
                     int64_t entries_read) {
    struct stream_group *group = edit->group;
    entries_read = MIN(entries_read, edit->stream->entries_added);
    if (stream_id_equal(group->last_delivered, last_delivered) &&
        group->entries_read == entries_read)
        return;
    if (!edit->has_moved) // a rollback and a snapshot need only the first values
        stream_group_move(group, last_delivered, entries_read);
    group->last_delivered = last_delivered;
    group->entries_read = entries_read;
    edit->has_moved = true;
    key_changed(edit->key);
}

void group_edit_count(struct group_edit *edit, struct stream_id last_delivered) {
    int64_t read = edit->group->entries_read;
    group_edit_move(edit, last_delivered, read + (read != STREAM_UNKNOWN && read < INT64_MAX));
}

int64_t group_edit_take_skipped(struct group_edit *edit) {
    const struct stream *stream = edit->stream;
    struct stream_id last = edit->group->last_delivered;
    int64_t read = edit->group->entries_read;
    bool was_overtaken = stream_id_less(last, stream->max_trimmed);
    int64_t removed = stream->entries_added - (int64_t)stream->entries.count;
    if (stream_id_less(last, stream_entries_first_id(&stream->entries)))
        group_edit_move(edit, last, removed);
    else if (!stream_id_less(last, stream_entries_last_id(&stream->entries)))
        group_edit_move(edit, stream_id_less(last, stream->last_id) ? stream->last_id : last,
                        stream->entries_added);
    if (!was_overtaken)
        return 0;
    if (read == STREAM_UNKNOWN) // XGROUP placed the group, and did not say how far it had read
        return stream_id_is_zero(last) ? removed : 1;
    return MAX(removed - read, 0);
}
