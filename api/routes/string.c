#include "api/rest/request.h"

static void bind_get(struct request *request) {
    REQUEST_STEP(request, "GET", request->key);
}

static void shape_value(struct request *request, struct reply_reader *reply) {
    struct reply_item value = reply_read(reply);
    if (reply_is_null(value))
        request_fail(request, PROBLEM_NOT_FOUND, "There is no string at this key.");
    else
        request_answer_value(request, value.bytes);
}

static void bind_put(struct request *request) {
    struct step *step =
        REQUEST_STEP(request, "SET", request->key, request_text(request, &param_value));
    int64_t ttl = request_integer(request, &param_ttl, 0);
    if (ttl) // one command, where the general way takes two
        STEP_ADD(request->unit, step, SLICE("PX"), arena_integer(request->arena, ttl));
    else if (request_keeps_ttl(request))
        STEP_ADD(request->unit, step, SLICE("KEEPTTL"));
    request->handles_ttl = ttl != 0;
}

static void bind_incr(struct request *request) {
    const struct argument *by = request_argument(request, &param_by);
    if (by && !by->whole)
        REQUEST_STEP(request, "INCRBYFLOAT", request->key, by->text);
    else
        REQUEST_STEP(request, "INCRBY", request->key, by ? by->text : SLICE("1"))->if_not_integer =
            "INCRBYFLOAT";
}

static void shape_incr(struct request *request, struct reply_reader *reply) {
    struct reply_item sum = reply_read(reply);
    JSON_WRITE_NAME(&request->json, "value");
    if (sum.kind == REPLY_INTEGER)
        json_write_integer(&request->json, sum.integer);
    else
        json_write_raw(&request->json, sum.bytes);
}

// clang-format off
static const struct route string_routes[] = {
    {GET, "/string/{key}", TYPE_STRING, 0, bind_get, shape_value},
    {PUT, "/string/{key}", TYPE_STRING, ROUTE_WRITES | ROUTE_RAW_BODY, bind_put,
     .needs = PARAMS(&param_value), .takes = PARAMS(&param_keep_ttl)},
    {POST, "/string/{key}/incr", TYPE_STRING, ROUTE_WRITES, bind_incr, shape_incr,
     .takes = PARAMS(&param_by)},
};
// clang-format on

REGISTER_ROUTES(string_routes);
