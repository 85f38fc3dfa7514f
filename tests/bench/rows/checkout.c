// What it costs to be able to roll back. large_key.c measures a rollback itself.
#include "tests/bench/row.h"

// clang-format off
#define POST(path, body) "{\"method\":\"POST\",\"path\":\"" path "\",\"body\":" body "}"
#define ATOMIC(items) "POST /batch {\"atomic\":true,\"requests\":[" items "]}"
#define CHECKOUT                                                                                   \
    POST("/hash/stock/incr", "{\"field\":\"item:<r1000>\",\"by\":-1,\"min\":0}") ","               \
    POST("/string/wallet:<r1000>/incr", "{\"by\":-450,\"min\":0}") ","                             \
    POST("/stream/orders", "{\"fields\":{\"cents\":450},\"max_len\":1000}")
#define SHOP {{1000, "HSET stock item:<i> 1000000000\nSET wallet:<i> 1000000000000"}}
#define CHECKOUT_SCRIPT                                                                            \
    "EVAL 'if 1 > redis.call(\"hget\",KEYS[1],ARGV[1])+0 or 450 > redis.call(\"get\",KEYS[2])+0 "  \
    "then return false end redis.call(\"hincrby\",KEYS[1],ARGV[1],-1) "                            \
    "redis.call(\"decrby\",KEYS[2],450) "                                                          \
    "return redis.call(\"xadd\",KEYS[3],\"maxlen\",1000,\"*\",\"cents\",450)' "                    \
    "3 stock wallet:<r1000> orders item:<r1000>"

static const struct row checkout[] = {
    {"a checkout, against a script in Redis", compare_speed, 0.5, SHOP,
     {ATOMIC(CHECKOUT), "\"failed\":0"}, REDIS, {CHECKOUT_SCRIPT}, .connections = 64, .depth = 1,
     .seconds = 1},
};
// clang-format on
REGISTER_ROWS(checkout);
