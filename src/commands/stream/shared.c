#include "commands/stream/shared.h"

bool argument_id(struct call *call, size_t index, struct stream_id *id) {
    return stream_id_parse(call->argv[index], 0, id) || call_fail(call, ERROR_STREAM_ID);
}

struct stream_id *argument_ids(struct call *call, size_t first, size_t count) {
    struct stream_id *ids = ARENA_ARRAY(call->scratch, struct stream_id, count);
    for (size_t i = 0; i < count; i++)
        if (!argument_id(call, first + i, &ids[i]))
            return NULL;
    return ids;
}

static bool argument_bound(struct call *call, size_t index, bool high, struct stream_id *id) {
    struct slice text = call->argv[index];
    if (slice_is(text, "-") || slice_is(text, "+")) {
        *id = slice_is(text, "-") ? STREAM_ID_ZERO : STREAM_ID_MAX;
        return true;
    }
    bool exclusive = slice_starts_with(text, SLICE("("));
    if (!stream_id_parse(slice_skip(text, exclusive), high ? UINT64_MAX : 0, id))
        return call_fail(call, ERROR_STREAM_ID);
    if (!exclusive || (high ? stream_id_decrement(id) : stream_id_increment(id)))
        return true;
    return reply_error(call->reply, "ERR invalid %s ID for the interval", high ? "end" : "start");
}

bool argument_low_id(struct call *call, size_t index, struct stream_id *id) {
    return argument_bound(call, index, false, id);
}

bool argument_high_id(struct call *call, size_t index, struct stream_id *id) {
    return argument_bound(call, index, true, id);
}

bool argument_block(struct call *call, size_t index, int64_t *timeout_ms) {
    if (!argument_integer(call, index, "ERR timeout is not an integer or out of range", timeout_ms))
        return false;
    if (*timeout_ms < 0)
        return call_fail(call, "ERR timeout is negative");
    return *timeout_ms <= INT64_MAX - call->now || call_fail(call, "ERR timeout is out of range");
}

bool argument_is_references(const struct call *call, size_t index,
                            enum stream_references *references) {
    static const char *const names[] = {
        [STREAM_KEEPREF] = "keepref", [STREAM_DELREF] = "delref", [STREAM_ACKED] = "acked"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (argument_is(call, index, names[i])) {
            *references = (enum stream_references)i;
            return true;
        }
    }
    return false;
}

static bool refuse_name(struct call *call, size_t index, struct slice reserved) {
    return !slice_equal(call->argv[index], reserved) || call_format(call) == 1 ||
           call_fail(call, ERROR_SYNTAX);
}

bool argument_group(struct call *call, size_t index) {
    return refuse_name(call, index, SLICE(STREAM_FINISHED_GROUP));
}

bool argument_consumer(struct call *call, size_t index) {
    return refuse_name(call, index, SLICE(STREAM_DELAYED_CONSUMER));
}

struct stream *stream_of_key(struct key *key) {
    if (!key->value.stream)
        key->value.stream = stream_new();
    return key->value.stream;
}

struct stream_group *group_of_key(const struct key *key, struct slice name) {
    return key->value.stream ? stream_group_find(&key->value.stream->groups, name) : NULL;
}

struct stream_group *group_or_fail(struct call *call, const struct key *key, struct slice name) {
    struct stream_group *group = key ? group_of_key(key, name) : NULL;
    if (key && !group)
        reply_error_as(call->reply, ERROR_NO_GROUP,
                       "NOGROUP No such key '%.*s' or consumer group '%.*s'", SLICE_ARGS(key->name),
                       SLICE_ARGS(name));
    return group;
}

bool fail_no_group(struct call *call, const struct key *key, struct slice name) {
    return reply_error_as(call->reply, ERROR_NO_GROUP,
                          "NOGROUP No such consumer group '%.*s' for key name '%.*s'",
                          SLICE_ARGS(name), SLICE_ARGS(key->name));
}

// The consumer's seen-time is not logged, or every empty read would write to the disk.
struct group_reader group_reader_start(struct call *call, struct key *key,
                                       struct stream_group *group, struct slice name) {
    struct stream_consumer *consumer = stream_consumer_find(group, name);
    if (!consumer) {
        consumer = stream_consumer_add(group, name, call->now);
        key_changed(key);
    }
    stream_consumer_seen(group, consumer, call->now);
    return (struct group_reader){key, key->value.stream, group, consumer, call->now};
}

void group_reader_take_unread(struct group_reader *reader, struct stream_id id, bool tracked) {
    stream_advance_group(reader->stream, reader->group, id);
    key_changed(reader->key);
    if (!tracked)
        return;
    struct stream_pending *pending =
        stream_pending_add(reader->group, id, reader->consumer, reader->now);
    if (!pending) { // XGROUP SETID moved the group back
        pending = stream_pending_find(reader->group, id);
        stream_pending_assign(reader->group, pending, reader->consumer, reader->now);
    }
    pending->deliveries = 1;
    stream_consumer_served(reader->group, reader->consumer, reader->now);
}

void group_reader_redeliver(struct group_reader *reader, struct stream_pending *pending) {
    stream_pending_assign(reader->group, pending, reader->consumer, reader->now);
    pending->deliveries += pending->deliveries < INT64_MAX;
    key_changed(reader->key);
}

void acknowledge(struct key *key, struct stream_group *group, struct stream_pending *pending) {
    wait_wake_subqueue(key, pending->consumer->named.name);
    stream_pending_remove(group, pending);
    key_changed(key);
}

int64_t time_to_next_claim(const struct stream_group *group, int64_t min_idle, int64_t now) {
    const struct stream_pending *oldest = stream_pending_oldest(group);
    int64_t idle = oldest ? stream_pending_idle(oldest, now) : 0;
    return idle < min_idle ? min_idle - idle : CLAIM_RETRY_MS;
}

void cursor_start_after(struct stream_cursor *cursor, const struct stream *stream,
                        struct stream_id after) {
    static const struct stream_entries none;
    bool possible = stream && stream_id_increment(&after);
    stream_cursor_start(cursor, possible ? &stream->entries : &none, after, STREAM_ID_MAX, false);
}

void reply_id(struct reply *reply, struct stream_id id) {
    char text[STREAM_ID_TEXT_MAX];
    reply_bytes(reply, stream_id_format(id, text));
}

void reply_entry(struct reply *reply, struct stream_entry entry, size_t extra) {
    reply_array(reply, 2 + extra);
    reply_id(reply, entry.id);
    reply_array(reply, 2 * entry.field_count);
    for (size_t i = 0; i < entry.field_count; i++) {
        struct stream_field field = stream_entry_next_field(&entry);
        reply_bytes(reply, field.name);
        reply_bytes(reply, field.value);
    }
}

size_t reply_entries(struct reply *reply, struct stream_cursor *cursor, size_t limit) {
    size_t opened = reply_open(reply, REPLY_ARRAY), count = 0;
    for (struct stream_entry entry;
         count < limit && !reply_too_large(reply) && stream_cursor_next(cursor, &entry); count++)
        reply_entry(reply, entry, 0);
    reply_close(reply, opened, count);
    return count;
}

void reply_id_list(struct reply *reply, struct buffer *ids) {
    size_t count = ids->len / sizeof(struct stream_id);
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++)
        reply_id(reply, ((const struct stream_id *)ids->data)[i]);
    buffer_free(ids);
}
