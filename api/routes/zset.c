// A sorted set's members, pops and algebra. Its ranges are in zset_range.c and zset_page.c.
#include "api/rest/subject.h"
#include "api/routes/common.h"
#include "api/routes/pop.h"

static const struct param param_score = {"score", PARAM_SCORE};
static const struct param param_scored = {"members", PARAM_TREE};
static const struct param param_only = {"only", PARAM_CHOICE,
                                        .choices = CHOICES("new", "existing", "greater", "less")};
static const struct param param_score_by = {"by", PARAM_SCORE};
static const struct param param_side = {"side", PARAM_CHOICE, .choices = CHOICES("min", "max")};
static const struct param param_count = {"count", PARAM_INTEGER, 1, INT64_MAX};
static const struct param param_weights = {"weights", PARAM_TEXTS};
static const struct param param_aggregate = {"aggregate", PARAM_CHOICE,
                                             .choices = CHOICES("sum", "min", "max")};

static void bind_get_member(struct request *request) {
    REQUEST_STEP(request, "ZSCORE", request->key, request->member);
    REQUEST_STEP(request, "ZRANK", request->key, request->member);
    REQUEST_STEP(request, "ZCARD", request->key);
}

static void write_score(struct json_writer *json, struct slice member, struct reply_reader *reply) {
    json_add_bytes(json, "member", member);
    json_add_double(json, "score", reply_read_double(reply));
}

static void shape_member(struct request *request, struct reply_reader *reply) {
    if (reply_is_null(reply_peek(*reply))) {
        request_fail(request, PROBLEM_NOT_FOUND, "The sorted set has no such member.");
        return;
    }
    write_score(&request->json, request->member, reply);
    int64_t rank = reply_read_integer(reply);
    json_add_integer(&request->json, "rank", rank);
    json_add_integer(&request->json, "rank_desc", reply_read_integer(reply) - 1 - rank);
}

// Returns how many arguments it wrote.
static size_t start_zadd(const struct request *request, struct slice argv[static 3]) {
    static const char *const flags[] = {"NX", "XX", "GT", "LT"}; // in the order of the choices
    const struct argument *only = request_argument(request, &param_only);
    argv[0] = SLICE("ZADD");
    argv[1] = request->key;
    if (only)
        argv[2] = slice_of(flags[only->integer]);
    return only ? 3 : 2;
}

static void bind_put_member(struct request *request) {
    struct slice argv[3];
    struct step *zadd = request_step(request, argv, start_zadd(request, argv));
    STEP_ADD(request->unit, zadd, request_text(request, &param_score), request->member);
}

static bool add_scored(struct request *request, struct step *zadd, const json_t *item) {
    struct argument member, score;
    if (!param_from_json(request, &param_member, json_object_get(item, "member"), &member) ||
        !param_from_json(request, &param_score, json_object_get(item, "score"), &score))
        return false;
    STEP_ADD(request->unit, zadd, score.text, member.text);
    return true;
}

static void bind_add(struct request *request) {
    static const struct item_form form = {"{\"member\":\"ana\",\"score\":1}", 2, add_scored};
    struct slice argv[3];
    step_for_items(request, &param_scored, &form, argv, start_zadd(request, argv));
}

static void bind_incr(struct request *request) {
    struct slice by = request_text(request, &param_score_by);
    step_keep_in_range(request,
                       REQUEST_STEP(request, "ZINCRBY", request->key, by.data ? by : SLICE("1"),
                                    request_text(request, &param_member)));
}

static void shape_incr(struct request *request, struct reply_reader *reply) {
    write_score(&request->json, request_text(request, &param_member), reply);
}

static void bind_pop(struct request *request) {
    pop_bind(request, pop_of(request, &param_side, &param_count));
}

// Each member is followed by its score. Those of a pop are `nested` in an array each.
static void write_members(struct json_writer *json, struct reply_reader *reply, size_t count,
                          bool nested) {
    JSON_WRITE_NAME(json, "members");
    json_write_array_start(json);
    while (count--) {
        if (nested)
            reply_read_count(reply);
        struct slice member = reply_read_bytes(reply);
        json_write_scored(json, member, reply_read_double(reply));
    }
    json_write_array_end(json);
}

static void shape_pop(struct request *request, struct reply_reader *reply) {
    struct popped popped = pop_read(request, *reply);
    json_add_bytes(&request->json, "key", popped.key);
    write_members(&request->json, &popped.items, popped.count, true);
}

static void add_weights(struct request *request, struct step *step, size_t key_count) {
    if (!request_argument(request, &param_weights))
        return;
    const struct slice *weights;
    size_t count = request_list(request, &param_weights, &weights);
    if (count != key_count)
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "'weights' must be an array of %zu: a number for this key, then one for each "
                     "in 'with'.",
                     key_count);
    STEP_ADD(request->unit, step, SLICE("WEIGHTS"));
    for (size_t i = 0; i < count; i++) {
        static const struct param each = {"weights", PARAM_NUMBER};
        struct argument weight;
        if (!param_from_text(request, &each, weights[i], &weight))
            return;
        STEP_ADD(request->unit, step, weight.text);
    }
}

static void bind_algebra(struct request *request) {
    struct slice store = request_text(request, &param_store),
                 aggregate = request_text(request, &param_aggregate);
    const struct slice *others;
    size_t other_count = request_list(request, &param_with, &others);
    store_begin(request);
    struct step *step = store_step(request);
    STEP_ADD(request->unit, step, arena_integer(request->arena, 1 + (int64_t)other_count),
             request->key);
    step_add(request->unit, step, others, other_count);
    add_weights(request, step, 1 + other_count);
    if (aggregate.data)
        STEP_ADD(request->unit, step, SLICE("AGGREGATE"), aggregate);
    if (!store.data)
        STEP_ADD(request->unit, step, SLICE("WITHSCORES"));

    // The others may be plain sets, so only this key and the one that is replaced are checked.
    step->expects = TYPE_NONE;
    REQUEST_STEP(request, "EXISTS", request->key, store.data ? store : request->key);
    store_end(request);
}

static void shape_algebra(struct request *request, struct reply_reader *reply) {
    if (store_skip(request, reply)) {
        shape_size(request, reply);
        return;
    }
    size_t size = reply_read_count(reply) / 2;
    write_members(&request->json, reply, size, false);
    json_add_integer(&request->json, "size", (int64_t)size);
}

static const struct param *const weighted_params[] = {
    &param_with, &param_weights, &param_aggregate, &param_store, &param_keep_ttl, NULL};

// clang-format off
static const struct route zset_routes[] = {
    {DELETE, "/zset/{key}", TYPE_ZSET, ROUTE_WRITES, bind_delete, shape_deleted},
    {GET, "/zset/{key}/{member}", TYPE_ZSET, 0, bind_get_member, shape_member},
    {PUT, "/zset/{key}/{member}", TYPE_ZSET, ROUTE_WRITES, bind_put_member, shape_added,
     .needs = PARAMS(&param_score), .takes = PARAMS(&param_only)},
    {DELETE, "/zset/{key}/{member}", TYPE_ZSET, ROUTE_WRITES, bind_command, shape_removed,
     .command = "ZREM"},
    {POST, "/zset/{key}/add", TYPE_ZSET, ROUTE_WRITES, bind_add, shape_added,
     .needs = PARAMS(&param_scored), .takes = PARAMS(&param_only)},
    {POST, "/zset/{key}/incr", TYPE_ZSET, ROUTE_WRITES, bind_incr, shape_incr,
     .needs = PARAMS(&param_member),
     .takes = PARAMS(&param_score_by, &param_result_min, &param_result_max)},
    {POST, "/zset/{key}/pop", TYPE_ZSET, ROUTE_WRITES, bind_pop, shape_pop,
     .takes = PARAMS(&param_side, &param_count, &param_wait, &param_with)},
    {POST, "/zset/{key}/inter", TYPE_ZSET, ROUTE_WRITES, bind_algebra, shape_algebra,
     .takes = weighted_params, .command = "ZINTER"},
    {POST, "/zset/{key}/union", TYPE_ZSET, ROUTE_WRITES, bind_algebra, shape_algebra,
     .takes = weighted_params, .command = "ZUNION"},
    {POST, "/zset/{key}/diff", TYPE_ZSET, ROUTE_WRITES, bind_algebra, shape_algebra,
     .takes = PARAMS(&param_with, &param_store, &param_keep_ttl), .command = "ZDIFF"},
};
// clang-format on

REGISTER_ROUTES(zset_routes);
REGISTER_MEMBER_KIND(TYPE_ZSET, "/{member}", "ZSCORE", 1);
