// Managing groups and their consumers: XGROUP.
#include "commands/stream/shared.h"

struct placement {
    bool makes_stream;
    int64_t entries_read;
};

static bool parse_placement(struct call *call, bool creating, struct placement *placement) {
    *placement = (struct placement){.entries_read = STREAM_UNKNOWN};
    for (size_t i = 5; i < call->argc; i++) {
        if (creating && argument_is(call, i, "mkstream")) {
            placement->makes_stream = true;
        } else if (i + 1 < call->argc && argument_is(call, i, "entriesread")) {
            if (!argument_integer(call, ++i, NULL, &placement->entries_read))
                return false;
            if (placement->entries_read < STREAM_UNKNOWN)
                return call_fail(call, "ERR value for ENTRIESREAD must be positive or -1");
        } else {
            return argument_fail_subcommand(call, "XGROUP");
        }
    }
    return true;
}

static struct key *open_stream(struct call *call, bool may_be_absent) {
    struct key *key = call_write(call, call->argv[2], TYPE_STREAM);
    if (!key || key->exists || may_be_absent)
        return key;
    call_fail_as(call, ERROR_NO_STREAM,
                 "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you "
                 "may want to use the MKSTREAM option to create an empty stream automatically.");
    return NULL;
}

static struct stream_group *open_group(struct call *call, struct key **key) {
    *key = open_stream(call, false);
    struct stream_group *group = *key ? group_of_key(*key, call->argv[3]) : NULL;
    if (*key && !group)
        fail_no_group(call, *key, call->argv[3]);
    return group;
}

static void place(struct call *call, struct key *key, struct stream_group *group,
                  struct stream_id id, struct placement placement) {
    const struct stream *stream = key->value.stream;
    stream_group_move(group, argument_is(call, 4, "$") ? stream->last_id : id,
                      MIN(placement.entries_read, stream->entries_added));
    key_changed(key);
    reply_ok(call->reply);
}

static void run_xgroup_create(struct call *call) {
    struct placement placement;
    struct stream_id id = STREAM_ID_ZERO;
    struct key *key =
        parse_placement(call, true, &placement) ? open_stream(call, placement.makes_stream) : NULL;
    if (!key || !(argument_is(call, 4, "$") || argument_id(call, 4, &id)))
        return;
    struct stream_group *group = stream_group_add(stream_of_key(key), call->argv[3]);
    if (group)
        place(call, key, group, id, placement);
    else
        call_fail_as(call, ERROR_GROUP_EXISTS, "BUSYGROUP Consumer Group name already exists");
}

static void run_xgroup_setid(struct call *call) {
    struct placement placement;
    struct key *key;
    struct stream_group *group =
        parse_placement(call, false, &placement) ? open_group(call, &key) : NULL;
    struct stream_id id = argument_is(call, 4, "+") ? STREAM_ID_MAX : STREAM_ID_ZERO;
    bool symbolic =
        argument_is(call, 4, "$") || argument_is(call, 4, "-") || argument_is(call, 4, "+");
    if (!group || !(symbolic || argument_id(call, 4, &id)))
        return;
    place(call, key, group, id, placement);
    key_wake(key);
}

static void run_xgroup_destroy(struct call *call) {
    struct key *key = open_stream(call, false);
    if (!key)
        return;
    struct stream_group *group = group_of_key(key, call->argv[3]);
    reply_integer(call->reply, group != NULL);
    if (!group)
        return;
    stream_group_remove(group);
    key_changed(key);
    key_wake(key);
}

static void run_xgroup_createconsumer(struct call *call) {
    struct key *key;
    struct stream_group *group = open_group(call, &key);
    if (!group)
        return;
    bool added = stream_consumer_add(group, call->argv[4], call->now) != NULL;
    if (added)
        key_changed(key);
    reply_integer(call->reply, added);
}

static void run_xgroup_delconsumer(struct call *call) {
    struct key *key;
    struct stream_group *group = open_group(call, &key);
    if (!group)
        return;
    struct stream_consumer *consumer = stream_consumer_find(group, call->argv[4]);
    reply_integer(call->reply, consumer ? (int64_t)consumer->pending.size : 0);
    if (!consumer)
        return;
    stream_consumer_remove(group, consumer);
    key_changed(key);
}

static void run_xgroup_help(struct call *call) {
    static const char *const lines[] = {
        "XGROUP CREATE <key> <group> <id|$> [MKSTREAM] [ENTRIESREAD <n>]: add a group.",
        "XGROUP SETID <key> <group> <id|$> [ENTRIESREAD <n>]: say how far a group has read.",
        "XGROUP DESTROY <key> <group>: remove a group and its pending entries.",
        "XGROUP CREATECONSUMER <key> <group> <consumer>: add a consumer.",
        "XGROUP DELCONSUMER <key> <group> <consumer>: remove a consumer and its pending entries.",
    };
    reply_lines(call->reply, lines, COUNT_OF(lines));
}

#define ADDS (COMMAND_WRITES | COMMAND_GROWS)

static const struct command stream_group_commands[] = {
    {"xgroup|create", run_xgroup_create, -5, ADDS, KEYS_SECOND, TYPE_STREAM, "O(1)"},
    {"xgroup|setid", run_xgroup_setid, -5, COMMAND_WRITES, KEYS_SECOND, TYPE_STREAM, "O(1)"},
    {"xgroup|destroy", run_xgroup_destroy, 4, COMMAND_WRITES, KEYS_SECOND, TYPE_STREAM,
     "O(pending entries)"},
    {"xgroup|createconsumer", run_xgroup_createconsumer, 5, ADDS, KEYS_SECOND, TYPE_STREAM, "O(1)"},
    {"xgroup|delconsumer", run_xgroup_delconsumer, 5, COMMAND_WRITES, KEYS_SECOND, TYPE_STREAM,
     "O(pending entries)"},
    {"xgroup|help", run_xgroup_help, 2, 0, KEYS_NONE, TYPE_STREAM, "O(1)"},
};
REGISTER_COMMANDS(stream_group_commands);
