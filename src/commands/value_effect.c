// Logs a key's new value, for a command that could compute another one in replay.
#include "commands/dispatch.h"

// SETVALUE key saved-value: the key keeps its deadline.
static void run_setvalue(struct call *call) {
    struct decoder in = {.rest = call->argv[2], .format = (uint8_t)call_format(call)};
    struct value value = value_load(&in);
    if (in.failed) {
        call_fail(call, "ERR Bad data format");
        return;
    }
    key_replace(call_write(call, call->argv[1], TYPE_NONE), value);
    reply_ok(call->reply);
}

void call_effect_value(struct call *call, const struct key *key) {
    if (value_is_empty(&key->value)) {
        CALL_EFFECT(call, SLICE("DEL"), key->name);
        return;
    }
    struct buffer saved = {0};
    if (call->dispatch->logs)
        value_save(&key->value, &saved);
    CALL_EFFECT(call, SLICE("SETVALUE"), key->name, buffer_slice(&saved));
    buffer_free(&saved);
}

static const struct command value_effect_commands[] = {
    {"setvalue", run_setvalue, 3, COMMAND_WRITES | COMMAND_OWN | COMMAND_INTERNAL, KEYS_ONE,
     TYPE_NONE, "O(N)"},
};

REGISTER_COMMANDS(value_effect_commands);
