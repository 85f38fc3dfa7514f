// Vector sets: their members, and the search for similar ones.
#include <math.h>

#include "api/rest/subject.h"
#include "api/routes/common.h"
#include "api/routes/page.h"
#include "base/base64.h"
#include "base/vector_fault.h"
#include "containers/quantised.h"

#define NO_SUCH_MEMBER "The vector set has no such member."

static const struct param param_vector = {"vector", PARAM_TREE};
static const struct param param_attributes = {"attributes", PARAM_TREE};
static const struct param param_precision = {"precision", PARAM_CHOICE,
                                             .choices = CHOICES("int8", "float32")};
static const struct param param_filter = {"filter", PARAM_TEXT};
static const struct param param_effort = {"effort", PARAM_INTEGER, 1, 1000000};
static const struct param param_min_score = {"min_score", PARAM_NUMBER};
static const struct param param_exact = {"exact", PARAM_BOOLEAN};
static const struct param param_with_attributes = {"with_attributes", PARAM_BOOLEAN};

static bool check_dimensions(struct request *request, size_t count) {
    return (count && count <= QUANTISED_MAX_DIMENSIONS) ||
           request_fail(request, PROBLEM_BAD_REQUEST,
                        "'vector' must be an array of 1 to %d numbers, or those as little-endian "
                        "32-bit floats in base64.",
                        QUANTISED_MAX_DIMENSIONS);
}

// These two return the floats, or NULL after failing the request.

static const float *decode_floats(struct request *request, struct slice text, size_t *count) {
    struct slice bytes;
    bool valid = base64_parse(text, request->arena, &bytes) && bytes.len % sizeof(float) == 0;
    *count = valid ? bytes.len / sizeof(float) : 0;
    if (!check_dimensions(request, *count))
        return NULL;
    return memcpy(ARENA_ARRAY(request->arena, float, *count), bytes.data, bytes.len);
}

static const float *read_floats(struct request *request, const json_t *numbers, size_t count) {
    if (!check_dimensions(request, count))
        return NULL;
    float *values = ARENA_ARRAY(request->arena, float, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *number = json_array_get(numbers, i);
        struct argument part = {.number = json_number_value(number)};
        if (!json_is_number(number) &&
            !param_from_json(request, &(struct param){"vector", PARAM_NUMBER}, number, &part)) {
            name_failed_item(request, "vector", i);
            return NULL;
        }
        values[i] = (float)part.number;
    }
    return values;
}

static void add_vector(struct request *request, struct step *step) {
    const json_t *vector = request_tree(request, &param_vector);
    size_t count = json_array_size(vector);
    const float *values = json_is_string(vector)
                              ? decode_floats(request, json_string_slice(vector), &count)
                              : read_floats(request, vector, count);
    if (!values)
        return;
    const char *fault = vector_fault(values, count); // which an upstream would accept
    if (fault)
        request_fail(request, PROBLEM_BAD_REQUEST, "%s", fault);
    STEP_ADD(request->unit, step, SLICE("FP32"), {(const char *)values, count * sizeof *values});
}

// Empty for null, which removes them.
static struct slice attributes_text(struct request *request) {
    const json_t *attributes = request_tree(request, &param_attributes);
    bool has_object = !json_is_null(attributes) && object_argument(request, &param_attributes);
    return has_object ? param_compact_text(request, attributes) : SLICE("");
}

static void bind_put(struct request *request) {
    struct step *step = REQUEST_STEP(request, "VADD", request->key);
    add_vector(request, step);
    STEP_ADD(request->unit, step, request->member);
    if (request_argument(request, &param_attributes))
        STEP_ADD(request->unit, step, SLICE("SETATTR"), attributes_text(request));
    const struct argument *precision = request_argument(request, &param_precision);
    if (precision)
        STEP_ADD(request->unit, step, precision->integer ? SLICE("NOQUANT") : SLICE("Q8"));
}

static void bind_patch(struct request *request) {
    struct slice text = attributes_text(request);
    request_require(request, REQUEST_STEP(request, "VISMEMBER", request->key, request->member),
                    PROBLEM_NOT_FOUND, NO_SUCH_MEMBER);
    REQUEST_STEP(request, "VSETATTR", request->key, request->member, text);
}

static void bind_get(struct request *request) {
    REQUEST_STEP(request, "VEMB", request->key, request->member);
    REQUEST_STEP(request, "VGETATTR", request->key, request->member);
}

// With the digits that a 32-bit float has: 0.6, and not 0.6000000238418579.
static void write_float(struct json_writer *json, double value) {
    double scale = value == 0 ? 1 : pow(10, 5 - floor(log10(fabs(value))));
    for (int digits = 6; digits <= 9; digits++, scale *= 10) {
        double rounded = rint(value * scale) / scale;
        if ((float)rounded == (float)value) {
            value = rounded;
            break;
        }
    }
    json_write_double(json, value);
}

// They are parsed and written again, as they may have been stored with line breaks or, in an
// upstream, not as JSON at all.
static void write_attributes(struct request *request, struct reply_reader *reply) {
    struct slice text = reply_read_bytes(reply);
    const json_t *attributes = text.len ? request_read_json(request, text, "attributes") : NULL;
    if (request->problem)
        return;
    JSON_WRITE_NAME(&request->json, "attributes");
    json_write_tree(&request->json, attributes ?: json_null());
}

static void shape_get(struct request *request, struct reply_reader *reply) {
    struct json_writer *json = &request->json;
    size_t dimensions = reply_read_count(reply);
    if (dimensions == 0) {
        request_fail(request, PROBLEM_NOT_FOUND, NO_SUCH_MEMBER);
        return;
    }
    json_add_bytes(json, "member", request->member);
    JSON_WRITE_NAME(json, "vector");
    json_write_array_start(json);
    while (dimensions--)
        write_float(json, reply_read_double(reply));
    json_write_array_end(json);
    write_attributes(request, reply);
}

static void add_option(struct request *request, struct step *step, const struct param *param,
                       const char *name) {
    const struct argument *argument = request_argument(request, param);
    if (argument && param->kind != PARAM_BOOLEAN)
        STEP_ADD(request->unit, step, slice_of(name), argument->text);
    else if (argument && request_flag(request, param))
        STEP_ADD(request->unit, step, slice_of(name));
}

static void bind_search(struct request *request) {
    if (!has_exactly_one(request, &param_vector, &param_member))
        return;
    struct step *step = REQUEST_STEP(request, "VSIM", request->key);
    if (request_argument(request, &param_vector))
        add_vector(request, step);
    add_option(request, step, &param_member, "ELE");
    STEP_ADD(request->unit, step, SLICE("WITHSCORES"));
    add_option(request, step, &param_with_attributes, "WITHATTRIBS");
    add_option(request, step, &param_limit, "COUNT");
    add_option(request, step, &param_filter, "FILTER");
    add_option(request, step, &param_effort, "EF");
    add_option(request, step, &param_exact, "TRUTH");
}

static void shape_search(struct request *request, struct reply_reader *reply) {
    struct json_writer *json = &request->json;
    bool with_attributes = request_flag(request, &param_with_attributes);
    float min_score = (float)request_number(request, &param_min_score, -INFINITY);
    JSON_WRITE_NAME(json, "members");
    json_write_array_start(json);
    for (size_t left = reply_read_count(reply) / (2 + with_attributes); left; left--) {
        struct slice member = reply_read_bytes(reply);
        double score = reply_read_double(reply);
        if ((float)score < min_score) // the rest are lower still
            break;
        json_write_object_start(json);
        json_add_bytes(json, "member", member);
        JSON_WRITE_NAME(json, "score");
        write_float(json, score);
        if (with_attributes)
            write_attributes(request, reply);
        json_write_object_end(json);
    }
    json_write_array_end(json);
}

// The cursor is the name of the next page's first member.
static void bind_page(struct request *request) {
    struct cursor cursor;
    struct slice from = SLICE("-");
    if (page_read_cursor(request, 0, &cursor) && cursor.bytes.len)
        from = arena_join(request->arena, SLICE_LIST(SLICE("["), cursor.bytes));
    REQUEST_STEP(request, "VCARD", request->key);
    REQUEST_STEP(request, "VRANGE", request->key, from, SLICE("+"),
                 arena_integer(request->arena, page_limit(request) + 1));
}

static void shape_page(struct request *request, struct reply_reader *reply) {
    int64_t size = reply_read_integer(reply);
    size_t count = reply_read_count(reply), limit = (size_t)page_limit(request);
    JSON_WRITE_NAME(&request->json, "members");
    write_strings(&request->json, reply, MIN(count, limit));
    json_add_integer(&request->json, "size", size);
    page_write_next(request, 0,
                    count > limit ? &(struct cursor){.bytes = reply_read_bytes(reply)} : NULL);
}

// clang-format off
static const struct route vector_routes[] = {
    {GET, "/vector/{key}", TYPE_VECTOR, 0, bind_page, shape_page,
     .takes = PARAMS(&param_limit, &param_cursor)},
    {DELETE, "/vector/{key}", TYPE_VECTOR, ROUTE_WRITES, bind_delete, shape_deleted},
    {GET, "/vector/{key}/{member}", TYPE_VECTOR, 0, bind_get, shape_get},
    {PUT, "/vector/{key}/{member}", TYPE_VECTOR, ROUTE_WRITES, bind_put, shape_added,
     .needs = PARAMS(&param_vector), .takes = PARAMS(&param_attributes, &param_precision)},
    {PATCH, "/vector/{key}/{member}", TYPE_VECTOR, ROUTE_WRITES, bind_patch,
     .needs = PARAMS(&param_attributes)},
    {DELETE, "/vector/{key}/{member}", TYPE_VECTOR, ROUTE_WRITES, bind_command, shape_removed,
     .command = "VREM"},
    {POST, "/vector/{key}/search", TYPE_VECTOR, 0, bind_search, shape_search,
     .takes = PARAMS(&param_vector, &param_member, &param_limit, &param_filter, &param_effort,
                     &param_exact, &param_min_score, &param_with_attributes)},
};
// clang-format on

REGISTER_ROUTES(vector_routes);
REGISTER_MEMBER_KIND(TYPE_VECTOR, "/{member}", "VISMEMBER", 1);
