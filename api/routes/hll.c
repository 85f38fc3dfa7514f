#include "api/routes/common.h"

static void bind_count(struct request *request) {
    step_add_list(request, REQUEST_STEP(request, "PFCOUNT", request->key), &param_with);
}

// PFCOUNT fails on a string that is not a HyperLogLog, so such a string is not deleted.
static void bind_delete_sketch(struct request *request) {
    bind_count(request);
    bind_delete(request);
}

static void shape_deleted_sketch(struct request *request, struct reply_reader *reply) {
    reply_skip(reply);
    shape_deleted(request, reply);
}

static void shape_changed(struct request *request, struct reply_reader *reply) {
    JSON_WRITE_NAME(&request->json, "changed");
    json_write_boolean(&request->json, reply_read_integer(reply));
}

// clang-format off
static const struct route hll_routes[] = {
    {GET, "/hll/{key}", TYPE_STRING, 0, bind_count, shape_count, .takes = PARAMS(&param_with)},
    {DELETE, "/hll/{key}", TYPE_STRING, ROUTE_WRITES, bind_delete_sketch, shape_deleted_sketch},
    {POST, "/hll/{key}/add", TYPE_STRING, ROUTE_WRITES, bind_command, shape_changed,
     .needs = PARAMS(&param_members), .command = "PFADD"},
    {POST, "/hll/{key}/merge", TYPE_STRING, ROUTE_WRITES, bind_command,
     .needs = PARAMS(&param_with), .command = "PFMERGE"},
};
// clang-format on

REGISTER_ROUTES(hll_routes);
