// Reading several streams, and waiting for them: XREAD and XREADGROUP.
#include "commands/stream/shared.h"

#define NO_CLAIM (-1)

struct reading {
    bool grouped;
    struct slice group, consumer;
    bool blocks, untracked;
    int64_t timeout_ms, count, min_idle;
    size_t keys_at, key_count; // the IDs follow the keys
    int64_t recheck_ms;
};

// The options come in any order before STREAMS, and their values may spell that word too.
static struct key_positions find_streams(const struct slice *argv, size_t argc) {
    for (size_t i = 1; i < argc; i++) {
        if (slice_is(argv[i], "streams"))
            return (struct key_positions){i + 1, (argc - i - 1) / 2, 1};
        if (slice_is(argv[i], "group"))
            i += 2;
        else if (!slice_is(argv[i], "noack"))
            i++;
    }
    return (struct key_positions){.step = 1};
}

static bool require_group(struct call *call, const struct reading *reading, const char *option) {
    if (!reading->grouped)
        reply_error(call->reply,
                    "ERR The %s option is only supported by XREADGROUP. You called XREAD instead.",
                    option);
    return reading->grouped;
}

static bool take_min_idle(struct call *call, size_t index, struct reading *reading) {
    return require_group(call, reading, "CLAIM") &&
           argument_integer(call, index, "ERR min-idle-time is not an integer or out of range",
                            &reading->min_idle) &&
           (reading->min_idle >= 0 ||
            call_fail(call, "ERR min-idle-time must be a positive integer"));
}

// Leaves `*index` on the option's last word.
static bool take_option(struct call *call, size_t *index, struct reading *reading) {
    size_t at = *index, left = call->argc - at - 1;
    if (argument_is(call, at, "noack"))
        return reading->untracked = require_group(call, reading, "NOACK");
    if (left >= 2 && argument_is(call, at, "group")) {
        reading->group = call->argv[++*index];
        reading->consumer = call->argv[++*index];
        return require_group(call, reading, "GROUP");
    }
    if (left && argument_is(call, at, "block"))
        return reading->blocks = argument_block(call, ++*index, &reading->timeout_ms);
    if (left && argument_is(call, at, "count"))
        return argument_integer(call, ++*index, NULL, &reading->count);
    if (left && argument_is(call, at, "claim"))
        return take_min_idle(call, ++*index, reading);
    return call_fail(call, ERROR_SYNTAX);
}

static bool parse_reading(struct call *call, struct reading *reading) {
    size_t i = 1;
    for (; i < call->argc && !argument_is(call, i, "streams"); i++)
        if (!take_option(call, &i, reading))
            return false;
    reading->keys_at = i + 1;
    if (reading->keys_at >= call->argc)
        return call_fail(call, ERROR_SYNTAX);
    if ((call->argc - reading->keys_at) % 2)
        return reply_error(
            call->reply,
            "ERR Unbalanced '%s' list of streams: for each stream key an ID%s must be "
            "specified.",
            call->command->name, reading->grouped ? " or '>'" : ", '+', or '$'");
    reading->key_count = (call->argc - reading->keys_at) / 2;
    if (reading->count <= 0)
        reading->count = INT64_MAX;
    return !reading->grouped || reading->group.data ||
           call_fail(call, "ERR Missing GROUP option for XREADGROUP");
}

// For a group, the highest ID stands for ">": what nobody has read.
static bool group_position(struct call *call, const struct reading *reading, const struct key *key,
                           size_t id_at, struct stream_id *after) {
    if (!group_of_key(key, reading->group))
        return reply_error_as(
            call->reply, ERROR_NO_GROUP,
            "NOGROUP No such key '%.*s' or consumer group '%.*s' in XREADGROUP with GROUP "
            "option",
            SLICE_ARGS(key->name), SLICE_ARGS(reading->group));
    if (argument_is(call, id_at, "$") || argument_is(call, id_at, "+")) {
        char sign = call->argv[id_at].data[0];
        return reply_error(
            call->reply,
            "ERR The %c ID is meaningless in the context of XREADGROUP: you want to read "
            "the history of this consumer by specifying a proper ID, or use the > ID to "
            "get new messages. The %c ID would just return an empty result set.",
            sign, sign);
    }
    *after = STREAM_ID_MAX;
    return argument_is(call, id_at, ">") || argument_id(call, id_at, after);
}

static bool plain_position(struct call *call, const struct stream *stream, size_t id_at,
                           struct stream_id *after) {
    *after = STREAM_ID_ZERO;
    if (argument_is(call, id_at, ">"))
        return call_fail(call, "ERR The > ID can be specified only when calling XREADGROUP using "
                               "the GROUP <group> <consumer> option.");
    if (argument_is(call, id_at, "$")) {
        if (stream)
            *after = stream->last_id;
        call_pin_argument(call, id_at, stream_id_text(*after, call->scratch));
        return true;
    }
    if (!argument_is(call, id_at, "+"))
        return argument_id(call, id_at, after);
    if (stream && stream->entries.count) {
        *after = stream_entries_last_id(&stream->entries);
        stream_id_decrement(after);
    }
    return true;
}

// Checks every key before the first is read.
static struct stream_id *positions(struct call *call, const struct reading *reading) {
    struct stream_id *after = ARENA_ARRAY(call->scratch, struct stream_id, reading->key_count);
    for (size_t i = 0; i < reading->key_count; i++) {
        struct slice name = call->argv[reading->keys_at + i];
        if (!reading->grouped && call_ignores_key(call, name, TYPE_STREAM)) {
            after[i] = STREAM_ID_MAX;
            continue;
        }
        const struct key *key = call_read(call, name, TYPE_STREAM);
        size_t id_at = reading->keys_at + reading->key_count + i;
        if (!key || !(reading->grouped ? group_position(call, reading, key, id_at, &after[i])
                                       : plain_position(call, key->value.stream, id_at, &after[i])))
            return NULL;
    }
    return after;
}

// These three add entries to an open array, and return how many.

static size_t read_history(struct call *call, struct group_reader *reader, struct stream_id after,
                           size_t limit) {
    size_t count = 0;
    stream_id_increment(&after);
    struct stream_pending *pending = stream_pending_seek(reader->group, reader->consumer, after);
    for (struct stream_pending *next; pending && count < limit; pending = next, count++) {
        next = stream_pending_next(pending, reader->consumer);
        struct stream_entry entry;
        if (stream_entries_find(&reader->stream->entries, pending->id, &entry)) {
            reply_entry(call->reply, entry, 0);
            group_reader_redeliver(reader, pending);
        } else {
            reply_array(call->reply, 2);
            reply_id(call->reply, pending->id);
            reply_null_array(call->reply);
        }
    }
    return count;
}

// A delivery reorders the pending list by age, so the deliveries come after the walk.
static size_t read_idle(struct call *call, struct group_reader *reader, int64_t min_idle,
                        size_t limit) {
    struct buffer claimed = {0};
    size_t count = 0;
    for (struct stream_pending *pending = stream_pending_oldest(reader->group);
         pending && count < limit && stream_pending_idle(pending, call->now) >= min_idle;
         pending = stream_pending_next_oldest(pending)) {
        struct stream_entry entry;
        if (!stream_entries_find(&reader->stream->entries, pending->id, &entry))
            continue;
        reply_entry(call->reply, entry, 2);
        reply_integer(call->reply, MIN(stream_pending_idle(pending, call->now), call->now));
        reply_integer(call->reply, pending->deliveries);
        buffer_append(&claimed, (struct slice){(const char *)&pending, sizeof pending});
        stream_consumer_served(reader->group, reader->consumer, call->now);
        count++;
    }
    for (size_t i = 0; i < count; i++)
        group_reader_redeliver(reader, ((struct stream_pending **)claimed.data)[i]);
    buffer_free(&claimed);
    return count;
}

static size_t read_unread(struct call *call, struct group_reader *reader,
                          const struct reading *reading, size_t limit) {
    size_t count = 0, extra = reading->min_idle == NO_CLAIM ? 0 : 2;
    struct stream_cursor cursor;
    cursor_start_after(&cursor, reader->stream, reader->group->last_delivered);
    for (struct stream_entry entry; count < limit && stream_cursor_next(&cursor, &entry); count++) {
        group_reader_take_unread(reader, entry.id, !reading->untracked);
        reply_entry(call->reply, entry, extra);
        for (size_t i = 0; i < extra; i++) // not idle, and not delivered before
            reply_integer(call->reply, 0);
    }
    return count;
}

// These two add an array of entries, and return whether it belongs in the reply.

static bool read_as_member(struct call *call, struct reading *reading, struct slice name,
                           struct stream_id after) {
    struct key *key = call_write(call, name, TYPE_STREAM);
    struct group_reader reader =
        group_reader_start(call, key, group_of_key(key, reading->group), reading->consumer);
    size_t opened = reply_open(call->reply, REPLY_ARRAY), limit = (size_t)reading->count, count = 0;
    bool history = !stream_id_equal(after, STREAM_ID_MAX);
    if (history) {
        count = read_history(call, &reader, after, limit);
    } else {
        if (reading->min_idle != NO_CLAIM) {
            count = read_idle(call, &reader, reading->min_idle, limit);
            int64_t next = time_to_next_claim(reader.group, reading->min_idle, call->now);
            reading->recheck_ms = reading->recheck_ms ? MIN(reading->recheck_ms, next) : next;
        }
        count += read_unread(call, &reader, reading, limit - count);
    }
    reply_close(call->reply, opened, count);
    key_close(key);
    return history || count;
}

static bool read_plainly(struct call *call, const struct reading *reading, struct slice name,
                         struct stream_id after) {
    if (call_ignores_key(call, name, TYPE_STREAM))
        return false;
    struct stream_cursor cursor;
    cursor_start_after(&cursor, call_read(call, name, TYPE_STREAM)->value.stream, after);
    return reply_entries(call->reply, &cursor, (size_t)reading->count) > 0;
}

static void run_xread(struct call *call) {
    bool grouped = call->command->flags & COMMAND_WRITES;
    struct reading reading = {.grouped = grouped, .min_idle = NO_CLAIM};
    const struct stream_id *after =
        parse_reading(call, &reading) ? positions(call, &reading) : NULL;
    if (!after)
        return;
    const struct slice *names = call->argv + reading.keys_at;
    size_t opened = reply_open(call->reply, REPLY_KEYED), served = 0;
    for (size_t i = 0; i < reading.key_count; i++) {
        size_t mark = reply_mark(call->reply);
        reply_bytes(call->reply, names[i]);
        if (grouped ? read_as_member(call, &reading, names[i], after[i])
                    : read_plainly(call, &reading, names[i], after[i]))
            served++;
        else
            reply_rewind(call->reply, mark);
    }
    reply_close(call->reply, opened, 2 * served);
    if (served)
        return;
    reply_rewind(call->reply, opened);
    reply_null_array(call->reply);
    if (reading.blocks)
        call_wait(call,
                  (struct wait){names, reading.key_count, TYPE_STREAM, .subqueue = reading.group,
                                .shared = !grouped, .recheck_ms = reading.recheck_ms},
                  reading.timeout_ms);
}

static const struct command stream_read_commands[] = {
    {"xread", run_xread, -4, COMMAND_BLOCKS, KEYS_FOUND_BY(find_streams), TYPE_STREAM,
     "O(log N + entries returned) for each stream"},
    {"xreadgroup", run_xread, -7,
     COMMAND_WRITES | COMMAND_BLOCKS | COMMAND_RETURNS_DATA | COMMAND_ADDS_METADATA,
     KEYS_FOUND_BY(find_streams), TYPE_STREAM, "O(log N + entries returned) for each stream"},
};
REGISTER_COMMANDS(stream_read_commands);
