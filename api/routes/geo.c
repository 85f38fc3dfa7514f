// Positions, which a sorted set holds as its scores.
#include <math.h>

#include "api/routes/common.h"
#include "api/routes/page.h"

static const struct param param_lon = {"lon", PARAM_NUMBER};
static const struct param param_lat = {"lat", PARAM_NUMBER};
static const struct param param_places = {"members", PARAM_TREE};
static const struct param param_radius = {"radius", PARAM_NUMBER};
static const struct param param_width = {"width", PARAM_NUMBER};
static const struct param param_height = {"height", PARAM_NUMBER};
static const struct param param_unit = {"unit", PARAM_CHOICE,
                                        .choices = CHOICES("m", "km", "mi", "ft")};

static struct slice unit_of(const struct request *request) {
    return request_argument(request, &param_unit) ? request_text(request, &param_unit) : SLICE("m");
}

// The command would refuse it too, but could not name the parameter.
static bool add_point(struct request *request, struct step *step, const struct argument *lon,
                      const struct argument *lat) {
    if (fabs(lon->number) > 180)
        return request_fail(request, PROBLEM_BAD_REQUEST, "'lon' must be from -180 to 180.");
    if (fabs(lat->number) > 85.05112878)
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "'lat' must be from -85.05112878 to 85.05112878.");
    STEP_ADD(request->unit, step, lon->text, lat->text);
    return true;
}

static bool add_own_point(struct request *request, struct step *step) {
    return add_point(request, step, request_argument(request, &param_lon),
                     request_argument(request, &param_lat));
}

static void bind_put(struct request *request) {
    struct step *step = REQUEST_STEP(request, "GEOADD", request->key);
    if (add_own_point(request, step))
        STEP_ADD(request->unit, step, request->member);
}

static bool add_place(struct request *request, struct step *step, const json_t *item) {
    struct argument member, lon, lat;
    if (!param_from_json(request, &param_member, json_object_get(item, "member"), &member) ||
        !param_from_json(request, &param_lon, json_object_get(item, "lon"), &lon) ||
        !param_from_json(request, &param_lat, json_object_get(item, "lat"), &lat) ||
        !add_point(request, step, &lon, &lat))
        return false;
    STEP_ADD(request->unit, step, member.text);
    return true;
}

static void bind_add(struct request *request) {
    static const struct item_form form = {"{\"member\":\"ana\",\"lon\":13.4,\"lat\":52.5}", 3,
                                          add_place};
    step_for_items(request, &param_places, &form, SLICE_LIST(SLICE("GEOADD"), request->key));
}

static void bind_get(struct request *request) {
    struct slice to = request_text(request, &param_to);
    REQUEST_STEP(request, "GEOPOS", request->key, request->member);
    if (to.data)
        REQUEST_STEP(request, "GEODIST", request->key, request->member, to, unit_of(request));
}

static void write_place(struct json_writer *json, struct slice member, struct reply_reader *point) {
    json_add_bytes(json, "member", member);
    reply_read_count(point);
    json_add_double(json, "lon", reply_read_double(point));
    json_add_double(json, "lat", reply_read_double(point));
}

static void write_distance(struct json_writer *json, double distance) {
    json_add_double(json, "distance", distance);
}

static void shape_get(struct request *request, struct reply_reader *reply) {
    reply_read_count(reply);
    if (reply_is_null(reply_peek(*reply))) {
        request_fail(request, PROBLEM_NOT_FOUND, "The geo index has no such member.");
        return;
    }
    write_place(&request->json, request->member, reply);
    if (!request_argument(request, &param_to))
        return;
    if (reply_is_null(reply_peek(*reply)))
        request_fail(request, PROBLEM_NOT_FOUND, "The geo index has no member that 'to' names.");
    else
        write_distance(&request->json, reply_read_double(reply));
}

// Whether the request has `one` alone, or else both of the pair.
static bool has_one_or_pair(struct request *request, const struct param *one,
                            const struct param *first, const struct param *second) {
    bool has_one = request_argument(request, one);
    if (has_one == !request_argument(request, first) &&
        has_one == !request_argument(request, second))
        return true;
    return request_fail(request, PROBLEM_BAD_REQUEST, "Give either '%s', or '%s' and '%s'.",
                        one->name, first->name, second->name);
}

static void add_length(struct request *request, struct step *step, const struct param *length) {
    if (request_number(request, length, 0) < 0)
        request_fail(request, PROBLEM_BAD_REQUEST, "'%s' must be 0 or more.", length->name);
    STEP_ADD(request->unit, step, request_text(request, length));
}

static void bind_search(struct request *request) {
    if (!has_one_or_pair(request, &param_member, &param_lon, &param_lat) ||
        !has_one_or_pair(request, &param_radius, &param_width, &param_height))
        return;
    struct slice member = request_text(request, &param_member);
    struct step *step = REQUEST_STEP(request, "GEOSEARCH", request->key,
                                     member.data ? SLICE("FROMMEMBER") : SLICE("FROMLONLAT"));
    if (member.data)
        STEP_ADD(request->unit, step, member);
    else
        add_own_point(request, step);

    bool is_circle = request_argument(request, &param_radius);
    STEP_ADD(request->unit, step, is_circle ? SLICE("BYRADIUS") : SLICE("BYBOX"));
    add_length(request, step, is_circle ? &param_radius : &param_width);
    if (!is_circle)
        add_length(request, step, &param_height);
    // One more than the limit tells whether the limit cut the answer.
    STEP_ADD(request->unit, step, unit_of(request), SLICE("ASC"), SLICE("WITHDIST"),
             SLICE("WITHCOORD"), SLICE("COUNT"),
             arena_integer(request->arena, page_limit(request) + 1));
}

static void shape_search(struct request *request, struct reply_reader *reply) {
    struct json_writer *json = &request->json;
    size_t count = reply_read_count(reply), limit = (size_t)page_limit(request);
    JSON_WRITE_NAME(json, "members");
    json_write_array_start(json);
    for (size_t i = 0; i < MIN(count, limit); i++) {
        reply_read_count(reply);
        struct slice member = reply_read_bytes(reply);
        double distance = reply_read_double(reply);
        json_write_object_start(json);
        write_place(json, member, reply);
        write_distance(json, distance);
        json_write_object_end(json);
    }
    json_write_array_end(json);
    JSON_WRITE_NAME(json, "more");
    json_write_boolean(json, count > limit);
}

// clang-format off
static const struct route geo_routes[] = {
    {GET, "/geo/{key}", TYPE_ZSET, 0, bind_search, shape_search,
     .takes = PARAMS(&param_lon, &param_lat, &param_member, &param_radius, &param_width,
                     &param_height, &param_unit, &param_limit)},
    {DELETE, "/geo/{key}", TYPE_ZSET, ROUTE_WRITES, bind_delete, shape_deleted},
    {GET, "/geo/{key}/{member}", TYPE_ZSET, 0, bind_get, shape_get,
     .takes = PARAMS(&param_to, &param_unit)},
    {PUT, "/geo/{key}/{member}", TYPE_ZSET, ROUTE_WRITES, bind_put, shape_added,
     .needs = PARAMS(&param_lon, &param_lat)},
    {DELETE, "/geo/{key}/{member}", TYPE_ZSET, ROUTE_WRITES, bind_command, shape_removed,
     .command = "ZREM"},
    {POST, "/geo/{key}/add", TYPE_ZSET, ROUTE_WRITES, bind_add, shape_added,
     .needs = PARAMS(&param_places)},
};
// clang-format on

REGISTER_ROUTES(geo_routes);
