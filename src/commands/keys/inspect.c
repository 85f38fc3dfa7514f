// Facts about a key of any type. Only TOUCH counts as an access for eviction.
#include "commands/arguments.h"

static void run_exists(struct call *call) {
    int64_t found = 0;
    for (size_t i = 1; i < call->argc; i++)
        found += key_inspect(call->scope, call->argv[i])->exists;
    reply_integer(call->reply, found);
}

static void run_touch(struct call *call) {
    int64_t found = 0;
    for (size_t i = 1; i < call->argc; i++)
        found += call_read(call, call->argv[i], TYPE_NONE)->exists;
    reply_integer(call->reply, found);
}

static void run_type(struct call *call) {
    const struct key *key = key_inspect(call->scope, call->argv[1]);
    reply_status(call->reply, slice_of(value_type_redis_name(key->value.type)));
}

static const struct key *inspect_or_reply_null(struct call *call, size_t index) {
    const struct key *key = key_inspect(call->scope, call->argv[index]);
    if (key->exists)
        return key;
    reply_null(call->reply);
    return NULL;
}

// DESCRIBE key [DEADLINE] answers [the type's name in REST paths, encoding, length, bytes of
// memory, TTL in ms or -1]. With DEADLINE, the moment of expiry takes the TTL's place.
static void run_describe(struct call *call) {
    bool wants_deadline = argument_is(call, 2, "deadline");
    if (call->argc > 2U + wants_deadline) {
        call_fail(call, ERROR_SYNTAX);
        return;
    }
    const struct key *key = inspect_or_reply_null(call, 1);
    if (!key)
        return;
    reply_array(call->reply, 5);
    reply_text(call->reply, value_type_name(key->value.type));
    reply_text(call->reply, value_encoding(&key->value));
    reply_integer(call->reply, (int64_t)value_size(&key->value));
    reply_integer(call->reply, (int64_t)key_allocated(key));
    int64_t since = wants_deadline ? 0 : call->now;
    reply_integer(call->reply, key->deadline == NO_DEADLINE ? -1 : key->deadline - since);
}

static void run_object_encoding(struct call *call) {
    const struct key *key = inspect_or_reply_null(call, 2);
    if (key)
        reply_text(call->reply, value_encoding(&key->value));
}

static void run_object_refcount(struct call *call) {
    if (inspect_or_reply_null(call, 2))
        reply_integer(call->reply, 1);
}

static void run_object_idletime(struct call *call) {
    const struct key *key = inspect_or_reply_null(call, 2);
    if (key)
        reply_integer(call->reply, key_idle_seconds(key));
}

static void run_object_freq(struct call *call) {
    const struct key *key = inspect_or_reply_null(call, 2);
    if (key)
        reply_integer(call->reply, key_frequency(key));
}

static void run_object_help(struct call *call) {
    static const char *const lines[] = {
        "OBJECT ENCODING <key>: how the value is held in memory.",
        "OBJECT FREQ <key>: how often the key is used, on a logarithmic scale up to 255.",
        "OBJECT IDLETIME <key>: seconds since the key was last used.",
        "OBJECT REFCOUNT <key>: 1, since keys do not share values.",
    };
    reply_lines(call->reply, lines, COUNT_OF(lines));
}

// SAMPLES is checked and not used: each type measures its own memory.
static bool parse_samples(struct call *call) {
    for (size_t i = 3; i < call->argc; i += 2) {
        int64_t samples;
        if (!argument_is(call, i, "samples") || i + 1 == call->argc)
            return call_fail(call, ERROR_SYNTAX);
        if (!argument_integer(call, i + 1, NULL, &samples))
            return false;
        if (samples < 0)
            return call_fail(call, ERROR_SYNTAX);
    }
    return true;
}

static void run_memory_usage(struct call *call) {
    const struct key *key = parse_samples(call) ? inspect_or_reply_null(call, 2) : NULL;
    if (key)
        reply_integer(call->reply, (int64_t)key_allocated(key));
}

static const struct command inspect_commands[] = {
    {"exists", run_exists, -2, 0, KEYS_REST, TYPE_NONE, "O(N) for N keys"},
    {"touch", run_touch, -2, 0, KEYS_REST, TYPE_NONE, "O(N) for N keys"},
    {"type", run_type, 2, 0, KEYS_ONE, TYPE_NONE, "O(1)"},
    {"describe", run_describe, -2, COMMAND_OWN, KEYS_ONE, TYPE_NONE, "O(1)"},
    {"object|encoding", run_object_encoding, 3, 0, KEYS_SECOND, TYPE_NONE, "O(1)"},
    {"object|refcount", run_object_refcount, 3, 0, KEYS_SECOND, TYPE_NONE, "O(1)"},
    {"object|idletime", run_object_idletime, 3, 0, KEYS_SECOND, TYPE_NONE, "O(1)"},
    {"object|freq", run_object_freq, 3, 0, KEYS_SECOND, TYPE_NONE, "O(1)"},
    {"object|help", run_object_help, 2, 0, KEYS_NONE, TYPE_NONE, "O(1)"},
    {"memory|usage", run_memory_usage, -3, 0, KEYS_SECOND, TYPE_NONE, "O(1)"},
};
REGISTER_COMMANDS(inspect_commands);
