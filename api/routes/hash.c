#include "api/rest/precondition.h"
#include "api/rest/subject.h"
#include "api/routes/common.h"
#include "api/routes/scan_page.h"

// In milliseconds. A field's deadline has fewer bits than a key's.
#define LONGEST_FIELD_TTL 10000000000000

static const struct param param_wanted = {"field", PARAM_LIST};
static const struct param param_field = {"field", PARAM_BYTES};
static const struct param param_field_ttl = {"field_ttl", PARAM_SECONDS, .min = 1};

static void bind_get(struct request *request) {
    if (!request_argument(request, &param_wanted)) {
        scan_collection_bind(request, "HLEN", "HSCAN");
        return;
    }
    REQUEST_STEP(request, "HLEN", request->key);
    steps_for_each(request, "HMGET", &param_wanted);
}

static void write_scanned(struct request *request, struct slice name, struct reply_reader rest) {
    write_field(request, name, reply_read_bytes(&rest));
}

static void write_wanted(struct request *request, struct reply_reader *reply) {
    int64_t size = reply_read_integer(reply);
    const struct slice *names;
    request_list(request, &param_wanted, &names);
    json_t *written = json_object();
    JSON_WRITE_NAME(&request->json, "fields");
    json_write_object_start(&request->json);
    for (size_t i = 0, count = reply_read_count(reply); i < count; i++) {
        struct reply_item value = reply_read(reply);
        if (reply_is_null(value) || json_object_getn(written, names[i].data, names[i].len))
            continue;
        json_object_setn_new_nocheck(written, names[i].data, names[i].len, json_null());
        write_field(request, names[i], value.bytes);
    }
    json_decref(written);
    json_write_object_end(&request->json);
    json_add_integer(&request->json, "size", size);
    page_write_next(request, 0, NULL);
}

static void shape_get(struct request *request, struct reply_reader *reply) {
    const struct scan_page *page = request->state;
    bool is_walking = page && (page->resumed || page->rounds);
    if (!reply_peek(*reply).integer && !is_walking)
        request_fail(request, PROBLEM_NOT_FOUND, "There is no hash at this key.");
    else if (page)
        scan_collection_shape(request, reply, "fields", 2, write_scanned);
    else
        write_wanted(request, reply);
}

// The time to live has been renewed, so it is too late to refuse a name that JSON cannot spell. As
// with a stream's entry, the page then comes in base64 and says so.
static void shape_touch(struct request *request, struct reply_reader *reply) {
    struct scan_page *page = request->state, unread = page ? *page : (struct scan_page){0};
    struct reply_reader again = *reply;
    size_t len = request->json.out->len;
    shape_get(request, reply);
    if (request->problem != PROBLEM_CONFLICT)
        return;
    request->problem = PROBLEM_NONE;
    request->json = (struct json_writer){request->json.out, .base64 = true};
    request->json.out->len = len;
    if (page)
        *page = unread;
    shape_get(request, &again);
    json_write_raw(&request->json, SLICE("\"encoding\":\"base64\""));
}

// HSET with the fields that have values, or HDEL with those that are null. Returns false, and adds
// no step, if there are none.
static bool bind_fields(struct request *request, bool removing) {
    struct step *step = NULL;
    JSON_MEMBERS_FOREACH (member, object_argument(request, &param_fields)) {
        bool is_removal = request->method == PATCH && json_is_null(json_object_iter_value(member));
        struct slice pair[2];
        if (is_removal != removing)
            continue;
        if (!object_member(request, &param_fields, member, &pair[0], removing ? NULL : &pair[1]))
            return false;
        if (!step)
            step = request_step(request,
                                SLICE_LIST(removing ? SLICE("HDEL") : SLICE("HSET"), request->key));
        step_add(request->unit, step, pair, removing ? 1 : 2);
    }
    return step != NULL;
}

static void bind_put(struct request *request) {
    replacement_begin(request, request->key);
    bind_delete(request);
    if (!bind_fields(request, false))
        request_fail(
            request, PROBLEM_BAD_REQUEST,
            "'fields' is empty, and a hash has at least one. To remove the hash, use DELETE.");
    replacement_end(request, request->key);
}

static void shape_put(struct request *request, struct reply_reader *reply) {
    if (request_keeps_ttl(request))
        reply_skip(reply);
    reply_skip(reply);
    shape_added(request, reply);
}

// Removals come last, so that the hash is never empty in between, and keeps its time to live.
static void bind_patch(struct request *request) {
    if (!bind_fields(request, false))
        steps_for_empty_list(request);
    bind_fields(request, true);
}

static void shape_field(struct request *request, struct reply_reader *reply) {
    answer_value_or(request, reply, "There is no such field at this key.");
}

// HSETEX does not say whether the field is new, so HEXISTS goes first.
static void bind_put_keeping_ttl(struct request *request) {
    if (request_argument(request, &param_field_ttl))
        request_fail(request, PROBLEM_BAD_REQUEST, "Give 'field_ttl' or 'keep_ttl', not both.");
    REQUEST_STEP(request, "HEXISTS", request->key, request->member);
    REQUEST_STEP(request, "HSETEX", request->key, SLICE("KEEPTTL"), SLICE("FIELDS"), SLICE("1"),
                 request->member, request_text(request, &param_value));
}

static void bind_put_field(struct request *request) {
    if (request_flag(request, &param_keep_ttl)) {
        bind_put_keeping_ttl(request);
        return;
    }
    REQUEST_STEP(request, "HSET", request->key, request->member,
                 request_text(request, &param_value));
    int64_t ttl = request_integer(request, &param_field_ttl, 0);
    if (ttl > LONGEST_FIELD_TTL)
        request_fail(request, PROBLEM_BAD_REQUEST, "'field_ttl' must be at most 10^10 seconds.");
    else if (ttl)
        REQUEST_STEP(request, "HPEXPIRE", request->key, arena_integer(request->arena, ttl),
                     SLICE("FIELDS"), SLICE("1"), request->member);
}

static void shape_put_field(struct request *request, struct reply_reader *reply) {
    precondition_tag(request, request_text(request, &param_value));
    if (request_flag(request, &param_keep_ttl))
        json_add_integer(&request->json, "added", !reply_read_integer(reply));
    else
        shape_added(request, reply);
}

static void bind_incr(struct request *request) {
    step_for_increment(request, "HINCRBYNUMBER", "HINCRBYFLOAT",
                       &request_argument(request, &param_field)->text);
}

// clang-format off
static const struct route hash_routes[] = {
    {GET, "/hash/{key}", TYPE_HASH, 0, bind_get, shape_get,
     .takes = PARAMS(&param_wanted, &param_limit, &param_cursor)},
    {PUT, "/hash/{key}", TYPE_HASH, ROUTE_WRITES, bind_put, shape_put,
     .needs = PARAMS(&param_fields), .takes = PARAMS(&param_keep_ttl)},
    {PATCH, "/hash/{key}", TYPE_HASH, ROUTE_WRITES, bind_patch, shape_added,
     .needs = PARAMS(&param_fields)},
    {DELETE, "/hash/{key}", TYPE_HASH, ROUTE_WRITES, bind_delete, shape_deleted},
    {GET, "/hash/{key}/{field}", TYPE_HASH, 0, bind_command, shape_field, .command = "HGET"},
    {PUT, "/hash/{key}/{field}", TYPE_HASH, ROUTE_WRITES | ROUTE_RAW_BODY, bind_put_field,
     shape_put_field, .needs = PARAMS(&param_value),
     .takes = PARAMS(&param_field_ttl, &param_keep_ttl, &param_if_value)},
    {DELETE, "/hash/{key}/{field}", TYPE_HASH, ROUTE_WRITES, bind_command, shape_removed,
     .takes = PARAMS(&param_if_value), .command = "HDEL"},
    {POST, "/hash/{key}/incr", TYPE_HASH, ROUTE_WRITES, bind_incr, shape_sum,
     .needs = PARAMS(&param_field),
     .takes = PARAMS(&param_by, &param_result_min, &param_result_max)},
    {POST, "/hash/{key}/touch", TYPE_HASH, ROUTE_WRITES, bind_get, shape_touch,
     .needs = PARAMS(&param_ttl), .takes = PARAMS(&param_wanted, &param_limit, &param_cursor)},
};
// clang-format on

REGISTER_ROUTES(hash_routes);
REGISTER_MEMBER_KIND(TYPE_HASH, "/{field}", "HEXISTS", 1);
