// Commands that touch no data.
#include "commands/arguments.h"

static void run_echo(struct call *call) {
    reply_bytes(call->reply, call->argv[1]);
}

static void run_ping(struct call *call) {
    if (call->argc > 2)
        argument_fail_arity(call);
    else if (call->argc == 2)
        run_echo(call);
    else
        reply_status(call->reply, SLICE("PONG"));
}

static void run_time(struct call *call) {
    reply_array(call->reply, 2);
    reply_bytes(call->reply, arena_integer(call->scratch, call->now / 1000));
    reply_bytes(call->reply, arena_integer(call->scratch, call->now % 1000 * 1000));
}

static const struct command ping_commands[] = {
    {"ping", run_ping, -1, 0, KEYS_NONE, TYPE_NONE, "O(1)"},
    {"echo", run_echo, 2, 0, KEYS_NONE, TYPE_NONE, "O(1)"},
    {"time", run_time, 1, 0, KEYS_NONE, TYPE_NONE, "O(1)"},
};
REGISTER_COMMANDS(ping_commands);
