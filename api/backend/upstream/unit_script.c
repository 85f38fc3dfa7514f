#include "api/backend/upstream/unit_script.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/backend/upstream/hidden_key.h"
#include "base/digest.h"
#include "base/embed.h"
#include "base/json_writer.h"
#include "base/number.h"
#include "protocol/resp_writer.h"

EMBED_FILE(commands_lua, "api/backend/upstream/lua/commands.lua")
EMBED_FILE(pops_lua, "api/backend/upstream/lua/pops.lua")
EMBED_FILE(streams_lua, "api/backend/upstream/lua/streams.lua")
EMBED_FILE(group_index_lua, "api/backend/upstream/lua/group_index.lua")
EMBED_FILE(queue_lua, "api/backend/upstream/lua/queue.lua")
EMBED_FILE(undo_lua, "api/backend/upstream/lua/undo.lua")
EMBED_FILE(unit_lua, "api/backend/upstream/lua/unit.lua")

enum { RESULT_OUTCOME, RESULT_APPLIED, RESULT_FAILED_STEP, RESULT_DETAIL, RESULT_ANSWERS };

static struct buffer script;
static char script_name[DIGEST_SHA1_LEN + 1];

// The script's TYPES: by Redis's name for each, our name and the command that gives its size.
static void append_types(void) {
    buffer_append(&script, SLICE("local TYPES = {"));
    for (enum value_type type = TYPE_STRING; type < TYPE_COUNT; type++) {
        const struct value_type_info *info = value_type_info(type);
        buffer_printf(&script,
                      info->size_command ? "['%s'] = {'%s', '%s'}, " : "['%s'] = {'%s'%s}, ",
                      info->redis_name, info->name, info->size_command ?: "");
    }
    buffer_append(&script, SLICE("}\n"));
}

static void assemble_script(void) {
    append_types();
    buffer_append(&script, commands_lua());
    buffer_append(&script, pops_lua());
    buffer_append(&script, streams_lua());
    // Each run of a script defines its functions anew, so these are left out until one needs them.
    buffer_append(&script, SLICE("local function define_queue_commands()\n"));
    buffer_append(&script, group_index_lua());
    buffer_append(&script, queue_lua());
    buffer_append(&script, SLICE("end\nlocal function define_undo()\n"));
    buffer_append(&script, undo_lua());
    buffer_append(&script, SLICE("return undo end\n"));
    buffer_append(&script, unit_lua());
    digest_sha1(buffer_slice(&script), script_name);
}

// Calling.

struct words {
    struct buffer text;
    size_t count;
};

struct invocation {
    const struct unit *unit;
    struct words keys, arguments;
    struct json_writer plan;
    struct buffer scratch;
    bool needs_spare_key, needs_queue;
    size_t max_reply;
};

static void add_word(struct words *words, struct slice word) {
    resp_write_bytes(&words->text, word);
    words->count++;
}

static void plan_text(struct json_writer *plan, const char *name, const char *text) {
    if (!text)
        return;
    json_add_text(plan, name, slice_of(text));
}

static void plan_number(struct json_writer *plan, const char *name, size_t number) {
    if (!number)
        return;
    json_add_integer(plan, name, (int64_t)number);
}

static void add_test(struct invocation *call, const struct step *guard) {
    static const char *const tests[] = {[GUARD_EQUAL] = "equal",
                                        [GUARD_PRESENT] = "present",
                                        [GUARD_BELOW] = "below",
                                        [GUARD_ABOVE] = "above",
                                        [GUARD_WITHIN] = "within"};
    plan_text(&call->plan, "test", tests[guard->test]);
    call->scratch.len = 0;
    struct reply_reader expected = guard->expected;
    char digits[NUMBER_TEXT_MAX];
    if (guard->test == GUARD_EQUAL)
        resp_write(&call->scratch, &expected, RESP2);
    else if (guard->test == GUARD_WITHIN)
        buffer_printf(&call->scratch, "%.*s %.*s", SLICE_ARGS(guard->range[0]),
                      SLICE_ARGS(guard->range[1]));
    else
        buffer_append(&call->scratch, number_format_double(guard->bound, digits));
    add_word(&call->arguments, buffer_slice(&call->scratch));
}

static void add_step(struct invocation *call, const struct step *step) {
    struct json_writer *plan = &call->plan;
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    for (size_t i = 0; i < key_positions_total(&keys); i++)
        add_word(&call->keys, step->argv[key_positions_at(&keys, i)]);
    for (size_t i = 0; i < step->argc; i++)
        add_word(&call->arguments, step->argv[i]);
    call->needs_spare_key |= strcmp(step->command->name, "bitopcount") == 0;
    // A group's index is named after the spare key, and has to be on the stream's node.
    bool is_own_stream = step->command->type == TYPE_STREAM && step->command->flags & COMMAND_OWN;
    call->needs_spare_key |= is_own_stream && step->command->flags & COMMAND_WRITES;
    call->needs_queue |= is_own_stream && strcmp(step->command->name, "xbounds") != 0;
    plan_number(plan, "argc", step->argc);
    plan_number(plan, "keys", key_positions_total(&keys));
    plan_number(plan, "writes", step->command->flags & COMMAND_WRITES);
    plan_number(plan, "blocks", step->command->flags & COMMAND_BLOCKS);
    plan_number(plan, "restores_ttl_of", steps_place_of(&call->unit->steps, step->restores_ttl_of));
    plan_text(plan, "expects", step->expects ? value_type_redis_name(step->expects) : NULL);
    if (step->test)
        add_test(call, step);
}

// How many steps, from the first, may have to be rolled back. The last request's keys have the
// right types before it starts, so after its first write only a step with a test can fail.
static size_t count_undoable_steps(const struct unit *unit) {
    if (unit->mode != UNIT_STRICT)
        return 0;
    size_t count = 0, place = 1;
    for (const struct step *step = unit->steps.first; step; step = step->next, place++) {
        if (step->tag != unit->steps.last->tag || step->test == GUARD_WITHIN)
            count = place;
        else if (step->test)
            count = place - 1;
    }
    return count;
}

static void add_guards(struct invocation *call) {
    JSON_WRITE_NAME(&call->plan, "guards");
    json_write_array_start(&call->plan);
    for (const struct step *guard = call->unit->guards.first; guard; guard = guard->next) {
        json_write_object_start(&call->plan);
        add_step(call, guard);
        plan_number(&call->plan, "late", guard->before != NULL);
        json_write_object_end(&call->plan);
    }
    json_write_array_end(&call->plan);
}

static void add_steps(struct invocation *call) {
    const struct step *guard = guard_next_late(call->unit->guards.first);
    size_t left_of_request = 0;
    JSON_WRITE_NAME(&call->plan, "steps");
    json_write_array_start(&call->plan);
    for (const struct step *step = call->unit->steps.first; step;
         step = step->next, left_of_request--) {
        json_write_object_start(&call->plan);
        add_step(call, step);
        size_t guards = 0;
        for (; guard && guard->before == step; guard = guard_next_late(guard->next))
            guards++;
        plan_number(&call->plan, "guards", guards);
        if (!left_of_request) {
            for (const struct step *own = step; own && own->tag == step->tag; own = own->next)
                left_of_request++;
            plan_number(&call->plan, "request_steps", left_of_request);
        }
        json_write_object_end(&call->plan);
    }
    json_write_array_end(&call->plan);
}

static void add_hidden_key(struct invocation *call, const char *role, int slot, struct slice name) {
    call->scratch.len = 0;
    hidden_key_begin(&call->scratch, role, slot);
    buffer_append(&call->scratch, name);
    add_word(&call->keys, buffer_slice(&call->scratch));
}

static void plan_rollback(struct invocation *call, int slot) {
    size_t undoable_steps = count_undoable_steps(call->unit);
    if (!undoable_steps)
        return;
    char aside[64]; // how the keys that hold old values begin
    snprintf(aside, sizeof aside, HIDDEN_PREFIX "{%u}undo:", slot < 0 ? 0 : slot_tag(slot));
    plan_text(&call->plan, "aside", aside);
    plan_number(&call->plan, "undoable_steps", undoable_steps);
    plan_number(&call->plan, "dry_run", call->unit->dry_run);
    plan_number(&call->plan, "max_reply", call->max_reply);
}

static void write_plan(struct invocation *call, int slot) {
    const struct unit *unit = call->unit;
    json_write_object_start(&call->plan);
    add_guards(call);
    add_steps(call);
    plan_rollback(call, slot);
    plan_number(&call->plan, "strict", unit->mode == UNIT_STRICT);
    plan_number(&call->plan, "may_wait", unit->may_wait);
    plan_number(&call->plan, "resumed", unit->resumed);
    plan_number(&call->plan, "resp3", unit->resp3);
    plan_number(&call->plan, "is_behind", unit->is_behind);
    plan_number(&call->plan, "queue", call->needs_queue);
    plan_text(&call->plan, "hidden", HIDDEN_PREFIX);
    if (unit->idempotency.key.data) {
        char fingerprint[17];
        snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, unit->idempotency.fingerprint);
        add_hidden_key(call, "memo", slot, unit->idempotency.key); // the name that 0.1.0 stored
        plan_number(&call->plan, "record", call->keys.count);
        plan_text(&call->plan, "fingerprint", fingerprint);
        plan_number(&call->plan, "ttl", (size_t)unit->idempotency.ttl_ms);
        plan_number(&call->plan, "line", unit->idempotency.line);
        plan_number(&call->plan, "takes", unit->idempotency.takes);
    }
    if (unit->failed_condition.data) {
        add_word(&call->arguments, unit->failed_condition);
        plan_number(&call->plan, "failed_condition", call->arguments.count);
    }
    // While a slot migrates, a script that deletes a key may not touch it again, and would stop
    // halfway. Naming a key that never exists makes it wait for the migration's end instead.
    if (call->needs_spare_key ||
        (slot >= 0 && unit->steps.count > 1 && unit_has_flag(unit, COMMAND_WRITES))) {
        add_hidden_key(call, "spare", slot, SLICE(""));
        plan_number(&call->plan, "spare", call->keys.count);
    }
    json_write_object_end(&call->plan);
}

void unit_script_call(struct node_request *request, const struct unit *unit, size_t max_reply,
                      bool by_name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, assemble_script);
    struct buffer plan = {0};
    struct invocation call = {unit, .plan = {.out = &plan}, .max_reply = max_reply};
    write_plan(&call, request->to.slot);
    add_word(&call.arguments, buffer_slice(&plan));

    struct words head = {0};
    char digits[NUMBER_TEXT_MAX];
    add_word(&head, by_name ? SLICE("EVALSHA") : SLICE("EVAL"));
    add_word(&head, by_name ? (struct slice){script_name, DIGEST_SHA1_LEN} : buffer_slice(&script));
    add_word(&head, number_format_unsigned(call.keys.count, digits));
    node_request_add_written(request, head.count + call.keys.count + call.arguments.count,
                             SLICE_LIST(buffer_slice(&head.text), buffer_slice(&call.keys.text),
                                        buffer_slice(&call.arguments.text)));
    buffer_free(&head.text);
    buffer_free(&call.keys.text);
    buffer_free(&call.arguments.text);
    buffer_free(&call.scratch);
    buffer_free(&plan);
}

// Reading the result.

// NULL if it is not a result, as when someone has overwritten an idempotency record.
static struct resp_value *parse(struct slice text, struct arena *arena) {
    struct resp_value *parsed = resp_read_value(text, arena);
    return parsed && parsed->elements >= RESULT_ANSWERS ? parsed : NULL;
}

static struct step *step_at(const struct unit *unit, long long place) {
    struct step *step = place < 0 ? unit->guards.first : unit->steps.first;
    for (long long left = llabs(place); step && left > 1; left--)
        step = step->next;
    return place ? step : NULL;
}

// The detail is the timeout, the recheck, and then the IDs that XREAD is to wait after.
static void read_wait(struct unit *unit, struct step *step, const struct resp_value *detail) {
    unit->wait_ms = detail->element[0]->integer;
    unit->recheck_ms = detail->element[1]->integer;
    for (size_t i = 2; i < detail->elements; i++) {
        struct slice *id = &step->argv[step->argc - detail->elements + i];
        if (!slice_equal(*id, link_text(detail->element[i])))
            *id = arena_copy(unit->arena, link_text(detail->element[i]));
    }
}

// The size of an answer stops only a unit of reads: any other has been committed.
static void read_answers(const struct upstream_session *session, struct unit *unit,
                         const struct resp_value *result, struct step *first) {
    bool may_stop = unit->mode == UNIT_STRICT && !unit_has_flag(unit, COMMAND_WRITES);
    struct upstream_session reading = *session;
    if (unit->mode == UNIT_STRICT && !may_stop)
        reading.max_reply = SIZE_MAX;
    size_t at = RESULT_ANSWERS;
    for (struct step *step = first; step && at < result->elements; step = step->next, at++) {
        if (!answer_step(&reading, unit, step, result->element[at]) && may_stop) {
            unit->outcome = UNIT_STOPPED;
            unit->failed_step = step;
            return;
        }
    }
}

static enum unit_outcome outcome_named(struct slice name) {
    static const char *const names[] = {[UNIT_DONE] = "done",
                                        [UNIT_STOPPED] = "stopped",
                                        [UNIT_GUARD_FAILED] = "guard",
                                        [UNIT_WRONG_TYPE] = "type",
                                        [UNIT_REFUSED] = "refused",
                                        [UNIT_CONDITION_FAILED] =
                                            "vetoed", // these names are stored in records
                                        [UNIT_IDEMPOTENCY_MISMATCH] = "differs",
                                        [UNIT_ALREADY_RAN] = "already ran"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && slice_is(name, names[i]))
            return (enum unit_outcome)i;
    return UNIT_DONE;
}

struct step *unit_script_read(const struct upstream_session *session, struct unit *unit,
                              struct slice text) {
    struct arena arena = {0};
    struct resp_value *result = parse(text, &arena);
    if (!result) {
        arena_free(&arena);
        answer_refusal(unit, NULL, "UNAVAILABLE The upstream's answer makes no sense.");
        return NULL;
    }
    struct slice outcome = link_text(result->element[RESULT_OUTCOME]);
    long long place = result->element[RESULT_FAILED_STEP]->integer;
    const struct resp_value *detail = result->element[RESULT_DETAIL];
    struct step *failed_step = step_at(unit, place);
    bool waits = slice_is(outcome, "waits");
    unit->outcome = outcome_named(outcome);
    unit->applied = (size_t)result->element[RESULT_APPLIED]->integer;
    unit->failed_step = failed_step;
    if (waits) {
        read_wait(unit, failed_step, detail);
    } else if (unit->outcome == UNIT_WRONG_TYPE) {
        unit->found_key = arena_copy(unit->arena, link_text(detail->element[0]));
        unit->found_type = value_type_parse(link_text(detail->element[1]));
    } else if (failed_step && detail->type == REPLY_ERROR) {
        answer_step(session, unit, failed_step, detail);
    } else if (detail->type != REPLY_NULL) { // a failed condition, or a refusal
        answer_copy(&unit->reply, detail);
    }
    read_answers(session, unit, result, unit->dry_run ? unit->guards.first : unit->steps.first);
    arena_free(&arena);
    return waits ? failed_step : NULL;
}

void unit_script_read_first(struct reply *to, struct slice text) {
    struct arena arena = {0};
    struct resp_value *result = parse(text, &arena);
    if (result && result->elements > RESULT_ANSWERS)
        answer_copy(to, result->element[RESULT_ANSWERS]);
    else
        reply_null(to);
    arena_free(&arena);
}
