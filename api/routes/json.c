// Documents. A body goes to the command as it came, so it is parsed once and logged as it was sent.
#include "api/rest/precondition.h"
#include "api/rest/subject.h"
#include "api/routes/common.h"
#include "base/utf8.h"

static const struct param param_path = {"path", PARAM_TEXT};

// `data` is NULL after failing the request.
static struct slice body_text(struct request *request) {
    if (!request_has_body(request)) {
        request_fail(request, PROBLEM_BAD_REQUEST, "The body is empty. Send the JSON itself.");
        return (struct slice){0};
    }
    if (!request->document)
        return request->body;
    struct buffer text = {0};
    json_write_tree(&(struct json_writer){.out = &text}, request->document);
    return arena_take(request->arena, &text);
}

static struct step *step_to_read(struct request *request) {
    struct slice pointer = request_text(request, &param_pointer);
    return pointer.len ? REQUEST_STEP(request, "JSON.GETAT", request->key, pointer)
                       : REQUEST_STEP(request, "JSON.GET", request->key);
}

static void bind_get(struct request *request) {
    step_to_read(request);
}

static void shape_get(struct request *request, struct reply_reader *reply) {
    struct reply_item value = reply_read(reply);
    if (reply_is_null(value))
        request_fail(request, PROBLEM_NOT_FOUND, "There is no document at this key.");
    else if (precondition_tag(request, value.bytes))
        json_write_raw(&request->json, value.bytes);
}

static void bind_put(struct request *request) {
    struct slice pointer = request_text(request, &param_pointer), body = body_text(request);
    if (!body.data)
        return;
    if (pointer.len)
        REQUEST_STEP(request, "JSON.SETAT", request->key, pointer, body);
    else
        REQUEST_STEP(request, "JSON.SET", request->key, SLICE("$"), body);
    if (!pointer.len && !request_keeps_ttl(request) && !request_argument(request, &param_ttl))
        REQUEST_STEP(request, "PERSIST", request->key);
    if (request->in_batch) // which returns no headers
        return;
    // The ETag is of the value as GET spells it. A pointer that appends cannot read it back.
    struct step *written = request->state = step_to_read(request);
    if (pointer.len)
        STEP_ADD(request->unit, written, SLICE("ORNULL"));
}

static void shape_put(struct request *request, struct reply_reader *reply) {
    struct reply_item written = {0};
    if (request->state)
        written = reply_peek(step_reply(request->unit, request->state));
    if (written.kind == REPLY_BYTES)
        precondition_tag(request, written.bytes);
    json_write_raw(&request->json, SLICE("\"ok\":true"));
}

static void bind_patch(struct request *request) {
    struct slice body = body_text(request);
    if (!body.data)
        return;
    struct slice start = slice_trim(utf8_skip_mark(body));
    bool merges = request_header_has(request, HEADER_CONTENT_TYPE, "application/merge-patch+json");
    bool lists = request_header_has(request, HEADER_CONTENT_TYPE, "application/json-patch+json");
    if (merges || (!lists && slice_starts_with(start, SLICE("{"))))
        REQUEST_STEP(request, "JSON.MERGE", request->key, SLICE("$"), body);
    else
        REQUEST_STEP(request, "JSON.PATCH", request->key, body);
}

static void bind_delete_part(struct request *request) {
    struct slice pointer = request_text(request, &param_pointer);
    if (pointer.len)
        REQUEST_STEP(request, "JSON.DELAT", request->key, pointer);
    else if (request_argument(request, &param_pointer))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "'pointer' is empty. To delete the whole document, leave it out.");
    else
        REQUEST_STEP(request, "DEL", request->key);
}

static void shape_query(struct request *request, struct reply_reader *reply) {
    JSON_WRITE_NAME(&request->json, "values");
    json_write_raw(&request->json, reply_read_bytes(reply));
}

static void bind_incr(struct request *request) {
    struct slice pointer = request_text(request, &param_pointer);
    struct slice by = request_text(request, &param_by);
    step_keep_in_range(request,
                       REQUEST_STEP(request, "JSON.INCRAT", request->key,
                                    pointer.len ? pointer : SLICE(""), by.len ? by : SLICE("1")));
}

static void shape_incr(struct request *request, struct reply_reader *reply) {
    JSON_WRITE_NAME(&request->json, "value");
    json_write_raw(&request->json, reply_read_bytes(reply));
}

// clang-format off
static const struct route json_routes[] = {
    {GET, "/json/{key}", TYPE_JSON, ROUTE_OWN_REPLY, bind_get, shape_get,
     .takes = PARAMS(&param_pointer)},
    {PUT, "/json/{key}", TYPE_JSON, ROUTE_WRITES | ROUTE_OWN_BODY, bind_put, shape_put,
     .takes = PARAMS(&param_pointer, &param_keep_ttl)},
    {PATCH, "/json/{key}", TYPE_JSON, ROUTE_WRITES | ROUTE_OWN_BODY, bind_patch},
    {DELETE, "/json/{key}", TYPE_JSON, ROUTE_WRITES, bind_delete_part, shape_deleted,
     .takes = PARAMS(&param_pointer)},
    {POST, "/json/{key}/query", TYPE_JSON, 0, bind_command, shape_query,
     .needs = PARAMS(&param_path), .command = "JSON.QUERY"},
    {POST, "/json/{key}/incr", TYPE_JSON, ROUTE_WRITES, bind_incr, shape_incr,
     .takes = PARAMS(&param_pointer, &param_by, &param_result_min, &param_result_max)},
};
// clang-format on

REGISTER_ROUTES(json_routes);
