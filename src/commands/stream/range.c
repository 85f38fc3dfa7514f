// Reading one stream without waiting: XLEN, XRANGE, XREVRANGE and XBOUNDS.
#include "commands/stream/shared.h"

enum { ASCENDING, DESCENDING };

static void run_xrange(struct call *call) {
    bool descending = call->command->variant == DESCENDING;
    struct stream_id low, high;
    int64_t count = INT64_MAX;
    if (!argument_low_id(call, descending ? 3 : 2, &low) ||
        !argument_high_id(call, descending ? 2 : 3, &high))
        return;
    for (size_t i = 4; i < call->argc; i += 2) {
        if (i + 1 == call->argc || !argument_is(call, i, "count")) {
            call_fail(call, ERROR_SYNTAX);
            return;
        }
        if (!argument_integer(call, i + 1, NULL, &count))
            return;
    }
    const struct key *key = call_read(call, call->argv[1], TYPE_STREAM);
    if (!key)
        return;
    if (!key->exists) {
        reply_array(call->reply, 0);
    } else if (count <= 0) {
        reply_null_array(call->reply);
    } else {
        struct stream_cursor cursor;
        stream_cursor_start(&cursor, &key->value.stream->entries, low, high, descending);
        reply_entries(call->reply, &cursor, (size_t)count);
    }
}

// The length, the highest ID that was trimmed, and the last ID. Redis does not keep the second,
// which alone tells a reader for certain whether it has missed something.
static void run_xbounds(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_STREAM);
    if (!key)
        return;
    const struct stream *stream = key->value.stream;
    reply_array(call->reply, 3);
    reply_integer(call->reply, (int64_t)value_size(&key->value));
    reply_id(call->reply, stream ? stream->max_trimmed : STREAM_ID_ZERO);
    reply_id(call->reply, stream ? stream->last_id : STREAM_ID_ZERO);
}

static const struct command stream_range_commands[] = {
    {"xlen", call_reply_size, 2, 0, KEYS_ONE, TYPE_STREAM, "O(1)"},
    {"xrange", run_xrange, -4, 0, KEYS_ONE, TYPE_STREAM, "O(log N + entries returned)",
     .variant = ASCENDING},
    {"xrevrange", run_xrange, -4, 0, KEYS_ONE, TYPE_STREAM, "O(log N + entries returned)",
     .variant = DESCENDING},
    {"xbounds", run_xbounds, 2, COMMAND_OWN, KEYS_ONE, TYPE_STREAM, "O(1)"},
};
REGISTER_COMMANDS(stream_range_commands);
