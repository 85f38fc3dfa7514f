// XNACK: a consumer gives entries back, so that any other may claim them at once.
#include "commands/stream/shared.h"

#define UNSET (-1)

struct release {
    enum { SILENT, FAIL, FATAL } mode; // the delivery does not count, counts, or was the last
    int64_t deliveries;
    bool forced;
    size_t first, count; // of the arguments that are IDs
};

static bool take_ids(struct call *call, size_t *index, struct release *release) {
    int64_t count;
    if (!argument_between(call, ++*index, 1, INT64_MAX, "ERR numids must be a positive integer",
                          &count))
        return false;
    if ((size_t)count >= call->argc - *index)
        return call_fail(call, "ERR number of IDs doesn't match numids");
    release->first = *index + 1;
    release->count = (size_t)count;
    *index += release->count;
    return true;
}

// Leaves `*index` on the option's last word.
static bool take_option(struct call *call, size_t *index, struct release *release) {
    bool has_value = *index + 1 < call->argc;
    if (argument_is(call, *index, "force"))
        return release->forced = true;
    if (has_value && argument_is(call, *index, "ids"))
        return take_ids(call, index, release);
    if (has_value && argument_is(call, *index, "retrycount"))
        return argument_integer(call, ++*index, NULL, &release->deliveries) &&
               (release->deliveries >= 0 ||
                call_fail(call, "ERR Invalid RETRYCOUNT value, must be >= 0"));
    return reply_error(call->reply, "ERR Unrecognized XNACK option '%.*s'",
                       SLICE_ARGS(call->argv[*index]));
}

static bool parse_release(struct call *call, struct release *release) {
    if (argument_is(call, 3, "fail"))
        release->mode = FAIL;
    else if (argument_is(call, 3, "fatal"))
        release->mode = FATAL;
    else if (!argument_is(call, 3, "silent"))
        return call_fail(call, "ERR mode must be SILENT, FAIL, or FATAL");
    for (size_t i = 4; i < call->argc; i++)
        if (!take_option(call, &i, release))
            return false;
    return release->count || call_fail(call, "ERR syntax error, expected IDS keyword");
}

static bool release_id(struct key *key, struct stream_group *group, const struct release *release,
                       struct stream_id id) {
    struct stream_pending *pending = stream_pending_find(group, id);
    struct stream_entry entry;
    if (pending) {
        wait_wake_subqueue(key, pending->consumer->named.name);
        stream_pending_assign(group, pending, &group->unowned, STREAM_RELEASED);
    } else if (release->forced && stream_entries_find(&key->value.stream->entries, id, &entry)) {
        pending = stream_pending_add(group, id, &group->unowned, STREAM_RELEASED);
    } else {
        return false;
    }
    if (release->deliveries != UNSET)
        pending->deliveries = release->deliveries;
    else if (release->mode == FATAL)
        pending->deliveries = INT64_MAX;
    else if (release->mode == SILENT && pending->deliveries)
        pending->deliveries--;
    return true;
}

static void run_xnack(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    struct stream_group *group = group_or_fail(call, key, call->argv[2]);
    struct release release = {.deliveries = UNSET};
    if (!group || !parse_release(call, &release))
        return;
    const struct stream_id *ids = argument_ids(call, release.first, release.count);
    if (!ids)
        return;
    int64_t released = 0;
    for (size_t i = 0; i < release.count; i++)
        released += release_id(key, group, &release, ids[i]);
    if (released) {
        key_changed(key);
        key_wake(key);
    }
    reply_integer(call->reply, released);
}

static const struct command stream_release_commands[] = {
    {"xnack", run_xnack, -7, COMMAND_WRITES | COMMAND_ADDS_METADATA, KEYS_ONE, TYPE_STREAM,
     "O(log N) for each ID"},
};
REGISTER_COMMANDS(stream_release_commands);
