// What any one key can do, whatever its type.
#include <math.h>

#include "api/rest/precondition.h"
#include "api/routes/common.h"

#define NO_SUCH_KEY "There is no such key."
// A moment outside these, 2001 and 5138, is a duration or milliseconds, given by mistake.
#define EARLIEST_MOMENT 1e9
#define LATEST_MOMENT 1e11

static const struct param param_expire_at = {"expire_at", PARAM_NUMBER};
static const struct param param_overwrite = {"overwrite", PARAM_BOOLEAN};

static void require_key(struct request *request) {
    request_require(request, REQUEST_STEP(request, "EXISTS", request->key), PROBLEM_NOT_FOUND,
                    NO_SUCH_KEY);
}

// As PTTL has it: -1 for a key that stays, and -2 for one that has just gone.
static void write_ttl(struct json_writer *json, int64_t milliseconds) {
    JSON_WRITE_NAME(json, "ttl");
    if (milliseconds == -1)
        json_write_null(json);
    else
        json_write_double(json, (double)MAX(milliseconds, 0) / 1000);
}

static void bind_describe(struct request *request) {
    request->timed_step = REQUEST_STEP(request, "DESCRIBE", request->key);
    if (request->is_condition)
        REQUEST_STEP(request, "DESCRIBE", request->key, SLICE("DEADLINE"));
}

static void shape_describe(struct request *request, struct reply_reader *reply) {
    if (!reply_read_count(reply)) {
        request_fail(request, PROBLEM_NOT_FOUND, NO_SUCH_KEY);
        return;
    }
    struct json_writer *json = &request->json;
    json_add_bytes(json, "key", request->key);
    json_add_text(json, "type", reply_read_bytes(reply));
    json_add_text(json, "encoding", reply_read_bytes(reply));
    json_add_integer(json, "size", reply_read_integer(reply));
    json_add_integer(json, "bytes", reply_read_integer(reply));
    write_ttl(json, reply_read_integer(reply));
}

static void bind_moment(struct request *request, double seconds) {
    if (seconds < EARLIEST_MOMENT || seconds > LATEST_MOMENT) {
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "'expire_at' must be a moment in seconds since 1970, %s.",
                     seconds < EARLIEST_MOMENT ? "and this is long past. For a duration, give 'ttl'"
                                               : "not in milliseconds");
        return;
    }
    REQUEST_STEP(request, "PEXPIREAT", request->key,
                 arena_integer(request->arena, llround(seconds * 1000)));
}

static void bind_set_ttl(struct request *request) {
    bool is_initial = request_argument(request, &param_initial_ttl);
    if (!has_exactly_one(request, is_initial ? &param_initial_ttl : &param_ttl, &param_expire_at))
        return;
    require_key(request);
    request_expire(request, request->key);
    if (request_argument(request, &param_expire_at))
        bind_moment(request, request_number(request, &param_expire_at, 0));
    REQUEST_STEP(request, "PTTL", request->key);
}

static void bind_clear_ttl(struct request *request) {
    if (request_argument(request, &param_ttl) || request_argument(request, &param_initial_ttl))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "This clears the time to live. Use PUT to set a 'ttl'.");
    require_key(request);
    REQUEST_STEP(request, "PERSIST", request->key);
    REQUEST_STEP(request, "PTTL", request->key);
}

static void shape_ttl(struct request *request, struct reply_reader *reply) {
    reply_skip(reply);
    reply_skip(reply);
    write_ttl(&request->json, reply_read_integer(reply));
}

static void finish_move(struct request *request, struct step *move) {
    if (!request_flag(request, &param_overwrite))
        request_require(request, move, PROBLEM_CONFLICT,
                        "The key in 'to' exists. To replace it, give overwrite=true.");
    request_expire(request, request_text(request, &param_to));
}

static void bind_rename(struct request *request) {
    struct slice command =
        request_flag(request, &param_overwrite) ? SLICE("RENAME") : SLICE("RENAMENX");
    finish_move(request, request_step(request, SLICE_LIST(command, request->key,
                                                          request_text(request, &param_to))));
}

static void bind_copy(struct request *request) {
    struct slice to = request_text(request, &param_to);
    if (slice_equal(to, request->key))
        request_fail(request, PROBLEM_BAD_REQUEST, "'to' must be another key.");
    require_key(request);
    struct step *copy = REQUEST_STEP(request, "COPY", request->key, to);
    if (request_flag(request, &param_overwrite))
        STEP_ADD(request->unit, copy, SLICE("REPLACE"));
    finish_move(request, copy);
}

// clang-format off
static const struct route key_routes[] = {
    {GET, "/key/{key}", TYPE_NONE, 0, bind_describe, shape_describe},
    {DELETE, "/key/{key}", TYPE_NONE, ROUTE_WRITES, bind_delete, shape_deleted,
     .takes = PARAMS(&param_if_value)},
    {PUT, "/key/{key}/ttl", TYPE_NONE, ROUTE_WRITES, bind_set_ttl, shape_ttl,
     .takes = PARAMS(&param_expire_at, &param_if_value)},
    {DELETE, "/key/{key}/ttl", TYPE_NONE, ROUTE_WRITES, bind_clear_ttl, shape_ttl,
     .takes = PARAMS(&param_if_value)},
    {POST, "/key/{key}/rename", TYPE_NONE, ROUTE_WRITES, bind_rename,
     .needs = PARAMS(&param_to), .takes = PARAMS(&param_overwrite)},
    {POST, "/key/{key}/copy", TYPE_NONE, ROUTE_WRITES, bind_copy,
     .needs = PARAMS(&param_to), .takes = PARAMS(&param_overwrite)},
};
// clang-format on

REGISTER_ROUTES(key_routes);
