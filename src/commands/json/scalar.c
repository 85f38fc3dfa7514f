// JSON commands that change numbers, strings and booleans.
#include "commands/json/job.h"
#include "types/document/compare.h"

struct arithmetic {
    enum document_operator operation;
    struct document_value operand;
};

static void calculate(struct json_job *job, const struct document_node *node, void *context) {
    const struct arithmetic *arithmetic = context;
    struct document_value result =
        document_calculate(&job->work, node->value, arithmetic->operation, arithmetic->operand);
    if (!document_put(&job->edit, node, result))
        return;
    if (!json_replies_in_resp3(job->call)) {
        json_job_write(job, result);
        json_job_reply_text(job);
    } else if (document_is(result, DOCUMENT_INTEGER)) {
        reply_integer(job->call->reply, document_integer(result));
    } else {
        reply_double(job->call->reply, document_real(result));
    }
}

// In RESP2 these two commands answer a JSONPath with one JSON text, where the others give an array.
static void join_answers(struct json_job *job) {
    if (reply_too_large(job->call->reply))
        return;
    struct reply_reader answers = reply_reader_at(job->call->reply, job->reply_start);
    json_write_array_start(&job->writer);
    for (size_t count = reply_read_count(&answers); count > 0; count--) {
        struct reply_item answer = reply_read(&answers);
        json_write_raw(&job->writer, reply_is_null(answer) ? SLICE("null") : answer.bytes);
    }
    json_write_array_end(&job->writer);
    reply_rewind(job->call->reply, job->reply_start);
    json_job_reply_text(job);
}

static void arithmetic_command(struct call *call, enum document_operator operation) {
    struct json_job job;
    if (!json_job_begin(&job, call))
        return;
    struct arithmetic arithmetic = {operation, json_job_parse_number(&job, 3)};
    bool resp3 = json_replies_in_resp3(call);
    json_job_apply(&job, call->argv[2],
                   (struct json_action){"number", calculate, &arithmetic, .always_array = resp3});
    if (!job.work.fault && !job.legacy && !resp3)
        join_answers(&job);
    json_job_end(&job);
}

static void numincrby_command(struct call *call) {
    arithmetic_command(call, DOCUMENT_ADD);
}

static void nummultby_command(struct call *call) {
    arithmetic_command(call, DOCUMENT_MULTIPLY);
}

static void append(struct json_job *job, const struct document_node *node, void *context) {
    struct slice suffix = document_string(*(struct document_value *)context);
    size_t len = node->value.len + suffix.len;
    if (!document_spend(&job->work, len / DOCUMENT_BYTES_PER_STEP))
        return;
    char *joined = buffer_reserve(&job->text, len);
    slice_copy_to(slice_copy_to(joined, document_string(node->value)), suffix);
    document_put(&job->edit, node, pack_string((struct slice){joined, len}));
    reply_integer(job->call->reply, (int64_t)len);
}

static void strappend_command(struct call *call) {
    struct json_job job;
    if (!json_check_at_most(call, 4) || !json_job_begin(&job, call))
        return;
    struct document_value suffix = json_job_parse(&job, call->argc - 1);
    if (!document_is(suffix, DOCUMENT_STRING))
        document_fail(&job.work, DOCUMENT_MALFORMED, "the value must be a JSON string");
    json_job_apply(&job, call->argc == 4 ? call->argv[2] : SLICE("."),
                   (struct json_action){"string", append, &suffix});
    json_job_end(&job);
}

static void toggle(struct json_job *job, const struct document_node *node, void *context) {
    bool now = !document_is_true(node->value);
    document_put(&job->edit, node, pack_constant(now ? PACKED_TRUE : PACKED_FALSE));
    if (job->legacy)
        reply_text(job->call->reply, now ? "true" : "false");
    else
        reply_integer(job->call->reply, now);
}

static void toggle_command(struct call *call) {
    if (json_check_at_most(call, 3))
        json_command_apply(call, (struct json_action){"boolean", toggle});
}

static const struct command json_scalar_commands[] = {
    {"json.numincrby", numincrby_command, 4, COMMAND_WRITES, KEYS_ONE, TYPE_JSON, "O(path)"},
    {"json.nummultby", nummultby_command, 4, COMMAND_WRITES, KEYS_ONE, TYPE_JSON, "O(path)"},
    {"json.strappend", strappend_command, -3, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_JSON,
     "O(path + length)"},
    {"json.toggle", toggle_command, -2, COMMAND_WRITES, KEYS_ONE, TYPE_JSON, "O(path)"},
};
REGISTER_COMMANDS(json_scalar_commands);
