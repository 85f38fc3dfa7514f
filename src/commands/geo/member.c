// Placing members, and asking where they are.
#include <math.h>

#include "commands/geo/shared.h"
#include "types/zset.h"

static void geoadd(struct call *call) {
    unsigned flags = 0;
    bool counts_moved = false;
    size_t first = 2;
    for (;; first++) {
        if (argument_is(call, first, "nx"))
            flags |= ZSET_ONLY_NEW;
        else if (argument_is(call, first, "xx"))
            flags |= ZSET_ONLY_EXISTING;
        else if (argument_is(call, first, "ch"))
            counts_moved = true;
        else
            break;
    }
    size_t count = (call->argc - first) / 3;
    if (!count || (call->argc - first) % 3 || flags == (ZSET_ONLY_NEW | ZSET_ONLY_EXISTING)) {
        call_fail(call, ERROR_SYNTAX);
        return;
    }
    struct geo_point *points = ARENA_ARRAY(call->scratch, struct geo_point, count);
    for (size_t i = 0; i < count; i++)
        if (!argument_point(call, first + 3 * i, &points[i]))
            return;
    struct key *key = call_write(call, call->argv[1], TYPE_ZSET);
    if (!key)
        return;

    int64_t counted = 0;
    for (size_t i = 0; i < count; i++) {
        double score = geo_encode(points[i]);
        enum zset_outcome outcome =
            zset_value_put(&key->value, call->argv[first + 3 * i + 2], &score, flags);
        if (outcome == ZSET_ADDED || outcome == ZSET_MOVED) {
            key_changed(key);
            counted += outcome == ZSET_ADDED || counts_moved;
        }
    }
    reply_integer(call->reply, counted);
}

static void reply_each(struct call *call, void (*present)(struct reply *, struct geo_point),
                       void (*absent)(struct reply *)) {
    const struct key *key = call_read(call, call->argv[1], TYPE_ZSET);
    if (!key)
        return;
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++) {
        double score = zset_score(key->value.zset, call->argv[i]);
        if (isnan(score))
            absent(call->reply);
        else
            present(call->reply, geo_decode(score));
    }
}

static void geopos(struct call *call) {
    reply_each(call, reply_point, reply_null_array);
}

static void reply_hash(struct reply *reply, struct geo_point point) {
    char text[GEO_HASH_LEN];
    reply_bytes(reply, geo_hash(point, text));
}

static void geohash(struct call *call) {
    reply_each(call, reply_hash, reply_null);
}

static void geodist(struct call *call) {
    double unit = 1;
    if (call->argc > 5) {
        call_fail(call, ERROR_SYNTAX);
        return;
    }
    const struct key *key;
    if ((call->argc == 5 && !argument_unit(call, 4, &unit)) ||
        !(key = call_read(call, call->argv[1], TYPE_ZSET)))
        return;
    double from = zset_score(key->value.zset, call->argv[2]);
    double to = zset_score(key->value.zset, call->argv[3]);
    if (isnan(from) || isnan(to))
        reply_null(call->reply);
    else
        reply_distance(call->reply, geo_distance(geo_decode(from), geo_decode(to)) / unit);
}

static const struct command geo_member_commands[] = {
    {"geoadd", geoadd, -5, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_ZSET, "O(log N) each"},
    {"geopos", geopos, -2, 0, KEYS_ONE, TYPE_ZSET, "O(1) each"},
    {"geohash", geohash, -2, 0, KEYS_ONE, TYPE_ZSET, "O(1) each"},
    {"geodist", geodist, -4, 0, KEYS_ONE, TYPE_ZSET, "O(1)"},
};
REGISTER_COMMANDS(geo_member_commands);
