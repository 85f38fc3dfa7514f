// A record is part of the file format:
//
//     fingerprint:8  [line]  outcome  applied  failed step (from 1, or 0)  found type  found key
//     number of answers, then each as reply_save writes it
//
// A unit that failed has no answers, but its error or failed condition follows. In format 1, which
// had no rollback, the error is the last of the answers.
#include "engine/idempotency.h"

#include "commands/arguments.h"
#include "engine/step_limits.h"
#include "keyspace/scan.h"

// REMEMBER name record deadline
static void run_remember(struct call *call) {
    int64_t deadline;
    if (!argument_integer(call, 3, NULL, &deadline))
        return;
    struct key *key = key_write(call->scope, SPACE_HIDDEN, call->argv[1], TYPE_STRING);
    key_replace(key, (struct value){TYPE_STRING, .string = string_from_bytes(call->argv[2])});
    key_set_deadline(key, deadline);
    reply_ok(call->reply);
}

// FORGET count: deletes up to that many records, and answers how many. The log is told which, as
// records that have expired.
static void run_forget(struct call *call) {
    int64_t max;
    if (!argument_count(call, 1, NULL, &max))
        return;
    struct slice *names = ARENA_ARRAY(call->scratch, struct slice, (size_t)max);
    size_t count = keyspace_list_hidden(call->scope, names, (size_t)max);
    for (size_t i = 0; i < count; i++) {
        struct key *key = key_write(call->scope, SPACE_HIDDEN, names[i], TYPE_STRING);
        key_delete(key);
        key_close(key);
        CALL_EFFECT(call, SLICE("REMEMBER"), names[i], SLICE(""), SLICE("0"));
    }
    reply_integer(call->reply, (int64_t)count);
}

#define INTERNAL (COMMAND_WRITES | COMMAND_OWN | COMMAND_INTERNAL)

static const struct command idempotency_commands[] = {
    {"remember", run_remember, 4, INTERNAL, KEYS_ONE, TYPE_NONE, "O(1)"},
    {"forget", run_forget, 2, INTERNAL | COMMAND_ALL_KEYS | COMMAND_ADMIN, KEYS_NONE, TYPE_NONE,
     "O(count)"},
};

REGISTER_COMMANDS(idempotency_commands);

static void load_outcome(struct unit *unit, struct decoder *in) {
    unit->outcome = (enum unit_outcome)decode_unsigned(in);
    unit->applied = decode_unsigned(in);
    size_t failed_step = decode_unsigned(in);
    unit->found_type = (enum value_type)decode_unsigned(in);
    unit->found_key = arena_copy(unit->arena, decode_bytes(in));

    size_t answers = decode_count(in), place = 1;
    if (unit->outcome == UNIT_CONDITION_FAILED)
        reply_load(&unit->reply, in);
    for (struct step *step = unit->steps.first; step; step = step->next, place++) {
        step->mark = reply_mark(&unit->reply);
        if (place <= answers || (place == failed_step && unit->outcome == UNIT_STOPPED))
            reply_load(&unit->reply, in);
        if (place == failed_step)
            unit->failed_step = step;
    }
}

static bool refuse_if_full(const struct engine *engine, struct unit *unit) {
    size_t max = engine_idempotency_memory(&engine->options);
    if (engine->keyspace->hidden_bytes < max)
        return false;
    unit->outcome = UNIT_REFUSED;
    reply_error_as(
        &unit->reply, ERROR_IDEMPOTENCY_FULL,
        "OOM The records of Idempotency-Keys fill --idempotency-memory, %zu bytes. Nothing "
        "was changed. Raise it, lower --idempotency-ttl, or DELETE /admin/idempotency.",
        max);
    return true;
}

bool idempotency_replay(struct engine_worker *worker, struct unit *unit) {
    struct lock_scope *scope = &worker->dispatch.scope;
    const struct key *key = key_read(scope, SPACE_HIDDEN, unit->idempotency.key, TYPE_STRING);
    if (!key->exists)
        return refuse_if_full(worker->engine, unit);
    struct decoder in = {.rest = string_bytes(&key->value.string, scope->scratch)};
    bool is_same = decode_word(&in) == unit->idempotency.fingerprint;
    size_t line = unit->idempotency.line ? decode_unsigned(&in) : 0;
    if (line < unit->idempotency.line)
        return false;
    if (line > unit->idempotency.line) {
        unit->outcome = UNIT_ALREADY_RAN;
        reply_integer(&unit->reply, (int64_t)line);
        return true;
    }
    if (!is_same) {
        unit->outcome = UNIT_IDEMPOTENCY_MISMATCH;
        return true;
    }
    size_t limit = reply_limit_begin(worker->engine, unit);
    load_outcome(unit, &in);
    if (!reply_limit_end(worker->engine, unit, 0, limit)) {
        unit->outcome = UNIT_REFUSED;
        unit->failed_step = NULL;
    }
    return true;
}

// Null, an empty array, or an array of empty arrays.
static bool is_empty(struct reply_reader answer) {
    struct reply_item item = reply_read(&answer);
    for (size_t left = reply_is_container(item) ? item.count : 0; left; left--) {
        struct reply_item part = reply_read(&answer);
        if (!reply_is_container(part) || part.count)
            return false;
    }
    return reply_is_null(item) || reply_is_container(item);
}

static bool found_nothing(const struct dispatch *dispatch, const struct unit *unit) {
    if (unit->outcome != UNIT_DONE || !unit->steps.first || !unit->idempotency.takes)
        return false;
    // A blocking command may write even when it finds nothing, such as a new consumer. That is safe
    // to repeat.
    bool safe_to_repeat =
        !dispatch->scope.writes || (unit->steps.count == 1 && unit_has_flag(unit, COMMAND_BLOCKS));
    return safe_to_repeat &&
           (dispatch->wants_wait || is_empty(step_reply(unit, unit->steps.first)));
}

static void encode_record(const struct unit *unit, size_t failed_step, struct buffer *out) {
    encode_word(out, unit->idempotency.fingerprint);
    if (unit->idempotency.line)
        encode_unsigned(out, unit->idempotency.line);
    encode_unsigned(out, unit->outcome);
    encode_unsigned(out, unit->applied);
    encode_unsigned(out, failed_step);
    encode_unsigned(out, unit->found_type);
    encode_bytes(out, unit->found_key);
    size_t answers = unit->applied;
    encode_unsigned(out, answers);
    if (unit->outcome == UNIT_CONDITION_FAILED)
        reply_save(reply_reader_at(&unit->reply, 0), out);
    if (unit->outcome == UNIT_STOPPED)
        reply_save(step_reply(unit, unit->failed_step), out);
    for (const struct step *step = unit->steps.first; answers; step = step->next, answers--)
        reply_save(step_reply(unit, step), out);
}

// A shortage passes, so a repeat should run.
static bool lacked_room(const struct unit *unit) {
    enum error_code error = unit->outcome == UNIT_STOPPED && unit->failed_step
                                ? reply_peek(step_reply(unit, unit->failed_step)).error
                                : ERROR_NONE;
    return error == ERROR_OUT_OF_MEMORY || error == ERROR_UNAVAILABLE;
}

void idempotency_record(struct dispatch *dispatch, struct unit *unit) {
    size_t failed_step = steps_place_of(&unit->steps, unit->failed_step);
    bool guard_stopped_it = unit->failed_step && !failed_step;
    if (guard_stopped_it || lacked_room(unit) || found_nothing(dispatch, unit))
        return;
    struct buffer record = {0};
    encode_record(unit, failed_step, &record);
    struct slice deadline =
        arena_integer(unit->arena, dispatch->scope.now + unit->idempotency.ttl_ms);
    struct reply ignored = {0};
    dispatch_run(
        dispatch, idempotency_commands,
        SLICE_LIST(SLICE("REMEMBER"), unit->idempotency.key, buffer_slice(&record), deadline),
        &ignored);
    reply_free(&ignored);
    buffer_free(&record);
}
