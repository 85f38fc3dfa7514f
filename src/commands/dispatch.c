#include "commands/dispatch.h"

#include <assert.h>

#include "base/counter.h"

void dispatch_init(struct dispatch *dispatch, struct keyspace *keyspace) {
    *dispatch = (struct dispatch){.scope = {.keyspace = keyspace, .scratch = dispatch->scratch}};
    random_from_system(&dispatch->scope.random, sizeof dispatch->scope.random);
}

void dispatch_free(struct dispatch *dispatch) {
    lock_scope_free(&dispatch->scope);
    for (size_t depth = 0; depth < DISPATCH_DEPTH; depth++)
        arena_free(&dispatch->scratch[depth]);
    buffer_free(&dispatch->effects);
    buffer_free(&dispatch->publications);
    buffer_free(&dispatch->wait_keys);
}

uint64_t dispatch_stripes(const struct command *command, const struct slice *argv, size_t argc,
                          bool lazily) {
    lazily = lazily && command->flags & COMMAND_LOCKS_LAZILY;
    struct key_positions keys =
        lazily ? command_named_keys(command, argv, argc) : command_keys(command, argv, argc);
    if (!lazily && keys.undeclared)
        return ALL_STRIPES;
    uint64_t stripes = 0;
    for (size_t i = 0; i < key_positions_total(&keys) && stripes != ALL_STRIPES; i++)
        stripes |= stripes_of(argv[key_positions_at(&keys, i)]);
    return stripes;
}

struct error dispatch_refusal(const struct dispatch *dispatch, const struct command *command,
                              const struct slice *argv, size_t argc) {
    const char *denial = access_refusal(dispatch->access, command, argv, argc);
    if (denial)
        return (struct error){ERROR_FORBIDDEN, denial};
    if (command->flags & COMMAND_WRITES && dispatch->refuses_writes.code)
        return dispatch->refuses_writes;
    if (command->flags & COMMAND_ADDS_METADATA)
        return dispatch->refuses_metadata;
    return command->flags & COMMAND_GROWS ? dispatch->refuses_growth : (struct error){0};
}

static void count_call(struct dispatch *dispatch, size_t index) {
    struct pending_counts *pending = &dispatch->pending;
    if (!dispatch->within)
        counter_add(&dispatch->calls[index], !dispatch->needs_all_stripes);
    else if (pending->calls[index]++ == 0)
        pending->called[pending->called_count++] = (uint16_t)index;
}

void dispatch_run(struct dispatch *dispatch, const struct command *command, struct slice *argv,
                  size_t argc, struct reply *reply) {
    struct lock_scope *scope = &dispatch->scope;
    struct call call = {.command = command,
                        .argv = argv,
                        .argc = argc,
                        .reply = reply,
                        .now = scope->now,
                        .scratch = scope->scratch,
                        .random = &scope->random,
                        .scope = scope,
                        .dispatch = dispatch,
                        .replayed_format = dispatch->replayed_format};
    size_t writes = scope->writes;
    dispatch->wants_wait = false;
    command->run(&call);
    lock_scope_close_keys(scope);
    // Access checks trust COMMAND_WRITES, so no other command may write.
    assert(scope->writes == writes || command->flags & COMMAND_WRITES);
    if (scope->writes != writes && !call.logs_itself)
        call_effect(&call, argv, argc);
    arena_reset(call.scratch);
    count_call(dispatch, command_index(command));
}

void dispatch_begin(struct dispatch *dispatch) {
    if (!dispatch->scope.rollback.depth) {
        dispatch->effects_at_begin = dispatch->effects.len;
        dispatch->publications_at_begin = dispatch->publications.len;
    }
    rollback_begin(&dispatch->scope);
}

void dispatch_end(struct dispatch *dispatch) {
    rollback_end(&dispatch->scope);
}

void dispatch_rollback(struct dispatch *dispatch) {
    rollback_revert(&dispatch->scope);
    dispatch->effects.len = dispatch->effects_at_begin;
    if (!dispatch->effects.len) // no commit will give its memory back
        buffer_reset(&dispatch->effects);
    struct buffer *publications = &dispatch->publications;
    while (publications->len > dispatch->publications_at_begin) {
        publications->len -= sizeof(struct publication);
        const struct publication *last =
            (struct publication *)(publications->data + publications->len);
        blob_release(last->channel);
        blob_release(last->payload);
    }
}

void dispatch_within(struct call *outer, const struct command *command, struct slice *argv,
                     size_t argc, struct reply *reply) {
    struct dispatch *dispatch = outer->dispatch;
    outer->logs_itself = true;
    struct error refusal = dispatch_refusal(dispatch, command, argv, argc);
    if (refusal.code) {
        reply_raise(reply, refusal);
        return;
    }
    struct arena *lasting = dispatch->lasting;
    dispatch->lasting = dispatch->scope.scratch = &dispatch->scratch[1];
    dispatch->within = true;
    dispatch_run(dispatch, command, argv, argc, reply);
    dispatch->within = false;
    dispatch->scope.scratch = &dispatch->scratch[0];
    dispatch->lasting = lasting;
    dispatch->wants_wait = false;
}

void dispatch_settle_counts(struct dispatch *dispatch) {
    struct pending_counts *pending = &dispatch->pending;
    bool kept = !dispatch->needs_all_stripes;
    while (pending->called_count) {
        size_t index = pending->called[--pending->called_count];
        counter_add(&dispatch->calls[index], kept ? pending->calls[index] : 0);
        pending->calls[index] = 0;
    }
    for (size_t i = 0; i < COUNT_OF(pending->lookups); i++) {
        counter_add(&dispatch->lookups[i], kept ? counter_read(&pending->lookups[i]) : 0);
        atomic_store_explicit(&pending->lookups[i], 0, memory_order_relaxed);
    }
}
