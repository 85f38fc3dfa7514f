// JSON commands on arrays.
#include "commands/json/job.h"

struct array_arguments {
    json_t *values; // an array of those to insert, or the one value to find
    int64_t start, stop;
    bool at_end; // insert after the last element, and not at `start`
};

static int64_t length_of(const struct document_node *array) {
    return (int64_t)json_array_size(array->value);
}

// A negative index counts from the end. The result is between 0 and `highest`.
static size_t clamp_index(const struct document_node *array, int64_t index, int64_t highest) {
    index += index < 0 ? length_of(array) : 0;
    return (size_t)MAX(0, MIN(index, highest));
}

static bool optional_integer(struct call *call, size_t index, int64_t *value) {
    return index >= call->argc || argument_integer(call, index, NULL, value);
}

static void insert(struct json_job *job, const struct document_node *array, void *context) {
    const struct array_arguments *arguments = context;
    int64_t size = length_of(array), at = arguments->at_end ? size : arguments->start;
    if (at < -size || at > size) {
        document_fail(&job->work, DOCUMENT_CONFLICT, "index out of bounds");
        return;
    }
    // Each array that the path matches needs its own copy, or a change to one would change all.
    json_t *values = job->matches.count == 1 ? json_incref(arguments->values)
                                             : document_copy(&job->work, arguments->values);
    document_splice(&job->edit, array, clamp_index(array, at, size), 0, values);
    reply_integer(job->call->reply, length_of(array));
}

static void insert_values(struct call *call, size_t first, struct array_arguments arguments) {
    struct json_job job;
    if (!json_job_begin(&job, call))
        return;
    arguments.values = json_array();
    for (size_t i = first; i < call->argc && !job.work.fault; i++)
        json_array_append_new(arguments.values, json_job_parse(&job, i));
    json_job_apply(&job, call->argv[2], (struct json_action){"array", insert, &arguments});
    json_decref(arguments.values);
    json_job_end(&job);
}

static void arrappend_command(struct call *call) {
    insert_values(call, 3, (struct array_arguments){.at_end = true});
}

static void arrinsert_command(struct call *call) {
    struct array_arguments arguments = {0};
    if (argument_integer(call, 3, NULL, &arguments.start))
        insert_values(call, 4, arguments);
}

static void pop(struct json_job *job, const struct document_node *array, void *index) {
    if (length_of(array) == 0) {
        reply_null(job->call->reply);
        return;
    }
    size_t at = clamp_index(array, *(int64_t *)index, length_of(array) - 1);
    json_job_write(job, json_array_get(array->value, at));
    json_job_reply_text(job);
    document_splice(&job->edit, array, at, 1, json_array());
}

static void arrpop_command(struct call *call) {
    int64_t index = -1;
    if (json_check_at_most(call, 4) && optional_integer(call, 3, &index))
        json_command_apply(call, (struct json_action){"array", pop, &index});
}

static void trim(struct json_job *job, const struct document_node *array, void *context) {
    const struct array_arguments *arguments = context;
    size_t size = json_array_size(array->value);
    struct span kept = span_between(arguments->start, arguments->stop, size);
    size_t first = kept.count ? kept.first : 0, end = first + kept.count;
    if (document_splice(&job->edit, array, end, size - end, json_array()))
        document_splice(&job->edit, array, 0, first, json_array());
    reply_integer(job->call->reply, length_of(array));
}

static void arrtrim_command(struct call *call) {
    struct array_arguments arguments = {0};
    if (argument_integer(call, 3, NULL, &arguments.start) &&
        argument_integer(call, 4, NULL, &arguments.stop))
        json_command_apply(call, (struct json_action){"array", trim, &arguments});
}

// `stop` is exclusive, and 0 means the end of the array.
static void find(struct json_job *job, const struct document_node *array, void *context) {
    const struct array_arguments *arguments = context;
    int64_t size = length_of(array);
    size_t at = clamp_index(array, arguments->start, size - 1);
    size_t end = clamp_index(array, arguments->stop ? arguments->stop : size, size);
    while (at < end && !job->work.fault &&
           !document_identical(&job->work, json_array_get(array->value, at), arguments->values))
        at++;
    reply_integer(job->call->reply, at < end ? (int64_t)at : -1);
}

static void arrindex_command(struct call *call) {
    struct array_arguments arguments = {0};
    struct json_job job;
    if (!json_check_at_most(call, 6) || !optional_integer(call, 4, &arguments.start) ||
        !optional_integer(call, 5, &arguments.stop) || !json_job_begin(&job, call))
        return;
    arguments.values = json_job_parse(&job, 3);
    json_job_apply(&job, call->argv[2],
                   (struct json_action){"array", find, &arguments, .legacy_needs_key = true,
                                        .needs_key = true});
    json_decref(arguments.values);
    json_job_end(&job);
}

static const struct command json_array_commands[] = {
    {"json.arrappend", arrappend_command, -4, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_JSON,
     "O(path + size given)"},
    {"json.arrinsert", arrinsert_command, -5, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_JSON,
     "O(path + size given + later elements)"},
    {"json.arrpop", arrpop_command, -2, COMMAND_WRITES | COMMAND_RETURNS_DATA, KEYS_ONE, TYPE_JSON,
     "O(path + size returned + later elements)"},
    {"json.arrtrim", arrtrim_command, 5, COMMAND_WRITES, KEYS_ONE, TYPE_JSON, "O(path + elements)"},
    {"json.arrindex", arrindex_command, -4, 0, KEYS_ONE, TYPE_JSON, "O(path + elements)"},
};
REGISTER_COMMANDS(json_array_commands);
