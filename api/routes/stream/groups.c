// A stream's consumer groups, and their pending entries.
#include "api/rest/subject.h"
#include "api/routes/stream/stream.h"

static const struct param param_group_start = {"start", PARAM_TEXT};
static const struct param param_ids = {"ids", PARAM_TEXTS};

static void bind_describe(struct request *request) {
    REQUEST_STEP(request, "XINFO", SLICE("GROUPS"), request->key)->tolerates = ERROR_NO_KEY;
}

// Finds a member of one of XINFO's maps, which differ from version to version of Redis.
static struct reply_reader member_of(struct reply_reader map, const char *name) {
    size_t left = reply_read_count(&map) / 2;
    while (!slice_is(reply_read_bytes(&map), name) && --left)
        reply_skip(&map);
    return map;
}

static void write_group(struct json_writer *json, struct reply_reader map) {
    struct reply_reader name = member_of(map, "name"), consumers = member_of(map, "consumers"),
                        pending = member_of(map, "pending"),
                        last_id = member_of(map, "last-delivered-id"), lag = member_of(map, "lag");
    JSON_WRITE_NAME(json, "group");
    json_write_bytes(json, reply_read_bytes(&name));
    write_integer(json, "consumers", reply_read_integer(&consumers));
    write_integer(json, "pending", reply_read_integer(&pending));
    JSON_WRITE_NAME(json, "last_id");
    json_write_text(json, reply_read_bytes(&last_id));
    JSON_WRITE_NAME(json, "lag");
    struct reply_item behind = reply_peek(lag);
    if (behind.kind == REPLY_INTEGER && behind.integer >= 0)
        json_write_integer(json, behind.integer);
    else
        json_write_null(json);
}

static void shape_groups(struct request *request, struct reply_reader *reply) {
    struct json_writer *json = &request->json;
    JSON_WRITE_NAME(json, "groups");
    json_write_array_start(json);
    for (size_t left = reply_read_count(reply); left; left--, reply_skip(reply)) {
        json_write_object_start(json);
        write_group(json, *reply);
        json_write_object_end(json);
    }
    json_write_array_end(json);
}

static void shape_group(struct request *request, struct reply_reader *reply) {
    for (size_t left = reply_read_count(reply); left; left--, reply_skip(reply)) {
        struct reply_reader name = member_of(*reply, "name");
        if (slice_equal(reply_read_bytes(&name), request->member)) {
            write_group(&request->json, *reply);
            return;
        }
    }
    problem_from_error(request, ERROR_NO_GROUP, SLICE(""));
}

static void bind_create(struct request *request) {
    struct stream_id id = STREAM_ID_ZERO;
    struct slice start = request_text(request, &param_group_start);
    if (!slice_is(start, "$") && stream_optional_id(request, &param_group_start, &id))
        start = stream_id_text(id, request->arena);
    REQUEST_STEP(request, "XGROUP", SLICE("CREATE"), request->key, request->member, start,
                 SLICE("MKSTREAM"))
        ->tolerates = ERROR_GROUP_EXISTS;
}

static void shape_create(struct request *request, struct reply_reader *reply) {
    write_integer(&request->json, "added", reply_read(reply).kind != REPLY_ERROR);
}

static void bind_destroy(struct request *request) {
    REQUEST_STEP(request, "XGROUP", SLICE("DESTROY"), request->key, request->member)->tolerates =
        ERROR_NO_STREAM;
}

static void bind_acknowledge(struct request *request) {
    const struct slice *ids;
    size_t count = request_list(request, &param_ids, &ids);
    struct stream_id id;
    for (size_t i = 0; i < count; i++)
        stream_read_id(request, "ids", ids[i], &id);
    if (count)
        step_add(request->unit, REQUEST_STEP(request, "XACK", request->key, request->member), ids,
                 count);
    else
        steps_for_nothing(request);
}

static void shape_acknowledge(struct request *request, struct reply_reader *reply) {
    write_integer(&request->json, "acked", reply_read_integer(reply));
}

// The cursor is the first ID of the next page.
static void bind_pending(struct request *request) {
    struct stream_id from = STREAM_ID_ZERO;
    stream_optional_id(request, &param_cursor, &from);
    int64_t limit = page_limit(request);
    REQUEST_STEP(request, "XPENDING", request->key, request->member);
    struct step *step = REQUEST_STEP(request, "XPENDING", request->key, request->member,
                                     stream_id_text(from, request->arena), SLICE("+"),
                                     arena_integer(request->arena, limit + 1));
    if (request_argument(request, &param_consumer))
        STEP_ADD(request->unit, step, request_text(request, &param_consumer));
}

// From XPENDING's summary: the total, the two ends, and a count for each consumer.
static int64_t read_pending_size(struct reply_reader *reply, struct slice consumer) {
    reply_read_count(reply);
    int64_t total = reply_read_integer(reply), own = 0;
    reply_skip(reply);
    reply_skip(reply);
    for (size_t left = reply_read_count(reply); left; left--) {
        reply_read_count(reply);
        bool is_own = slice_equal(reply_read_bytes(reply), consumer);
        own += reply_read_integer(reply) * is_own;
    }
    return consumer.data ? own : total;
}

static void write_pending_entry(struct json_writer *json, struct reply_reader *reply) {
    reply_read_count(reply);
    json_write_object_start(json);
    JSON_WRITE_NAME(json, "id");
    json_write_text(json, reply_read_bytes(reply));
    JSON_WRITE_NAME(json, "consumer");
    json_write_bytes(json, reply_read_bytes(reply));
    JSON_WRITE_NAME(json, "idle");
    int64_t idle_ms = reply_read_integer(reply); // -1 after XNACK
    json_write_double(json, (double)MAX(idle_ms, 0) / 1000);
    write_integer(json, "deliveries", reply_read_integer(reply));
    json_write_object_end(json);
}

static void shape_pending(struct request *request, struct reply_reader *reply) {
    struct json_writer *json = &request->json;
    int64_t size = read_pending_size(reply, request_text(request, &param_consumer));
    size_t found = reply_read_count(reply);
    size_t count = MIN(found, (size_t)page_limit(request));
    JSON_WRITE_NAME(json, "pending");
    json_write_array_start(json);
    for (size_t i = 0; i < count; i++)
        write_pending_entry(json, reply);
    json_write_array_end(json);
    write_integer(json, "size", size);
    JSON_WRITE_NAME(json, "next");
    if (found > count)
        json_write_text(json, stream_peek_entry_id(*reply));
    else
        json_write_null(json);
}

#define GROUP "/stream/{key}/groups/{group}"

static const struct route stream_group_routes[] = {
    {GET, "/stream/{key}/groups", TYPE_STREAM, 0, bind_describe, shape_groups},
    {GET, GROUP, TYPE_STREAM, 0, bind_describe, shape_group},
    {PUT, GROUP, TYPE_STREAM, ROUTE_WRITES, bind_create, shape_create,
     .takes = PARAMS(&param_group_start)},
    {DELETE, GROUP, TYPE_STREAM, ROUTE_WRITES, bind_destroy, shape_removed},
    {POST, GROUP "/read", TYPE_STREAM, ROUTE_WRITES, stream_bind_consume, stream_shape_consume,
     .takes = PARAMS(&param_consumer, &param_limit, &param_wait, &param_pending, &param_claim_after,
                     &param_max_deliveries, &param_dead_letter)},
    {POST, GROUP "/ack", TYPE_STREAM, ROUTE_WRITES, bind_acknowledge, shape_acknowledge,
     .needs = PARAMS(&param_ids)},
    {GET, GROUP "/pending", TYPE_STREAM, 0, bind_pending, shape_pending,
     .takes = PARAMS(&param_consumer, &param_limit, &param_cursor)},
};

REGISTER_ROUTES(stream_group_routes);
REGISTER_MEMBER_KIND(TYPE_STREAM, "/{group}", "XPENDING", 1);
