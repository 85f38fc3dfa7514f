// Redis commands over HTTP, in Upstash's REST protocol.
#include "api/rest/request.h"
#include "api/rest/url.h"
#include "base/clock.h"

static const struct param param_argument = {"argument", PARAM_BYTES};

// One command of a request: a step, or the reason why it could not become one.
struct gateway_command {
    const struct step *step;
    struct slice error;
};

static struct gateway_command parse_words(struct request *request, struct slice *argv,
                                          size_t argc) {
    struct gateway_command parsed = {0};
    const struct command *command = command_resolve(argv, argc, request->arena, &parsed.error);
    if (command)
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
        if (!param_from_json(request, &param_argument, json_array_get(words, i), &argument))
            return (struct gateway_command){0};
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

static void bind_one(struct request *request, struct gateway_command parsed) {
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

static void bind_several(struct request *request, enum unit_mode mode) {
    const json_t *commands = request_document(request);
    if (!json_is_array(commands)) {
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "ERR the body must be an array of commands, like [[\"GET\",\"k\"]]");
        return;
    }
    request->unit->mode = mode;
    struct gateway_command *parsed =
        ARENA_ARRAY(request->arena, struct gateway_command, json_array_size(commands));
    request->state = parsed;
    for (size_t i = 0; i < json_array_size(commands) && !request->problem; i++) {
        parsed[i] = parse_json(request, json_array_get(commands, i));
        if (parsed[i].error.len && mode == UNIT_TRANSACTION)
            fail_with(request, ERROR_INVALID, parsed[i].error);
    }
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
    request->json.base64 = slice_is(request->headers[HEADER_UPSTASH_ENCODING], "base64");
    // Every read sees every earlier write, so the token only has to change.
    request_add_header(request, "upstash-sync-token",
                       arena_integer(request->arena, clock_monotonic_ns()).data);
    return !request->problem;
}

static void shape_one(struct request *request, struct reply_reader *reply) {
    if (begin_answer(request))
        write_outcome(request, (struct gateway_command){request->unit->steps.first});
}

static void shape_several(struct request *request, struct reply_reader *reply) {
    if (!begin_answer(request))
        return;
    const struct gateway_command *parsed = request->state;
    json_write_array_start(&request->json);
    for (size_t i = 0; i < json_array_size(request->document); i++)
        write_outcome(request, parsed[i]);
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
