// A blocked command goes on waiting when one of its keys takes another type.
#include "api/state/server.h"
#include "tests/support/resp.h"

static void block(struct resp_test *test, const char *line) {
    resp_send(&test->a, line);
    while (!server_waiters(test->http->server))
        sched_yield();
}

static void it_is_served_from_another_key(void **state) {
    static const char *const cases[][3] = {
        {"BLPOP changed q 0", "RPUSH q x", "[\"q\", \"x\"]"},
        {"BZPOPMIN changed z 0", "ZADD z 1 x", "[\"z\", \"x\", \"1\"]"},
        {"XREAD BLOCK 0 STREAMS changed s $ $", "XADD s 1-1 f x",
         "[[\"s\", [[\"1-1\", [\"f\", \"x\"]]]]]"},
    };
    struct resp_test *test = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        block(test, cases[i][0]);
        assert_resp(&test->b, "SET changed text", "+OK");
        resp_send(&test->b, cases[i][1]);
        resp_next(&test->b);
        assert_next(&test->a, cases[i][2]);
        assert_resp(&test->b, "DEL changed", "1");
    }
}

static void it_outlasts_a_list_that_was_replaced_at_once(void **state) {
    struct resp_test *test = *state;
    block(test, "BLMOVE q busy LEFT LEFT 0");
    assert_resp(&test->b,
                "EVAL \"redis.call('rpush', 'q', 'gone') redis.call('set', 'q', 'text')\" 0",
                "nil");
    assert_resp(&test->b, "BLPOP q 0",
                "-WRONGTYPE Operation against a key holding the wrong kind of value");
    assert_resp(&test->b, "DEL q", "1");
    assert_resp(&test->b, "RPUSH q x", "1");
    assert_next(&test->a, "\"x\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RESP_TEST(it_is_served_from_another_key),
        RESP_TEST(it_outlasts_a_list_that_was_replaced_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
