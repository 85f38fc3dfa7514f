// Every type through REST, against the same commands through Webdis: never slower.
#include "tests/bench/row.h"

// clang-format off
#define ROW(name, data, ours, answer, theirs, their_answer) \
    {name, compare_speed, 1, data, {ours, answer}, WEBDIS, {theirs, their_answer}, .seconds = 0.5}
// Webdis answers null for a nested array, so the peer for these is Redis over its own protocol.
#define NESTED(name, data, ours, answer, theirs) \
    {name, compare_speed, 1, data, {ours, answer}, REDIS, {theirs}, .seconds = 0.5}

#define ANY "item:<r50000>"
#define NOTHING {{0}}
#define USERS {{50000, "HSET user:<i> name 'User <i>' email user<i>@example.com age <r80> city Lyon"}}
#define LIST {{500, "RPUSH large <*100>item:<n> <*>"}}
#define SETS {{500, "SADD large <*100>item:<n> <*>"}, {16000, "SADD small:<i/16> item:<r24>"}}
#define BOARD {{500, "ZADD large <*100><r50000>.<r1000> item:<n> <*>"}}
#define STREAM {{50000, "XADD large 1<i:5>-0 sensor <r1000> reading <i>"}}
#define BITMAP {{16, "APPEND large <*8192><r100000000:8><*>"}}
#define SKETCH {{500, "PFADD large <*100><n> <*>"}}
#define PLACES {{500, "GEOADD large <*100>1<r3>.<r100000:5> 4<r3>.<r100000:5> item:<n> <*>"}}

static const struct row rest[] = {
    ROW("hash: read all", USERS, "GET /hash/user:<r50000>", "\"email\"",
        "GET /HGETALL/user:<r50000>", "\"email\""),
    ROW("hash: write two fields", USERS,
        "PATCH /hash/user:<r50000> {\"fields\":{\"age\":\"<r80>\",\"city\":\"Oslo\"}}", "\"added\":0",
        "GET /HSET/user:<r50000>/age/<r80>/city/Oslo", "\"HSET\":0"),
    ROW("list: push", NOTHING, "POST /list/q:<r100>/push {\"value\":\"job:<i>\"}", "\"size\"",
        "PUT /RPUSH/q:<r100> job:<i>", "\"RPUSH\":"),
    ROW("list: pop and move", LIST, "POST /list/large/pop {\"move_to\":\"large\"}", "item:",
        "GET /LMOVE/large/large/LEFT/RIGHT", "item:"),
    ROW("list: read 100", LIST, "GET /list/large?start=25000&stop=25099", "item:25099",
        "GET /LRANGE/large/25000/25099", "item:25099"),
    ROW("set: test a member", SETS, "GET /set/large/" ANY, "item:",
        "GET /SISMEMBER/large/" ANY, ":1}"),
    ROW("set: add 10", SETS, "POST /set/large/add {\"members\":[<*9>\"" ANY "\",<*>\"item:0\"]}",
        "\"added\":0", "GET /SADD/large<*10>/" ANY "<*>", ":0}"),
    ROW("set: intersect two", SETS, "POST /set/small:<r1000>/inter {\"with\":[\"small:<r1000>\"]}",
        "\"size\"", "GET /SINTER/small:<r1000>/small:<r1000>", "\"SINTER\":["),
    ROW("zset: incr", BOARD, "POST /zset/large/incr {\"member\":\"" ANY "\",\"by\":0.1}", "\"score\"",
        "GET /ZINCRBY/large/1e-1/" ANY, "\"ZINCRBY\":\""),
    ROW("zset: rank", BOARD, "GET /zset/large/" ANY, "\"rank\"", "GET /ZRANK/large/" ANY, "\"ZRANK\":"),
    ROW("zset: 100 with fractional scores", BOARD, "GET /zset/large?min=<r40000>&limit=100", "item:",
        "GET /ZRANGE/large/<r40000>/inf/BYSCORE/LIMIT/0/100/WITHSCORES", "item:"),
    ROW("stream: add", NOTHING, "POST /stream/log {\"fields\":{\"sensor\":\"<r1000>\"}}", "\"id\"",
        "GET /XADD/log/*/sensor/<r1000>", "\"XADD\":\""),
    NESTED("stream: read 100", STREAM, "GET /stream/large?after=1<r40000:5>-0&limit=100", "\"sensor\"",
           "XRANGE large 1<r40000:5> + COUNT 100"),
    ROW("bitmap: set a bit", BITMAP, "PUT /bitmap/large/<r8000000> {\"bit\":1}", "\"previous\"",
        "GET /SETBIT/large/<r8000000>/1", "\"SETBIT\":"),
    ROW("bitmap: count 1 MB", BITMAP, "GET /bitmap/large", "\"count\"",
        "GET /BITCOUNT/large", "\"BITCOUNT\":"),
    ROW("hll: add", SKETCH, "POST /hll/large/add {\"members\":[\"new:<i>\"]}", "\"changed\"",
        "GET /PFADD/large/new:<i>", "\"PFADD\":"),
    NESTED("geo: the 10 nearest", PLACES, "GET /geo/large?member=" ANY "&radius=5&unit=km&limit=10",
           "item:", "GEOSEARCH large FROMMEMBER " ANY " BYRADIUS 5 km ASC COUNT 10 WITHDIST WITHCOORD"),
    NESTED("keys: 100 with their types", USERS, "GET /keys?limit=100", "user:",
           "SCAN 0 COUNT 100<*100>\nTYPE user:<r100><*>"),
    ROW("one command through /redis", USERS, "POST /redis [\"HGET\",\"user:<r50000>\",\"name\"]", "User",
        "GET /HGET/user:<r50000>/name", "User"),
};
// clang-format on
REGISTER_ROWS(rest);
