#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"side", "LEFT|RIGHT"},
    {NULL},
};

static const struct rule rules[] = {
    {"(LPUSH|RPUSH) $key {$value}", EXACT, OFTEN},
    {"(LPUSH|RPUSH) $key {$value}+"},
    {"(LPUSHX|RPUSHX) $key {$value}"},
    {"(LPOP|RPOP) $key [$count]"},
    {"LLEN $key"},
    {"LINDEX $key $index"},
    // Redis cuts this index down to 32 bits.
    {"LSET $key (3:<-6..6>|<-700..700>) $value", EXACT, INTACT},
    {"LRANGE $key $index $index"},
    {"LTRIM $key $index $index"},
    {"LREM $key <-3..3> $value"},
    {"LREM $key $index $value", EXACT, REDIS8},
    {"LINSERT $key (BEFORE|AFTER) $value $value"},
    {"LPOS $key $value [RANK <-3..3>] [COUNT $count] [MAXLEN $count]"},
    {"RPOPLPUSH $key $key|BRPOPLPUSH $key $key $timeout"},
    {"LMOVE $key $key $side $side|BLMOVE $key $key $side $side $timeout"},
    {"(LMPOP|BLMPOP $timeout) # {$key} $side [COUNT $count]"},
    {"(BLPOP|BRPOP) {$key} $timeout"},
    {"COPY $key $key REPLACE|DEL $key|EXPIREAT $key $at", EXACT, INTACT},
    {NULL},
};

static void lists_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lists_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
