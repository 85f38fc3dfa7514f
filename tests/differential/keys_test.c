#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"type", "string|list|set|zset|hash|STRING"},
    {NULL},
};

static const struct rule rules[] = {
    {"SET $key $value|RPUSH $key {$value}|SADD $key {$member}|HSET $key {$member $value}|ZADD "
     "$key {<1..9> $member}",
     EXACT, OFTEN},
    {"RPUSH $key {$value}+|SADD $key {<0..999>}+|HSET $key {m<0..999> 1}+|ZADD $key {<1..99> "
     "m<0..999>}+"},
    {"XADD $key <1..99> field $value"},
    {"MSET {m<0..999> 1}+"},
    {"(DEL|UNLINK|EXISTS|TOUCH) {$key}"},
    {"(TYPE|PERSIST) $key"},
    {"EXPIRE $key $seconds [{NX|XX|GT|LT}]"},
    {"PEXPIRE $key $ms [NX|XX|GT|LT]"},
    {"EXPIREAT $key $at [NX|XX|GT|LT]"},
    {"PEXPIREAT $key $msat [NX|XX|GT|LT]"},
    {"(TTL|PTTL|EXPIRETIME|PEXPIRETIME) $key", TIMED},
    {"(RENAME|RENAMENX) $key $key"},
    {"COPY $key $key [DB 0] [REPLACE]", EXACT, INTACT},
    {"KEYS $glob", UNORDERED},
    {"SCAN 0 [MATCH $glob] [COUNT $count] [TYPE $type]", SCANNED},
    {"RANDOMKEY", SAMPLED},
    {"(OBJECT ENCODING|OBJECT REFCOUNT|MEMORY USAGE|DUMP) $key", OUTLINE, INTACT},
    {"PING [$value]|ECHO $value"},
    {"FLUSHDB [SYNC|ASYNC]|FLUSHALL [SYNC|ASYNC]"},
    {NULL},
};

static void keys_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
