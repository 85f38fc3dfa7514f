// Whether cost grows as documented: each row runs on a million items, and on ten thousand.
#include "tests/bench/row.h"

// clang-format off
// The target allows for leaving the processor's caches. An O(n) row counts each item.
#define FLAT(name, data, pattern) \
    {name, compare_growth, 1 / 4.0, data, {pattern, ""}, .seconds = 0.25}
#define LINEAR(name, data, pattern) \
    {name ", for each 1,000 items", compare_growth, 1 / 4.0, data, {pattern, "", 10}, \
     .seconds = 0.25, .connections = 1, .depth = 1}

#define ANY "item:<r10000>"
#define KEYS {{100, "MSET <*100>item:<n> 1 <*>"}}
#define HASH {{100, "HSET large <*100>item:<n> 1 <*>"}}
#define LIST {{100, "RPUSH large <*100>item:<n> <*>"}}
#define SET {{100, "SADD large <*100>item:<n> <*>"}}
#define ZSET {{100, "ZADD large <*100><r1000000> item:<n> <*>"}}
#define STREAM {{10000, "XADD large 1<i:6>-0 sensor <r1000>"}}
#define PLACES {{100, "GEOADD large <*100>1<r3>.<r100000:5> 4<r3>.<r100000:5> item:<n> <*>"}}
#define DOCUMENT {{100, "JSON.SET large $ [] NX\nJSON.ARRAPPEND large $ <*100>{\"n\":<n>} <*>"}}

static const struct row growth[] = {
    FLAT("a page of /keys", KEYS, "GET /keys?limit=100"),
    FLAT("describe a key", ZSET, "GET /key/large"),
    FLAT("a page of a hash", HASH, "GET /hash/large?limit=100"),
    FLAT("a page of a set", SET, "GET /set/large?limit=100"),
    FLAT("a page of a sorted set, by score", ZSET, "GET /zset/large?min=<r900000>&limit=100"),
    FLAT("a page of a stream", STREAM, "GET /stream/large?after=1<r9000:6>-0&limit=100"),
    FLAT("the last 100 of a list", LIST, "GET /list/large?start=-100"),
    FLAT("the 10 nearest points", PLACES, "GET /geo/large?member=" ANY "&radius=500&unit=km&limit=10"),
    FLAT("change a value in a document", DOCUMENT, "PUT /json/large?pointer=/<r10000>/n <i>"),
    FLAT("LMOVE", LIST, "LMOVE large large LEFT RIGHT"),
    FLAT("SADD, SPOP", SET, "SADD large new:<i>\nSPOP large"),
    FLAT("ZINCRBY", ZSET, "ZINCRBY large <r1000> " ANY),
    FLAT("ZCOUNT", ZSET, "ZCOUNT large <r1000> +inf"),
    LINEAR("KEYS", KEYS, "KEYS none*"),
    LINEAR("HGETALL", HASH, "HGETALL large"),
    LINEAR("LPOS", LIST, "LPOS large none"),
    LINEAR("SUNIONSTORE", SET, "SUNIONSTORE copy large large"),
    LINEAR("ZRANGESTORE", ZSET, "ZRANGESTORE copy large 0 -1"),
    LINEAR("XRANGE", STREAM, "XRANGE large - +"),
    LINEAR("a JSONPath filter", DOCUMENT, "POST /json/large/query {\"path\":\"$[?@.n==7]\"}"),
};
// clang-format on
REGISTER_ROWS(growth);
