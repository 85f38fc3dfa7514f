// Reading, counting and removing a range of ranks, scores or members. Each becomes a span of ranks
// first, so counting and skipping never walk.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "commands/name_bound.h"
#include "commands/zset/result.h"

enum range_kind { BY_OPTION, BY_RANK, BY_SCORE, BY_MEMBER };
enum direction { DIRECTION_BY_OPTION, ASCENDING, DESCENDING };

union bound {
    int64_t rank;
    struct {
        double score;
        bool after; // the bound lies after the members that have this score
    };
    struct name_bound member;
};

struct range {
    enum range_kind kind;
    union bound min, max;
};

// Redis takes whatever strtod does here, even nothing.
static bool parse_score(struct call *call, struct slice text, double *score) {
    if (number_parse_double(text, score))
        return true;
    struct slice terminated = arena_copy(call->scratch, text);
    char *end;
    *score = strtod(terminated.data, &end);
    return end == terminated.data + terminated.len && !isnan(*score);
}

static bool parse_bound(struct call *call, enum range_kind kind, size_t index, bool is_upper,
                        union bound *bound) {
    struct slice text = call->argv[index];
    if (kind == BY_RANK)
        return argument_integer(call, index, NULL, &bound->rank);
    if (kind == BY_MEMBER)
        return name_bound_parse(text, is_upper, &bound->member) ||
               call_fail(call, "ERR min or max not valid string range item");
    bool exclusive = slice_starts_with(text, SLICE("("));
    bound->after = is_upper != exclusive;
    return parse_score(call, slice_skip(text, exclusive), &bound->score) ||
           call_fail(call, "ERR min or max is not a float");
}

static bool parse_range(struct call *call, size_t index, bool max_first, struct range *range) {
    return parse_bound(call, range->kind, index + max_first, false, &range->min) &&
           parse_bound(call, range->kind, index + !max_first, true, &range->max);
}

static size_t rank_of_bound(const struct zset *zset, enum range_kind kind,
                            const union bound *bound) {
    if (kind == BY_SCORE)
        return zset_count_below_score(zset, bound->score, bound->after);
    if (bound->member.kind == NAME_BOUND_AT)
        return zset_count_below_member(zset, bound->member.name, bound->member.after);
    return bound->member.kind == NAME_BOUND_FIRST ? 0 : zset_size(zset);
}

static struct span span_of(const struct zset *zset, const struct range *range) {
    if (range->kind == BY_RANK)
        return span_between(range->min.rank, range->max.rank, zset_size(zset));
    size_t first = rank_of_bound(zset, range->kind, &range->min);
    size_t end = rank_of_bound(zset, range->kind, &range->max);
    return first < end ? (struct span){first, end - first} : (struct span){0};
}

struct query {
    struct range range;
    enum direction direction;
    bool stores, with_scores;
    int64_t offset, limit; // a negative limit is none
};

static bool parse_options(struct call *call, size_t at, struct query *query) {
    enum range_kind *kind = &query->range.kind;
    for (; at < call->argc; at++) {
        if (!query->stores && argument_is(call, at, "withscores")) {
            query->with_scores = true;
        } else if (argument_is(call, at, "limit") && at + 2 < call->argc) {
            if (!argument_integer(call, at + 1, NULL, &query->offset) ||
                !argument_integer(call, at + 2, NULL, &query->limit))
                return false;
            at += 2;
        } else if (query->direction == DIRECTION_BY_OPTION && argument_is(call, at, "rev")) {
            query->direction = DESCENDING;
        } else if (*kind == BY_OPTION && argument_is(call, at, "bylex")) {
            *kind = BY_MEMBER;
        } else if (*kind == BY_OPTION && argument_is(call, at, "byscore")) {
            *kind = BY_SCORE;
        } else {
            return call_fail(call, ERROR_SYNTAX);
        }
    }
    if (*kind == BY_OPTION)
        *kind = BY_RANK;
    if (*kind == BY_RANK && query->limit != -1)
        return call_fail(call, "ERR syntax error, LIMIT is only supported in combination with "
                               "either BYSCORE or BYLEX");
    if (*kind == BY_MEMBER && query->with_scores)
        return call_fail(call,
                         "ERR syntax error, WITHSCORES not supported in combination with BYLEX");
    return true;
}

static struct span span_of_query(const struct zset *zset, const struct query *query) {
    struct span whole = span_of(zset, &query->range);
    struct span part = whole; // counted in the query's direction
    if (query->range.kind == BY_RANK) {
        whole = (struct span){0, zset_size(zset)};
    } else { // as unsigned, a negative offset skips all and a negative limit keeps all
        part.first = MIN((uint64_t)query->offset, whole.count);
        part.count = MIN((uint64_t)query->limit, whole.count - part.first);
    }
    if (query->direction == DESCENDING)
        part.first = whole.count - part.first - part.count;
    return (struct span){whole.first + part.first, part.count};
}

INLINE_CALLS static void reply_all(struct reply *reply, struct zset_reader *reader,
                                   bool with_scores) {
    for (const struct zset_entry *entry; (entry = zset_reader_next(reader));)
        reply_zset_entry(reply, *entry, with_scores);
}

static void read_range(struct call *call, enum range_kind kind, enum direction direction) {
    bool stores = call->command->flags & COMMAND_WRITES;
    struct query query = {{kind}, direction, stores, .limit = -1};
    size_t key_at = 1 + stores;
    if (!parse_options(call, key_at + 3, &query))
        return;
    bool descending = query.direction == DESCENDING;
    if (!parse_range(call, key_at + 1, descending && query.range.kind != BY_RANK, &query.range))
        return;
    const struct key *key = call_read(call, call->argv[key_at], TYPE_ZSET);
    if (!key)
        return;

    struct span span = span_of_query(key->value.zset, &query);
    if (stores) {
        if (!memory_reserve(MEMORY_SCRATCH, span.count * sizeof(struct zset_entry)))
            return;
        struct zset_entry *entries = ARENA_ARRAY(call->scratch, struct zset_entry, span.count);
        zset_read(key->value.zset, span.first, span.count, entries);
        store_zset_entries(call, call->argv[1], entries, span.count);
        return;
    }
    struct zset_reader reader;
    zset_reader_start(&reader, key->value.zset, span.first, span.count, descending);
    reply_zset_entries(call->reply, span.count, query.with_scores);
    reply_all(call->reply, &reader, query.with_scores);
}

static void zrange(struct call *call) {
    read_range(call, BY_OPTION, DIRECTION_BY_OPTION);
}

static void read_up(struct call *call) {
    read_range(call, call->command->variant, ASCENDING);
}

static void read_down(struct call *call) {
    read_range(call, call->command->variant, DESCENDING);
}

static void count_range(struct call *call) {
    enum range_kind kind = call->command->variant;
    struct range range = {kind};
    const struct key *key;
    if (parse_range(call, 2, false, &range) && (key = call_read(call, call->argv[1], TYPE_ZSET)))
        reply_integer(call->reply, (int64_t)span_of(key->value.zset, &range).count);
}

static void remove_range(struct call *call) {
    enum range_kind kind = call->command->variant;
    struct range range = {kind};
    struct key *key;
    if (!parse_range(call, 2, false, &range) || !(key = call_write(call, call->argv[1], TYPE_ZSET)))
        return;
    struct span span = span_of(key->value.zset, &range);
    if (span.count && span.count == zset_size(key->value.zset)) {
        key_delete(key); // which frees a large set outside the lock
    } else if (span.count) {
        zset_value_remove_ranks(&key->value, span.first, span.count);
        key_changed(key);
    }
    reply_integer(call->reply, (int64_t)span.count);
}

#define COST "O(log N + M)"

static const struct command zset_range_commands[] = {
    {"zrange", zrange, -4, 0, KEYS_ONE, TYPE_ZSET, COST},
    {"zrangestore", zrange, -5, COMMAND_WRITES | COMMAND_GROWS, KEYS_TWO, TYPE_ZSET, COST},
    {"zrevrange", read_down, -4, 0, KEYS_ONE, TYPE_ZSET, COST, .variant = BY_RANK},
    {"zrangebyscore", read_up, -4, 0, KEYS_ONE, TYPE_ZSET, COST, .variant = BY_SCORE},
    {"zrevrangebyscore", read_down, -4, 0, KEYS_ONE, TYPE_ZSET, COST, .variant = BY_SCORE},
    {"zrangebylex", read_up, -4, 0, KEYS_ONE, TYPE_ZSET, COST, .variant = BY_MEMBER},
    {"zrevrangebylex", read_down, -4, 0, KEYS_ONE, TYPE_ZSET, COST, .variant = BY_MEMBER},
    {"zcount", count_range, 4, 0, KEYS_ONE, TYPE_ZSET, "O(log N)", .variant = BY_SCORE},
    {"zlexcount", count_range, 4, 0, KEYS_ONE, TYPE_ZSET, "O(log N)", .variant = BY_MEMBER},
    {"zremrangebyrank", remove_range, 4, COMMAND_WRITES, KEYS_ONE, TYPE_ZSET, COST,
     .variant = BY_RANK},
    {"zremrangebyscore", remove_range, 4, COMMAND_WRITES, KEYS_ONE, TYPE_ZSET, COST,
     .variant = BY_SCORE},
    {"zremrangebylex", remove_range, 4, COMMAND_WRITES, KEYS_ONE, TYPE_ZSET, COST,
     .variant = BY_MEMBER},
};
REGISTER_COMMANDS(zset_range_commands);
