// Key expiry: EXPIRE, TTL, PERSIST and their variants.
#include "commands/arguments.h"
#include "commands/expiry.h"

static bool parse_conditions(struct call *call, unsigned *conditions) {
    *conditions = 0;
    for (size_t i = 3; i < call->argc; i++) {
        enum expiry_condition condition = expiry_condition_of(call->argv[i]);
        if (!condition)
            return reply_error(call->reply, "ERR Unsupported option %.*s",
                               SLICE_ARGS(call->argv[i]));
        *conditions |= condition;
    }
    if (*conditions & EXPIRY_IF_NONE && *conditions != EXPIRY_IF_NONE)
        return call_fail(call,
                         "ERR NX and XX, GT or LT options at the same time are not compatible");
    if (*conditions & EXPIRY_IF_LATER && *conditions & EXPIRY_IF_EARLIER)
        return call_fail(call, "ERR GT and LT options at the same time are not compatible");
    return true;
}

static void change_deadline(struct call *call, unsigned conditions, int64_t deadline) {
    struct key *key = call_write(call, call->argv[1], TYPE_NONE);
    bool applies = key->exists && expiry_conditions_hold(conditions, key->deadline, deadline);
    if (applies)
        key_set_deadline(key, deadline);
    reply_integer(call->reply, applies);
}

static void run_expire(struct call *call) {
    enum expiry_form form = call->command->variant;
    unsigned conditions;
    int64_t time, deadline;
    if (!parse_conditions(call, &conditions) || !argument_integer(call, 2, NULL, &time))
        return;
    if (expiry_to_deadline(form, time, call->now, &deadline))
        change_deadline(call, conditions, deadline);
    else
        expiry_fail(call);
}

static void run_persist(struct call *call) {
    change_deadline(call, EXPIRY_IF_ANY, NO_DEADLINE);
}

static void run_ttl(struct call *call) {
    enum expiry_form form = call->command->variant;
    const struct key *key = key_inspect(call->scope, call->argv[1]);
    if (!key->exists)
        reply_integer(call->reply, -2);
    else if (key->deadline == NO_DEADLINE)
        reply_integer(call->reply, -1);
    else
        reply_integer(call->reply, expiry_from_deadline(form, key->deadline, call->now));
}

static const struct command lifetime_commands[] = {
    {"expire", run_expire, -3, COMMAND_WRITES, KEYS_ONE, TYPE_NONE, "O(1)", .variant = EXPIRY_EX},
    {"pexpire", run_expire, -3, COMMAND_WRITES, KEYS_ONE, TYPE_NONE, "O(1)", .variant = EXPIRY_PX},
    {"expireat", run_expire, -3, COMMAND_WRITES, KEYS_ONE, TYPE_NONE, "O(1)",
     .variant = EXPIRY_EXAT},
    {"pexpireat", run_expire, -3, COMMAND_WRITES, KEYS_ONE, TYPE_NONE, "O(1)",
     .variant = EXPIRY_PXAT},
    {"persist", run_persist, 2, COMMAND_WRITES, KEYS_ONE, TYPE_NONE, "O(1)"},
    {"ttl", run_ttl, 2, 0, KEYS_ONE, TYPE_NONE, "O(1)", .variant = EXPIRY_EX},
    {"pttl", run_ttl, 2, 0, KEYS_ONE, TYPE_NONE, "O(1)", .variant = EXPIRY_PX},
    {"expiretime", run_ttl, 2, 0, KEYS_ONE, TYPE_NONE, "O(1)", .variant = EXPIRY_EXAT},
    {"pexpiretime", run_ttl, 2, 0, KEYS_ONE, TYPE_NONE, "O(1)", .variant = EXPIRY_PXAT},
};
REGISTER_COMMANDS(lifetime_commands);
