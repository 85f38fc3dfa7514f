// JSON commands that set and remove values of any type.
#include "commands/json/job.h"
#include "types/document/patch.h"

enum condition { ALWAYS, IF_VACANT, IF_FILLED };

typedef bool place_writer(struct document_edit *edit, const struct document_node *place,
                          json_t *value);

// Fails the job if the path could add nothing and has nothing to replace. As in RedisJSON, a path
// whose parent is missing is no error, and the command answers null.
static void check_can_add(struct json_job *job, enum condition condition) {
    bool found = job->matches.count;
    if (!*job->edit.root && !found)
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
    json_t *value = json_job_parse(job, path_at + 1);
    if (value && json_job_select(job, job->call->argv[path_at], true) && condition != IF_FILLED)
        check_can_add(job, condition);
    size_t written = 0;
    // Backwards, so that a nested match is written before its parent, whose value then replaces it.
    for (size_t i = job->matches.count; i-- > 0 && !job->work.fault;) {
        const struct document_node *place = job->matches.nodes[i];
        if (condition == (place->value ? IF_VACANT : IF_FILLED))
            continue;
        write(&job->edit, place, i ? document_copy(&job->work, value) : json_incref(value));
        written++;
    }
    json_decref(value);
    return written;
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
    reply_written(&job, write_places(&job, 2, condition, document_put));
    json_job_end(&job);
}

static bool merge_place(struct document_edit *edit, const struct document_node *place,
                        json_t *patch) {
    bool merged = patch && document_merge(edit, place, patch);
    json_decref(patch);
    return merged;
}

// As in RedisJSON, a member that the path adds is stored as given, with its nulls. A new document
// is merged, since the PATCH route must follow RFC 7396.
static bool merge_or_add(struct document_edit *edit, const struct document_node *place,
                         json_t *patch) {
    return (place->up && !place->value ? document_put : merge_place)(edit, place, patch);
}

// In format 1, merging null into a member removed it.
static bool merge_place_format_1(struct document_edit *edit, const struct document_node *place,
                                 json_t *patch) {
    if (!json_is_null(patch) || !place->up || json_is_array(place->up->value))
        return merge_place(edit, place, patch);
    if (place->value)
        document_mark_removed(edit, place);
    return true;
}

static void merge_command(struct call *call) {
    struct json_job job;
    if (!parse_options(call, NULL) || !json_job_begin(&job, call))
        return;
    reply_written(&job, write_places(&job, 2, ALWAYS,
                                     call_format(call) == 1 ? merge_place_format_1 : merge_or_add));
    json_job_end(&job);
}

// Gives each key of JSON.MSET one root to work on, at the first triple that names it. Returns the
// root of each triple, or NULL after replying an error.
static json_t ***open_roots(struct call *call, json_t **roots, size_t count) {
    json_t ***chosen = ARENA_ARRAY(call->scratch, json_t **, count);
    json_t *first_triples = json_object();
    for (size_t i = 0; i < count && chosen; i++) {
        struct slice name = call->argv[1 + 3 * i];
        const json_t *first = document_member(first_triples, name);
        struct key *key = call_write(call, name, TYPE_JSON);
        if (!key) {
            chosen = NULL;
            break;
        }
        chosen[i] = &roots[first ? (size_t)json_integer_value(first) : i];
        if (!first) {
            roots[i] = json_incref(key->value.document);
            json_object_setn_new_nocheck(first_triples, name.len ? name.data : "", name.len,
                                         json_integer((json_int_t)i));
        }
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
    size_t count = call->argc / 3;
    json_t **roots = memset(ARENA_ARRAY(call->scratch, json_t *, count), 0, count * sizeof *roots);
    json_t ***chosen = open_roots(call, roots, count);
    struct json_job job;
    json_job_init(&job, call);
    for (size_t i = 0; chosen && i < count && !job.work.fault; i++) {
        job.edit.root = chosen[i];
        if (!write_places(&job, 2 + 3 * i, ALWAYS, document_put))
            json_job_fail_no_path(&job);
    }
    bool changed = json_job_end(&job);
    if (changed)
        reply_ok(call->reply);
    for (size_t i = 0; i < count; i++) {
        if (changed && roots[i]) {
            struct key *key = call_write(call, call->argv[1 + 3 * i], TYPE_JSON);
            json_store(key, roots[i]);
            if (job.work.used_regex)
                call_effect_value(call, key);
            key_close(key);
        } else {
            json_decref(roots[i]);
        }
    }
}

static bool is_inside_removed(const struct document_node *node) {
    return node->up && (document_is_removed(node->up) || is_inside_removed(node->up));
}

// A match inside another match that is removed is not counted.
static int64_t remove_matches(struct json_job *job) {
    struct document_node **nodes = job->matches.nodes;
    size_t removed = 0;
    for (size_t i = 0; i < job->matches.count; i++) {
        if (!document_is_removed(nodes[i])) {
            document_mark_removed(&job->edit, nodes[i]);
            nodes[removed++] = nodes[i];
        }
    }
    int64_t outermost = 0;
    for (size_t i = 0; i < removed && document_spend(&job->work, nodes[i]->depth); i++)
        outermost += !is_inside_removed(nodes[i]);
    return outermost;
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

// The value that JSON.CLEAR leaves. NULL if it is empty or zero already, or cannot be cleared.
static json_t *cleared(const json_t *value) {
    if (document_child_count(value))
        return json_is_object(value) ? json_object() : json_array();
    return json_number_value(value) != 0 ? json_integer(0) : NULL;
}

static void clear_command(struct call *call) {
    struct json_job job;
    if (!json_check_at_most(call, 3) || !json_job_begin(&job, call))
        return;
    json_job_select(&job, json_path_argument(call, 2), false);
    if (!job.root)
        json_job_fail_no_key(&job);
    int64_t count = 0;
    for (size_t i = 0; i < job.matches.count && !job.work.fault; i++) {
        json_t *empty = cleared(job.matches.nodes[i]->value);
        count += empty && document_put(&job.edit, job.matches.nodes[i], empty);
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
