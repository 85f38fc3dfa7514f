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
                           struct document_value value) {
    struct reply *reply = job->call->reply;
    if (document_is(value, DOCUMENT_NULL)) {
        reply_null(reply);
    } else if (document_is(value, DOCUMENT_BOOLEAN)) {
        reply_boolean(reply, document_is_true(value));
    } else if (document_is(value, DOCUMENT_INTEGER)) {
        reply_integer(reply, document_integer(value));
    } else if (document_is(value, DOCUMENT_REAL)) {
        reply_double(reply, document_real(value));
    } else if (get->format == FORMAT_EXPAND1) {
        json_job_write(job, value);
        reply_laid_out(job, &get->layout);
    } else if (document_is(value, DOCUMENT_STRING)) {
        reply_bytes(reply, document_string(value));
    } else if (document_is(value, DOCUMENT_ARRAY)) {
        reply_array(reply, document_child_count(value));
        DOCUMENT_FOREACH(each, value)
        reply_expanded(job, get, each.item.value);
    } else {
        reply_container(reply, REPLY_MAP, 2 * document_child_count(value));
        DOCUMENT_FOREACH(each, value) {
            reply_bytes(reply, each.item.name);
            reply_expanded(job, get, each.item.value);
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
    if (!job.edit.root) {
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
        struct document_value root =
            key->value.type == TYPE_JSON ? document_root(key->value.document) : NO_VALUE;
        job.matches = document_path_select(&job.work, path, root, false);
        if (!root.data || (legacy && !job.matches.count))
            reply_null(call->reply);
        else if (write_selected(&job, legacy))
            json_job_reply_text(&job);
    }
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

static void reply_tree(struct reply *reply, struct document_value value) {
    switch (document_type(value)) {
    case DOCUMENT_OBJECT:
        reply_array(reply, 1 + 2 * document_child_count(value));
        reply_status(reply, SLICE("{"));
        DOCUMENT_FOREACH(each, value) {
            reply_bytes(reply, each.item.name);
            reply_tree(reply, each.item.value);
        }
        break;
    case DOCUMENT_ARRAY:
        reply_array(reply, 1 + document_child_count(value));
        reply_status(reply, SLICE("["));
        DOCUMENT_FOREACH(each, value)
        reply_tree(reply, each.item.value);
        break;
    case DOCUMENT_STRING:
        reply_bytes(reply, document_string(value));
        break;
    case DOCUMENT_INTEGER:
        reply_integer(reply, document_integer(value));
        break;
    case DOCUMENT_REAL:
        reply_double(reply, document_real(value));
        break;
    case DOCUMENT_BOOLEAN:
        reply_status(reply, document_is_true(value) ? SLICE("true") : SLICE("false"));
        break;
    default:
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
    reply_array(job->call->reply, document_child_count(node->value));
    DOCUMENT_FOREACH(each, node->value)
    reply_bytes(job->call->reply, each.item.name);
}

static void objkeys_command(struct call *call) {
    if (json_check_at_most(call, 3))
        json_command_apply(call, (struct json_action){"object", reply_names, .needs_key = true,
                                                      .missing_is_null = true});
}

static void reply_length(struct json_job *job, const struct document_node *node, void *context) {
    size_t length = document_is(node->value, DOCUMENT_STRING) ? node->value.len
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
    const struct large *large = large_of(node->value);
    size_t bytes = large ? large->bytes : sizeof(struct document) + node->value.len;
    reply_integer(job->call->reply, (int64_t)bytes);
}

static void debug_memory_command(struct call *call) {
    const struct key *key =
        json_check_at_most(call, 4) ? call_read(call, call->argv[2], TYPE_JSON) : NULL;
    if (!key)
        return;
    struct slice path = json_path_argument(call, 3);
    struct json_job job;
    json_job_init(&job, call);
    job.edit.root = key->value.document;
    if (job.edit.root)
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
