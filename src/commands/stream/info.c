// Describing a stream, its groups and their consumers: XINFO.
#include "commands/stream/shared.h"

#define FULL_DEFAULT_COUNT 10

// These add one member to a map.

static void map_add_integer(struct reply *reply, const char *name, int64_t value) {
    reply_text(reply, name);
    reply_integer(reply, value);
}

static void map_add_if_known(struct reply *reply, const char *name, bool known, int64_t value) {
    reply_text(reply, name);
    if (!known)
        reply_null(reply);
    else
        reply_integer(reply, value);
}

static void map_add_id(struct reply *reply, const char *name, struct stream_id id) {
    reply_text(reply, name);
    reply_id(reply, id);
}

static void map_add_end_entry(struct reply *reply, const char *name, const struct stream *stream,
                              bool last) {
    struct stream_cursor cursor;
    struct stream_entry entry;
    stream_cursor_start(&cursor, &stream->entries, STREAM_ID_ZERO, STREAM_ID_MAX, last);
    reply_text(reply, name);
    if (stream_cursor_next(&cursor, &entry))
        reply_entry(reply, entry, 0);
    else
        reply_null(reply);
}

// Starts a map of a name and `others` more members.
static void open_named(struct reply *reply, const struct stream_named *named, size_t others) {
    reply_container(reply, REPLY_MAP, 2 * (1 + others));
    reply_text(reply, "name");
    reply_bytes(reply, named->name);
}

// Three members.
static void map_add_progress(struct reply *reply, const struct stream *stream,
                             const struct stream_group *group) {
    map_add_id(reply, "last-delivered-id", group->last_delivered);
    map_add_if_known(reply, "entries-read", group->entries_read != STREAM_UNKNOWN,
                     group->entries_read);
    int64_t lag;
    bool known = stream_lag(stream, group, &lag);
    map_add_if_known(reply, "lag", known, lag);
}

// Two members about the entries of `consumer`, or three about the whole group's if that is NULL.
static void map_add_pending(struct reply *reply, const struct stream_group *group,
                            const struct stream_consumer *consumer, size_t limit) {
    size_t size = consumer ? consumer->pending.size : group->pending.size;
    map_add_integer(reply, "pel-count", (int64_t)size);
    if (!consumer)
        map_add_integer(reply, "nacked-count", (int64_t)group->unowned.pending.size);
    reply_text(reply, "pending");
    reply_array(reply, MIN(size, limit));
    for (const struct stream_pending *pending =
             stream_pending_seek(group, consumer, STREAM_ID_ZERO);
         pending && limit--; pending = stream_pending_next(pending, consumer)) {
        reply_array(reply, consumer ? 3 : 4);
        reply_id(reply, pending->id);
        if (!consumer)
            reply_bytes(reply, pending->consumer->named.name);
        reply_integer(reply, MAX(pending->delivered_at, 0));
        reply_integer(reply, pending->deliveries);
    }
}

static void reply_group_in_full(struct reply *reply, const struct stream *stream,
                                const struct stream_group *group, size_t limit) {
    open_named(reply, &group->named, 7);
    map_add_progress(reply, stream, group);
    map_add_pending(reply, group, NULL, limit);
    reply_text(reply, "consumers");
    reply_array(reply, group->consumers.size);
    STREAM_CONSUMER_FOREACH (consumer, group) {
        open_named(reply, &consumer->named, 4);
        map_add_integer(reply, "seen-time", consumer->seen_at);
        map_add_integer(reply, "active-time", consumer->active_at);
        map_add_pending(reply, group, consumer, limit);
    }
}

// Six members.
static void map_add_producers(struct reply *reply, const struct stream_producers *producers) {
    map_add_integer(reply, "idmp-duration", producers->seconds);
    map_add_integer(reply, "idmp-maxsize", producers->receipts_each);
    map_add_integer(reply, "pids-tracked", (int64_t)producers->by_name.size);
    map_add_integer(reply, "iids-tracked", (int64_t)producers->receipts.size);
    map_add_integer(reply, "iids-added", producers->added);
    map_add_integer(reply, "iids-duplicates", producers->repeated);
}

static const struct key *open_stream(struct call *call) {
    const struct key *key = call_read(call, call->argv[2], TYPE_STREAM);
    return key && (key->exists || call_fail_as(call, ERROR_NO_KEY, TEXT_NO_SUCH_KEY)) ? key : NULL;
}

static bool parse_full(struct call *call, size_t *limit) {
    int64_t count = FULL_DEFAULT_COUNT;
    bool counted = call->argc == 6 && argument_is(call, 4, "count");
    if (!argument_is(call, 3, "full") || (call->argc != 4 && !counted))
        return argument_fail_subcommand(call, "XINFO");
    if (counted && !argument_integer(call, 5, NULL, &count))
        return false;
    *limit = count < 0 ? FULL_DEFAULT_COUNT : count == 0 ? SIZE_MAX : (size_t)count;
    return true;
}

static void run_xinfo_stream(struct call *call) {
    const struct key *key = open_stream(call);
    bool full = call->argc > 3;
    size_t limit = 0;
    if (!key || (full && !parse_full(call, &limit)))
        return;
    const struct stream *stream = key->value.stream;
    struct reply *reply = call->reply;
    reply_container(reply, REPLY_MAP, 2 * (full ? 15 : 16));
    map_add_integer(reply, "length", (int64_t)stream->entries.count);
    // Clients expect these two names. Our tree has one node for each block.
    map_add_integer(reply, "radix-tree-keys", (int64_t)stream->entries.blocks.size);
    map_add_integer(reply, "radix-tree-nodes", (int64_t)stream->entries.blocks.size);
    map_add_id(reply, "last-generated-id", stream->last_id);
    map_add_id(reply, "max-deleted-entry-id", stream->max_deleted);
    map_add_integer(reply, "entries-added", stream->entries_added);
    map_add_id(reply, "recorded-first-entry-id", stream_entries_first_id(&stream->entries));
    map_add_producers(reply, stream->producers ?: &stream_no_producers);
    if (!full) {
        map_add_integer(reply, "groups", (int64_t)stream->groups.size);
        map_add_end_entry(reply, "first-entry", stream, false);
        map_add_end_entry(reply, "last-entry", stream, true);
        return;
    }
    struct stream_cursor cursor;
    cursor_start_after(&cursor, stream, STREAM_ID_ZERO);
    reply_text(reply, "entries");
    reply_entries(reply, &cursor, limit);
    reply_text(reply, "groups");
    reply_array(reply, stream->groups.size);
    STREAM_GROUP_FOREACH (group, &stream->groups)
        reply_group_in_full(reply, stream, group, limit);
}

static void run_xinfo_groups(struct call *call) {
    const struct key *key = open_stream(call);
    if (!key)
        return;
    const struct stream *stream = key->value.stream;
    reply_array(call->reply, stream->groups.size);
    STREAM_GROUP_FOREACH (group, &stream->groups) {
        open_named(call->reply, &group->named, 5);
        map_add_integer(call->reply, "consumers", (int64_t)group->consumers.size);
        map_add_integer(call->reply, "pending", (int64_t)group->pending.size);
        map_add_progress(call->reply, stream, group);
    }
}

static void run_xinfo_consumers(struct call *call) {
    const struct key *key = open_stream(call);
    if (!key)
        return;
    const struct stream_group *group = group_of_key(key, call->argv[3]);
    if (!group) {
        fail_no_group(call, key, call->argv[3]);
        return;
    }
    reply_array(call->reply, group->consumers.size);
    STREAM_CONSUMER_FOREACH (consumer, group) {
        bool was_active = consumer->active_at != STREAM_UNKNOWN;
        open_named(call->reply, &consumer->named, 3);
        map_add_integer(call->reply, "pending", (int64_t)consumer->pending.size);
        map_add_integer(call->reply, "idle", MAX(call->now - consumer->seen_at, 0));
        map_add_integer(call->reply, "inactive",
                        was_active ? MAX(call->now - consumer->active_at, 0) : -1);
    }
}

static void run_xinfo_help(struct call *call) {
    static const char *const lines[] = {
        "XINFO STREAM <key> [FULL [COUNT <n>]]: its counts and ends, or everything in it.",
        "XINFO GROUPS <key>: each group, and how far behind it is.",
        "XINFO CONSUMERS <key> <group>: each consumer, and how long it has been idle.",
    };
    reply_lines(call->reply, lines, COUNT_OF(lines));
}

static const struct command stream_info_commands[] = {
    {"xinfo|stream", run_xinfo_stream, -3, 0, KEYS_SECOND, TYPE_STREAM, "O(log N), without FULL"},
    {"xinfo|groups", run_xinfo_groups, 3, 0, KEYS_SECOND, TYPE_STREAM, "O(groups)"},
    {"xinfo|consumers", run_xinfo_consumers, 4, 0, KEYS_SECOND, TYPE_STREAM, "O(consumers)"},
    {"xinfo|help", run_xinfo_help, 2, 0, KEYS_NONE, TYPE_STREAM, "O(1)"},
};
REGISTER_COMMANDS(stream_info_commands);
