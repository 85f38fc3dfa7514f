// A stream's consumer groups, and their pending entries.
#include "api/rest/subject.h"
#include <stdlib.h>

#include "api/routes/stream/stream.h"
#include "base/stream_delay.h"

static const struct param param_group_start = {"start", PARAM_TEXT};
static const struct param param_ids = {"ids", PARAM_TEXTS};

static void write_group(struct json_writer *json, struct reply_reader group) {
    reply_read_count(&group);
    json_add_bytes(json, "group", reply_read_bytes(&group));
    json_add_integer(json, "consumers", reply_read_integer(&group));
    json_add_integer(json, "pending", reply_read_integer(&group));
    json_add_integer(json, "delayed", reply_read_integer(&group));
    json_add_text(json, "last_id", reply_read_bytes(&group));
    JSON_WRITE_NAME(json, "lag");
    struct reply_item lag = reply_peek(group);
    if (lag.kind == REPLY_INTEGER && lag.integer >= 0)
        json_write_integer(json, lag.integer);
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
        struct reply_reader name = *reply;
        reply_read_count(&name);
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
    REQUEST_STEP(request, "XADDGROUP", request->key, stream_group_of(request), start);
}

static void shape_create(struct request *request, struct reply_reader *reply) {
    json_add_integer(&request->json, "added", reply_read(reply).kind == REPLY_STATUS);
}

// Entries that only this group still needed are deleted in rounds. After the first, the request's
// state is the ID to resume at.
static void bind_destroy(struct request *request) {
    struct step *step = REQUEST_STEP(request, "XDELGROUP", request->key, stream_group_of(request));
    if (stream_may_take_rounds(request))
        STEP_ADD(request->unit, step, SLICE(STREAM_ROUND_EFFORT));
    if (request->state)
        STEP_ADD(request->unit, step,
                 stream_id_text(*(struct stream_id *)request->state, request->arena));
}

static void shape_destroy(struct request *request, struct reply_reader *reply) {
    struct reply_item answer = reply_peek(*reply);
    if (answer.kind != REPLY_BYTES) {
        shape_removed(request, reply);
        return;
    }
    request->state = request->state ?: ARENA_NEW(request->arena, struct stream_id);
    stream_id_parse(answer.bytes, 0, request->state);
    request_again(request);
}

static void bind_acknowledge(struct request *request) {
    const struct slice *ids;
    size_t count = stream_read_ids(request, &param_ids, &ids);
    if (!count) {
        steps_for_empty_list(request);
        return;
    }
    struct step *step = REQUEST_STEP(request, "XFINISH", request->key, stream_group_of(request));
    if (request_argument(request, &param_consumer))
        STEP_ADD(request->unit, step, SLICE("CONSUMER"), stream_consumer_of(request));
    if (request_flag(request, &param_delete))
        STEP_ADD(request->unit, step, SLICE("DELETE"));
    step_add(request->unit, step, ids, count);
}

static int compare_ids(const void *a, const void *b) {
    return stream_id_compare(*(const struct stream_id *)a, *(const struct stream_id *)b);
}

// An ID that is given twice counts once.
static void bind_extend(struct request *request) {
    const struct slice *texts;
    size_t count = stream_read_ids(request, &param_ids, &texts);
    if (!count || request->problem) {
        steps_for_empty_list(request);
        return;
    }
    struct stream_id *ids = ARENA_ARRAY(request->arena, struct stream_id, count);
    for (size_t i = 0; i < count; i++)
        stream_id_parse(texts[i], 0, &ids[i]);
    qsort(ids, count, sizeof *ids, compare_ids);
    struct step *step = REQUEST_STEP(request, "XEXTEND", request->key, stream_group_of(request),
                                     stream_consumer_of(request));
    for (size_t i = 0; i < count; i++)
        if (!i || !stream_id_equal(ids[i - 1], ids[i]))
            STEP_ADD(request->unit, step, stream_id_text(ids[i], request->arena));
}

static void bind_release(struct request *request) {
    const struct slice *ids;
    size_t count = stream_read_ids(request, &param_ids, &ids);
    if (count)
        step_add(request->unit,
                 REQUEST_STEP(request, "XRETRY", request->key, stream_group_of(request),
                              stream_consumer_of(request), stream_delay_of(request)),
                 ids, count);
    else
        steps_for_empty_list(request);
}

// The cursor is the first ID of the next page.
static void bind_pending(struct request *request) {
    struct stream_id from = STREAM_ID_ZERO;
    stream_optional_id(request, &param_cursor, &from);
    int64_t limit = page_limit(request);
    REQUEST_STEP(request, "XPENDING", request->key, stream_group_of(request));
    struct step *step = REQUEST_STEP(request, "XPENDING", request->key, stream_group_of(request),
                                     stream_id_text(from, request->arena), SLICE("+"),
                                     arena_integer(request->arena, limit + 1));
    if (request_argument(request, &param_consumer))
        STEP_ADD(request->unit, step, request_text(request, &param_consumer));
    request->timed_step = step;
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
    json_add_text(json, "id", reply_read_bytes(reply));
    struct slice consumer = reply_read_bytes(reply);
    bool is_delayed = slice_equal(consumer, SLICE(STREAM_DELAYED_CONSUMER));
    int64_t idle_ms = reply_read_integer(reply); // -1 after XNACK
    json_add_bytes(json, "consumer", is_delayed ? SLICE("") : consumer);
    json_add_double(json, "idle", is_delayed ? 0 : (double)MAX(idle_ms, 0) / 1000);
    json_add_integer(json, "deliveries", reply_read_integer(reply));
    if (is_delayed)
        json_add_double(json, "delay", (double)MAX(STREAM_DELAY_OFFSET_MS - idle_ms, 0) / 1000);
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
    json_add_integer(json, "size", size);
    JSON_WRITE_NAME(json, "next");
    if (found > count)
        json_write_text(json, stream_peek_entry_id(*reply));
    else
        json_write_null(json);
}

#define GROUP "/stream/{key}/groups/{group}"

static const struct route stream_group_routes[] = {
    {GET, "/stream/{key}/groups", TYPE_STREAM, 0, bind_command, shape_groups, .command = "XGROUPS"},
    {GET, GROUP, TYPE_STREAM, 0, bind_command, shape_group, .command = "XGROUPS"},
    {PUT, GROUP, TYPE_STREAM, ROUTE_WRITES, bind_create, shape_create,
     .takes = PARAMS(&param_group_start)},
    {DELETE, GROUP, TYPE_STREAM, ROUTE_WRITES, bind_destroy, shape_destroy},
    {POST, GROUP "/read", TYPE_STREAM, ROUTE_WRITES, stream_bind_consume, stream_shape_consume,
     .takes = PARAMS(&param_consumer, &param_limit, &param_wait, &param_pending, &param_claim_after,
                     &param_max_deliveries, &param_dead_letter, &param_ack, &param_delete)},
    {POST, GROUP "/ack", TYPE_STREAM, ROUTE_WRITES, bind_acknowledge, shape_integer,
     .needs = PARAMS(&param_ids), .takes = PARAMS(&param_consumer, &param_delete),
     .answer = "acked"},
    {POST, GROUP "/extend", TYPE_STREAM, ROUTE_WRITES, bind_extend, shape_integer,
     .needs = PARAMS(&param_ids), .takes = PARAMS(&param_consumer), .answer = "extended"},
    {POST, GROUP "/nack", TYPE_STREAM, ROUTE_WRITES, bind_release, shape_integer,
     .needs = PARAMS(&param_ids), .takes = PARAMS(&param_consumer, &param_delay),
     .answer = "released"},
    {GET, GROUP "/pending", TYPE_STREAM, 0, bind_pending, shape_pending,
     .takes = PARAMS(&param_consumer, &param_limit, &param_cursor)},
};

REGISTER_ROUTES(stream_group_routes);
REGISTER_MEMBER_KIND(TYPE_STREAM, "/{group}", "XPENDING", 1);
