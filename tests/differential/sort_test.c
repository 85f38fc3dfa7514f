#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"item", "30:<0..9>|2:<-99..99>.5|word"},
    // A set has no order of its own to keep.
    {"ordered", "list<1..2>|zset|missing|other"},
    {"get", "GET ('#'|weight:*|hash:*->field|hash:*->absent|plain)"},
    {"options", "[LIMIT <-1..4> <-1..6>] [{$get}] [ASC|DESC]"},
    {NULL},
};

static const struct rule rules[] = {
    {"RPUSH list<1..2> {$item}|SADD set {$item}|ZADD zset {<1..5> $item}", EXACT, OFTEN | INTACT},
    {"RPUSH list2 {<0..999>}+|SADD set {<0..999>}+", EXACT, INTACT},
    {"SET weight:<0..9> $item|HSET hash:<0..9> field $item", EXACT, OFTEN},
    {"(SORT|SORT_RO) ($ordered|set) $options [ALPHA]", EXACT, INTACT},
    {"SORT ($ordered|set) [BY (weight:*|hash:*->field)] $options [STORE result]", EXACT, INTACT},
    {"SORT $ordered BY nosort $options [STORE result]"},
    {"SORT set BY nosort STORE result", EXACT, INTACT},
    {"SORT_RO $ordered [LIMIT $index $index] [STORE result]"},
    {"DEL ($ordered|set)"},
    {NULL},
};

static void sorting_behaves_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorting_behaves_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
