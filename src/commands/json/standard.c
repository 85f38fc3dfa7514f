// Our own JSON commands, for the routes: JSON Pointer, JSON Patch and strict JSONPath.
#include "commands/dispatch.h"
#include "commands/json/job.h"
#include "types/document/compare.h"
#include "types/document/patch.h"
#include "types/document/pointer.h"

// JSON.GETAT key pointer [ORNULL]
static void get_at(struct json_job *job) {
    struct document_node *node =
        document_pointer_find(&job->work, document_root(job->edit.root), job->call->argv[2]);
    if (job->work.fault == DOCUMENT_MISSING && job->call->argc > 3) {
        job->work.fault = DOCUMENT_FINE;
        reply_null(job->call->reply);
    } else if (node && json_job_write(job, node->value)) {
        json_job_reply_text(job);
    }
}

// JSON.SETAT key pointer value: replaces a value, or adds a member or a last element.
static void set_at(struct json_job *job) {
    struct document_node *place =
        document_pointer_place(&job->work, document_root(job->edit.root), job->call->argv[2]);
    if (place && document_put(&job->edit, place, json_job_parse(job, 3)))
        reply_ok(job->call->reply);
}

// JSON.DELAT key pointer: 1, or 0 if there was nothing.
static void delete_at(struct json_job *job) {
    struct document_node *node =
        document_pointer_find(&job->work, document_root(job->edit.root), job->call->argv[2]);
    if (job->work.fault == DOCUMENT_MISSING)
        job->work.fault = DOCUMENT_FINE;
    reply_integer(job->call->reply, node && document_remove(&job->edit, node));
}

static struct document_value sum_at(struct json_job *job, const struct document_node *place,
                                    struct document_value by) {
    if (!place->value.data)
        return by;
    if (document_is_number(place->value))
        return document_calculate(&job->work, place->value, DOCUMENT_ADD, by);
    document_fail(&job->work, DOCUMENT_NOT_NUMBER, "the value is not a number; its type is %s",
                  document_type_name(place->value));
    return NO_VALUE;
}

// JSON.INCRAT key pointer number: the sum, as JSON. A vacant place counts as 0.
static void increment_at(struct json_job *job) {
    struct document_value by = json_job_parse_number(job, 3);
    struct document_node *place =
        document_pointer_place(&job->work, document_root(job->edit.root), job->call->argv[2]);
    struct document_value sum = by.data && place ? sum_at(job, place, by) : NO_VALUE;
    if (sum.data && document_put(&job->edit, place, sum) && json_job_write(job, sum))
        json_job_reply_text(job);
}

// JSON.PATCH key operations
static void patch(struct json_job *job) {
    json_t *operations = document_parse_tree(&job->work, job->call->argv[2]);
    const struct access *access = job->call->dispatch->access;
    if (access && access->ticket && document_patch_copies(operations))
        call_fail_as(job->call, ERROR_FORBIDDEN, ERROR_COPY_DENIED);
    else if (operations && document_patch(&job->edit, operations))
        reply_ok(job->call->reply);
    json_decref(operations);
}

// JSON.QUERY key path: the matches, as one JSON array.
static void query(struct json_job *job) {
    struct document_path *path = document_path_parse(&job->work, job->call->argv[2], PATH_STANDARD);
    if (path && document_pointer_find(&job->work, document_root(job->edit.root), SLICE(""))) {
        job->matches = document_path_select(&job->work, path, document_root(job->edit.root), false);
        json_job_write_matches(job);
        json_job_reply_text(job);
    }
}

static const char *check_pointer(const struct slice *argv, size_t argc, struct arena *arena) {
    struct document_work work = {.arena = arena};
    document_pointer_check(&work, argv[2]);
    return work.message;
}

static const char *check_patch(const struct slice *argv, size_t argc, struct arena *arena) {
    struct document_work work = {.arena = arena};
    json_t *operations = document_parse_tree(&work, argv[2]);
    if (operations)
        document_patch_check(&work, operations);
    json_decref(operations);
    return work.fault == DOCUMENT_MALFORMED ? work.message : NULL;
}

static const char *check_path(const struct slice *argv, size_t argc, struct arena *arena) {
    struct document_work work = {.arena = arena};
    document_path_parse(&work, argv[2], PATH_STANDARD);
    return work.fault == DOCUMENT_MALFORMED ? work.message : NULL;
}

static void run_job(struct call *call, void (*run)(struct json_job *job)) {
    struct json_job job;
    if (!json_job_begin(&job, call))
        return;
    job.edit.is_last = true;
    run(&job);
    json_job_end(&job);
}

static void getat_command(struct call *call) {
    if (call->argc > 4 || (call->argc == 4 && !argument_is(call, 3, "ornull")))
        call_fail(call, "ERR syntax error");
    else
        run_job(call, get_at);
}

static void setat_command(struct call *call) {
    run_job(call, set_at);
}

static void delat_command(struct call *call) {
    run_job(call, delete_at);
}

static void incrat_command(struct call *call) {
    run_job(call, increment_at);
}

static void patch_command(struct call *call) {
    run_job(call, patch);
}

static void query_command(struct call *call) {
    run_job(call, query);
}

#define GROWS (COMMAND_OWN | COMMAND_WRITES | COMMAND_GROWS)

static const struct command json_standard_commands[] = {
    {"json.getat", getat_command, -3, COMMAND_OWN, KEYS_ONE, TYPE_JSON, "O(size returned)",
     check_pointer},
    {"json.setat", setat_command, 4, GROWS, KEYS_ONE, TYPE_JSON, "O(size given)", check_pointer},
    {"json.delat", delat_command, 3, COMMAND_OWN | COMMAND_WRITES, KEYS_ONE, TYPE_JSON,
     "O(size removed)", check_pointer},
    {"json.incrat", incrat_command, 4, GROWS, KEYS_ONE, TYPE_JSON, "O(depth)", check_pointer},
    {"json.patch", patch_command, 3, GROWS, KEYS_ONE, TYPE_JSON, "O(size of the patch)",
     check_patch},
    {"json.query", query_command, 3, COMMAND_OWN, KEYS_ONE, TYPE_JSON, "O(path + size returned)",
     check_path},
};
REGISTER_COMMANDS(json_standard_commands);
