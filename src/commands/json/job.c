#include "commands/json/job.h"

#include <stdlib.h>

#include "commands/dispatch.h"
#include "types/document/places.h"
#include "types/journal.h"

#define LONGEST_TEXT (512 * MIB)
#define LONGEST_ECHO 200

void json_job_init(struct json_job *job, struct call *call) {
    *job = (struct json_job){.call = call,
                             .work = {.arena = call->scratch, .unlimited = call_is_replay(call)},
                             .edit = {.work = &job->work},
                             .path_at = 2,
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
    if (!key)
        return false;
    job->edit.root = key->value.document;
    job->edit.may_overwrite = !journal_undo(key->value.journal);
    return true;
}

// A saver has its own references to what it needs. If the journal gave it the old version too, that
// would keep each block alive that later writes replace.
static void stop_sharing_with_saver(struct journal *journal) {
    if (!journal_saver(journal))
        return;
    journal->saver->entry = NULL;
    journal->saver = NULL;
}

void json_store(struct key *key, struct document_edit *edit) {
    if (!document_edit_end(edit))
        return;
    if (edit->overwrote) {
        key->value.document = edit->root;
        key_changed(key);
    } else if (edit->root) {
        if (!edit->replaced_root)
            stop_sharing_with_saver(key->value.journal);
        key_replace(key, (struct value){.type = TYPE_JSON, .document = edit->root});
    } else {
        key_delete(key);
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

void json_job_end(struct json_job *job) {
    if (job->key)
        json_store(job->key, &job->edit);
    if (job->edit.changed && !job->work.fault) {
        if (job->deletes_empty && !value_size(&job->key->value))
            key_delete(job->key);
        if (job->effect)
            call_effect(job->call, job->effect, job->call->argc);
    }
    document_work_end(&job->work);
    buffer_free(&job->text);
    if (job->work.fault) {
        reply_rewind(job->call->reply, job->reply_start);
        reply_fault(job);
    }
}

// A regular expression might select other places in replay, so the log gets the places instead,
// after a $ or a dot for the kind of path.
static void log_matches(struct json_job *job) {
    const struct call *call = job->call;
    if (!job->effect)
        job->effect = memcpy(ARENA_ARRAY(call->scratch, struct slice, call->argc), call->argv,
                             call->argc * sizeof *call->argv);
    job->effect[job->path_at] =
        document_places_encode(&job->work, job->legacy ? '.' : '$', job->matches);
}

bool json_job_select(struct json_job *job, struct slice path, bool vacant) {
    struct document_work *work = &job->work;
    struct document_value root = document_root(job->edit.root);
    job->path = path;
    job->legacy = !slice_starts_with(path, SLICE("$"));
    job->matches = (struct document_matches){0};
    job->target = PATH_TO_MANY;
    if (call_is_replay(job->call) && document_is_places(path)) {
        job->matches = document_places_select(work, path, root);
        return !work->fault;
    }
    struct document_path *parsed = document_path_parse(work, path, PATH_REDIS);
    if (!parsed)
        return false;
    job->target = document_path_target(parsed);
    // Format 1 added a member to every object that a wildcard or a filter reached.
    vacant &= job->target != PATH_TO_MANY || call_format(job->call) == 1;
    work->used_regex = false;
    job->matches = document_path_select(work, parsed, root, vacant);
    if (work->used_regex && job->call->command->flags & COMMAND_WRITES)
        log_matches(job);
    job->edit.is_last = job->target != PATH_TO_MANY;
    return !work->fault;
}

bool json_job_fail_no_path(struct json_job *job) {
    return document_fail(&job->work, DOCUMENT_MISSING, "Path '%.*s' does not exist",
                         SLICE_ARGS(slice_head(job->path, LONGEST_ECHO)));
}

bool json_job_fail_no_key(struct json_job *job) {
    return document_fail(&job->work, DOCUMENT_MISSING,
                         "could not perform this operation on a key that doesn't exist");
}

struct document_value json_job_parse(struct json_job *job, size_t index) {
    return document_parse(&job->work, job->call->argv[index]);
}

struct document_value json_job_parse_number(struct json_job *job, size_t index) {
    struct document_value number = json_job_parse(job, index);
    if (document_is_number(number))
        return number;
    document_fail(&job->work, DOCUMENT_MALFORMED, "the operand must be a JSON number");
    return NO_VALUE;
}

bool json_job_check_length(struct json_job *job, size_t len) {
    // Only a number is answered after a change that cannot be taken back.
    return job->edit.overwrote || (len <= LONGEST_TEXT && !memory_exhausted()) ||
           document_fail(&job->work, DOCUMENT_TOO_LARGE, "the text would exceed %zu bytes",
                         LONGEST_TEXT);
}

bool json_job_write(struct json_job *job, struct document_value value) {
    document_write(&job->writer, value);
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

static bool applies_to(const struct json_action *action, const struct document_node *node) {
    if (!action->type)
        return true;
    return !strcmp(action->type,
                   document_is_number(node->value) ? "number" : document_type_name(node->value));
}

// `versions` is NULL, or has an edit for each depth to use in place of the job's own.
static void apply_to(struct json_job *job, const struct json_action *action,
                     const struct document_node *node, struct document_edit *versions) {
    if (!versions) {
        action->apply(job, node, action->context);
        return;
    }
    struct document_edit own = job->edit;
    job->edit = versions[node->depth];
    action->apply(job, node, action->context);
    versions[node->depth] = job->edit;
    job->edit = own;
}

static void apply_to_all(struct json_job *job, const struct json_action *action,
                         struct document_edit *versions) {
    struct reply *reply = job->call->reply;
    reply_array(reply, job->matches.count);
    for (size_t i = 0; i < job->matches.count && !job->work.fault; i++) {
        if (applies_to(action, job->matches.nodes[i]))
            apply_to(job, action, job->matches.nodes[i], versions);
        else
            reply_null(reply);
        json_job_check_length(job, reply_mark(reply) - job->reply_start);
    }
}

static void apply_legacy(struct json_job *job, const struct json_action *action,
                         struct document_edit *versions) {
    bool applied = false;
    for (size_t i = 0; i < job->matches.count && !job->work.fault && (job->key || !applied); i++) {
        if (!applies_to(action, job->matches.nodes[i]))
            continue;
        reply_rewind(job->call->reply, job->reply_start);
        apply_to(job, action, job->matches.nodes[i], versions);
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

static void apply_and_answer(struct json_job *job, const struct json_action *action,
                             struct document_edit *versions) {
    (job->legacy && !action->always_array ? apply_legacy : apply_to_all)(job, action, versions);
}

static bool matches_may_nest(const struct json_job *job) {
    for (size_t i = 1; i < job->matches.count; i++)
        if (job->matches.nodes[i]->depth != job->matches.nodes[0]->depth)
            return true;
    return false;
}

static int deeper_first(const void *a, const void *b) {
    const struct document_node *const *x = a, *const *y = b;
    return (int)(*y)->depth - (int)(*x)->depth;
}

// Moving an array's elements changes the paths of the arrays inside it, so those must be changed
// first. But each answer is about the array as it was found, so the answers come from versions of
// the document in which only one depth changes.
static void apply_to_nested(struct json_job *job, const struct json_action *action) {
    struct document_edit versions[DOCUMENT_MAX_DEPTH + 1];
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        versions[i] = job->edit;
    apply_and_answer(job, action, versions);
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        block_release(versions[i].changed ? versions[i].root : NULL);

    size_t answered = reply_mark(job->call->reply);
    qsort(job->matches.nodes, job->matches.count, sizeof *job->matches.nodes, deeper_first);
    for (size_t i = 0; i < job->matches.count && !job->work.fault; i++) {
        if (applies_to(action, job->matches.nodes[i]))
            apply_to(job, action, job->matches.nodes[i], NULL);
        reply_rewind(job->call->reply, answered);
    }
}

void json_job_apply(struct json_job *job, struct slice path, struct json_action action) {
    if (!json_job_select(job, path, false))
        return;
    if (!job->edit.root && (job->key || (job->legacy ? action.legacy_needs_key : action.needs_key)))
        json_job_fail_no_key(job);
    else if (!job->edit.root)
        reply_null(job->call->reply);
    else if (action.moves_elements && matches_may_nest(job))
        apply_to_nested(job, &action);
    else
        apply_and_answer(job, &action, NULL);
}

void json_command_apply(struct call *call, struct json_action action) {
    struct json_job job;
    if (!json_job_begin(&job, call))
        return;
    json_job_apply(&job, json_path_argument(call, 2), action);
    json_job_end(&job);
}
