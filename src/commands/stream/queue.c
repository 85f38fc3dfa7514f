// The commands that make a stream with a group a job queue, other than those in consume.c and
// finish.c. Each has a twin in api/backend/upstream/lua/queue.lua.
#include <inttypes.h>

#include "base/stream_delay.h"
#include "commands/stream/group_edit.h"

static bool argument_delay(struct call *call, size_t index, int64_t *due) {
    if (!argument_between(call, index, 0, STREAM_LONGEST_DELAY_MS, NULL, due))
        return false;
    *due += call->now;
    return true;
}

// Runs another command as part of this one, which takes its reply. Returns false if that is an
// error, and otherwise logs it.
static bool run_nested(struct call *call, const char *name, struct slice *argv, size_t argc) {
    struct call nested = *call;
    nested.command = command_find(slice_of(name));
    nested.argv = argv;
    nested.argc = argc;
    size_t mark = reply_mark(call->reply);
    nested.command->run(&nested);
    if (reply_too_large(call->reply) ||
        reply_peek(reply_reader_at(call->reply, mark)).kind == REPLY_ERROR)
        return false;
    call_effect(call, argv, argc);
    return true;
}

static bool add_with_due_time(struct call *call, size_t id_at, int64_t due) {
    struct slice *argv = ARENA_ARRAY(call->scratch, struct slice, call->argc + 1), *word = argv;
    *word++ = SLICE("xadd");
    *word++ = call->argv[1];
    for (size_t i = 3; i <= id_at; i++)
        *word++ = call->argv[i];
    for (size_t i = id_at + 1; i < call->argc; i += 2) {
        if (!slice_equal(call->argv[i], SLICE(STREAM_DUE_FIELD))) {
            *word++ = call->argv[i];
            *word++ = call->argv[i + 1];
        }
    }
    *word++ = SLICE(STREAM_DUE_FIELD);
    *word++ = arena_printf(call->scratch, "%" PRId64 ".%03d", due / 1000, (int)(due % 1000));
    return run_nested(call, "xadd", argv, (size_t)(word - argv));
}

// XDELAY key milliseconds [MAXLEN n] id field value ...
//
// Every group holds the entry back at once, and one that had read all else moves past it. So no
// read has to pass over a long run of delayed entries, unless it has a backlog to work off anyway.
static void run_xdelay(struct call *call) {
    size_t id_at = argument_is(call, 3, "maxlen") ? 5 : 3;
    int64_t due, max_len;
    if (call->argc < id_at + 3 || (call->argc - id_at) % 2 == 0) {
        argument_fail_arity(call);
        return;
    }
    struct slice rest = call->argv[id_at], milliseconds = slice_split(&rest, '-');
    struct stream_id id;
    if (!argument_delay(call, 2, &due) ||
        (id_at == 5 && !argument_count(call, 4, NULL, &max_len)) ||
        !(slice_is(milliseconds, "*") || stream_id_parse(milliseconds, 0, &id) ||
          call_fail(call, ERROR_STREAM_ID)))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    struct stream_id previous = key && key->exists ? key->value.stream->last_id : STREAM_ID_ZERO;
    if (!key || !add_with_due_time(call, id_at, due) || due == call->now ||
        !key->value.stream->entries.count)
        return;
    id = key->value.stream->last_id;
    STREAM_GROUP_FOREACH (group, &key->value.stream->groups) {
        if (!stream_id_less(group->last_delivered, id))
            continue;
        struct group_edit edit;
        group_edit_begin(&edit, call, key, group);
        group_edit_delay(&edit, id, due, 0);
        if (!stream_id_less(group->last_delivered, previous))
            group_edit_count(&edit, id);
        group_edit_end(&edit);
    }
}

// XCANCEL key id: XDEL, for an entry that no group is to miss.
static void run_xcancel(struct call *call) {
    struct stream_id id;
    struct key *key =
        argument_id(call, 2, &id) ? call_write(call, call->argv[1], TYPE_STREAM) : NULL;
    if (!key)
        return;
    bool deleted = key->exists && stream_delete(key->value.stream, id);
    reply_integer(call->reply, deleted);
    if (!deleted)
        return;
    key_changed(key);
    CALL_EFFECT(call, SLICE("xdel"), key->name, call->argv[2]);
    STREAM_GROUP_FOREACH (group, &key->value.stream->groups) {
        struct group_edit edit;
        group_edit_begin(&edit, call, key, group);
        struct stream_pending *pending = stream_pending_find(group, id);
        if (pending && (pending->consumer->holds_delayed || group->holds_finished))
            group_edit_acknowledge(&edit, pending);
        if (stream_id_less(group->last_delivered, id))
            group_edit_count(&edit, group->last_delivered);
        group_edit_end(&edit);
    }
}

// For each of the entries that the consumer holds and that is still in the stream: delays it until
// `*due`, or if that is NULL, restarts its idle time. Replies how many there were.
static void reschedule_held(struct call *call, size_t first_id, const int64_t *due) {
    size_t count = call->argc - first_id;
    const struct stream_id *ids = argument_group(call, 2) && argument_consumer(call, 3)
                                      ? argument_ids(call, first_id, count)
                                      : NULL;
    if (!ids)
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    struct stream_group *group = group_or_fail(call, key, call->argv[2]);
    if (!group)
        return;
    struct stream_consumer *consumer = stream_consumer_find(group, call->argv[3]);
    struct group_edit edit;
    group_edit_begin(&edit, call, key, group);
    int64_t changed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct stream_pending *pending = stream_pending_find(group, ids[i]);
        struct stream_entry entry;
        if (!pending || pending->consumer != consumer ||
            !stream_entries_find(&edit.stream->entries, ids[i], &entry))
            continue;
        if (due)
            group_edit_delay(&edit, ids[i], *due, KEEP_DELIVERIES);
        else
            group_edit_give(&edit, ids[i], consumer, KEEP_DELIVERIES);
        changed++;
    }
    group_edit_end(&edit);
    if (changed && due)
        key_wake(key);
    reply_integer(call->reply, changed);
}

// XEXTEND key group consumer id ...
static void run_xextend(struct call *call) {
    reschedule_held(call, 4, NULL);
}

// XRETRY key group consumer milliseconds id ...
static void run_xretry(struct call *call) {
    int64_t due;
    if (argument_delay(call, 4, &due))
        reschedule_held(call, 5, &due);
}

static int64_t count_after(const struct stream *stream, struct stream_id id) {
    if (stream_id_less(id, stream_entries_first_id(&stream->entries)))
        return (int64_t)stream->entries.count;
    struct stream_cursor cursor;
    cursor_start_after(&cursor, stream, id);
    int64_t count = 0;
    for (struct stream_entry entry; stream_cursor_next(&cursor, &entry);)
        count++;
    return count;
}

// XADDGROUP key group id|$: XGROUP CREATE with MKSTREAM, and the ENTRIESREAD that belongs to the
// ID. Answers null if the group exists.
static void run_xaddgroup(struct call *call) {
    struct stream_id id;
    bool at_end = argument_is(call, 3, "$");
    struct key *key = argument_group(call, 2) && (at_end || argument_id(call, 3, &id))
                          ? call_write(call, call->argv[1], TYPE_STREAM)
                          : NULL;
    if (!key)
        return;
    if (group_of_key(key, call->argv[2])) {
        reply_null(call->reply);
        return;
    }
    const struct stream *stream = key->value.stream;
    int64_t read = key->exists ? stream->entries_added : 0;
    if (key->exists && !at_end)
        read -= count_after(stream, id);
    struct slice argv[] = {SLICE("xgroup"),      SLICE("create"),
                           call->argv[1],        call->argv[2],
                           call->argv[3],        SLICE("mkstream"),
                           SLICE("entriesread"), arena_integer(call->scratch, read)};
    run_nested(call, "xgroup|create", argv, COUNT_OF(argv));
}

// False if entries were deleted ahead of the group, which hides how many are left.
static bool count_unread(const struct stream *stream, const struct stream_group *group,
                         int64_t *unread) {
    struct stream_id last = group->last_delivered;
    *unread = (int64_t)stream->entries.count;
    if (stream_id_less(last, stream_entries_first_id(&stream->entries)))
        return true;
    *unread = 0;
    if (!stream_id_less(last, stream_entries_last_id(&stream->entries)))
        return true;
    *unread = stream->entries_added - group->entries_read;
    return group->entries_read != STREAM_UNKNOWN && !stream_id_less(last, stream->max_deleted);
}

// XGROUPS key: [name, consumers, held entries, delayed entries, last ID, lag or null] for each.
static void run_xgroups(struct call *call) {
    static const struct stream empty;
    const struct key *key = call_read(call, call->argv[1], TYPE_STREAM);
    if (!key)
        return;
    const struct stream *stream = key->value.stream ?: &empty;
    struct reply *reply = call->reply;
    reply_array(reply, stream->groups.size - !!group_of_key(key, SLICE(STREAM_FINISHED_GROUP)));
    STREAM_GROUP_FOREACH (group, &stream->groups) {
        if (group->holds_finished)
            continue;
        const struct stream_consumer *reserved =
            stream_consumer_find(group, SLICE(STREAM_DELAYED_CONSUMER));
        size_t delayed = reserved ? reserved->pending.size : 0;
        reply_array(reply, 6);
        reply_bytes(reply, group->named.name);
        reply_integer(reply, (int64_t)(group->consumers.size - (reserved != NULL)));
        reply_integer(reply, (int64_t)(group->pending.size - delayed));
        reply_integer(reply, (int64_t)delayed);
        reply_id(reply, group->last_delivered);
        int64_t unread;
        if (count_unread(stream, group, &unread))
            reply_integer(reply, unread);
        else
            reply_null(reply);
    }
}

#define CHANGES (COMMAND_WRITES | COMMAND_OWN)
#define EACH_ID "O(log N) for each ID"

static const struct command stream_queue_commands[] = {
    {"xdelay", run_xdelay, -6, CHANGES | COMMAND_GROWS, KEYS_ONE, TYPE_STREAM, "O(groups log N)"},
    {"xcancel", run_xcancel, 3, CHANGES, KEYS_ONE, TYPE_STREAM, "O(groups log N)"},
    {"xextend", run_xextend, -5, CHANGES, KEYS_ONE, TYPE_STREAM, EACH_ID},
    {"xretry", run_xretry, -6, CHANGES, KEYS_ONE, TYPE_STREAM, EACH_ID},
    {"xaddgroup", run_xaddgroup, 4, CHANGES | COMMAND_GROWS, KEYS_ONE, TYPE_STREAM,
     "O(1); for an ID inside the stream, O(entries after it)"},
    {"xgroups", run_xgroups, 2, COMMAND_OWN, KEYS_ONE, TYPE_STREAM, "O(groups)"},
};
REGISTER_COMMANDS(stream_queue_commands);
