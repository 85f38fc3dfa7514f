#include "commands/dispatch.h"

#include <assert.h>

#include "base/counter.h"

void dispatch_init(struct dispatch *dispatch, struct keyspace *keyspace) {
    *dispatch =
        (struct dispatch){.transaction = {.keyspace = keyspace, .scratch = dispatch->scratch}};
    random_from_system(&dispatch->transaction.random, sizeof dispatch->transaction.random);
}

void dispatch_free(struct dispatch *dispatch) {
    transaction_free(&dispatch->transaction);
    for (size_t depth = 0; depth < DISPATCH_DEPTH; depth++)
        arena_free(&dispatch->scratch[depth]);
    buffer_free(&dispatch->effects);
    buffer_free(&dispatch->publications);
    buffer_free(&dispatch->wait_keys);
}

const char *dispatch_refusal(const struct dispatch *dispatch, const struct command *command,
                             const struct slice *argv, size_t argc) {
    const char *refusal = access_refusal(dispatch->access, command, argv, argc);
    if (!refusal && command->flags & COMMAND_WRITES)
        refusal = dispatch->refuses_writes;
    if (!refusal && command->flags & COMMAND_GROWS)
        refusal = dispatch->refuses_growth;
    return refusal;
}

void dispatch_run(struct dispatch *dispatch, const struct command *command, struct slice *argv,
                  size_t argc, struct reply *reply) {
    struct transaction *transaction = &dispatch->transaction;
    struct call call = {.command = command,
                        .argv = argv,
                        .argc = argc,
                        .reply = reply,
                        .now = transaction->now,
                        .scratch = transaction->scratch,
                        .random = &transaction->random,
                        .transaction = transaction,
                        .dispatch = dispatch};
    size_t writes = transaction->writes;
    dispatch->wants_wait = false;
    command->run(&call);
    transaction_close_keys(transaction);
    // Permissions rest on the declaration.
    assert(transaction->writes == writes || command->flags & COMMAND_WRITES);
    if (transaction->writes != writes && !call.logs_itself)
        call_effect(&call, argv, argc);
    arena_reset(call.scratch);
    counter_add(&dispatch->calls[command_index(command)], 1);
}

void dispatch_within(struct call *outer, const struct command *command, struct slice *argv,
                     size_t argc, struct reply *reply) {
    struct dispatch *dispatch = outer->dispatch;
    outer->logs_itself = true;
    const char *refusal = dispatch_refusal(dispatch, command, argv, argc);
    if (refusal) {
        reply_error(reply, "%s", refusal);
        return;
    }
    struct arena *lasting = dispatch->lasting;
    dispatch->lasting = dispatch->transaction.scratch = &dispatch->scratch[1];
    dispatch_run(dispatch, command, argv, argc, reply);
    dispatch->transaction.scratch = &dispatch->scratch[0];
    dispatch->lasting = lasting;
    dispatch->wants_wait = false;
}
