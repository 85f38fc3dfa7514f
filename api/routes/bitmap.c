// A bitmap reads as zeros beyond the end of its string, and so does one that is absent.
#include "api/routes/common.h"
#include "base/number.h"

#define LAST_OFFSET ((int64_t)UINT32_MAX)

static const struct param param_bit = {"bit", PARAM_INTEGER, 0, 1};
static const struct param param_start = {"start", PARAM_INTEGER, -LAST_OFFSET - 1, LAST_OFFSET};
static const struct param param_stop = {"stop", PARAM_INTEGER, -LAST_OFFSET - 1, INT64_MAX};

static void bind_summary(struct request *request) {
    struct slice start = arena_integer(request->arena, request_integer(request, &param_start, 0));
    struct slice stop = arena_integer(request->arena, request_integer(request, &param_stop, -1));
    REQUEST_STEP(request, "BITCOUNT", request->key, start, stop, SLICE("BIT"));
    REQUEST_STEP(request, "BITPOS", request->key, SLICE("1"), start, stop, SLICE("BIT"));
    REQUEST_STEP(request, "BITPOS", request->key, SLICE("0"), start, stop, SLICE("BIT"));
    REQUEST_STEP(request, "STRLEN", request->key);
}

static void write_offset(struct json_writer *json, const char *name, int64_t offset) {
    json_write_text_name(json, slice_of(name));
    if (offset < 0)
        json_write_null(json);
    else
        json_write_integer(json, offset);
}

static void shape_summary(struct request *request, struct reply_reader *reply) {
    shape_count(request, reply);
    write_offset(&request->json, "first_set", reply_read_integer(reply));
    int64_t first_clear = reply_read_integer(reply), bits = 8 * reply_read_integer(reply);
    if (first_clear < 0 || bits == 0) {
        int64_t beyond = MAX(request_integer(request, &param_start, 0), bits);
        int64_t stop = MIN(request_integer(request, &param_stop, LAST_OFFSET), LAST_OFFSET);
        first_clear = beyond <= stop ? beyond : -1;
    }
    write_offset(&request->json, "first_clear", first_clear);
}

static bool has_offset(struct request *request) {
    int64_t offset;
    if (number_parse_integer(request->member, &offset) && offset >= 0 && offset <= LAST_OFFSET)
        return true;
    return request_fail(request, PROBLEM_BAD_REQUEST,
                        "The offset must be a whole number from 0 to 4294967295, not '%.*s'. "
                        "Actions such as 'and' need POST.",
                        SLICE_ARGS(slice_head(request->member, REQUEST_LONGEST_QUOTE)));
}

static void bind_get_bit(struct request *request) {
    if (has_offset(request))
        REQUEST_STEP(request, "GETBIT", request->key, request->member);
}

static void bind_put_bit(struct request *request) {
    if (has_offset(request))
        REQUEST_STEP(request, "SETBIT", request->key, request->member,
                     request_text(request, &param_bit));
}

static void bind_combine(struct request *request) {
    struct slice name = slice_of(request->route->command); // BITOP's operation
    struct slice store = request_text(request, &param_store);
    store_begin(request);
    struct step *step = store.data ? REQUEST_STEP(request, "BITOP", name, store, request->key)
                                   : REQUEST_STEP(request, "BITOPCOUNT", name, request->key);
    step_add_list(request, step, &param_with);
    if (store.data)
        REQUEST_STEP(request, "BITCOUNT", store);
    store_end(request);
}

static void shape_combined(struct request *request, struct reply_reader *reply) {
    if (store_skip(request, reply))
        reply_skip(reply);
    shape_count(request, reply);
}

static const struct param *const combine_params[] = {&param_with, &param_store, &param_keep_ttl,
                                                     NULL};

// clang-format off
static const struct route bitmap_routes[] = {
    {GET, "/bitmap/{key}", TYPE_STRING, 0, bind_summary, shape_summary,
     .takes = PARAMS(&param_start, &param_stop)},
    {DELETE, "/bitmap/{key}", TYPE_STRING, ROUTE_WRITES, bind_delete, shape_deleted},
    {GET, "/bitmap/{key}/{offset}", TYPE_STRING, 0, bind_get_bit, shape_integer, .answer = "bit"},
    {PUT, "/bitmap/{key}/{offset}", TYPE_STRING, ROUTE_WRITES, bind_put_bit, shape_integer,
     .needs = PARAMS(&param_bit), .answer = "previous"},
    {POST, "/bitmap/{key}/and", TYPE_STRING, ROUTE_WRITES, bind_combine, shape_combined,
     .takes = combine_params, .command = "AND"},
    {POST, "/bitmap/{key}/or", TYPE_STRING, ROUTE_WRITES, bind_combine, shape_combined,
     .takes = combine_params, .command = "OR"},
    {POST, "/bitmap/{key}/xor", TYPE_STRING, ROUTE_WRITES, bind_combine, shape_combined,
     .takes = combine_params, .command = "XOR"},
    {POST, "/bitmap/{key}/not", TYPE_STRING, ROUTE_WRITES, bind_combine, shape_combined,
     .takes = PARAMS(&param_store, &param_keep_ttl), .command = "NOT"},
};
// clang-format on

REGISTER_ROUTES(bitmap_routes);
