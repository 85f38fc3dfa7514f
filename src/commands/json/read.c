// JSON commands that read values of any type.
#include "commands/json/job.h"

struct layout {
    struct slice indent, newline, space;
};

static void break_line(struct json_job *job, const struct layout *layout, size_t depth) {
    buffer_append(&job->text, layout->newline);
    for (size_t i = 0; i < depth && json_job_check_length(job, job->text.len); i++)
        buffer_append(&job->text, layout->indent);
}

// Adds indentation, newlines and spaces to the job's compact text.
static void pretty_print(struct json_job *job, const struct layout *layout) {
    struct buffer compact = job->text;
    job->text = (struct buffer){0};
    size_t depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < compact.len && json_job_check_length(job, job->text.len); i++) {
        char byte = compact.data[i];
        bool opens = !quoted && (byte == '[' || byte == '{');
        if (!quoted && (byte == ']' || byte == '}'))
            break_line(job, layout, --depth);
        buffer_append_byte(&job->text, byte);
        if (byte == '\\' || (opens && strchr("]}", compact.data[i + 1])))
            buffer_append_byte(&job->text, compact.data[++i]);
        else if (byte == '"')
            quoted = !quoted;
        else if (opens || (!quoted && byte == ','))
            break_line(job, layout, depth += opens);
        else if (!quoted && byte == ':')
            buffer_append(&job->text, layout->space);
    }
    buffer_free(&compact);
}

// JSON.GET's FORMAT: one JSON text, or RESP3 values with containers as JSON or as RESP3 too.
enum format { FORMAT_STRING, FORMAT_EXPAND1, FORMAT_EXPAND, FORMAT_COUNT };

struct get_arguments {
    struct layout layout;
    enum format format;
    struct slice *paths;
    size_t count;
};

static bool parse_format(struct call *call, size_t index, struct get_arguments *get) {
    static const char *const names[FORMAT_COUNT] = {"string", "expand1", "expand"};
    bool resp3 = json_replies_in_resp3(call);
    if (!resp3 && !get->count) // after a path, RedisJSON checks it and then ignores it
        return call_fail(call, "ERR FORMAT argument is not supported on RESP2");
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        if (argument_is(call, index, names[format])) {
            get->format = resp3 ? format : FORMAT_STRING;
            return true;
        }
    }
    return call_fail(call, "ERR wrong reply format");
}

static bool parse_get_arguments(struct call *call, struct get_arguments *get) {
    *get = (struct get_arguments){.paths = ARENA_ARRAY(call->scratch, struct slice, call->argc)};
    for (size_t i = 2; i < call->argc; i++) {
        struct slice *option = argument_is(call, i, "indent")    ? &get->layout.indent
                               : argument_is(call, i, "newline") ? &get->layout.newline
                               : argument_is(call, i, "space")   ? &get->layout.space
                                                                 : NULL;
        bool has_value = i + 1 < call->argc;
        if (option && has_value) {
            *option = call->argv[++i];
        } else if (argument_is(call, i, "format") && has_value) {
            if (!parse_format(call, ++i, get))
                return false;
        } else if (!argument_is(call, i, "noescape")) {
            get->paths[get->count++] = call->argv[i];
        }
    }
    if (get->count == 0)
        get->paths[get->count++] = SLICE(".");
    return true;
}

static bool write_selected(struct json_job *job, bool single) {
    if (!single)
        return json_job_write_matches(job);
    return job->matches.count ? json_job_write(job, job->matches.nodes[0]->value)
                              : json_job_fail_no_path(job);
}

// Several paths make an object. One JSONPath among them makes every answer an array.
static void write_paths(struct json_job *job, const struct slice *paths, size_t count) {
    bool legacy = true;
    for (size_t i = 0; i < count; i++)
        legacy &= !slice_starts_with(paths[i], SLICE("$"));
    if (count > 1)
        json_write_object_start(&job->writer);
    for (size_t i = 0; i < count; i++) {
        if (count > 1)
            json_write_text_name(&job->writer, paths[i]);
        if (!json_job_select(job, paths[i], false) || !write_selected(job, legacy))
            return;
    }
    if (count > 1)
        json_write_object_end(&job->writer);
}

static void reply_laid_out(struct json_job *job, const struct layout *layout) {
    if (!job->work.fault && layout->indent.len + layout->newline.len + layout->space.len)
        pretty_print(job, layout);
    json_job_reply_text(job);
}

static void reply_expanded(struct json_job *job, const struct get_arguments *get,
                           const json_t *value) {
    struct reply *reply = job->call->reply;
    if (json_is_null(value)) {
        reply_null(reply);
    } else if (json_is_boolean(value)) {
        reply_boolean(reply, json_is_true(value));
    } else if (json_is_integer(value)) {
        reply_integer(reply, json_integer_value(value));
    } else if (json_is_real(value)) {
        reply_double(reply, json_real_value(value));
    } else if (get->format == FORMAT_EXPAND1) {
        json_job_write(job, value);
        reply_laid_out(job, &get->layout);
    } else if (json_is_string(value)) {
        reply_bytes(reply, json_string_slice(value));
    } else if (json_is_array(value)) {
        reply_array(reply, json_array_size(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            reply_expanded(job, get, json_array_get(value, i));
    } else {
        reply_container(reply, REPLY_MAP, 2 * json_object_size(value));
        JSON_MEMBERS_FOREACH (member, value) {
            reply_bytes(reply, json_member_name(member));
            reply_expanded(job, get, json_object_iter_value(member));
        }
    }
}

// An array of matches for each path.
static void expand_paths(struct json_job *job, const struct get_arguments *get) {
    struct reply *reply = job->call->reply;
    reply_array(reply, get->count);
    for (size_t i = 0; i < get->count && json_job_select(job, get->paths[i], false); i++) {
        reply_array(reply, job->matches.count);
        for (size_t j = 0; j < job->matches.count &&
                           json_job_check_length(job, reply_mark(reply) - job->reply_start);
             j++)
            reply_expanded(job, get, job->matches.nodes[j]->value);
    }
}

static void get_command(struct call *call) {
    struct get_arguments get;
    struct json_job job;
    if (!parse_get_arguments(call, &get) || !json_job_begin(&job, call))
        return;
    if (!job.root) {
        reply_null(call->reply);
    } else if (get.format == FORMAT_STRING) {
        write_paths(&job, get.paths, get.count);
        reply_laid_out(&job, &get.layout);
    } else {
        expand_paths(&job, &get);
    }
    json_job_end(&job);
}

static void mget_command(struct call *call) {
    struct json_job job;
    json_job_init(&job, call);
    struct document_path *path =
        document_path_parse(&job.work, call->argv[call->argc - 1], PATH_REDIS);
    bool legacy = !slice_starts_with(call->argv[call->argc - 1], SLICE("$"));
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 1; i < call->argc - 1 && !job.work.fault && !reply_too_large(call->reply);
         i++) {
        const struct key *key = call_read(call, call->argv[i], TYPE_NONE);
        json_t *root = key->value.type == TYPE_JSON ? key->value.document : NULL;
        job.matches = document_path_select(&job.work, path, root, false);
        if (!root || (legacy && !job.matches.count))
            reply_null(call->reply);
        else if (write_selected(&job, legacy))
            json_job_reply_text(&job);
    }
    document_path_free(path);
    json_job_end(&job);
}

static void reply_type(struct json_job *job, const struct document_node *node, void *context) {
    reply_text(job->call->reply, document_type_name(node->value));
}

static void type_command(struct call *call) {
    struct json_job job;
    if (!json_check_at_most(call, 3) || !json_job_begin(&job, call))
        return;
    if (json_replies_in_resp3(call))
        reply_array(call->reply, 1);
    size_t start = job.reply_start;
    job.reply_start = reply_mark(call->reply); // a legacy path's answer is written from here
    json_job_apply(&job, json_path_argument(call, 2),
                   (struct json_action){NULL, reply_type, .missing_is_null = true});
    job.reply_start = start;
    json_job_end(&job);
}

static void reply_tree(struct reply *reply, const json_t *value) {
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        reply_array(reply, 1 + 2 * json_object_size(value));
        reply_status(reply, SLICE("{"));
        JSON_MEMBERS_FOREACH (member, value) {
            reply_bytes(reply, json_member_name(member));
            reply_tree(reply, json_object_iter_value(member));
        }
        break;
    case JSON_ARRAY:
        reply_array(reply, 1 + json_array_size(value));
        reply_status(reply, SLICE("["));
        for (size_t i = 0; i < json_array_size(value); i++)
            reply_tree(reply, json_array_get(value, i));
        break;
    case JSON_STRING:
        reply_bytes(reply, json_string_slice(value));
        break;
    case JSON_INTEGER:
        reply_integer(reply, json_integer_value(value));
        break;
    case JSON_REAL:
        reply_double(reply, json_real_value(value));
        break;
    case JSON_TRUE:
    case JSON_FALSE:
        reply_status(reply, json_is_true(value) ? SLICE("true") : SLICE("false"));
        break;
    case JSON_NULL:
        reply_null(reply);
        break;
    }
}

static void reply_resp(struct json_job *job, const struct document_node *node, void *context) {
    reply_tree(job->call->reply, node->value);
}

static void resp_command(struct call *call) {
    if (json_check_at_most(call, 3))
        json_command_apply(call, (struct json_action){NULL, reply_resp});
}

static void reply_names(struct json_job *job, const struct document_node *node, void *context) {
    reply_array(job->call->reply, json_object_size(node->value));
    JSON_MEMBERS_FOREACH (member, node->value)
        reply_bytes(job->call->reply, json_member_name(member));
}

static void objkeys_command(struct call *call) {
    if (json_check_at_most(call, 3))
        json_command_apply(call, (struct json_action){"object", reply_names, .needs_key = true,
                                                      .missing_is_null = true});
}

static void reply_length(struct json_job *job, const struct document_node *node, void *context) {
    size_t length = json_is_string(node->value) ? json_string_length(node->value)
                                                : document_child_count(node->value);
    reply_integer(job->call->reply, (int64_t)length);
}

static void objlen_command(struct call *call) {
    if (json_check_at_most(call, 3))
        json_command_apply(call, (struct json_action){"object", reply_length, .needs_key = true,
                                                      .missing_is_null = true});
}

static void arrlen_command(struct call *call) {
    if (json_check_at_most(call, 3))
        json_command_apply(call, (struct json_action){"array", reply_length, .needs_key = true});
}

static void strlen_command(struct call *call) {
    if (json_check_at_most(call, 3))
        json_command_apply(call, (struct json_action){"string", reply_length, .needs_key = true});
}

static void reply_memory(struct json_job *job, const struct document_node *node, void *context) {
    struct value part = {.type = TYPE_JSON, .document = node->value};
    reply_integer(job->call->reply, (int64_t)value_allocated(&part));
}

static void debug_memory_command(struct call *call) {
    const struct key *key =
        json_check_at_most(call, 4) ? call_read(call, call->argv[2], TYPE_JSON) : NULL;
    if (!key)
        return;
    struct slice path = json_path_argument(call, 3);
    struct json_job job;
    json_job_init(&job, call);
    job.root = json_incref(key->value.document);
    if (job.root)
        json_job_apply(&job, path, (struct json_action){NULL, reply_memory});
    else if (slice_starts_with(path, SLICE("$")))
        reply_array(call->reply, 0);
    else
        reply_integer(call->reply, 0);
    json_job_end(&job);
}

static void debug_help_command(struct call *call) {
    static const char *const lines[] = {
        "JSON.DEBUG MEMORY <key> [<path>]: about how many bytes a value takes."};
    reply_lines(call->reply, lines, COUNT_OF(lines));
}

static const struct command json_read_commands[] = {
    {"json.debug|memory", debug_memory_command, -3, 0, KEYS_SECOND, TYPE_JSON, "O(path + size)"},
    {"json.debug|help", debug_help_command, 2, 0, KEYS_NONE, TYPE_NONE, "O(1)"},
    {"json.get", get_command, -2, 0, KEYS_ONE, TYPE_JSON, "O(path + size returned)"},
    {"json.mget", mget_command, -3, 0, KEYS_RANGE(1, -2, 1), TYPE_JSON,
     "O(keys * path + size returned)"},
    {"json.type", type_command, -2, 0, KEYS_ONE, TYPE_JSON, "O(path)"},
    {"json.resp", resp_command, -2, 0, KEYS_ONE, TYPE_JSON, "O(path + size returned)"},
    {"json.objkeys", objkeys_command, -2, 0, KEYS_ONE, TYPE_JSON, "O(path + members)"},
    {"json.objlen", objlen_command, -2, 0, KEYS_ONE, TYPE_JSON, "O(path)"},
    {"json.arrlen", arrlen_command, -2, 0, KEYS_ONE, TYPE_JSON, "O(path)"},
    {"json.strlen", strlen_command, -2, 0, KEYS_ONE, TYPE_JSON, "O(path)"},
};
REGISTER_COMMANDS(json_read_commands);
