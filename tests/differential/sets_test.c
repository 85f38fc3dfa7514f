#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"number", "8:<0..999>|<-70000..70000>"},
    {NULL},
};

static const struct rule rules[] = {
    {"SADD $key {$member}", EXACT, OFTEN},
    {"SADD $key {$int}", EXACT, OFTEN},
    {"SADD $key {$number}+"},
    {"SADD $key {m<0..999>}+"},
    {"(SREM|SMISMEMBER) $key {$member|$number}"},
    {"SREM $key {$number}+|SREM $key {m<0..999>}+"},
    {"SISMEMBER $key $member"},
    {"SCARD $key"},
    {"SMEMBERS $key", UNORDERED},
    {"SMOVE $key $key $member"},
    {"SPOP $key [$count]", SAMPLED},
    {"SRANDMEMBER $key [$count|<-9..-1>]", SAMPLED},
    {"(SINTER|SUNION|SDIFF) {$key}", UNORDERED},
    {"(SINTERSTORE|SUNIONSTORE|SDIFFSTORE) $key {$key}"},
    {"SINTERCARD # {$key} [LIMIT $count]"},
    {"SSCAN $key 0 [MATCH $glob] [COUNT $count]", SCANNED},
    {"COPY $key $key REPLACE|DEL $key|EXPIREAT $key $at", EXACT, INTACT},
    {NULL},
};

static void sets_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sets_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
