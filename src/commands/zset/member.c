// Sorted set commands on named members, and ZRANDMEMBER and ZSCAN.
#include <math.h>

#include "commands/sample.h"
#include "commands/scan.h"
#include "commands/zset/result.h"

enum { COUNT_CHANGED = ZSET_INCREMENT << 1 };

static unsigned flag_named(struct slice word) {
    static const struct {
        const char *name;
        unsigned flag;
    } options[] = {
        {"nx", ZSET_ONLY_NEW},  {"xx", ZSET_ONLY_EXISTING}, {"gt", ZSET_ONLY_GREATER},
        {"lt", ZSET_ONLY_LESS}, {"ch", COUNT_CHANGED},      {"incr", ZSET_INCREMENT},
    };
    for (size_t i = 0; word.len && word.data[0] > '9' && i < COUNT_OF(options); i++)
        if (slice_is(word, options[i].name))
            return options[i].flag;
    return 0;
}

static bool check_options(struct call *call, unsigned flags, size_t arguments) {
    unsigned exclusive = flags & (ZSET_ONLY_NEW | ZSET_ONLY_GREATER | ZSET_ONLY_LESS);
    if (arguments == 0 || arguments % 2)
        return call_fail(call, ERROR_SYNTAX);
    if ((flags & ZSET_ONLY_NEW) && (flags & ZSET_ONLY_EXISTING))
        return call_fail(call, "ERR XX and NX options at the same time are not compatible");
    if (exclusive & (exclusive - 1))
        return call_fail(call, "ERR GT, LT, and/or NX options at the same time are not compatible");
    if ((flags & ZSET_INCREMENT) && arguments > 2)
        return call_fail(call, "ERR INCR option supports a single increment-element pair");
    return true;
}

static void add_members(struct call *call, unsigned flags) {
    size_t first = 2;
    for (unsigned flag; first < call->argc && (flag = flag_named(call->argv[first])); first++)
        flags |= flag;
    if (!check_options(call, flags, call->argc - first))
        return;
    size_t count = (call->argc - first) / 2;
    double *scores = ARENA_ARRAY(call->scratch, double, count);
    for (size_t i = 0; i < count; i++)
        if (!argument_double(call, first + 2 * i, NULL, &scores[i]))
            return;
    struct key *key = call_write(call, call->argv[1], TYPE_ZSET);
    if (!key)
        return;

    int64_t tally[ZSET_NOT_A_NUMBER + 1] = {0};
    for (size_t i = 0; i < count; i++)
        tally[zset_value_put(&key->value, call->argv[first + 2 * i + 1], &scores[i], flags)]++;
    if (tally[ZSET_ADDED] || tally[ZSET_MOVED])
        key_changed(key);
    if (!(flags & ZSET_INCREMENT))
        reply_integer(call->reply,
                      tally[ZSET_ADDED] + (flags & COUNT_CHANGED ? tally[ZSET_MOVED] : 0));
    else if (tally[ZSET_NOT_A_NUMBER])
        call_fail_as(call, ERROR_SCORE_NOT_NUMBER, "ERR resulting score is not a number (NaN)");
    else if (tally[ZSET_SKIPPED])
        reply_null(call->reply);
    else
        reply_double(call->reply, scores[0]);
}

static void zadd(struct call *call) {
    add_members(call, 0);
}

static void zincrby(struct call *call) {
    add_members(call, ZSET_INCREMENT);
}

static void zrem(struct call *call) {
    call_change_members(call, zset_value_remove);
}

static void zscore(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_ZSET);
    if (!key)
        return;
    if (call->command->arity < 0) // ZMSCORE
        reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++) {
        double score = zset_score(key->value.zset, call->argv[i]);
        if (isnan(score))
            reply_null(call->reply);
        else
            reply_double(call->reply, score);
    }
}

static bool check_rank_options(struct call *call) {
    if (call->argc > 4)
        return argument_fail_arity(call);
    return call->argc == 3 || argument_is(call, 3, "withscore") || call_fail(call, ERROR_SYNTAX);
}

enum { ASCENDING, DESCENDING };

static void zrank(struct call *call) {
    bool descending = call->command->variant == DESCENDING;
    const struct key *key;
    if (!check_rank_options(call) || !(key = call_read(call, call->argv[1], TYPE_ZSET)))
        return;
    bool with_score = call->argc == 4;
    size_t rank;
    double score;
    if (!zset_rank(key->value.zset, call->argv[2], &rank, &score)) {
        (with_score ? reply_null_array : reply_null)(call->reply);
        return;
    }
    if (with_score)
        reply_array(call->reply, 2);
    reply_integer(call->reply,
                  (int64_t)(descending ? zset_size(key->value.zset) - 1 - rank : rank));
    if (with_score)
        reply_double(call->reply, score);
}

static struct sample pick(struct call *call, const void *zset) {
    struct zset_entry entry = zset_at(zset, random_below(call->random, zset_size(zset)));
    return (struct sample){entry.member, .score = entry.score};
}

static void list(struct call *call, const void *zset, struct sample *all) {
    struct zset_reader reader;
    zset_reader_start(&reader, zset, 0, zset_size(zset), false);
    for (const struct zset_entry *entry; (entry = zset_reader_next(&reader));)
        *all++ = (struct sample){entry->member, .score = entry->score};
}

static void zrandmember(struct call *call) {
    static const struct sampler sampler = {TYPE_ZSET, "withscores", pick, list};
    sample_command(call, &sampler);
}

static void offer(void *context, struct zset_entry entry) {
    struct scan *scan = context;
    char text[NUMBER_TEXT_MAX];
    if (scan_accepts(scan, entry.member, 2)) {
        reply_bytes(scan->reply, entry.member);
        reply_bytes(scan->reply, number_format_double(entry.score, text));
    }
}

static uint64_t step(struct scan *scan, const void *zset, uint64_t cursor) {
    return zset_scan(zset, cursor, offer, scan);
}

static void zscan(struct call *call) {
    scan_collection(call, TYPE_ZSET, step);
}

static const struct command zset_member_commands[] = {
    {"zadd", zadd, -4, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_ZSET, "O(log N) each",
     .member = MEMBER_SET_SCORE},
    {"zincrby", zincrby, 4, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_ZSET, "O(log N)",
     .member = MEMBER_ADD_SCORE},
    {"zrem", zrem, -3, COMMAND_WRITES, KEYS_ONE, TYPE_ZSET, "O(log N) each", .member = MEMBER_RANK},
    {"zcard", call_reply_size, 2, 0, KEYS_ONE, TYPE_ZSET, "O(1)"},
    {"zscore", zscore, 3, 0, KEYS_ONE, TYPE_ZSET, "O(1)", .member = MEMBER_FIND},
    {"zmscore", zscore, -3, 0, KEYS_ONE, TYPE_ZSET, "O(1) each"},
    {"zrank", zrank, -3, 0, KEYS_ONE, TYPE_ZSET, "O(log N)", .variant = ASCENDING,
     .member = MEMBER_RANK},
    {"zrevrank", zrank, -3, 0, KEYS_ONE, TYPE_ZSET, "O(log N)", .variant = DESCENDING,
     .member = MEMBER_RANK},
    {"zrandmember", zrandmember, -2, 0, KEYS_ONE, TYPE_ZSET, "O(log N) each"},
    {"zscan", zscan, -3, 0, KEYS_ONE, TYPE_ZSET, "O(1) a call"},
};
REGISTER_COMMANDS(zset_member_commands);
