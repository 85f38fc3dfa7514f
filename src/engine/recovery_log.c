// Replays the log: each record's commands, at the time that it recorded (see commit.c).
#include "base/memory.h"
#include "commands/dispatch.h"
#include "engine/defragger.h"
#include "engine/recovery.h"

#define REPORT_EVERY_NS (5 * NS_PER_MS)
#define MAX_SKIPS_DESCRIBED 20
#define LONGEST_NAME_SHOWN 80

struct replay {
    struct recovery *recovery;
    struct dispatch dispatch;
    struct arena arena;
    struct reply reply;
    uint64_t unreported_bytes;
    int64_t report_at;
};

// A command that succeeded when it was logged has failed, so the data may now differ from what
// clients were shown.
static bool fail_or_skip(struct recovery *recovery, const struct slice *argv, size_t argc,
                         struct slice error, struct failure *failure) {
    failure_set(failure, "a logged %.*s %.*s fails: %.*s",
                SLICE_ARGS(slice_head(argv[0], LONGEST_NAME_SHOWN)),
                SLICE_ARGS(argc > 1 ? slice_head(argv[1], LONGEST_NAME_SHOWN) : SLICE("")),
                SLICE_ARGS(error));
    for (char *at = failure->message; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    if (recovery->failed_commands++ < MAX_SKIPS_DESCRIBED && recovery->skipped)
        buffer_printf(recovery->skipped, "%s\n", failure->message);
    return recovery->skipped;
}

static bool replay_command(struct replay *replay, struct decoder *in, struct failure *failure) {
    arena_reset(&replay->arena);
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
        return fail_or_skip(replay->recovery, argv, argc, error, failure);

    reply_reset(&replay->reply);
    dispatch_run(&replay->dispatch, command, argv, argc, &replay->reply);
    struct reply_item answer = reply_peek(reply_reader_at(&replay->reply, 0));
    return answer.kind != REPLY_ERROR ||
           fail_or_skip(replay->recovery, argv, argc, answer.bytes, failure);
}

static bool replay_record(void *context, const struct file *file, struct slice record,
                          struct failure *failure) {
    struct replay *replay = context;
    struct lock_scope *scope = &replay->dispatch.scope;
    if (record.len < sizeof(uint64_t))
        return failure_set(failure, "a record is malformed");
    struct decoder commands = {.rest = slice_head(record, record.len - sizeof(uint64_t))};
    struct decoder time = {.rest = slice_skip(record, commands.rest.len)};
    scope->now = replay->recovery->last_write_time = (int64_t)decode_word(&time);
    replay->dispatch.replayed_format = file->format;
    // Format 1 did not record steps of the clock, so only its last record's time counts.
    _Atomic int64_t *latest = &scope->keyspace->latest_time;
    if (file->format == 1 || scope->now > *latest)
        *latest = scope->now;
    while (commands.rest.len)
        if (!replay_command(replay, &commands, failure))
            return false;

    replay->unreported_bytes += record.len;
    if (clock_coarse_ns() < replay->report_at)
        return true;
    if (replay->recovery->defragger)
        defragger_catch_up(replay->recovery->defragger);
    bool goes_on = recovery_advance(replay->recovery, replay->unreported_bytes, failure);
    replay->unreported_bytes = 0;
    replay->report_at = clock_coarse_ns() + REPORT_EVERY_NS;
    return goes_on;
}

bool recovery_replay_log(struct recovery *recovery, struct failure *failure) {
    struct replay *replay = memory_alloc_zeroed(sizeof *replay);
    replay->recovery = recovery;
    dispatch_init(&replay->dispatch, recovery->keyspace);
    replay->dispatch.lasting = &replay->arena;
    lock_scope_begin(&replay->dispatch.scope, ALL_STRIPES);
    recovery->keyspace->latest_time = recovery->snapshot_time;
    bool replayed = log_read(recovery->disk, recovery->contents, replay_record, replay,
                             &recovery->end, failure);
    lock_scope_end(&replay->dispatch.scope);
    dispatch_free(&replay->dispatch);
    arena_free(&replay->arena);
    reply_free(&replay->reply);
    memory_free(replay);
    return replayed;
}
