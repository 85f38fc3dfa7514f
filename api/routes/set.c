#include "api/rest/subject.h"
#include "api/routes/common.h"
#include "api/routes/scan_page.h"

// With repeats allowed, the set's size does not limit the reply.
#define MAX_REPEATED_DRAWS 1000000

static const struct param param_count = {"count", PARAM_INTEGER, 1, INT64_MAX};
static const struct param param_repeat = {"repeat", PARAM_BOOLEAN};

static void bind_get(struct request *request) {
    scan_collection_bind(request, "SCARD", "SSCAN");
}

static void write_scanned(struct request *request, struct slice member, struct reply_reader rest) {
    json_write_bytes(&request->json, member);
}

static void shape_get(struct request *request, struct reply_reader *reply) {
    scan_collection_shape(request, reply, "members", 1, write_scanned);
}

static void shape_member(struct request *request, struct reply_reader *reply) {
    if (!reply_read_integer(reply)) {
        request_fail(request, PROBLEM_NOT_FOUND, "The set has no such member.");
        return;
    }
    json_add_bytes(&request->json, "member", request->member);
}

static void shape_contains(struct request *request, struct reply_reader *reply) {
    JSON_WRITE_NAME(&request->json, "contains");
    json_write_array_start(&request->json);
    for (size_t left = reply_read_count(reply); left; left--)
        json_write_boolean(&request->json, reply_read_integer(reply));
    json_write_array_end(&request->json);
}

static void bind_pop(struct request *request) {
    REQUEST_STEP(request, "SPOP", request->key,
                 arena_integer(request->arena, request_integer(request, &param_count, 1)));
}

static void bind_sample(struct request *request) {
    int64_t count = request_integer(request, &param_count, 1);
    bool repeats = request_flag(request, &param_repeat);
    if (repeats && count > MAX_REPEATED_DRAWS)
        request_fail(request, PROBLEM_BAD_REQUEST, "With 'repeat', 'count' may be at most %d.",
                     MAX_REPEATED_DRAWS);
    REQUEST_STEP(request, "SRANDMEMBER", request->key,
                 arena_integer(request->arena, repeats ? -count : count));
}

static void shape_members(struct request *request, struct reply_reader *reply) {
    JSON_WRITE_NAME(&request->json, "members");
    write_strings(&request->json, reply, reply_read_count(reply));
}

static void bind_algebra(struct request *request) {
    store_begin(request);
    struct step *step = store_step(request);
    STEP_ADD(request->unit, step, request->key);
    step_add_list(request, step, &param_with);
    store_end(request);
}

static void shape_algebra(struct request *request, struct reply_reader *reply) {
    if (store_skip(request, reply)) {
        shape_size(request, reply);
        return;
    }
    size_t size = reply_peek(*reply).count;
    shape_members(request, reply);
    json_add_integer(&request->json, "size", (int64_t)size);
}

static const struct param *const algebra_params[] = {&param_with, &param_store, &param_keep_ttl,
                                                     NULL};

// clang-format off
static const struct route set_routes[] = {
    {GET, "/set/{key}", TYPE_SET, 0, bind_get, shape_get,
     .takes = PARAMS(&param_limit, &param_cursor)},
    {DELETE, "/set/{key}", TYPE_SET, ROUTE_WRITES, bind_delete, shape_deleted},
    {GET, "/set/{key}/{member}", TYPE_SET, 0, bind_command, shape_member, .command = "SISMEMBER"},
    {PUT, "/set/{key}/{member}", TYPE_SET, ROUTE_WRITES, bind_command, shape_added,
     .command = "SADD"},
    {DELETE, "/set/{key}/{member}", TYPE_SET, ROUTE_WRITES, bind_command, shape_removed,
     .command = "SREM"},
    {POST, "/set/{key}/add", TYPE_SET, ROUTE_WRITES, bind_command, shape_added,
     .needs = PARAMS(&param_members), .command = "SADD"},
    {POST, "/set/{key}/remove", TYPE_SET, ROUTE_WRITES, bind_command, shape_removed,
     .needs = PARAMS(&param_members), .command = "SREM"},
    {POST, "/set/{key}/contains", TYPE_SET, 0, bind_command, shape_contains,
     .needs = PARAMS(&param_members), .command = "SMISMEMBER"},
    {POST, "/set/{key}/pop", TYPE_SET, ROUTE_WRITES, bind_pop, shape_members,
     .takes = PARAMS(&param_count)},
    {POST, "/set/{key}/sample", TYPE_SET, 0, bind_sample, shape_members,
     .takes = PARAMS(&param_count, &param_repeat)},
    {POST, "/set/{key}/inter", TYPE_SET, ROUTE_WRITES, bind_algebra, shape_algebra,
     .takes = algebra_params, .command = "SINTER"},
    {POST, "/set/{key}/union", TYPE_SET, ROUTE_WRITES, bind_algebra, shape_algebra,
     .takes = algebra_params, .command = "SUNION"},
    {POST, "/set/{key}/diff", TYPE_SET, ROUTE_WRITES, bind_algebra, shape_algebra,
     .takes = algebra_params, .command = "SDIFF"},
};
// clang-format on

REGISTER_ROUTES(set_routes);
REGISTER_MEMBER_KIND(TYPE_SET, "/{member}", "SISMEMBER", 1);
