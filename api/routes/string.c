#include "api/rest/precondition.h"
#include "api/routes/common.h"

#define NO_STRING "There is no string at this key."

static const struct param param_keys = {"keys", PARAM_LIST};
static const struct param param_by_key = {"values", PARAM_TREE};

static void bind_get(struct request *request) {
    REQUEST_STEP(request, "GET", request->key);
}

static void bind_take(struct request *request) {
    struct step *step = REQUEST_STEP(request, "GETDEL", request->key);
    if (request->batch) { // like any write that fails, it stops an atomic batch
        request_require(request, step, PROBLEM_NOT_FOUND, NO_STRING);
        step->test = GUARD_PRESENT;
    }
}

static void shape_value(struct request *request, struct reply_reader *reply) {
    answer_value_or(request, reply, NO_STRING);
}

static void bind_set(struct request *request, struct slice key, struct slice value) {
    struct step *step = REQUEST_STEP(request, "SET", key, value);
    int64_t ttl = request_integer(request, &param_ttl, 0);
    if (ttl) { // one command, where the general way takes two
        STEP_ADD(request->unit, step, SLICE("PX"), arena_integer(request->arena, ttl));
    } else if (request_keeps_ttl(request)) {
        STEP_ADD(request->unit, step, SLICE("KEEPTTL"));
        request_expire(request, key);
    }
    request->handles_ttl = true;
}

static void bind_put(struct request *request) {
    bind_set(request, request->key, request_text(request, &param_value));
}

static void shape_put(struct request *request, struct reply_reader *reply) {
    precondition_tag(request, request_text(request, &param_value));
    json_write_raw(&request->json, SLICE("\"ok\":true"));
}

static void bind_incr(struct request *request) {
    step_for_increment(request, "INCRBYNUMBER", "INCRBYFLOAT", NULL);
}

static void bind_get_several(struct request *request) {
    if (request_argument(request, &param_keys)->count)
        step_add_list(request, request_step(request, SLICE_LIST(SLICE("MGET"))), &param_keys);
}

static void shape_several(struct request *request, struct reply_reader *reply) {
    JSON_WRITE_NAME(&request->json, "values");
    write_strings(&request->json, reply, request->first_step ? reply_read_count(reply) : 0);
}

static void bind_set_several(struct request *request) {
    JSON_MEMBERS_FOREACH (member, object_argument(request, &param_by_key)) {
        struct slice key, value;
        if (!object_member(request, &param_by_key, member, &key, &value))
            return;
        bind_set(request, key, value);
    }
}

// clang-format off
static const struct route string_routes[] = {
    {GET, "/string/{key}", TYPE_STRING, 0, bind_get, shape_value},
    {PUT, "/string/{key}", TYPE_STRING, ROUTE_WRITES | ROUTE_RAW_BODY, bind_put, shape_put,
     .needs = PARAMS(&param_value), .takes = PARAMS(&param_keep_ttl, &param_if_value)},
    {DELETE, "/string/{key}", TYPE_STRING, ROUTE_WRITES, bind_delete, shape_deleted,
     .takes = PARAMS(&param_if_value)},
    {POST, "/string/{key}/incr", TYPE_STRING, ROUTE_WRITES, bind_incr, shape_sum,
     .takes = PARAMS(&param_by, &param_result_min, &param_result_max)},
    {POST, "/string/{key}/append", TYPE_STRING, ROUTE_WRITES | ROUTE_RAW_BODY, bind_command,
     shape_size, .needs = PARAMS(&param_value), .command = "APPEND"},
    {POST, "/string/{key}/take", TYPE_STRING, ROUTE_WRITES, bind_take, shape_value},
    {POST, "/string/{key}/touch", TYPE_STRING, ROUTE_WRITES, bind_get, shape_value,
     .needs = PARAMS(&param_ttl)},
    {POST, "/strings/get", TYPE_STRING, 0, bind_get_several, shape_several,
     .needs = PARAMS(&param_keys)},
    {POST, "/strings/set", TYPE_STRING, ROUTE_WRITES, bind_set_several,
     .needs = PARAMS(&param_by_key), .takes = PARAMS(&param_keep_ttl)},
};
// clang-format on

REGISTER_ROUTES(string_routes);
