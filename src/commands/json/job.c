#include "commands/json/job.h"

#include "commands/dispatch.h"
#include "keyspace/rollback.h"

#define LONGEST_TEXT (512 * MIB)
#define LONGEST_ECHO 200

void json_job_init(struct json_job *job, struct call *call) {
    *job = (struct json_job){
        .call = call,
        .work = {.arena = call->scratch},
        .edit = {.work = &job->work, .root = &job->root, .undo = rollback_log(call->scope)},
        .reply_start = reply_mark(call->reply),
        .writer = {.out = &job->text, .guarded = true}};
}

bool json_job_begin(struct json_job *job, struct call *call) {
    json_job_init(job, call);
    const struct key *key;
    if (call->command->flags & COMMAND_WRITES)
        key = job->key = call_write(call, call->argv[1], TYPE_JSON);
    else
        key = call_read(call, call->argv[1], TYPE_JSON);
    if (key)
        job->root = json_incref(key->value.document);
    return key;
}

void json_store(struct key *key, json_t *root) {
    if (!root) {
        key_delete(key);
    } else if (root != key->value.document) {
        key_replace(key, (struct value){.type = TYPE_JSON, .document = root});
    } else {
        json_decref(root);
        key_changed(key);
    }
}

static void reply_fault(const struct json_job *job) {
    static const struct error errors[] = {
        [DOCUMENT_MALFORMED] = {ERROR_INVALID, "ERR"},
        [DOCUMENT_MISSING] = {ERROR_NOT_FOUND, "NOTFOUND"},
        [DOCUMENT_CONFLICT] = {ERROR_CONFLICT, "CONFLICT"},
        [DOCUMENT_NOT_NUMBER] = {ERROR_JSON_NOT_NUMBER, "CONFLICT"},
        [DOCUMENT_OVERFLOW] = {ERROR_JSON_OVERFLOW, "CONFLICT"},
        [DOCUMENT_TOO_LARGE] = {ERROR_TOO_LARGE, "TOOLARGE"},
    };
    struct error error = errors[job->work.fault];
    // RedisJSON's errors all begin with ERR.
    if (!(job->call->command->flags & COMMAND_OWN) && error.code != ERROR_TOO_LARGE)
        error.text = "ERR";
    reply_error_as(job->call->reply, error.code, "%s %s", error.text, job->work.message);
}

bool json_job_end(struct json_job *job) {
    bool changed = document_edit_end(&job->edit);
    if (changed && job->deletes_empty && !document_child_count(job->root)) {
        json_decref(job->root);
        job->root = NULL;
    }
    if (changed && job->key)
        json_store(job->key, job->root);
    else
        json_decref(job->root);
    if (changed && job->key && job->work.used_regex)
        call_effect_value(job->call, job->key);
    buffer_free(&job->text);
    if (job->work.fault) {
        reply_rewind(job->call->reply, job->reply_start);
        reply_fault(job);
    }
    return changed;
}

bool json_job_select(struct json_job *job, struct slice path, bool vacant) {
    job->path = path;
    job->legacy = !slice_starts_with(path, SLICE("$"));
    job->matches = (struct document_matches){0};
    struct document_path *parsed = document_path_parse(&job->work, path, PATH_REDIS);
    if (parsed) {
        job->target = document_path_target(parsed);
        // Format 1 added a member to every object that a wildcard or a filter reached.
        vacant &= job->target != PATH_TO_MANY || call_format(job->call) == 1;
        job->matches = document_path_select(&job->work, parsed, *job->edit.root, vacant);
    }
    document_path_free(parsed);
    return !job->work.fault;
}

bool json_job_fail_no_path(struct json_job *job) {
    return document_fail(&job->work, DOCUMENT_MISSING, "Path '%.*s' does not exist",
                         SLICE_ARGS(slice_head(job->path, LONGEST_ECHO)));
}

bool json_job_fail_no_key(struct json_job *job) {
    return document_fail(&job->work, DOCUMENT_MISSING,
                         "could not perform this operation on a key that doesn't exist");
}

json_t *json_job_parse(struct json_job *job, size_t index) {
    return document_parse(&job->work, job->call->argv[index]);
}

json_t *json_job_parse_number(struct json_job *job, size_t index) {
    json_t *number = json_job_parse(job, index);
    if (!number || json_is_number(number))
        return number;
    json_decref(number);
    document_fail(&job->work, DOCUMENT_MALFORMED, "the operand must be a JSON number");
    return NULL;
}

bool json_job_check_length(struct json_job *job, size_t len) {
    return (len <= LONGEST_TEXT && !memory_exhausted()) ||
           document_fail(&job->work, DOCUMENT_TOO_LARGE, "the text would exceed %zu bytes",
                         LONGEST_TEXT);
}

bool json_job_write(struct json_job *job, const json_t *value) {
    json_write_tree(&job->writer, value);
    return json_job_check_length(job, job->text.len);
}

bool json_job_write_matches(struct json_job *job) {
    json_write_array_start(&job->writer);
    for (size_t i = 0; i < job->matches.count; i++) {
        if (!json_job_write(job, job->matches.nodes[i]->value))
            return false;
    }
    json_write_array_end(&job->writer);
    return true;
}

void json_job_reply_text(struct json_job *job) {
    if (!job->work.fault)
        reply_bytes(job->call->reply, buffer_slice(&job->text));
    job->text.len = 0;
    job->writer.needs_comma = false;
}

struct slice json_path_argument(const struct call *call, size_t index) {
    return index < call->argc ? call->argv[index] : SLICE(".");
}

bool json_replies_in_resp3(const struct call *call) {
    return call->dispatch->resp3;
}

bool json_check_at_most(struct call *call, size_t argc) {
    return call->argc <= argc || argument_fail_arity(call);
}

static bool has_type(const json_t *value, const char *type) {
    const char *name = document_type_name(value);
    return !type || !strcmp(type, name) || (json_is_number(value) && !strcmp(type, "number"));
}

static void apply_to_all(struct json_job *job, const struct json_action *action) {
    struct reply *reply = job->call->reply;
    reply_array(reply, job->matches.count);
    for (size_t i = 0; i < job->matches.count && !job->work.fault; i++) {
        if (has_type(job->matches.nodes[i]->value, action->type))
            action->apply(job, job->matches.nodes[i], action->context);
        else
            reply_null(reply);
        json_job_check_length(job, reply_mark(reply) - job->reply_start);
    }
}

static void apply_legacy(struct json_job *job, const struct json_action *action) {
    bool applied = false;
    for (size_t i = 0; i < job->matches.count && !job->work.fault && (job->key || !applied); i++) {
        if (!has_type(job->matches.nodes[i]->value, action->type))
            continue;
        reply_rewind(job->call->reply, job->reply_start);
        action->apply(job, job->matches.nodes[i], action->context);
        applied = true;
    }
    if (applied)
        return;
    if (job->matches.count)
        document_fail(&job->work, DOCUMENT_CONFLICT,
                      "wrong type of path value - expected %s but found %s", action->type,
                      document_type_name(job->matches.nodes[0]->value));
    else if (action->missing_is_null)
        reply_null(job->call->reply);
    else
        json_job_fail_no_path(job);
}

void json_job_apply(struct json_job *job, struct slice path, struct json_action action) {
    if (!json_job_select(job, path, false))
        return;
    if (!job->root && (job->key || (job->legacy ? action.legacy_needs_key : action.needs_key)))
        json_job_fail_no_key(job);
    else if (!job->root)
        reply_null(job->call->reply);
    else if (job->legacy && !action.always_array)
        apply_legacy(job, &action);
    else
        apply_to_all(job, &action);
}

void json_command_apply(struct call *call, struct json_action action) {
    struct json_job job;
    if (!json_job_begin(&job, call))
        return;
    json_job_apply(&job, json_path_argument(call, 2), action);
    json_job_end(&job);
}
