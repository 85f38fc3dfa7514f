#include "tests/support/session.h"

static void elements_sort_as_numbers_unless_alpha_is_given(void **state) {
    struct session *session = *state;
    assert_reply(session, "RPUSH k 10 9 -1.5 100", "4");
    assert_reply(session, "SORT k", "[\"-1.5\", \"9\", \"10\", \"100\"]");
    assert_reply(session, "SORT_RO k ALPHA DESC LIMIT 1 2", "[\"100\", \"10\"]");
    assert_reply(session, "SORT k BY nosort DESC LIMIT 0 2", "[\"100\", \"-1.5\"]");
    assert_reply(session, "SORT absent", "[]");
    assert_reply(session, "RPUSH k x", "5");
    assert_reply(session, "SORT k", "-ERR One or more scores can't be converted into double");
    assert_reply(session, "SORT_RO k STORE other", "-ERR syntax error");
}

static void patterns_weigh_and_fetch_by_strings_and_by_hash_fields(void **state) {
    struct session *session = *state;
    assert_reply(session, "SADD ids 1 2 3", "3");
    assert_reply(session, "MSET weight:1 30 weight:2 10", "+OK");
    assert_reply(session, "HSET user:1 name ana", "1");
    assert_reply(session, "HSET user:2 name ben", "1");
    assert_reply(session, "SORT ids BY weight:* GET # GET user:*->name",
                 "[\"3\", nil, \"2\", \"ben\", \"1\", \"ana\"]");
    assert_reply(session, "SORT ids BY user:*->name ALPHA DESC", "[\"2\", \"1\", \"3\"]");
    assert_reply(session, "ZADD ranks 1 3 2 1 3 2", "3");
    assert_reply(session, "SORT ranks BY nosort DESC LIMIT 1 5", "[\"1\", \"3\"]");
}

static void a_stored_result_replaces_the_key_and_does_not_depend_on_table_order(void **state) {
    struct session *session = *state;
    assert_reply(session, "SADD k pear fig apple", "3");
    assert_reply(session, "SET out old EX 100", "+OK");
    assert_reply(session, "SORT k BY nosort GET # GET absent:* STORE out", "6");
    assert_reply(session, "LRANGE out 0 -1", "[\"apple\", \"\", \"fig\", \"\", \"pear\", \"\"]");
    assert_reply(session, "TTL out", "-1");
    assert_reply(session, "SORT absent STORE out", "0");
    assert_reply(session, "EXISTS out", "0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(elements_sort_as_numbers_unless_alpha_is_given),
        SESSION_TEST(patterns_weigh_and_fetch_by_strings_and_by_hash_fields),
        SESSION_TEST(a_stored_result_replaces_the_key_and_does_not_depend_on_table_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
