// Every family of commands, on small and on large values: never slower than Redis or Valkey.
// A row of several commands undoes its own changes, and counts as one operation.
#include "tests/bench/row.h"

// clang-format off
#define BRIEFLY .seconds = 0.25
#define QUICK(name, data, pattern) {name, compare_speed, 1, data, {pattern}, BRIEFLY}
// For commands that take tens of microseconds or more.
#define HEAVY(name, data, pattern) \
    {name, compare_speed, 1, data, {pattern}, BRIEFLY, .connections = 1, .depth = 1}

// Small values: one of a thousand, each of 16 items. Large values: 50,000 items.
#define SMALL "small:<r1000>"
#define ITEM "item:<r16>"
#define ANY "item:<r50000>"
#define NOTHING {{0}}
#define STRINGS {{50000, "SET item:<i> <i>"}}
#define TEXTS {{1000, "SET small:<i> <*512><r100000000:8><*>"}}
#define SMALL_HASHES {{16000, "HSET small:<i/16> item:<i%16> <i>"}}
#define LARGE_HASH {{500, "HSET large <*100>item:<n> <r1000> <*>"}}
#define SMALL_LISTS {{16000, "RPUSH small:<i/16> item:<i%16>"}}
#define LARGE_LIST {{500, "RPUSH large <*100>item:<n> <*>"}}
#define SMALL_SETS {{16000, "SADD small:<i/16> item:<i%16>"}}
#define SMALL_INTEGERS {{16000, "SADD small:<i/16> <i%16>"}}
#define LARGE_SETS {{500, "SADD large <*100>item:<n> <*>"}, {100, "SADD other <*100>item:<r99999> <*>"}}
#define LARGE_INTEGERS {{500, "SADD large <*100><r1000000> <*>\nSADD other <*100><r1000000> <*>"}}
#define SMALL_ZSETS {{16000, "ZADD small:<i/16> <r1000> item:<i%16>"}}
#define LARGE_ZSETS {{500, "ZADD large <*100><r50000> item:<n> <*>"}, \
                     {100, "ZADD other <*100><r50000> item:<r99999> <*>"}}
#define NAMES {{500, "ZADD large <*100>0 item:<n> <*>"}}
#define NUMBERS {{50, "RPUSH large <*100><r1000000> <*>"}, {16000, "RPUSH small:<i/16> <r1000>"}}
#define BITMAPS {{16, "APPEND large <*8192><r100000000:8><*>\nAPPEND other <*8192><r100000000:8><*>"}}
#define SKETCHES {{500, "PFADD large <*100><n> <*>\nPFADD other <*100><n> <*>"}, \
                  {16000, "PFADD small:<i/16> <i>"}}
#define POINT "1<r3>.<r100000:5> 4<r3>.<r100000:5>"
#define PLACES {{500, "GEOADD large <*100>" POINT " item:<n> <*>"}}
#define STREAM {{50000, "XADD large 1<i:5>-0 sensor <r1000> reading <i>"}, \
                {1, "XGROUP CREATE large group 0"}}

static const struct row sweep[] = {
    QUICK("keys EXISTS", STRINGS, "EXISTS " ANY),
    QUICK("keys TYPE", STRINGS, "TYPE " ANY),
    QUICK("keys EXPIRE, TTL", STRINGS, "EXPIRE " ANY " 1000\nTTL " ANY),
    QUICK("keys SET, RENAME, DEL", STRINGS, "SET a:<i> 1\nRENAME a:<i> b:<i>\nDEL b:<i>"),
    QUICK("keys RANDOMKEY", STRINGS, "RANDOMKEY"),
    QUICK("keys DBSIZE", STRINGS, "DBSIZE"),
    QUICK("keys SCAN of 100", STRINGS, "SCAN 0 COUNT 100"),
    HEAVY("keys KEYS", STRINGS, "KEYS item:123*"),
    QUICK("keys COPY of a small hash", SMALL_HASHES, "COPY " SMALL " copy REPLACE"),
    HEAVY("keys COPY of a large hash", LARGE_HASH, "COPY large copy REPLACE"),
    QUICK("keys MULTI, INCR, INCR, EXEC", STRINGS, "MULTI\nINCR " ANY "\nINCR " ANY "\nEXEC"),
    QUICK("keys PING", NOTHING, "PING"),

    QUICK("string INCR", STRINGS, "INCR " ANY),
    QUICK("string INCRBYFLOAT", STRINGS, "INCRBYFLOAT " ANY " 0.5"),
    QUICK("string SET with EX", STRINGS, "SET " ANY " value EX 1000"),
    QUICK("string MGET of 10", STRINGS, "MGET <*10>" ANY " <*>"),
    QUICK("string MSET of 10", STRINGS, "MSET <*10>" ANY " value <*>"),
    QUICK("string APPEND", NOTHING, "APPEND " SMALL " 0123456789"),
    QUICK("string GET of 4 KB", TEXTS, "GET " SMALL),
    QUICK("string SET of 4 KB", TEXTS, "SET " SMALL " <r10:4096>"),
    QUICK("string GETRANGE, SETRANGE", TEXTS, "GETRANGE " SMALL " 9 99\nSETRANGE " SMALL " 50 new"),
    HEAVY("string GET of 1 MB", BITMAPS, "GET large"),
    HEAVY("string LCS of 4 KB", TEXTS, "LCS small:1 small:2 LEN"),

    QUICK("hash small HGET", SMALL_HASHES, "HGET " SMALL " " ITEM),
    QUICK("hash small HSET", SMALL_HASHES, "HSET " SMALL " " ITEM " <r100000>"),
    QUICK("hash small HINCRBY", SMALL_HASHES, "HINCRBY " SMALL " " ITEM " 1"),
    QUICK("hash small HMGET of 4", SMALL_HASHES, "HMGET " SMALL " <*4>" ITEM " <*>"),
    QUICK("hash small HGETALL", SMALL_HASHES, "HGETALL " SMALL),
    QUICK("hash small HSET, HDEL", SMALL_HASHES, "HSET small:<i%1000> a 1\nHDEL small:<i%1000> a"),
    QUICK("hash small create, DEL", NOTHING, "HSET new name a email b age 3 city d\nDEL new"),
    QUICK("hash small HEXPIRE", SMALL_HASHES, "HEXPIRE " SMALL " 1000 FIELDS 1 " ITEM),
    QUICK("hash large HGET", LARGE_HASH, "HGET large " ANY),
    QUICK("hash large HSET", LARGE_HASH, "HSET large " ANY " <r100000>"),
    QUICK("hash large HEXPIRE", LARGE_HASH, "HEXPIRE large 1000 FIELDS 1 " ANY),
    QUICK("hash large HRANDFIELD of 10", LARGE_HASH, "HRANDFIELD large 10"),
    QUICK("hash large HSCAN of 100", LARGE_HASH, "HSCAN large 0 COUNT 100"),
    HEAVY("hash large HGETALL", LARGE_HASH, "HGETALL large"),

    QUICK("list small RPUSH, LPOP", SMALL_LISTS, "RPUSH small:<i%1000> job\nLPOP small:<i%1000>"),
    QUICK("list small LPUSH, LTRIM", SMALL_LISTS, "LPUSH small:<i%99> new\nLTRIM small:<i%99> 0 15"),
    QUICK("list small LRANGE", SMALL_LISTS, "LRANGE " SMALL " 0 -1"),
    QUICK("list small LSET", SMALL_LISTS, "LSET " SMALL " <r16> " ITEM),
    QUICK("list large RPUSH, LPOP", LARGE_LIST, "RPUSH large job:<i>\nLPOP large"),
    QUICK("list large LMOVE", LARGE_LIST, "LMOVE large large LEFT RIGHT"),
    QUICK("list large LINDEX", LARGE_LIST, "LINDEX large <r50000>"),
    QUICK("list large LSET", LARGE_LIST, "LSET large <r50000> " ANY),
    QUICK("list large LRANGE of 100", LARGE_LIST, "LRANGE large 25000 25099"),
    HEAVY("list large LPOS", LARGE_LIST, "LPOS large item:25000"),
    HEAVY("list large LINSERT, LREM", LARGE_LIST, "LINSERT large AFTER item:25000 a\nLREM large 1 a"),

    QUICK("set small SISMEMBER", SMALL_SETS, "SISMEMBER " SMALL " " ITEM),
    QUICK("set small SADD, SREM", SMALL_SETS, "SADD small:<i%1000> a\nSREM small:<i%1000> a"),
    QUICK("set small SMEMBERS", SMALL_SETS, "SMEMBERS " SMALL),
    QUICK("set small SINTER", SMALL_SETS, "SINTER " SMALL " " SMALL),
    QUICK("set small SUNION", SMALL_SETS, "SUNION " SMALL " " SMALL),
    QUICK("set small integers SADD, SREM", SMALL_INTEGERS, "SADD small:<i%99> 77\nSREM small:<i%99> 77"),
    QUICK("set small integers SMEMBERS", SMALL_INTEGERS, "SMEMBERS " SMALL),
    QUICK("set large SISMEMBER", LARGE_SETS, "SISMEMBER large " ANY),
    QUICK("set large SADD, SPOP", LARGE_SETS, "SADD large new:<i>\nSPOP large"),
    QUICK("set large SRANDMEMBER of 10", LARGE_SETS, "SRANDMEMBER large 10"),
    HEAVY("set large SMEMBERS", LARGE_SETS, "SMEMBERS large"),
    HEAVY("set large SINTER", LARGE_SETS, "SINTER large other"),
    HEAVY("set large SUNIONSTORE", LARGE_SETS, "SUNIONSTORE result large other"),
    HEAVY("set large SDIFFSTORE", LARGE_SETS, "SDIFFSTORE result large other"),
    QUICK("set large integers SISMEMBER", LARGE_INTEGERS, "SISMEMBER large <r1000000>"),
    QUICK("set large integers SADD, SPOP", LARGE_INTEGERS, "SADD large 1<i:7>\nSPOP large"),
    HEAVY("set large integers SUNIONSTORE", LARGE_INTEGERS, "SUNIONSTORE result large other"),

    QUICK("zset small ZADD", SMALL_ZSETS, "ZADD " SMALL " <r1000> " ITEM),
    QUICK("zset small ZSCORE", SMALL_ZSETS, "ZSCORE " SMALL " " ITEM),
    QUICK("zset small ZRANK", SMALL_ZSETS, "ZRANK " SMALL " " ITEM),
    QUICK("zset small ZRANGE", SMALL_ZSETS, "ZRANGE " SMALL " 0 -1 WITHSCORES"),
    QUICK("zset small ZUNION", SMALL_ZSETS, "ZUNION 2 " SMALL " " SMALL),
    QUICK("zset large ZADD", LARGE_ZSETS, "ZADD large <r50000> " ANY),
    QUICK("zset large ZSCORE", LARGE_ZSETS, "ZSCORE large " ANY),
    QUICK("zset large ZCOUNT", LARGE_ZSETS, "ZCOUNT large <r25000> 4<r10000:4>"),
    QUICK("zset large ZADD, ZPOPMIN", LARGE_ZSETS, "ZADD large <i> new:<i>\nZPOPMIN large"),
    QUICK("zset large ZADD, ZREMRANGEBYRANK", LARGE_ZSETS,
          "ZADD large <i> new:<i>\nZREMRANGEBYRANK large 0 0"),
    QUICK("zset large 10 by score", LARGE_ZSETS, "ZRANGE large <r40000> +inf BYSCORE LIMIT 0 10"),
    QUICK("zset large 10 by name", NAMES, "ZRANGE large [item:<r999> + BYLEX LIMIT 0 10"),
    QUICK("zset large ZRANDMEMBER of 10", LARGE_ZSETS, "ZRANDMEMBER large 10"),
    HEAVY("zset large ZRANGE", LARGE_ZSETS, "ZRANGE large 0 -1 WITHSCORES"),
    HEAVY("zset large ZUNIONSTORE", LARGE_ZSETS, "ZUNIONSTORE result 2 large other"),
    HEAVY("zset large ZINTERSTORE", LARGE_ZSETS, "ZINTERSTORE result 2 large other"),

    QUICK("sort small", NUMBERS, "SORT " SMALL),
    HEAVY("sort 5,000 numbers", NUMBERS, "SORT large"),
    HEAVY("sort 5,000 names, the first 10", NUMBERS, "SORT large ALPHA LIMIT 0 10"),

    QUICK("bitmap small SETBIT", NOTHING, "SETBIT " SMALL " <r1000> <r2>"),
    QUICK("bitmap sparse SETBIT", NOTHING, "SETBIT large <r100000000> <r2>"),
    QUICK("bitmap large GETBIT", BITMAPS, "GETBIT large <r8000000>"),
    QUICK("bitmap large BITFIELD", BITMAPS, "BITFIELD large INCRBY u8 #<r1000000> 1"),
    QUICK("bitmap BITCOUNT of 4 KB", TEXTS, "BITCOUNT " SMALL),
    QUICK("bitmap BITPOS", TEXTS, "BITPOS " SMALL " 1 100"),
    HEAVY("bitmap BITCOUNT of 1 MB", BITMAPS, "BITCOUNT large"),
    HEAVY("bitmap BITOP XOR of 1 MB", BITMAPS, "BITOP XOR result large other"),

    QUICK("hll small PFADD", SKETCHES, "PFADD " SMALL " " ITEM),
    QUICK("hll large PFADD", SKETCHES, "PFADD large new:<i>"),
    QUICK("hll PFCOUNT", SKETCHES, "PFCOUNT large"),
    QUICK("hll PFCOUNT of two", SKETCHES, "PFCOUNT large other"),
    QUICK("hll PFMERGE", SKETCHES, "PFMERGE result large other"),

    QUICK("geo GEOADD", PLACES, "GEOADD large " POINT " " ANY),
    QUICK("geo GEOPOS, GEODIST", PLACES, "GEOPOS large " ANY "\nGEODIST large " ANY " " ANY),
    QUICK("geo GEOSEARCH within 5 km", PLACES, "GEOSEARCH large FROMMEMBER " ANY " BYRADIUS 5 km"),
    HEAVY("geo GEOSEARCH in a wide box", PLACES,
          "GEOSEARCH large FROMLONLAT 11.5 41.5 BYBOX 100 100 km ASC WITHDIST"),

    QUICK("stream XADD", NOTHING, "XADD large * sensor <r1000> reading <i>"),
    QUICK("stream XADD with MAXLEN", NOTHING, "XADD " SMALL " MAXLEN 16 * sensor <r1000>"),
    QUICK("stream XRANGE of 10", STREAM, "XRANGE large 1<r40000:5> + COUNT 10"),
    QUICK("stream XREVRANGE of 10", STREAM, "XREVRANGE large + - COUNT 10"),
    QUICK("stream XREAD of 100", STREAM, "XREAD COUNT 100 STREAMS large 1<r40000:5>"),
    {"stream XADD, XREADGROUP, XACK", compare_speed, 1, {{1, "XGROUP CREATE jobs g 0 MKSTREAM"}},
     {"XADD jobs 1-<i> job <i>\nXREADGROUP GROUP g c COUNT 1 STREAMS jobs >\nXACK jobs g 1-<i>"},
     BRIEFLY, .connections = 1},

    QUICK("script EVAL of a GET", STRINGS, "EVAL 'return redis.call(\"GET\", KEYS[1])' 1 " ANY),
};
// clang-format on
REGISTER_ROWS(sweep);
