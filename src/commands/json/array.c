// JSON commands on arrays.
#include "commands/json/job.h"
#include "types/document/compare.h"
#include "types/document/pop.h"

struct array_arguments {
    struct document_value *values; // those to insert, or the one to find
    size_t count;
    int64_t start, stop;
    bool at_end; // insert after the last element, and not at `start`
};

// A path may select an array twice, and then finds it changed.
static int64_t length_of(const struct json_job *job, const struct document_node *array) {
    return (int64_t)document_child_count(document_current(&job->edit, array));
}

// A negative index counts from the end. The result is between 0 and `highest`.
static size_t clamp_index(int64_t size, int64_t index, int64_t highest) {
    index += index < 0 ? size : 0;
    return (size_t)MAX(0, MIN(index, highest));
}

static bool optional_integer(struct call *call, size_t index, int64_t *value) {
    return index >= call->argc || argument_integer(call, index, NULL, value);
}

static void insert(struct json_job *job, const struct document_node *array, void *context) {
    const struct array_arguments *arguments = context;
    int64_t size = length_of(job, array), at = arguments->at_end ? size : arguments->start;
    if (at < -size || at > size) {
        document_fail(&job->work, DOCUMENT_CONFLICT, "index out of bounds");
        return;
    }
    job->edit.is_last &= arguments->count == 1;
    for (size_t i = 0; i < arguments->count && !job->work.fault; i++) {
        struct document_node place =
            document_element_node(array, clamp_index(size, at, size) + i, NO_VALUE);
        struct document_value value = arguments->values[i];
        document_insert(&job->edit, &place,
                        job->matches.count == 1 ? value : document_copy(&job->work, value));
    }
    reply_integer(job->call->reply, size + (int64_t)arguments->count);
}

static void insert_values(struct call *call, size_t first, struct array_arguments arguments) {
    struct json_job job;
    if (!json_job_begin(&job, call))
        return;
    arguments.count = call->argc - first;
    arguments.values = ARENA_ARRAY(call->scratch, struct document_value, arguments.count);
    for (size_t i = 0; i < arguments.count && !job.work.fault; i++)
        arguments.values[i] = json_job_parse(&job, first + i);
    json_job_apply(
        &job, call->argv[2],
        (struct json_action){"array", insert, &arguments, .moves_elements = !arguments.at_end});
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
    int64_t size = length_of(job, array);
    if (size == 0) {
        reply_null(job->call->reply);
        return;
    }
    size_t at = clamp_index(size, *(int64_t *)index, size - 1);
    if (!json_job_write(job, document_element(document_current(&job->edit, array), at)))
        return;
    json_job_reply_text(job);
    document_pop(&job->edit, job->key->value.journal, array, at);
}

static void arrpop_command(struct call *call) {
    int64_t index = -1;
    if (json_check_at_most(call, 4) && optional_integer(call, 3, &index))
        json_command_apply(call,
                           (struct json_action){"array", pop, &index, .moves_elements = true});
}

static void trim(struct json_job *job, const struct document_node *array, void *context) {
    const struct array_arguments *arguments = context;
    size_t size = (size_t)length_of(job, array);
    struct span kept = span_between(arguments->start, arguments->stop, size);
    size_t first = kept.count ? kept.first : 0, end = first + kept.count;
    job->edit.is_last &= first == 0 || end == size;
    if (document_remove_elements(&job->edit, array, end, size - end))
        document_remove_elements(&job->edit, array, 0, first);
    reply_integer(job->call->reply, (int64_t)kept.count);
}

static void arrtrim_command(struct call *call) {
    struct array_arguments arguments = {0};
    if (argument_integer(call, 3, NULL, &arguments.start) &&
        argument_integer(call, 4, NULL, &arguments.stop))
        json_command_apply(call,
                           (struct json_action){"array", trim, &arguments, .moves_elements = true});
}

// `stop` is exclusive, and 0 means the end of the array.
static void find(struct json_job *job, const struct document_node *array, void *context) {
    const struct array_arguments *arguments = context;
    int64_t size = length_of(job, array);
    size_t at = clamp_index(size, arguments->start, size - 1);
    size_t end = clamp_index(size, arguments->stop ? arguments->stop : size, size);
    struct document_cursor each = document_cursor(array->value, at);
    while (at < end && !job->work.fault && document_next(&each) &&
           !document_identical(&job->work, each.item.value, *arguments->values))
        at++;
    reply_integer(job->call->reply, at < end ? (int64_t)at : -1);
}

static void arrindex_command(struct call *call) {
    struct array_arguments arguments = {0};
    struct json_job job;
    if (!json_check_at_most(call, 6) || !optional_integer(call, 4, &arguments.start) ||
        !optional_integer(call, 5, &arguments.stop) || !json_job_begin(&job, call))
        return;
    struct document_value wanted = json_job_parse(&job, 3);
    arguments.values = &wanted;
    json_job_apply(&job, call->argv[2],
                   (struct json_action){"array", find, &arguments, .legacy_needs_key = true,
                                        .needs_key = true});
    json_job_end(&job);
}

static const struct command json_array_commands[] = {
    {"json.arrappend", arrappend_command, -4, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_JSON,
     "O(path + size given)"},
    {"json.arrinsert", arrinsert_command, -5, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_JSON,
     "O(path + size given)"},
    {"json.arrpop", arrpop_command, -2, COMMAND_WRITES | COMMAND_RETURNS_DATA, KEYS_ONE, TYPE_JSON,
     "O(path + size returned)"},
    {"json.arrtrim", arrtrim_command, 5, COMMAND_WRITES, KEYS_ONE, TYPE_JSON,
     "O(path + size removed)"},
    {"json.arrindex", arrindex_command, -4, 0, KEYS_ONE, TYPE_JSON, "O(path + elements)"},
};
REGISTER_COMMANDS(json_array_commands);
