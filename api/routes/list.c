#include "api/rest/subject.h"
#include "api/routes/common.h"
#include "api/routes/page.h"
#include "api/routes/pop.h"

enum { LEFT, RIGHT };

static const struct param param_side = {"side", PARAM_CHOICE, .choices = CHOICES("left", "right")};
static const struct param param_max_len = {"max_len", PARAM_INTEGER, 1, INT64_MAX};
static const struct param param_count = {"count", PARAM_INTEGER, 1, INT64_MAX};
static const struct param param_signed_count = {"count", PARAM_INTEGER, -INT64_MAX, INT64_MAX};
static const struct param param_before = {"before", PARAM_BYTES};
static const struct param param_after = {"after", PARAM_BYTES};

static void bind_get(struct request *request) {
    struct window *window = request->state = ARENA_NEW(request->arena, struct window);
    *window = window_of(request);
    struct cursor cursor;
    if (page_read_cursor(request, 1, &cursor))
        window->start = (int64_t)(cursor.numbers[0] % PAGE_UNLIMITED);
    REQUEST_STEP(request, "LLEN", request->key);
    window_bind(request, window, SLICE("LRANGE"), NULL, 0);
}

static void shape_get(struct request *request, struct reply_reader *reply) {
    int64_t size = reply_read_integer(reply);
    struct window_items page = window_read(request->state, size, *reply);
    JSON_WRITE_NAME(&request->json, "values");
    write_strings(&request->json, &page.items, (size_t)page.count);
    json_add_integer(&request->json, "size", size);
    page_write_next(request, 1, page.more ? &(struct cursor){{page.first + page.count}} : NULL);
}

static bool has_index(struct request *request) {
    return number_parse_integer(request->member, &(int64_t){0}) ||
           request_fail(request, PROBLEM_BAD_REQUEST,
                        "The index must be a whole number, like 0 or -1, not '%.*s'. Actions such "
                        "as pop take POST.",
                        SLICE_ARGS(slice_head(request->member, REQUEST_LONGEST_QUOTE)));
}

static void bind_get_element(struct request *request) {
    if (has_index(request))
        REQUEST_STEP(request, "LINDEX", request->key, request->member);
}

static void shape_element(struct request *request, struct reply_reader *reply) {
    answer_value_or(request, reply, "The list has no element at that index.");
}

static void bind_put_element(struct request *request) {
    if (has_index(request))
        REQUEST_STEP(request, "LSET", request->key, request->member,
                     request_text(request, &param_value));
}

static void bind_push(struct request *request) {
    if (!has_exactly_one(request, &param_value, &param_values))
        return;
    bool left = request_integer(request, &param_side, RIGHT) == LEFT;
    const struct slice *values;
    size_t count = request_list(request, &param_values, &values);
    if (request_argument(request, &param_value)) {
        values = &request_argument(request, &param_value)->text;
        count = 1;
    }
    struct slice command = !count ? SLICE("LLEN") : left ? SLICE("LPUSH") : SLICE("RPUSH");
    step_add(request->unit, request_step(request, SLICE_LIST(command, request->key)), values,
             count);

    int64_t max_len = request_integer(request, &param_max_len, 0);
    if (max_len)
        REQUEST_STEP(request, "LTRIM", request->key,
                     arena_integer(request->arena, left ? 0 : -max_len),
                     arena_integer(request->arena, left ? max_len - 1 : -1));
}

static void shape_push(struct request *request, struct reply_reader *reply) {
    int64_t pushed = reply_read_integer(reply),
            max_len = request_integer(request, &param_max_len, INT64_MAX);
    json_add_integer(&request->json, "size", MIN(pushed, max_len));
    json_add_integer(&request->json, "dropped", MAX(pushed - max_len, 0));
}

static void bind_pop(struct request *request) {
    pop_bind(request, pop_of(request, &param_side, &param_count));
}

static void shape_pop(struct request *request, struct reply_reader *reply) {
    struct popped popped = pop_read(request, *reply);
    json_add_bytes(&request->json, "key", popped.key);
    JSON_WRITE_NAME(&request->json, "values");
    write_strings(&request->json, &popped.items, popped.count);
}

static void bind_trim(struct request *request) {
    if (!request_argument(request, &param_start) && !request_argument(request, &param_stop))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "Give 'start', 'stop' or both: the range to keep.");
    struct window kept = window_of(request);
    REQUEST_STEP(request, "LTRIM", request->key, arena_integer(request->arena, kept.start),
                 arena_integer(request->arena, kept.stop));
    REQUEST_STEP(request, "LLEN", request->key);
}

static void shape_trim(struct request *request, struct reply_reader *reply) {
    reply_skip(reply);
    shape_size(request, reply);
}

static void bind_remove(struct request *request) {
    REQUEST_STEP(request, "LREM", request->key,
                 arena_integer(request->arena, request_integer(request, &param_signed_count, 1)),
                 request_text(request, &param_value));
}

static void bind_insert(struct request *request) {
    if (!has_exactly_one(request, &param_before, &param_after))
        return;
    const struct param *where =
        request_argument(request, &param_before) ? &param_before : &param_after;
    struct step *step =
        REQUEST_STEP(request, "LINSERT", request->key, slice_of(where->name),
                     request_text(request, where), request_text(request, &param_value));
    request_require(request, step, PROBLEM_NOT_FOUND,
                    "The list has no such element to insert beside.");
}

// clang-format off
static const struct route list_routes[] = {
    {GET, "/list/{key}", TYPE_LIST, 0, bind_get, shape_get,
     .takes = PARAMS(&param_start, &param_stop, &param_limit, &param_cursor)},
    {DELETE, "/list/{key}", TYPE_LIST, ROUTE_WRITES, bind_delete, shape_deleted},
    {GET, "/list/{key}/{index}", TYPE_LIST, 0, bind_get_element, shape_element},
    {PUT, "/list/{key}/{index}", TYPE_LIST, ROUTE_WRITES | ROUTE_RAW_BODY, bind_put_element,
     .needs = PARAMS(&param_value)},
    {POST, "/list/{key}/push", TYPE_LIST, ROUTE_WRITES | ROUTE_RAW_BODY, bind_push, shape_push,
     .takes = PARAMS(&param_value, &param_values, &param_side, &param_max_len)},
    {POST, "/list/{key}/pop", TYPE_LIST, ROUTE_WRITES, bind_pop, shape_pop,
     .takes = PARAMS(&param_side, &param_count, &param_wait, &param_with, &param_move_to,
                     &param_move_side)},
    {POST, "/list/{key}/trim", TYPE_LIST, ROUTE_WRITES, bind_trim, shape_trim,
     .takes = PARAMS(&param_start, &param_stop)},
    {POST, "/list/{key}/remove", TYPE_LIST, ROUTE_WRITES, bind_remove, shape_removed,
     .needs = PARAMS(&param_value), .takes = PARAMS(&param_signed_count)},
    {POST, "/list/{key}/insert", TYPE_LIST, ROUTE_WRITES, bind_insert, shape_size,
     .needs = PARAMS(&param_value), .takes = PARAMS(&param_before, &param_after)},
};
// clang-format on

REGISTER_ROUTES(list_routes);
REGISTER_MEMBER_KIND(TYPE_LIST, "/{index}", "LINDEX", 1);
