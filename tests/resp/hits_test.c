#include "tests/support/nodes.h"
#include "tests/support/resp.h"

static void reads_count_hits_and_misses_and_writes_count_neither(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "SET a 1", "+OK");
    assert_resp(&test->a, "INCR a", "2");
    assert_resp(&test->a, "MGET a b c", "[\"2\", nil, nil]");
    assert_resp(&test->b, "HGET none f", "nil");
    assert_ok(test->http, "GET /string/a");
    assert_not_found(test->http, "GET /string/b");
    assert_int_equal(http_metric(test->http, "structd_keyspace_hits_total"), 2);
    assert_int_equal(http_metric(test->http, "structd_keyspace_misses_total"), 4);
    resp_send(&test->a, "INFO stats");
    struct slice info = resp_next(&test->a);
    assert_non_null(memmem(info.data, info.len, "keyspace_misses:4", strlen("keyspace_misses:4")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RESP_TEST(reads_count_hits_and_misses_and_writes_count_neither)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
