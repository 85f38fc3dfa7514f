// Waiting for a condition on a key, for the HTTP routes' conditional writes with `wait`.
#include "commands/arguments.h"

// Nothing wakes a waiter at the moment that a key or a field expires, so it has to look then.
static void wait_for_change(struct call *call, const struct key *key, struct slice subqueue,
                            int64_t timeout_ms) {
    int64_t deadline =
        key->exists ? MIN(key->deadline, value_next_deadline(&key->value)) : NO_DEADLINE;
    struct wait wait = {&call->argv[1], 1, TYPE_NONE, subqueue};
    if (deadline != NO_DEADLINE)
        wait.recheck_ms = MAX(deadline - call->now, 0) + 1;
    call_wait(call, wait, timeout_ms);
}

// AWAITABSENT key milliseconds: waits in line until the key does not exist, and answers 1 if it
// does not. The steps that follow in its unit run under the same lock.
static void run_awaitabsent(struct call *call) {
    int64_t timeout_ms;
    if (!argument_count(call, 2, NULL, &timeout_ms))
        return;
    const struct key *key = key_inspect(call->scope, call->argv[1]);
    if (key->exists)
        wait_for_change(call, key, SLICE("absent"), timeout_ms);
    reply_integer(call->reply, !key->exists);
}

// AWAITCHANGE key milliseconds: waits until the time is up. Its unit runs again at each change of
// the key, so a guard can end the wait sooner.
static void run_awaitchange(struct call *call) {
    int64_t timeout_ms;
    if (!argument_count(call, 2, NULL, &timeout_ms))
        return;
    wait_for_change(call, key_inspect(call->scope, call->argv[1]), SLICE(""), timeout_ms);
    reply_null(call->reply);
}

#define WAITS (COMMAND_BLOCKS | COMMAND_OWN)

static const struct command await_commands[] = {
    {"awaitabsent", run_awaitabsent, 3, WAITS, KEYS_ONE, TYPE_NONE, "O(1)"},
    {"awaitchange", run_awaitchange, 3, WAITS, KEYS_ONE, TYPE_NONE, "O(1)"},
};
REGISTER_COMMANDS(await_commands);
