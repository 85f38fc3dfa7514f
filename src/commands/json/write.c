// JSON commands that set and remove values of any type.
#include "commands/json/job.h"
#include "types/document/patch.h"

enum condition { ALWAYS, IF_VACANT, IF_FILLED };

typedef bool place_writer(struct json_job *job, const struct document_node *place,
                          struct document_value value);

// Fails the job if the path could add nothing and has nothing to replace. As in RedisJSON, a path
// whose parent is missing is no error, and the command answers null.
static void check_can_add(struct json_job *job, enum condition condition) {
    bool found = job->matches.count;
    if (!job->edit.root && !found)
        document_fail(&job->work, DOCUMENT_MISSING, "new objects must be created at the root");
    else if (job->target == PATH_TO_ELEMENT && !found)
        document_fail(&job->work, DOCUMENT_MISSING, "array index out of range");
    else if (job->target == PATH_TO_MANY && (!found || condition == IF_VACANT) &&
             call_format(job->call) != 1)
        document_fail(&job->work, DOCUMENT_MISSING,
                      "wrong static path: only a path of names and indexes can add a member");
}

// Writes the argument after the path to each place that the path selects, and counts them.
static size_t write_places(struct json_job *job, size_t path_at, enum condition condition,
                           place_writer *write) {
    struct document_value value = json_job_parse(job, path_at + 1);
    job->path_at = path_at;
    if (!value.data || !json_job_select(job, job->call->argv[path_at], true))
        return 0;
    if (condition != IF_FILLED)
        check_can_add(job, condition);
    // The matches borrow names from this version, which earlier paths of JSON.MSET may have made.
    struct document *selected = job->target == PATH_TO_MANY ? block_retain(job->edit.root) : NULL;
    size_t written = 0;
    // Backwards, so that a nested match is written before its parent, whose value then replaces it.
    for (size_t i = job->matches.count; i-- > 0 && !job->work.fault;) {
        const struct document_node *place = job->matches.nodes[i];
        if (condition == (place->value.data ? IF_VACANT : IF_FILLED))
            continue;
        write(job, place, i ? document_copy(&job->work, value) : value);
        written++;
    }
    block_release(selected);
    return written;
}

static bool put(struct json_job *job, const struct document_node *place,
                struct document_value value) {
    return document_put(&job->edit, place, value);
}

static void reply_written(struct json_job *job, size_t written) {
    if (written)
        reply_ok(job->call->reply);
    else
        reply_null(job->call->reply);
}

static bool argument_is_among(const struct call *call, size_t index, const char *const *words) {
    while (*words && !argument_is(call, index, *words))
        words++;
    return *words;
}

// Reads the options after the value; `condition` is NULL for JSON.MERGE, which has only FORMAT.
// FPHA lets RedisJSON store arrays of floats less precisely, and is ignored here.
static bool parse_options(struct call *call, enum condition *condition) {
    static const char *const formats[] = {"json", "string", NULL};
    static const char *const precisions[] = {"bf16", "fp16", "fp32", "fp64", NULL};
    for (size_t i = 4; i < call->argc; i++) {
        bool may_set = condition && *condition == ALWAYS;
        if (may_set && argument_is(call, i, "nx"))
            *condition = IF_VACANT;
        else if (may_set && argument_is(call, i, "xx"))
            *condition = IF_FILLED;
        else if ((argument_is(call, i, "format") && argument_is_among(call, i + 1, formats)) ||
                 (condition && argument_is(call, i, "fpha") &&
                  argument_is_among(call, i + 1, precisions)))
            i++;
        else
            return call_fail(call, ERROR_SYNTAX);
    }
    return true;
}

static void set_command(struct call *call) {
    enum condition condition = ALWAYS;
    struct json_job job;
    if (!parse_options(call, &condition) || !json_job_begin(&job, call))
        return;
    reply_written(&job, write_places(&job, 2, condition, put));
    json_job_end(&job);
}

// Matches may nest, and what the merge of one removes, that of its parent may add again.
static bool merge_place(struct json_job *job, const struct document_node *place,
                        struct document_value patch) {
    return document_merge(&job->edit, place, patch, job->matches.count > 1);
}

// As in RedisJSON, a member that the path adds is stored as given, with its nulls. A new document
// is merged, since the PATCH route must follow RFC 7396.
static bool merge_or_add(struct json_job *job, const struct document_node *place,
                         struct document_value patch) {
    return (place->up && !place->value.data ? put : merge_place)(job, place, patch);
}

// In format 1, merging null into a member removed it.
static bool merge_place_format_1(struct json_job *job, const struct document_node *place,
                                 struct document_value patch) {
    if (!document_is(patch, DOCUMENT_NULL) || !place->up || place->is_element)
        return merge_place(job, place, patch);
    return document_mark_removed(&job->edit, place);
}

static void merge_command(struct call *call) {
    struct json_job job;
    if (!parse_options(call, NULL) || !json_job_begin(&job, call))
        return;
    reply_written(&job, write_places(&job, 2, ALWAYS,
                                     call_format(call) == 1 ? merge_place_format_1 : merge_or_add));
    json_job_end(&job);
}

// Gives each key of JSON.MSET one edit, at the first triple that names it. Returns the edit of each
// triple, or NULL after replying an error.
static struct document_edit **open_edits(struct json_job *job, struct document_edit *edits,
                                         size_t count) {
    struct call *call = job->call;
    struct document_edit **chosen = ARENA_ARRAY(call->scratch, struct document_edit *, count);
    json_t *first_triples = json_object();
    for (size_t i = 0; i < count; i++) {
        struct slice name = call->argv[1 + 3 * i];
        struct key *key = call_write(call, name, TYPE_JSON);
        if (!key) {
            chosen = NULL;
            break;
        }
        const char *bytes = name.len ? name.data : "";
        const json_t *first = json_object_getn(first_triples, bytes, name.len);
        edits[i] = (struct document_edit){.work = &job->work, .root = key->value.document};
        chosen[i] = &edits[first ? (size_t)json_integer_value(first) : i];
        if (!first)
            json_object_setn_new_nocheck(first_triples, bytes, name.len,
                                         json_integer((json_int_t)i));
        key_close(key);
    }
    json_decref(first_triples);
    return chosen;
}

static void mset_command(struct call *call) {
    if (call->argc % 3 != 1) {
        argument_fail_arity(call);
        return;
    }
    struct json_job job;
    json_job_init(&job, call);
    size_t count = call->argc / 3;
    struct document_edit *edits = ARENA_ARRAY(call->scratch, struct document_edit, count);
    struct document_edit **chosen = open_edits(&job, edits, count);
    if (!chosen)
        return;
    for (size_t i = 0; i < count && !job.work.fault; i++) {
        job.edit = *chosen[i];
        if (!write_places(&job, 2 + 3 * i, ALWAYS, put))
            json_job_fail_no_path(&job);
        *chosen[i] = job.edit;
    }
    for (size_t i = 0; i < count; i++) {
        struct key *key = call_write(call, call->argv[1 + 3 * i], TYPE_JSON);
        json_store(key, &edits[i]);
        key_close(key);
    }
    reply_ok(call->reply);
    json_job_end(&job);
}

// A match comes before those inside it, which are then gone, and are not counted.
static int64_t remove_matches(struct json_job *job) {
    int64_t removed = 0;
    for (size_t i = 0; i < job->matches.count && !job->work.fault; i++)
        removed += document_mark_removed(&job->edit, job->matches.nodes[i]);
    return removed;
}

static void del_command(struct call *call) {
    struct json_job job;
    if (!json_check_at_most(call, 3) || !json_job_begin(&job, call))
        return;
    json_job_select(&job, json_path_argument(call, 2), false);
    job.deletes_empty = call_format(call) != 1;
    reply_integer(call->reply, job.matches.count == 1
                                   ? document_remove(&job.edit, job.matches.nodes[0])
                                   : remove_matches(&job));
    json_job_end(&job);
}

// What JSON.CLEAR leaves. No value if it is empty or zero already, or cannot be cleared.
static struct document_value cleared(struct document_value value, char *space) {
    if (document_child_count(value))
        return pack_constant(document_is(value, DOCUMENT_OBJECT) ? PACKED_OBJECT : PACKED_ARRAY);
    return document_is_number(value) && document_real(value) != 0 ? pack_integer(0, space)
                                                                  : NO_VALUE;
}

static void clear_command(struct call *call) {
    struct json_job job;
    if (!json_check_at_most(call, 3) || !json_job_begin(&job, call))
        return;
    json_job_select(&job, json_path_argument(call, 2), false);
    if (!job.edit.root)
        json_job_fail_no_key(&job);
    int64_t count = 0;
    for (size_t i = 0; i < job.matches.count && !job.work.fault; i++) {
        char space[SCALAR_MAX_SIZE];
        struct document_value empty = cleared(job.matches.nodes[i]->value, space);
        count += document_put(&job.edit, job.matches.nodes[i], empty);
    }
    reply_integer(call->reply, count);
    json_job_end(&job);
}

#define GROWS (COMMAND_WRITES | COMMAND_GROWS)

static const struct command json_write_commands[] = {
    {"json.set", set_command, -4, GROWS, KEYS_ONE, TYPE_JSON, "O(path + size given)"},
    {"json.mset", mset_command, -4, GROWS, KEYS_RANGE(1, -3, 3), TYPE_JSON,
     "O(paths + size given)"},
    {"json.merge", merge_command, -4, GROWS, KEYS_ONE, TYPE_JSON, "O(path + size of the patch)"},
    {"json.del", del_command, -2, COMMAND_WRITES, KEYS_ONE, TYPE_JSON, "O(path + size removed)"},
    {"json.forget", del_command, -2, COMMAND_WRITES, KEYS_ONE, TYPE_JSON, "O(path + size removed)"},
    {"json.clear", clear_command, -2, COMMAND_WRITES, KEYS_ONE, TYPE_JSON,
     "O(path + size removed)"},
};
REGISTER_COMMANDS(json_write_commands);
