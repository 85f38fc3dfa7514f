// Also XCFGSET, which says how much a stream remembers.
#include "commands/stream/once.h"

#include "base/digest.h"

bool once_is_at(const struct call *call, size_t index) {
    return (argument_is(call, index, "idmp") && index + 2 < call->argc) ||
           (argument_is(call, index, "idmpauto") && index + 1 < call->argc);
}

bool once_take(struct call *call, size_t *index, struct once *once) {
    if (once->at)
        return call_fail(call, "ERR syntax error, IDMP/IDMPAUTO specified multiple times");
    bool named = argument_is(call, *index, "idmp");
    *once = (struct once){*index, named ? 3 : 2, call->argv[*index + 1]};
    *index += once->words - 1;
    if (!once->producer.len)
        return call_fail(call, named
                                   ? "ERR syntax error, IDMP requires a non-empty producer ID"
                                   : "ERR syntax error, IDMPAUTO requires a non-empty producer ID");
    if (named)
        once->message = call->argv[*index];
    return !named || once->message.len ||
           call_fail(call, "ERR syntax error, IDMP requires a non-empty idempotent ID");
}

// 128 bits that depend on the fields and their values, and not on their order.
static struct slice name_by_content(struct call *call, size_t first) {
    uint64_t halves[2] = {0};
    for (size_t i = first; i < call->argc; i += 2)
        for (size_t half = 0; half < COUNT_OF(halves); half++)
            halves[half] += digest_stable(call->argv[i + 1], digest_stable(call->argv[i], half));
    return arena_copy(call->scratch, (struct slice){(const char *)halves, sizeof halves});
}

static struct stream_producers *producers_of(struct stream *stream) {
    if (!stream->producers)
        STREAM_SET(stream, stream->producers, stream_producers_new(stream_undo(stream)));
    return stream->producers;
}

bool once_is_repeat(struct call *call, struct key *key, struct once *once, size_t id_at,
                    struct stream_id *id) {
    if (once->at && !once->message.len)
        once->message = name_by_content(call, id_at + 1);
    struct stream_producers *producers = key->exists ? key->value.stream->producers : NULL;
    if (!producers || !once->at ||
        !stream_receipt_find(producers, once->producer, once->message, call->now, id))
        return false;
    STREAM_SET(key->value.stream, producers->repeated, producers->repeated + 1);
    key_changed(key);
    return true;
}

void once_remember(struct call *call, struct stream *stream, const struct once *once) {
    if (stream->producers)
        stream_producers_expire(stream->journal, stream->producers, once->producer, call->now);
    if (!once->at)
        return;
    stream_receipt_add(stream->journal, producers_of(stream), once->producer, once->message,
                       stream->last_id);
    STREAM_SET(stream, stream->producers->added, stream->producers->added + 1);
}

static const struct setting {
    const char *name, *unit;
    int64_t most;
} settings[] = {{"IDMP-DURATION", "seconds", PRODUCERS_MAX_SECONDS},
                {"IDMP-MAXSIZE", "entries", PRODUCERS_MAX_RECEIPTS}};

// One that is not given stays 0.
static bool parse_settings(struct call *call, int64_t values[static COUNT_OF(settings)]) {
    for (size_t i = 2; i < call->argc; i += 2) {
        size_t which = argument_is(call, i, "idmp-maxsize");
        const struct setting *setting = &settings[which];
        if (i + 1 == call->argc || (!which && !argument_is(call, i, "idmp-duration")))
            return call_fail(call, ERROR_SYNTAX);
        if (values[which])
            return call_fail(
                call,
                arena_printf(call->scratch, "ERR %s specified multiple times", setting->name).data);
        if (!argument_integer(call, i + 1, NULL, &values[which]))
            return false;
        if (values[which] < 1 || values[which] > setting->most)
            return call_fail(call, arena_printf(call->scratch, "ERR %s must be between 1 and %d %s",
                                                setting->name, (int)setting->most, setting->unit)
                                       .data);
    }
    return call->argc > 2 || call_fail(call, "ERR At least one parameter must be specified");
}

static void run_xcfgset(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    int64_t values[COUNT_OF(settings)] = {0};
    if (!key || (!key->exists && !call_fail_as(call, ERROR_NO_KEY, TEXT_NO_SUCH_KEY)) ||
        !parse_settings(call, values))
        return;
    struct stream *stream = key->value.stream;
    struct stream_producers *producers = producers_of(stream);
    int64_t seconds = values[0] ?: producers->seconds;
    int64_t receipts_each = values[1] ?: producers->receipts_each;
    if (seconds != producers->seconds || receipts_each != producers->receipts_each)
        stream_producers_forget(stream->journal, producers);
    STREAM_SET(stream, producers->seconds, seconds);
    STREAM_SET(stream, producers->receipts_each, receipts_each);
    key_changed(key);
    reply_ok(call->reply);
}

static const struct command stream_once_commands[] = {
    {"xcfgset", run_xcfgset, -2, COMMAND_WRITES, KEYS_ONE, TYPE_STREAM, "O(messages remembered)"},
};
REGISTER_COMMANDS(stream_once_commands);
