#include "api/rest/request.h"

#include "api/rest/precondition.h"
#include "api/rest/ticket_limits.h"
#include "api/state/worker.h"
#include "base/memory.h"
#include "base/utf8.h"

// A value costs up to 230 bytes once parsed, so this bounds a body's memory at a few hundred MB.
#define MAX_BODY_VALUES 2000000
#define MAX_BODY_DEPTH 256
// An arena also keeps what the parser has outgrown, which would be too much for a longer text.
#define LONGEST_PARSED_IN_ARENA (256 * KIB)

struct parsed {
    struct parsed *next;
    json_t *json;
};

#define HEADER_NAME(name, text) SLICE_INIT(text),
static const struct slice header_names[] = {HEADERS(HEADER_NAME)};

enum header header_parse(struct slice name) {
    enum header header = 0;
    while (header < HEADER_COUNT &&
           (name.len != header_names[header].len || !slice_is(name, header_names[header].data)))
        header++;
    return header;
}

const char *header_name(enum header header) {
    return header_names[header].data;
}

bool request_header_has(const struct request *request, enum header header, const char *media_type) {
    struct slice rest = request->headers[header];
    while (rest.len >= strlen(media_type)) {
        struct slice item = slice_split(&rest, ',');
        if (slice_is(slice_trim(slice_split(&item, ';')), media_type))
            return true;
    }
    return false;
}

// Its `q`, or 0 if Accept does not name it.
static double accept_weight(const struct request *request, const char *media_type) {
    for (struct slice rest = request->headers[HEADER_ACCEPT]; rest.len >= strlen(media_type);) {
        struct slice item = slice_split(&rest, ',');
        if (!slice_is(slice_trim(slice_split(&item, ';')), media_type))
            continue;
        double weight = 1;
        while (item.data) {
            struct slice value = slice_split(&item, ';');
            if (slice_is(slice_trim(slice_split(&value, '=')), "q") &&
                !number_parse_double(slice_trim(value), &weight))
                weight = 1;
        }
        return weight;
    }
    return 0;
}

bool request_asks_for(const struct request *request, const char *media_type) {
    if (request->headers[HEADER_ACCEPT].len < strlen(media_type))
        return false;
    double weight = accept_weight(request, media_type);
    return weight > 0 &&
           (!request->route->shape || weight >= accept_weight(request, "application/json"));
}

bool request_is_for_gateway(const struct request *request) {
    return slice_equal(request->path, SLICE("/redis")) ||
           slice_starts_with(request->path, SLICE("/redis/"));
}

bool request_has_raw_body(const struct request *request) {
    return request_header_has(request, HEADER_CONTENT_TYPE, "application/octet-stream");
}

bool request_has_body(const struct request *request) {
    return request->document ||
           (request->body.len && slice_trim(utf8_skip_mark(request->body)).len);
}

static bool fail_for_memory(struct request *request, const char *what, bool could_ever_fit) {
    if (could_ever_fit)
        return request_fail(request, PROBLEM_UNAVAILABLE,
                            "Clients hold too much of --max-buffered to parse this %s. Nothing "
                            "was changed; try again.",
                            what);
    return request_fail(
        request, PROBLEM_TOO_LARGE,
        "Once parsed, this %s takes more memory than --max-buffered allows. Split it.", what);
}

static const json_t *own(struct request *request, json_t *json) {
    if (!json)
        return NULL;
    struct parsed *parsed = arena_alloc(request->arena, sizeof *parsed);
    struct request *owner = request->batch ? request->batch : request;
    *parsed = (struct parsed){owner->parsed, json};
    owner->parsed = parsed;
    return json;
}

static void fail_for_fault(struct request *request, const char *what,
                           const struct json_fault *fault) {
    request_fail(request, fault->too_large ? PROBLEM_TOO_LARGE : PROBLEM_BAD_REQUEST,
                 "Cannot read the %s as JSON: %s", what, fault->message);
}

const json_t *request_try_json(struct request *request, struct slice text, const char *what,
                               struct json_fault *fault) {
    size_t limit = quota_scratch_limit(request->worker->server->buffered);
    struct memory_limits limits = {{[MEMORY_KEPT] = SIZE_MAX, [MEMORY_SCRATCH] = limit}};
    struct memory_guard guard;
    json_t *spellings = NULL;
    memory_guard_begin(&guard, &limits);
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    bool in_arena = text.len <= LONGEST_PARSED_IN_ARENA;
    json_use_arena(in_arena ? request->arena : NULL);
    json_t *json = json_read_spelled(text, (struct json_limits){MAX_BODY_VALUES, MAX_BODY_DEPTH},
                                     &spellings, fault);
    json_use_arena(NULL);
    memory_set_use(use);
    memory_guard_end();
    if (spellings)
        request->spellings = in_arena ? spellings : own(request, spellings);
    if (UNLIKELY(guard.gave_up))
        fail_for_memory(request, what, guard.shortage.wanted < limit / 2);
    else if (!json && !fault->unsupported)
        fail_for_fault(request, what, fault);
    return in_arena ? json : own(request, json);
}

const json_t *request_read_json(struct request *request, struct slice text, const char *what) {
    struct json_fault fault;
    const json_t *json = request_try_json(request, text, what, &fault);
    if (!json)
        fail_for_fault(request, what, &fault);
    return json;
}

const json_t *request_document(struct request *request) {
    if (!request->document)
        request->document = request_read_json(
            request, request_has_body(request) ? request->body : SLICE("{}"), "body");
    return request->document;
}

void request_release(struct request *request) {
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    for (; request->parsed; request->parsed = request->parsed->next)
        json_decref(request->parsed->json);
    memory_set_use(use);
}

struct step *request_step(struct request *request, const struct slice *argv, size_t argc) {
    struct step *step = unit_add(request->unit, &request->unit->steps, argv, argc);
    step->expects = request->route->type;
    step->tag = request;
    if (!request->first_step)
        request->first_step = step;
    return step;
}

void request_require(struct request *request, struct step *step, enum problem problem,
                     const char *detail) {
    step->test = GUARD_ABOVE;
    struct requirement *added = arena_alloc(request->arena, sizeof *added);
    *added = (struct requirement){request->requirements, step, problem, detail};
    request->requirements = added;
}

void request_expire(struct request *request, struct slice key) {
    request->handles_ttl = true;
    int64_t ttl = request_integer(request, &param_ttl, 0);
    int64_t initial = request_integer(request, &param_initial_ttl, 0);
    if (!ttl && !initial)
        return;
    struct step *step =
        REQUEST_STEP(request, "PEXPIRE", key, arena_integer(request->arena, ttl ? ttl : initial));
    step->expects = TYPE_NONE;
    if (initial)
        STEP_ADD(request->unit, step, SLICE("NX"));
}

bool request_keeps_ttl(const struct request *request) {
    return request_flag(request, &param_keep_ttl) || request_argument(request, &param_initial_ttl);
}

bool request_waits(struct request *request) {
    if (!request_integer(request, &param_wait, 0) || request->is_head)
        return false;
    if (request->in_batch)
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "'wait' cannot be used in a batch. Send that request by itself.");
    return request->unit->may_wait = true;
}

void request_again(struct request *request) {
    request->again = true;
}

bool request_fail(struct request *request, enum problem problem, const char *format, ...) {
    if (request->problem)
        return false;
    va_list arguments;
    va_start(arguments, format);
    request->problem = problem;
    request->detail = arena_vprintf(request->arena, format, arguments);
    va_end(arguments);
    return false;
}

void request_fail_for_item(struct request *batch, const struct request *item, enum problem problem,
                           struct slice detail, size_t applied) {
    batch->problem_members =
        arena_printf(batch->arena, "\"index\":%zu,\"applied\":%zu", item->index, applied);
    request_fail(batch, problem, "%s[%zu]: %.*s", item->is_condition ? "if" : "requests",
                 item->index, SLICE_ARGS(detail));
}

void request_add_header(struct request *request, const char *name, const char *value) {
    struct response_header *header = arena_alloc(request->arena, sizeof *header);
    *header = (struct response_header){request->response_headers, name, value};
    request->response_headers = header;
}

static bool wants_bare_value(const struct request *request) {
    return !request->in_batch && request_asks_for(request, "application/octet-stream");
}

void request_answer_value(struct request *request, struct slice value) {
    if (wants_bare_value(request)) {
        request->content_type = "application/octet-stream";
        request->raw = value;
        request_add_header(request, "X-Content-Type-Options", "nosniff");
        return;
    }
    JSON_WRITE_NAME(&request->json, "value");
    json_write_bytes(&request->json, value);
}

static bool has_one_ttl(struct request *request) {
    bool ttl = request_argument(request, &param_ttl);
    return !ttl || !request_keeps_ttl(request) ||
           request_fail(request, PROBLEM_BAD_REQUEST,
                        "'ttl' cannot go with 'initial_ttl' or 'keep_ttl'. Give one of them.");
}

bool request_has_role(struct request *request) {
    const char *refusal = access_role_refusal(request->unit->access, request->route->role);
    if (refusal)
        problem_from_error(request, ERROR_FORBIDDEN, slice_of(refusal));
    return !refusal && (!request_ticket(request) || ticket_allows_route(request));
}

bool request_check_access(struct request *request) {
    const struct unit *unit = request->unit;
    for (const struct step *step = request->first_step; step; step = step->next) {
        const char *refusal = access_refusal(unit->access, step->command, step->argv, step->argc);
        if (refusal)
            problem_from_error(request, ERROR_FORBIDDEN, slice_of(refusal));
    }
    return !request->problem;
}

static bool has_write(const struct request *request) {
    for (const struct step *step = request->first_step; step; step = step->next)
        if (step->command->flags & COMMAND_WRITES)
            return true;
    return false;
}

bool request_bind(struct request *request) {
    const struct route *route = request->route;
    request->first_step = NULL;
    request->requirements = NULL;
    request->conditions = request->last_condition = NULL;
    request->again = request->handles_ttl = false;
    request->unit->sends_bare_value = route->type != TYPE_NONE && wants_bare_value(request);
    bool waits_in_line = precondition_begin_wait(request);
    if (route->bind && has_one_ttl(request))
        route->bind(request);
    if (route->flags & ROUTE_WRITES && !request->handles_ttl && !request->problem &&
        request->key.data)
        request_expire(request, request->key);
    if (!request->problem && !waits_in_line && precondition_is_given(request) &&
        (request->method != GET || has_write(request)))
        precondition_add(request);
    if (UNLIKELY(request_ticket(request)) && has_write(request) && request_check_access(request))
        ticket_allows_write(request);
    return !request->problem;
}

static void begin_body(struct request *request) {
    if (request->body_begun)
        return;
    request->body_begun = true;
    request->body_start = request->json.out->len;
    request->json.needs_comma = false;
    if (request->route && !(request->route->flags & ROUTE_OWN_REPLY))
        json_write_object_start(&request->json);
}

void request_shape(struct request *request) {
    const struct route *route = request->route;
    const struct unit *unit = request->unit;
    begin_body(request);
    bool ran = unit->outcome != UNIT_CONDITION_FAILED && unit->outcome != UNIT_IDEMPOTENCY_MISMATCH;
    if (unit->outcome != UNIT_DONE && !(ran && route->flags & ROUTE_OWN_ERRORS)) {
        problem_from_unit(request, unit);
    } else if (route->shape) {
        struct reply_reader reply = {0};
        if (request->first_step)
            reply = step_reply(unit, request->first_step);
        route->shape(request, &reply);
    } else {
        JSON_WRITE_NAME(&request->json, "ok");
        json_write_boolean(&request->json, true);
    }
}

static void write_problem(struct request *request) {
    struct json_writer *json = &request->json;
    json->out->len = request->body_start;
    json->needs_comma = false;
    request->status = problem_status(request->problem);
    request->raw = (struct slice){0};
    request->cache_control = NULL;
    json_write_object_start(json);
    // Upstash's clients understand no other kind of error.
    if (request_is_for_gateway(request)) {
        request->content_type = NULL;
        JSON_WRITE_NAME(json, "error");
        json_write_text(json, request->detail);
    } else {
        request->content_type = "application/problem+json; charset=utf-8";
        problem_write_members(json, request->problem, request->detail);
        if (request->problem_members.len)
            json_write_raw(json, request->problem_members);
    }
    json_write_object_end(json);
}

void request_finish(struct request *request) {
    begin_body(request);
    if (request->problem)
        write_problem(request);
    else if (request->route && !(request->route->flags & ROUTE_OWN_REPLY))
        json_write_object_end(&request->json);
    if (!request->status)
        request->status = 200;
}
