// Removing entries by ID, from the stream or from a pending list: XDEL, XACK, XDELEX and XACKDEL.
#include "commands/stream/shared.h"

// What XDELEX and XACKDEL answer for each ID.
enum removal { REMOVAL_ABSENT = -1, REMOVAL_DONE = 1, REMOVAL_AWAITED = 2 };

static bool delete_entry(struct key *key, struct stream_id id) {
    bool deleted = stream_delete(key->value.stream, id);
    if (deleted)
        key_changed(key);
    return deleted;
}

static bool acknowledge_id(struct key *key, struct stream_group *group, struct stream_id id) {
    struct stream_pending *pending = stream_pending_find(group, id);
    if (pending)
        acknowledge(key, group, pending);
    return pending != NULL;
}

static void run_xdel(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    size_t count = key && key->exists ? call->argc - 2 : 0;
    const struct stream_id *ids = key ? argument_ids(call, 2, count) : NULL;
    if (!ids)
        return;
    int64_t deleted = 0;
    for (size_t i = 0; i < count; i++)
        deleted += delete_entry(key, ids[i]);
    reply_integer(call->reply, deleted);
}

static void run_xack(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    struct stream_group *group = key ? group_of_key(key, call->argv[2]) : NULL;
    size_t count = group ? call->argc - 3 : 0;
    const struct stream_id *ids = key ? argument_ids(call, 3, count) : NULL;
    if (!ids)
        return;
    int64_t acknowledged = 0;
    for (size_t i = 0; i < count; i++)
        acknowledged += acknowledge_id(key, group, ids[i]);
    reply_integer(call->reply, acknowledged);
}

struct selection {
    enum stream_references references;
    size_t first, count; // of the arguments that are IDs
};

static bool parse_selection(struct call *call, size_t index, struct selection *selection) {
    for (bool has_references = false; index < call->argc; index++) {
        int64_t count;
        if (!has_references && argument_is_references(call, index, &selection->references)) {
            has_references = true;
            continue;
        }
        if (index + 1 == call->argc || !argument_is(call, index, "ids"))
            return call_fail(call, ERROR_SYNTAX);
        if (!argument_between(call, ++index, 1, INT64_MAX,
                              "ERR Number of IDs must be a positive integer", &count))
            return false;
        if ((size_t)count >= call->argc - index)
            return call_fail(call, "ERR The `numids` parameter must match the number of arguments");
        selection->first = index + 1;
        selection->count = (size_t)count;
        index += selection->count;
    }
    return selection->count || call_fail(call, "ERR IDS option is required");
}

static enum removal remove_entry(struct key *key, struct stream_id id,
                                 enum stream_references references) {
    if (references == STREAM_ACKED && stream_is_awaited(key->value.stream, id))
        return REMOVAL_AWAITED;
    if (references == STREAM_DELREF && stream_remove_pending(key->value.stream, id))
        key_changed(key);
    return delete_entry(key, id) ? REMOVAL_DONE : REMOVAL_ABSENT;
}

static enum removal acknowledge_and_remove(struct key *key, struct stream_group *group,
                                           struct stream_id id, enum stream_references references) {
    if (!acknowledge_id(key, group, id))
        return REMOVAL_ABSENT;
    return remove_entry(key, id, references) == REMOVAL_AWAITED ? REMOVAL_AWAITED : REMOVAL_DONE;
}

enum { DELETING, ACKNOWLEDGING };

static void remove_selection(struct call *call) {
    bool acknowledges = call->command->variant == ACKNOWLEDGING;
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    struct selection selection = {0};
    if (!key || !parse_selection(call, acknowledges ? 3 : 2, &selection))
        return;
    struct stream_group *group = acknowledges ? group_of_key(key, call->argv[2]) : NULL;
    bool possible = acknowledges ? group != NULL : key->exists;
    const struct stream_id *ids =
        argument_ids(call, selection.first, possible ? selection.count : 0);
    if (!ids)
        return;
    reply_array(call->reply, selection.count);
    for (size_t i = 0; i < selection.count; i++) {
        enum removal removal = REMOVAL_ABSENT;
        if (possible)
            removal = group ? acknowledge_and_remove(key, group, ids[i], selection.references)
                            : remove_entry(key, ids[i], selection.references);
        reply_integer(call->reply, removal);
    }
}

static const struct command stream_remove_commands[] = {
    {"xdel", run_xdel, -3, COMMAND_WRITES, KEYS_ONE, TYPE_STREAM, "O(log N) for each ID"},
    {"xack", run_xack, -4, COMMAND_WRITES, KEYS_ONE, TYPE_STREAM, "O(log N) for each ID"},
    {"xdelex", remove_selection, -5, COMMAND_WRITES, KEYS_ONE, TYPE_STREAM, "O(log N) for each ID",
     .variant = DELETING},
    {"xackdel", remove_selection, -6, COMMAND_WRITES, KEYS_ONE, TYPE_STREAM, "O(log N) for each ID",
     .variant = ACKNOWLEDGING},
};
REGISTER_COMMANDS(stream_remove_commands);
