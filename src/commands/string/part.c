// Reading and changing part of a string.
#include "commands/arguments.h"
#include "commands/string/access.h"

static void run_getrange(struct call *call) {
    int64_t start, stop;
    if (!argument_integer(call, 2, NULL, &start) || !argument_integer(call, 3, NULL, &stop))
        return;
    const struct key *key = call_read(call, call->argv[1], TYPE_STRING);
    if (!key)
        return;
    struct span span = {0};
    if (!(start < 0 && stop < start))
        span = span_in_string(start, stop, string_len(&key->value.string));
    reply_string_part(call, &key->value.string, span.first, span.count);
}

static void write_at(struct call *call, struct key *key, size_t offset, struct slice bytes) {
    if (offset + bytes.len > STRING_MAX_LEN) {
        call_fail_as(call, ERROR_STRING_TOO_LONG, TEXT_STRING_TOO_LONG);
        return;
    }
    if (!string_reserve(&key->value.string, offset, bytes.len))
        return;
    string_value_write(&key->value, offset, bytes);
    key_changed(key);
    reply_integer(call->reply, (int64_t)string_len(&key->value.string));
}

static void run_setrange(struct call *call) {
    int64_t offset;
    if (!argument_integer(call, 2, NULL, &offset))
        return;
    if (offset < 0) {
        call_fail(call, "ERR offset is out of range");
    } else if (call->argv[3].len == 0) {
        call_reply_size(call);
    } else {
        struct key *key = call_write(call, call->argv[1], TYPE_STRING);
        if (key)
            write_at(call, key, (size_t)offset, call->argv[3]);
    }
}

static void run_append(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_STRING);
    if (key && key->exists) {
        write_at(call, key, string_len(&key->value.string), call->argv[2]);
    } else if (key) {
        store_string(key, string_from_bytes(call->argv[2]));
        reply_integer(call->reply, (int64_t)call->argv[2].len);
    }
}

static const struct command string_part_commands[] = {
    {"strlen", call_reply_size, 2, 0, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"getrange", run_getrange, 4, 0, KEYS_ONE, TYPE_STRING, "O(N) for N bytes read"},
    {"substr", run_getrange, 4, 0, KEYS_ONE, TYPE_STRING, "O(N) for N bytes read"},
    {"setrange", run_setrange, 4, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_STRING,
     "O(N) for N bytes written"},
    {"append", run_append, 3, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_STRING,
     "O(N) for N bytes written"},
};
REGISTER_COMMANDS(string_part_commands);
