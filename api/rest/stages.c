// What every route's request goes through: checking access, binding with its TTL and conditions,
// shaping the reply, and finishing the response.
#include "api/rest/precondition.h"
#include "api/rest/ticket_limits.h"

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
    json_add_bytes(&request->json, "value", value);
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
        json_add_text(json, "error", request->detail);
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
