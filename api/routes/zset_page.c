// A page of a sorted set.
//
// Positions shift as members come and go, so a cursor names the last member sent, the anchor, and
// its position is only a hint. The next page fetches from a little before the hint and starts after
// the anchor, whether or not that is still a member. If the fetch lies wholly to one side of the
// anchor, further rounds find the place by bisection.
#include "api/routes/common.h"
#include "api/routes/zset_range.h"
#include "base/digest.h"

// How far members may shift either way without a second round.
#define MARGIN 8
// A cursor must fit in a URL. Of a longer member it keeps this much, and a digest.
#define ANCHOR_BYTES 256

enum { CURSOR_POSITION, CURSOR_SCORE, CURSOR_DIGEST, CURSOR_LENGTH };

union score_bits {
    double score;
    uint64_t bits;
};

static const struct param param_offset = {"offset", PARAM_INTEGER, 0, INT64_MAX};

// A position is a rank in a range of ranks, and otherwise an offset into the range.
struct walk {
    struct range range;
    struct window fetched;
    int64_t limit;
    bool resumed;
    struct cursor anchor;
    int64_t low, high; // bounds of the bisection for the anchor's position
};

static bool start_walk(struct request *request, struct walk *walk) {
    int64_t offset = request_integer(request, &param_offset, 0);
    walk->fetched = window_of(request);
    walk->fetched.offset = MIN(offset, PAGE_UNLIMITED);
    walk->limit = walk->fetched.limit;
    walk->resumed = page_read_cursor(request, CURSOR_LENGTH, &walk->anchor);
    if (walk->resumed) {
        int64_t hint = (int64_t)(walk->anchor.numbers[CURSOR_POSITION] % PAGE_UNLIMITED);
        walk->fetched.start = 0;
        walk->fetched.offset = MAX(hint - MARGIN, 0);
        walk->fetched.limit += 2 * MARGIN + 1;
        walk->high = PAGE_UNLIMITED;
    }
    return !request->problem && range_read(request, &walk->range);
}

static void bind_page(struct request *request) {
    struct walk *walk = request->state;
    if (!walk) {
        request->state = walk = ARENA_NEW(request->arena, struct walk);
        if (!start_walk(request, walk))
            return;
    }
    const struct range *range = &walk->range;
    REQUEST_STEP(request, "ZCARD", request->key);
    if (range->kind == RANGE_OF_RANKS) {
        window_bind(request, &walk->fetched,
                    range->descending ? SLICE("ZREVRANGE") : SLICE("ZRANGE"),
                    SLICE_LIST(SLICE("WITHSCORES")));
        return;
    }
    if (range->kind == RANGE_OF_TEXT)
        common_score_bind(request);
    // One more than the window, to tell whether the range goes on.
    struct step *step =
        REQUEST_STEP(request, "ZRANGE", request->key, range->descending ? range->max : range->min,
                     range->descending ? range->min : range->max,
                     range->kind == RANGE_OF_SCORES ? SLICE("BYSCORE") : SLICE("BYLEX"),
                     SLICE("LIMIT"), arena_integer(request->arena, walk->fetched.offset),
                     arena_integer(request->arena, walk->fetched.limit + 1));
    if (range->descending)
        STEP_ADD(request->unit, step, SLICE("REV"));
    if (range->kind == RANGE_OF_SCORES)
        STEP_ADD(request->unit, step, SLICE("WITHSCORES"));
}

struct scored {
    struct slice member;
    double score;
};

// Redis gives no scores with a range of text, where all are `common_score`.
struct fetch {
    struct window_items window;
    bool has_scores;
    double common_score;
};

static bool read_fetch(struct request *request, const struct walk *walk, int64_t size,
                       struct reply_reader *reply, struct fetch *fetch) {
    *fetch = (struct fetch){.has_scores = walk->range.kind != RANGE_OF_TEXT};
    if (walk->range.kind == RANGE_OF_RANKS) {
        fetch->window = window_read(&walk->fetched, size, *reply);
        return true;
    }
    if (!fetch->has_scores && !common_score_read(request, reply, &fetch->common_score))
        return false;
    int64_t count = (int64_t)reply_read_count(reply) / (1 + fetch->has_scores);
    fetch->window = (struct window_items){
        *reply, walk->fetched.offset, MIN(count, walk->fetched.limit), count > walk->fetched.limit};
    return true;
}

static inline struct scored take(struct fetch *fetch) {
    struct scored item = {reply_read_bytes(&fetch->window.items), fetch->common_score};
    if (fetch->has_scores)
        item.score = reply_read_double(&fetch->window.items);
    fetch->window.first++;
    fetch->window.count--;
    return item;
}

// Negative if the walk comes to the item before the anchor. 0 if it may be the anchor.
static int compare_to_anchor(const struct walk *walk, struct scored item) {
    double score = (union score_bits){.bits = walk->anchor.numbers[CURSOR_SCORE]}.score;
    int order = item.score != score
                    ? (item.score > score ? 1 : -1)
                    : slice_compare(slice_head(item.member, ANCHOR_BYTES), walk->anchor.bytes);
    return walk->range.descending ? -order : order;
}

// Drops the anchor and what certainly precedes it. Returns whether that was anything.
static bool skip_sent(const struct walk *walk, struct fetch *fetch) {
    int64_t first = fetch->window.first;
    for (struct fetch ahead = *fetch; ahead.window.count;) {
        struct scored item = take(&ahead);
        int order = compare_to_anchor(walk, item);
        if (order > 0)
            break;
        if (order < 0 || digest_stable(item.member, 0) == walk->anchor.numbers[CURSOR_DIGEST])
            *fetch = ahead;
    }
    return fetch->window.first > first;
}

// Returns true if the fetch now starts just after the anchor. Otherwise sets where the next fetch
// starts.
static bool find_place(struct walk *walk, struct fetch *fetch, int64_t size) {
    if (!skip_sent(walk, fetch) && walk->fetched.offset)
        walk->high = walk->fetched.offset - 1;
    else if (!fetch->window.count && fetch->window.more)
        walk->low = fetch->window.first - 1;
    else
        return true;
    walk->high = MIN(walk->high, size);
    if (walk->low > walk->high) { // it has moved again meanwhile
        walk->low = 0;
        walk->high = size;
    }
    walk->fetched.offset = (walk->low + walk->high) / 2;
    return false;
}

INLINE_CALLS static void write_page(struct request *request, struct fetch fetch, int64_t limit,
                                    int64_t size) {
    struct json_writer *json = &request->json;
    struct scored last = {0};
    JSON_WRITE_NAME(json, "members");
    json_write_array_start(json);
    for (int64_t left = MIN(fetch.window.count, limit); left; left--) {
        last = take(&fetch);
        json_write_scored(json, last.member, last.score);
    }
    json_write_array_end(json);
    json_add_integer(json, "size", size);
    struct cursor next = {{[CURSOR_POSITION] = fetch.window.first - 1,
                           [CURSOR_SCORE] = (union score_bits){last.score}.bits,
                           [CURSOR_DIGEST] = digest_stable(last.member, 0)},
                          slice_head(last.member, ANCHOR_BYTES)};
    page_write_next(request, CURSOR_LENGTH, fetch.window.count || fetch.window.more ? &next : NULL);
}

static void shape_page(struct request *request, struct reply_reader *reply) {
    struct walk *walk = request->state;
    int64_t size = reply_read_integer(reply);
    struct fetch fetch;
    if (!read_fetch(request, walk, size, reply, &fetch))
        return;
    if (!walk->resumed || find_place(walk, &fetch, size))
        write_page(request, fetch, walk->limit, size);
    else if (!request->one_round)
        request_again(request);
    else
        request_fail(request, PROBLEM_CONFLICT,
                     "The members have shifted since that cursor. Ask for this page outside an "
                     "atomic batch.");
}

// clang-format off
static const struct route zset_page_routes[] = {
    {GET, "/zset/{key}", TYPE_ZSET, 0, bind_page, shape_page,
     .takes = PARAMS(&param_limit, &param_cursor, &param_offset, RANGE_PARAMS)},
};
// clang-format on

REGISTER_ROUTES(zset_page_routes);
