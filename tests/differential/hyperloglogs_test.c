#include "tests/support/differential/differential.h"

static const struct rule rules[] = {
    {"PFADD $key [{$member}]", EXACT, OFTEN},
    {"PFADD $key {<0..1000000>}+", EXACT, OFTEN},
    {"PFCOUNT {$key}"},
    {"PFMERGE $key [{$key}]"},
    {"COPY $key $key REPLACE|DEL $key|EXPIREAT $key $at", EXACT, INTACT},
    {NULL},
};

static void hyperloglogs_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(hyperloglogs_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
