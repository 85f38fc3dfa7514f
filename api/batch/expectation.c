#include "api/batch/expectation.h"

#include "api/batch/item.h"
#include "api/rest/condition.h"

static const struct param param_status = {"status", PARAM_INTEGER, 100, 599};
static const struct param param_below = {"below", PARAM_NUMBER};
static const struct param param_above = {"above", PARAM_NUMBER};

struct bound {
    struct bound *next;
    enum guard_test test;
    struct slice name;
    double limit;
};

struct expectation {
    struct condition condition;
    int status;           // 0 for any success
    const json_t *body;   // part of the reply
    const json_t *equals; // the whole reply
    struct bound *bounds;
};

static void ask(struct condition *condition, struct unit *unit) {
    struct request *item = condition->request;
    item->problem = PROBLEM_NONE;
    item->status = 0;
    item->body_begun = false;
    item->state = NULL; // or a page would go on from where the last judgement left it
    request_bind(item);
}

// An object may have more members than are asked about, at any depth.
static bool contains(const json_t *actual, const json_t *part) {
    if (json_is_number(actual) && json_is_number(part) && json_typeof(actual) != json_typeof(part))
        return json_number_value(actual) == json_number_value(part);
    // Values come back as text, whatever they were sent as.
    if (json_is_string(actual) && (json_is_number(part) || json_is_boolean(part))) {
        struct buffer text = {0};
        json_write_tree(&(struct json_writer){.out = &text}, part);
        bool same = slice_equal(json_string_slice(actual), buffer_slice(&text));
        buffer_free(&text);
        return same;
    }
    if (!json_is_object(actual) || !json_is_object(part))
        return json_equal(actual, part);
    JSON_MEMBERS_FOREACH (member, part) {
        struct slice name = json_member_name(member);
        if (!contains(json_object_getn(actual, name.data, name.len),
                      json_object_iter_value(member)))
            return false;
    }
    return true;
}

// No route that only reads answers a POST with a member named like one of its parameters.
static bool is_param(const struct request *item, void *member) {
    return item->document && request_takes(item, json_member_name(member));
}

static bool expects_of_body(const struct request *item, const json_t *body) {
    JSON_MEMBERS_FOREACH (member, body) {
        if (!is_param(item, member))
            return true;
    }
    return body && !json_object_size(body);
}

static bool has_expected_body(const struct expectation *expectation, const json_t *actual) {
    const struct request *item = expectation->condition.request;
    if (!item->document)
        return contains(actual, expectation->body);
    JSON_MEMBERS_FOREACH (member, expectation->body) {
        struct slice name = json_member_name(member);
        if (!is_param(item, member) && !contains(json_object_getn(actual, name.data, name.len),
                                                 json_object_iter_value(member)))
            return false;
    }
    return true;
}

// What does not exist counts as 0, as it does to `incr`.
static bool number_in(const struct request *item, const json_t *body, struct slice name,
                      double *number) {
    const json_t *member = json_object_getn(body, name.data, name.len);
    *number = json_number_value(member);
    return item->problem == PROBLEM_NOT_FOUND || json_is_number(member) ||
           (json_is_string(member) && number_parse_double(json_string_slice(member), number));
}

static bool within_bounds(const struct expectation *expectation, const json_t *body,
                          struct request *verdict) {
    for (const struct bound *bound = expectation->bounds; bound; bound = bound->next) {
        double number;
        struct slice name = slice_head(bound->name, REQUEST_LONGEST_QUOTE);
        if (!number_in(expectation->condition.request, body, bound->name, &number))
            return request_fail(verdict, PROBLEM_PRECONDITION_FAILED,
                                "The reply has no number called '%.*s'.", SLICE_ARGS(name));
        if (bound->test == GUARD_BELOW ? number >= bound->limit : number <= bound->limit)
            return request_fail(verdict, PROBLEM_PRECONDITION_FAILED,
                                "'%.*s' is %s, which is not %s %s.", SLICE_ARGS(name),
                                arena_double(verdict->arena, number).data,
                                bound->test == GUARD_BELOW ? "below" : "above",
                                arena_double(verdict->arena, bound->limit).data);
    }
    return true;
}

// A busy counter differs at every read, though the answer stays the same. Where one command's
// answer is plainly the very thing that was judged, the backend can judge it again by itself.
static void loosen_guard(const struct expectation *expectation, const struct unit *unit,
                         const json_t *body) {
    const struct condition *condition = &expectation->condition;
    if (condition->read_count != 1 || expectation->body || expectation->equals)
        return;
    struct step *read = condition->reads;
    struct reply_item answer = reply_peek(step_reply(unit, read));
    const struct bound *bound = expectation->bounds;
    double answered, judged;
    if (!bound && (answer.kind == REPLY_BYTES || answer.kind == REPLY_DOUBLE) &&
        !condition->request->problem) {
        read->test = GUARD_PRESENT;
    } else if (bound && !bound->next && !expectation->status &&
               reply_item_number(answer, &answered) &&
               number_in(condition->request, body, bound->name, &judged) && judged == answered) {
        read->test = bound->test;
        read->bound = bound->limit;
    }
}

// An error, a null or an empty list shows no time, and stays guarded.
static void unguard_timed_step(struct step *read, const struct unit *unit) {
    if (!read)
        return;
    struct reply_reader answer = step_reply(unit, read);
    if (reply_peek(answer).kind == REPLY_ARRAY && reply_read_count(&answer))
        read->test = GUARD_NONE;
}

static void shape_answer(const struct condition *condition, const struct unit *unit) {
    const struct step *read = condition->reads;
    for (size_t i = 0; i < condition->read_count; i++, read = read->next) {
        struct reply_item answer = reply_peek(step_reply(unit, read));
        if (answer.kind == REPLY_ERROR)
            problem_from_error(condition->request, answer.error, answer.bytes);
    }
    if (!condition->request->problem)
        request_shape(condition->request);
    request_finish(condition->request);
}

static void judge(struct condition *condition, const struct unit *unit, struct request *verdict) {
    const struct expectation *expectation = CONTAINER_OF(condition, struct expectation, condition);
    struct request *item = condition->request;
    struct buffer text = {0};
    item->json.out = &text;
    shape_answer(condition, unit);
    json_t *body = json_loadb(text.data, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    item->json.out = NULL;
    buffer_free(&text);
    unguard_timed_step(item->timed_step, unit);

    bool absent = item->problem == PROBLEM_NOT_FOUND;
    if (item->problem && !absent && item->status != expectation->status)
        request_fail(verdict, item->problem, "%s", item->detail.data);
    else if (expectation->status ? item->status != expectation->status
                                 : absent && (expectation->body || expectation->equals))
        request_fail(verdict, PROBLEM_PRECONDITION_FAILED, "The status is %d, not %d.",
                     item->status, expectation->status ? expectation->status : 200);
    else if (expectation->body && !has_expected_body(expectation, body))
        request_fail(verdict, PROBLEM_PRECONDITION_FAILED, "The reply differs from 'body'.");
    else if (expectation->equals && !json_equal(body, expectation->equals))
        request_fail(verdict, PROBLEM_PRECONDITION_FAILED, "The reply differs from 'equals'.");
    else if (within_bounds(expectation, body, verdict))
        loosen_guard(expectation, unit, body);
    json_decref(body);
}

static bool read_bounds(struct expectation *expectation, const json_t *json,
                        const struct param *param) {
    struct request *item = expectation->condition.request;
    const json_t *bounds = json_object_get(json, param->name);
    if (bounds && !json_object_size(bounds))
        return request_fail(item, PROBLEM_BAD_REQUEST,
                            "'%s' must be an object like {\"count\":100}.", param->name);
    JSON_MEMBERS_FOREACH (member, bounds) {
        struct argument limit;
        if (!param_from_json(item, param, json_object_iter_value(member), &limit))
            return false;
        struct bound *bound = arena_alloc(item->arena, sizeof *bound);
        *bound =
            (struct bound){expectation->bounds, param == &param_below ? GUARD_BELOW : GUARD_ABOVE,
                           json_member_name(member), limit.number};
        expectation->bounds = bound;
    }
    return true;
}

static bool is_read_only(struct request *item) {
    struct unit *shared = item->unit;
    struct unit trial = {.arena = item->arena, .access = shared->access};
    item->unit = &trial;
    bool bound = request_bind(item) && item_is_well_formed(item);
    item->unit = shared;
    return bound && ((!unit_has_flag(&trial, COMMAND_WRITES) && !trial.guards.count) ||
                     request_fail(item, PROBLEM_BAD_REQUEST,
                                  "A condition must be a request that only reads."));
}

bool expectation_add(struct request *item, const json_t *json) {
    struct expectation *expectation = ARENA_NEW(item->arena, struct expectation);
    expectation->condition = (struct condition){ask, judge, item};
    item->is_condition = true;
    struct argument status = {0};
    const json_t *given_status = json_object_get(json, param_status.name);
    if (!item_read(item, item->batch, json, CHOICES("status", "equals", "below", "above")) ||
        (given_status && !param_from_json(item, &param_status, given_status, &status)) ||
        !read_bounds(expectation, json, &param_below) ||
        !read_bounds(expectation, json, &param_above) || !is_read_only(item))
        return false;
    expectation->status = (int)status.integer;
    const json_t *body = json_object_get(json, "body");
    expectation->body = expects_of_body(item, body) ? body : NULL;
    expectation->equals = json_object_get(json, "equals");
    if (!expectation->status && !expectation->body && !expectation->equals && !expectation->bounds)
        return request_fail(
            item, PROBLEM_BAD_REQUEST,
            "Say what it must return: 'status', 'body', 'equals', 'below' or 'above'.");
    condition_add(&expectation->condition);
    return true;
}
