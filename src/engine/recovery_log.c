// Replays the log: each record's commands, at the time that it recorded (see commit.c).
#include "base/memory.h"
#include "commands/dispatch.h"
#include "engine/recovery.h"

// The stripes are unlocked after this many bytes, so that /info and /metrics can still answer.
#define BYTES_PER_RUN (64 * KIB)

struct replay {
    struct recovery *recovery;
    struct dispatch dispatch;
    struct arena arena;
    struct reply reply;
    uint64_t run_bytes;
};

static bool replay_command(struct replay *replay, struct decoder *in, struct failure *failure) {
    size_t argc = decode_count(in);
    struct slice *argv = ARENA_ARRAY(&replay->arena, struct slice, argc);
    for (size_t i = 0; i < argc; i++)
        argv[i] = decode_bytes(in);
    if (in->failed || !argc)
        return failure_set(failure, "a record is malformed");
    struct slice error;
    const struct command *command = command_find(argv[0]);
    if (!command || !(command->flags & COMMAND_INTERNAL) || argc != (size_t)command->arity)
        command = command_resolve(argv, argc, &replay->arena, &error);
    if (!command)
        return failure_set(failure, "%.*s; was it written by a newer structd?", SLICE_ARGS(error));

    reply_reset(&replay->reply);
    dispatch_run(&replay->dispatch, command, argv, argc, &replay->reply);
    struct reply_item answer = reply_peek(reply_reader_at(&replay->reply, 0));
    if (answer.kind == REPLY_ERROR && replay->recovery->failed_commands++ == 0)
        notice("a logged %s failed when it was replayed: %.*s", command->name,
               SLICE_ARGS(answer.bytes));
    arena_reset(&replay->arena);
    return true;
}

static bool replay_record(void *context, struct slice record, struct failure *failure) {
    struct replay *replay = context;
    struct lock_scope *scope = &replay->dispatch.scope;
    if (record.len < sizeof(uint64_t))
        return failure_set(failure, "a record is malformed");
    struct decoder commands = {.rest = slice_head(record, record.len - sizeof(uint64_t))};
    struct decoder time = {.rest = slice_skip(record, commands.rest.len)};
    scope->now = replay->recovery->last_write_time = (int64_t)decode_word(&time);
    while (commands.rest.len)
        if (!replay_command(replay, &commands, failure))
            return false;

    replay->run_bytes += record.len;
    if (replay->run_bytes < BYTES_PER_RUN)
        return true;
    lock_scope_end(scope);
    bool goes_on = recovery_advance(replay->recovery, replay->run_bytes, failure);
    replay->run_bytes = 0;
    lock_scope_begin(scope, ALL_STRIPES);
    return goes_on;
}

bool recovery_replay_log(struct recovery *recovery, struct failure *failure) {
    struct replay *replay = memory_alloc_zeroed(sizeof *replay);
    replay->recovery = recovery;
    dispatch_init(&replay->dispatch, recovery->keyspace);
    replay->dispatch.lasting = &replay->arena;
    lock_scope_begin(&replay->dispatch.scope, ALL_STRIPES);
    bool replayed = log_read(recovery->disk, recovery->contents, replay_record, replay,
                             &recovery->end, failure);
    lock_scope_end(&replay->dispatch.scope);
    dispatch_free(&replay->dispatch);
    arena_free(&replay->arena);
    reply_free(&replay->reply);
    memory_free(replay);
    return replayed;
}
