// Ranges of a sorted set: reading one from a request, counting it and removing it.
#include "api/routes/zset_range.h"

#include "api/rest/condition.h"
#include "api/routes/common.h"

const struct param param_order = {"order", PARAM_CHOICE, .choices = CHOICES("asc", "desc")};
const struct param param_min = {"min", PARAM_SCORE};
const struct param param_max = {"max", PARAM_SCORE};
const struct param param_min_lex = {"min_lex", PARAM_BYTES};
const struct param param_max_lex = {"max_lex", PARAM_BYTES};
const struct param param_prefix = {"prefix", PARAM_BYTES};
const struct param param_min_exclusive = {"min_exclusive", PARAM_BOOLEAN};
const struct param param_max_exclusive = {"max_exclusive", PARAM_BOOLEAN};

static bool has_either(const struct request *request, const struct param *a,
                       const struct param *b) {
    return request_argument(request, a) || request_argument(request, b);
}

static struct slice read_bound(struct request *request, const struct param *param,
                               const struct param *exclusive, struct slice unbounded) {
    struct slice bound = request_text(request, param);
    bool excludes = request_flag(request, exclusive);
    if (!bound.data)
        return unbounded;
    if (!excludes && param->kind == PARAM_SCORE)
        return bound;
    return arena_join(request->arena, SLICE_LIST(excludes ? SLICE("(") : SLICE("["), bound));
}

// The bound just past all that begins with the prefix.
static struct slice past_prefix(struct arena *arena, struct slice prefix) {
    while (prefix.len && (uint8_t)prefix.data[prefix.len - 1] == UINT8_MAX)
        prefix.len--;
    if (!prefix.len)
        return SLICE("+");
    char last = (char)(prefix.data[--prefix.len] + 1);
    return arena_join(arena, SLICE_LIST(SLICE("("), prefix, (struct slice){&last, 1}));
}

static bool excludes_a_bound(struct request *request, const struct param *exclusive,
                             const struct param *score, const struct param *text) {
    return !request_flag(request, exclusive) || has_either(request, score, text) ||
           request_fail(request, PROBLEM_BAD_REQUEST, "'%s' needs '%s' or '%s'.", exclusive->name,
                        score->name, text->name);
}

bool range_read(struct request *request, struct range *range) {
    bool by_score = has_either(request, &param_min, &param_max);
    bool by_text = has_either(request, &param_min_lex, &param_max_lex);
    struct slice prefix = request_text(request, &param_prefix);
    int kinds =
        has_either(request, &param_start, &param_stop) + by_score + by_text + (prefix.data != NULL);
    if (kinds > 1)
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "Give one kind of range: 'start' and 'stop', 'min' and 'max', "
                            "'min_lex' and 'max_lex', or 'prefix'.");
    *range = (struct range){.bounded = kinds, .descending = request_flag(request, &param_order)};
    if (by_score) {
        range->kind = RANGE_OF_SCORES;
        range->min = read_bound(request, &param_min, &param_min_exclusive, SLICE("-inf"));
        range->max = read_bound(request, &param_max, &param_max_exclusive, SLICE("+inf"));
    } else if (by_text || prefix.data) {
        range->kind = RANGE_OF_TEXT;
        range->min = read_bound(request, by_text ? &param_min_lex : &param_prefix,
                                &param_min_exclusive, SLICE("-"));
        range->max = by_text ? read_bound(request, &param_max_lex, &param_max_exclusive, SLICE("+"))
                             : past_prefix(request->arena, prefix);
    }
    return excludes_a_bound(request, &param_min_exclusive, &param_min, &param_min_lex) &&
           excludes_a_bound(request, &param_max_exclusive, &param_max, &param_max_lex);
}

void common_score_bind(struct request *request) {
    REQUEST_STEP(request, "ZRANGE", request->key, SLICE("0"), SLICE("0"), SLICE("WITHSCORES"));
    REQUEST_STEP(request, "ZRANGE", request->key, SLICE("-1"), SLICE("-1"), SLICE("WITHSCORES"));
}

static double read_end_score(struct reply_reader *reply) {
    if (!reply_read_count(reply))
        return 0;
    reply_skip(reply);
    return reply_read_double(reply);
}

bool common_score_read(struct request *request, struct reply_reader *reply, double *score) {
    *score = read_end_score(reply);
    return read_end_score(reply) == *score ||
           request_fail(
               request, PROBLEM_CONFLICT,
               "The members are not in the order of their text, because their scores differ. "
               "For 'prefix', 'min_lex' and 'max_lex', give them all the same score.");
}

static bool read_members_or_range(struct request *request, struct range *range) {
    return range_read(request, range) &&
           (!range->bounded || !request_argument(request, &param_members) ||
            request_fail(request, PROBLEM_BAD_REQUEST, "Give 'members' or a range, not both."));
}

static void bind_count(struct request *request) {
    struct range *range = request->state = ARENA_NEW(request->arena, struct range);
    if (!read_members_or_range(request, range))
        return;
    if (range->kind == RANGE_OF_TEXT)
        common_score_bind(request);
    if (request_argument(request, &param_members))
        steps_for_each(request, "ZMSCORE", &param_members);
    else if (range->kind == RANGE_OF_RANKS)
        REQUEST_STEP(request, "ZCARD", request->key);
    else if (range->kind == RANGE_OF_SCORES)
        REQUEST_STEP(request, "ZCOUNT", request->key, range->min, range->max);
    else
        REQUEST_STEP(request, "ZLEXCOUNT", request->key, range->min, range->max);
}

static void shape_range_count(struct request *request, struct reply_reader *reply) {
    const struct range *range = request->state;
    if (range->kind == RANGE_OF_TEXT && !common_score_read(request, reply, &(double){0}))
        return;
    int64_t count = 0;
    if (request_argument(request, &param_members)) {
        for (size_t left = reply_read_count(reply); left; left--)
            count += !reply_is_null(reply_read(reply));
    } else {
        struct window ranks = window_of(request);
        count = reply_read_integer(reply);
        if (range->kind == RANGE_OF_RANKS)
            count = window_span(&ranks, count);
    }
    json_add_integer(&request->json, "count", count);
}

static void bind_remove_ranks(struct request *request, bool descending) {
    struct window ranks = window_of(request);
    REQUEST_STEP(request, "ZREMRANGEBYRANK", request->key,
                 arena_integer(request->arena, descending ? -1 - ranks.stop : ranks.start),
                 arena_integer(request->arena, descending ? -1 - ranks.start : ranks.stop));
}

static void ask_scores(struct condition *condition, struct unit *unit) {
    common_score_bind(condition->request);
}

static void judge_scores(struct condition *condition, const struct unit *unit,
                         struct request *verdict) {
    struct reply_reader ends = step_reply(unit, condition->reads);
    common_score_read(verdict, &ends, &(double){0});
}

// A range of text is undefined if the scores differ, so the removal has a condition that they are
// equal.
static void bind_remove_text(struct request *request, const struct range *range) {
    struct condition *condition = arena_alloc(request->arena, sizeof *condition);
    *condition = (struct condition){ask_scores, judge_scores, request};
    condition_add(condition);
    REQUEST_STEP(request, "ZREMRANGEBYLEX", request->key, range->min, range->max);
}

static void bind_remove(struct request *request) {
    struct range range = {0};
    if (!read_members_or_range(request, &range))
        return;
    if (request_argument(request, &param_members))
        steps_for_each(request, "ZREM", &param_members);
    else if (!range.bounded || (range.min.len == 1 && slice_is(range.max, "+")))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "Give 'members', or a range that is not empty text. To remove everything, use "
                     "DELETE on the key.");
    else if (range.kind == RANGE_OF_RANKS)
        bind_remove_ranks(request, range.descending);
    else if (range.kind == RANGE_OF_SCORES)
        REQUEST_STEP(request, "ZREMRANGEBYSCORE", request->key, range.min, range.max);
    else
        bind_remove_text(request, &range);
}

// clang-format off
static const struct route zset_range_routes[] = {
    {POST, "/zset/{key}/count", TYPE_ZSET, 0, bind_count, shape_range_count,
     .takes = PARAMS(&param_members, RANGE_PARAMS)},
    {POST, "/zset/{key}/remove", TYPE_ZSET, ROUTE_WRITES, bind_remove, shape_removed,
     .takes = PARAMS(&param_members, RANGE_PARAMS)},
};
// clang-format on

REGISTER_ROUTES(zset_range_routes);
