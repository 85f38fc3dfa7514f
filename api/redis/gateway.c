// Redis commands over HTTP, in Upstash's REST protocol.
#include "api/redis/info.h"
#include "api/redis/select.h"
#include "api/rest/request.h"
#include "api/rest/url.h"
#include "api/state/worker.h"
#include "base/clock.h"
#include "protocol/resp_writer.h"

static const struct param param_argument = {"argument", PARAM_BYTES};

// One command of a request: a step, or the reason why it could not become one.
struct gateway_command {
    const struct step *step;
    struct slice error;
};

// The commands of a pipeline or a transaction.
struct gateway_commands {
    struct gateway_command *at;
    size_t count;
    bool select_refused;
};

static struct gateway_command parse_words(struct request *request, struct slice *argv,
                                          size_t argc) {
    if (argc && slice_is(argv[0], "info")) { // not a command of the backend, so its text is echoed
        struct slice text =
            info_text(request->worker->server, request->unit->access, argv, argc, request->arena);
        return (struct gateway_command){UNIT_ADD(request->unit, "ECHO", text)};
    }
    struct gateway_command parsed = {0};
    struct gateway_commands *several = request->state;
    const struct command *command = command_resolve(argv, argc, request->arena, &parsed.error);
    const char *refusal =
        command && several ? select_check(&several->select_refused, command, argv) : NULL;
    if (refusal)
        parsed.error = slice_of(refusal);
    else if (command)
        parsed.step = unit_add_resolved(request->unit, command, argv, argc);
    return parsed;
}

static struct gateway_command parse_json(struct request *request, const json_t *words) {
    size_t argc = json_array_size(words);
    if (!argc) {
        request_fail(
            request, PROBLEM_BAD_REQUEST,
            "ERR a command is a JSON array that begins with its name, like [\"GET\",\"k\"]");
        return (struct gateway_command){0};
    }
    struct slice *argv = ARENA_ARRAY(request->arena, struct slice, argc);
    for (size_t i = 0; i < argc; i++) {
        struct argument argument;
        if (!param_from_json(request, &param_argument, json_array_get(words, i), &argument)) {
            request->problem = PROBLEM_NONE; // only this command fails
            return (struct gateway_command){
                .error = arena_printf(request->arena, "ERR %.*s", SLICE_ARGS(request->detail))};
        }
        argv[i] = argument.text;
    }
    return parse_words(request, argv, argc);
}

static void fail_with(struct request *request, enum error_code code, struct slice error) {
    // Here the client wrote the command, so an upstream's unrecognised error is about that.
    enum problem problem = problem_of_error(code == ERROR_UNKNOWN ? ERROR_INVALID : code);
    int status = problem_status(problem);
    request_fail(request, status == 404 || status == 409 ? PROBLEM_BAD_REQUEST : problem, "%.*s",
                 SLICE_ARGS(error));
}

// As on Upstash, a transaction answers JSON whatever the header says.
static bool wants_resp2(const struct request *request) {
    return slice_is(request->headers[HEADER_UPSTASH_RESPONSE_FORMAT], "resp2") &&
           !slice_equal(request->path, SLICE("/redis/multi-exec"));
}

static bool wants_base64(const struct request *request) {
    return slice_is(request->headers[HEADER_UPSTASH_ENCODING], "base64");
}

static void check_format(struct request *request) {
    struct slice format = request->headers[HEADER_UPSTASH_RESPONSE_FORMAT];
    if (format.data && !slice_is(format, "json") && !slice_is(format, "resp2"))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "ERR Upstash-Response-Format must be json or resp2");
    else if (wants_resp2(request) && wants_base64(request))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "ERR Upstash-Encoding: base64 is for JSON, and cannot go with resp2");
}

static void bind_one(struct request *request, struct gateway_command parsed) {
    check_format(request);
    if (parsed.error.len)
        fail_with(request, ERROR_INVALID, parsed.error);
    request->unit->may_wait = !request->is_head && !request->in_batch;
}

static void bind_command(struct request *request) {
    const json_t *words = request_document(request);
    if (request->batch)
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "ERR a command cannot be in an atomic batch; use /redis/multi-exec");
    else if (words)
        bind_one(request, parse_json(request, words));
}

// The path's segments, then the body, then the query's names and values.
static void bind_path_command(struct request *request) {
    struct url_pair *pairs;
    size_t pair_count;
    if (!url_split_query(request->query, request->arena, &pairs, &pair_count)) {
        request_fail(request, PROBLEM_BAD_REQUEST, "ERR the query has " URL_BAD_ESCAPE);
        return;
    }
    size_t argc = request->capture_count;
    struct slice *argv = ARENA_ARRAY(request->arena, struct slice, argc + 1 + 2 * pair_count);
    memcpy(argv, request->captures, argc * sizeof *argv);
    if (request->method == POST && request->body.len)
        argv[argc++] = request->body;
    for (size_t i = 0; i < pair_count; i++) {
        if (slice_equal(pairs[i].name, SLICE(GATEWAY_TOKEN_PARAMETER)))
            continue;
        argv[argc++] = pairs[i].name;
        if (pairs[i].value.data)
            argv[argc++] = pairs[i].value;
    }
    bind_one(request, parse_words(request, argv, argc));
    if (request->method == GET && unit_has_flag(request->unit, COMMAND_WRITES | COMMAND_ADMIN))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "ERR GET runs read-only commands only; use POST");
}

// The SDK sends unrelated calls as one pipeline, so a value that cannot be held, such as half an
// emoji, must fail only its own command. Returns false if the body is not an array.
static bool parse_one_by_one(struct request *request, struct gateway_commands *several) {
    struct slice rest = request->body, text;
    size_t count = 0;
    while (json_next_element(&rest, count == 0, &text))
        count++;
    if (rest.len)
        return false;
    several->at = ARENA_ARRAY(request->arena, struct gateway_command, count);
    for (rest = request->body;
         !request->problem && json_next_element(&rest, !several->count, &text);) {
        struct json_fault fault;
        const json_t *words = request_try_json(request, text, "command", &fault);
        several->at[several->count++] =
            words ? parse_json(request, words)
                  : (struct gateway_command){
                        .error = arena_printf(request->arena, "ERR %s", fault.message)};
    }
    return true;
}

static bool parse_several(struct request *request, struct gateway_commands *several) {
    struct json_fault fault;
    const json_t *commands = request_try_json(request, request->body, "body", &fault);
    if (!commands)
        return !request->problem && parse_one_by_one(request, several);
    several->at = ARENA_ARRAY(request->arena, struct gateway_command, json_array_size(commands));
    for (; several->count < json_array_size(commands) && !request->problem; several->count++)
        several->at[several->count] = parse_json(request, json_array_get(commands, several->count));
    return json_is_array(commands);
}

static void bind_several(struct request *request, enum unit_mode mode) {
    struct gateway_commands *several = request->state =
        ARENA_NEW(request->arena, struct gateway_commands);
    request->unit->mode = mode;
    if (!parse_several(request, several))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "ERR the body must be an array of commands, like [[\"GET\",\"k\"]]");
    check_format(request);
    for (size_t i = 0; i < several->count && mode == UNIT_TRANSACTION; i++)
        if (several->at[i].error.len)
            fail_with(request, ERROR_INVALID, several->at[i].error);
}

static void bind_pipeline(struct request *request) {
    bind_several(request, UNIT_PIPELINE);
}

static void bind_transaction(struct request *request) {
    bind_several(request, UNIT_TRANSACTION);
}

static void write_item(struct json_writer *json, struct reply_reader *reply);

static void write_array(struct json_writer *json, struct reply_reader *reply, size_t count) {
    json_write_array_start(json);
    for (size_t i = 0; i < count; i++)
        write_item(json, reply);
    json_write_array_end(json);
}

// Writes one reply as JSON, shaped as in RESP2: maps are flat arrays, and doubles are strings.
static void write_item(struct json_writer *json, struct reply_reader *reply) {
    struct reply_item item = reply_read(reply);
    char digits[NUMBER_TEXT_MAX];
    switch (item.kind) {
    case REPLY_NULL:
    case REPLY_NULL_ARRAY:
        json_write_null(json);
        break;
    case REPLY_INTEGER:
    case REPLY_BOOLEAN:
        json_write_integer(json, item.integer);
        break;
    case REPLY_DOUBLE:
        json_write_bytes(json, number_format_double(item.number, digits));
        break;
    case REPLY_BYTES:
    case REPLY_STATUS:
        json_write_bytes(json, item.bytes);
        break;
    case REPLY_ERROR:
        json_write_text(json, item.bytes);
        break;
    case REPLY_KEYED:
        json_write_array_start(json);
        for (size_t i = 0; i < item.count; i += 2)
            write_array(json, reply, 2);
        json_write_array_end(json);
        break;
    default:
        write_array(json, reply, item.count);
    }
}

static void write_outcome(struct request *request, struct gateway_command parsed) {
    struct json_writer *json = &request->json;
    struct reply_reader reply = {0};
    struct reply_item first = {.kind = REPLY_ERROR, .bytes = parsed.error};
    if (parsed.step) {
        reply = step_reply(request->unit, parsed.step);
        first = reply_peek(reply);
    }
    json_write_opening(json,
                       first.kind == REPLY_ERROR ? SLICE("{\"error\":") : SLICE("{\"result\":"));
    if (first.kind == REPLY_ERROR ||
        (first.kind == REPLY_STATUS && slice_equal(first.bytes, SLICE("OK"))))
        json_write_text(json, first.bytes);
    else
        write_item(json, &reply);
    json_write_object_end(json);
}

// Returns false if the unit as a whole has failed.
static bool begin_answer(struct request *request) {
    const struct unit *unit = request->unit;
    if (unit->outcome == UNIT_STOPPED || unit->outcome == UNIT_REFUSED) {
        struct reply_item error = reply_peek(reply_reader_at(&unit->reply, 0));
        fail_with(request, error.error, error.bytes);
    } else if (unit->outcome != UNIT_DONE) {
        problem_from_unit(request, unit);
    }
    request->json.base64 = wants_base64(request);
    // Every read sees every earlier write, so the token only has to change.
    request_add_header(request, "upstash-sync-token",
                       arena_integer(request->arena, clock_monotonic_ns()).data);
    return !request->problem;
}

static void answer_in_resp2(struct request *request, const struct gateway_command *commands,
                            size_t count) {
    struct buffer *out = request->json.out;
    for (size_t i = 0; i < count; i++) {
        if (!commands[i].step) {
            resp_write_error(out, commands[i].error);
            continue;
        }
        struct reply_reader reply = step_reply(request->unit, commands[i].step);
        resp_write(out, &reply, RESP2);
    }
    buffer_reserve(out, 1); // for the line feed that ends a JSON reply, so that `raw` stays valid
    request->raw = buffer_slice(out);
    request->content_type = "application/octet-stream";
    request_add_header(request, "X-Content-Type-Options", "nosniff");
}

static void shape_one(struct request *request, struct reply_reader *reply) {
    struct gateway_command only = {request->unit->steps.first};
    if (!begin_answer(request))
        return;
    if (wants_resp2(request))
        answer_in_resp2(request, &only, 1);
    else
        write_outcome(request, only);
}

static void shape_several(struct request *request, struct reply_reader *reply) {
    const struct gateway_commands *several = request->state;
    if (!begin_answer(request))
        return;
    if (wants_resp2(request)) {
        answer_in_resp2(request, several->at, several->count);
        return;
    }
    json_write_array_start(&request->json);
    for (size_t i = 0; i < several->count; i++)
        write_outcome(request, several->at[i]);
    json_write_array_end(&request->json);
}

#define BATCHABLE (ROUTE_OWN_BODY | ROUTE_OWN_QUERY | ROUTE_OWN_REPLY | ROUTE_OWN_ERRORS)
#define GATEWAY (BATCHABLE | ROUTE_NO_BATCH)

static const struct route gateway_routes[] = {
    {POST, "/redis", TYPE_NONE, BATCHABLE, bind_command, shape_one},
    {POST, "/redis/", TYPE_NONE, BATCHABLE, bind_command, shape_one},
    {POST, "/redis/pipeline", TYPE_NONE, GATEWAY, bind_pipeline, shape_several},
    {POST, "/redis/multi-exec", TYPE_NONE, GATEWAY, bind_transaction, shape_several},
    {GET, "/redis/{command...}", TYPE_NONE, GATEWAY, bind_path_command, shape_one},
    {POST, "/redis/{command...}", TYPE_NONE, GATEWAY, bind_path_command, shape_one},
};

REGISTER_ROUTES(gateway_routes);
