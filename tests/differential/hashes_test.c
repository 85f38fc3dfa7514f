#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"fields", "FIELDS # {$member}"},
    {"when", "NX|XX|GT|LT"},
    {NULL},
};

static const struct rule rules[] = {
    {"(HSET|HMSET) $key {$member $value}", EXACT, OFTEN},
    {"HSET $key {m<0..999> <0..99>}+"},
    {"HSET $key m0 $value m1 $value m2 $value"},
    {"HSETNX $key $member $value"},
    {"(HGET|HEXISTS|HSTRLEN) $key $member"},
    {"(HMGET|HDEL) $key {$member}"},
    {"HDEL $key {m<0..999>}+"},
    {"HLEN $key"},
    {"HGETALL $key", UNORDERED_PAIRS},
    {"(HKEYS|HVALS) $key", UNORDERED},
    {"HINCRBY $key $member $int"},
    {"HINCRBYFLOAT $key $member $float"},
    {"HRANDFIELD $key [($count|<-9..-1>) [WITHVALUES]]", SAMPLED},
    {"HSCAN $key 0 [MATCH $glob] [COUNT $count]", SCANNED},
    {"HSCAN $key 0 [MATCH $glob] NOVALUES", SCANNED, REDIS8},
    {"(HEXPIRE $key $seconds|HPEXPIRE $key $ms) [$when] $fields", EXACT, REDIS8},
    {"(HEXPIREAT $key $at|HPEXPIREAT $key $msat) [$when] $fields", EXACT, REDIS8},
    {"(HTTL|HPTTL|HEXPIRETIME|HPEXPIRETIME|HPERSIST|HGETDEL) $key $fields", EXACT, REDIS8},
    {"HPEXPIRETIME $key FIELDS 6 m0 m1 m2 m3 m4 m5", EXACT, REDIS8},
    {"HGETEX $key [$expiry|PERSIST] $fields", EXACT, REDIS8},
    {"HSETEX $key [FNX|FXX] [$expiry|KEEPTTL] FIELDS # {$member $value}", EXACT, REDIS8},
    {"COPY $key $key REPLACE|RENAME $key $key|DEL $key|EXPIREAT $key $at", EXACT, INTACT},
    {NULL},
};

static void hashes_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(hashes_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
