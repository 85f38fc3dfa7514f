#include "commands/call.h"
#include "tests/support/session.h"

#define WRONG_TYPE "-" TEXT_WRONG_TYPE

static void fields_are_set_read_and_deleted(void **state) {
    struct session *s = *state;
    assert_reply(s, "HSET h a 1 b 22 a 3", "2");
    assert_reply(s, "HMSET h c 4", "+OK");
    assert_reply(s, "HSETNX h c 5", "0");
    assert_reply(s, "HSETNX h d 5", "1");
    assert_reply(s, "HGET h a", "\"3\"");
    assert_reply(s, "HMGET h b x", "[\"22\", nil]");
    assert_reply(s, "HSTRLEN h b", "2");
    assert_reply(s, "HEXISTS h x", "0");
    assert_reply(s, "HLEN h", "4");
    assert_reply(s, "HDEL h c d x", "2");
    assert_reply(s, "HKEYS h", "[\"a\", \"b\"]");
    assert_reply(s, "HVALS h", "[\"3\", \"22\"]");
    assert_reply(s, "HGETALL h", "[\"a\", \"3\", \"b\", \"22\"]");
    assert_reply(s, "HGETDEL h FIELDS 3 a a b", "[\"3\", nil, \"22\"]");
    assert_reply(s, "EXISTS h", "0");
}

static void hashes_with_the_same_names_stay_independent(void **state) {
    struct session *s = *state;
    for (int i = 0; i < 4; i++)
        session_ask(s, "HSET user:%d name n%d age %d", i, i, i);
    assert_reply(s, "HSET user:1 name other", "0");
    assert_reply(s, "HSET user:2 city x", "1");
    assert_reply(s, "HDEL user:3 name", "1");
    assert_reply(s, "HGETALL user:0", "[\"name\", \"n0\", \"age\", \"0\"]");
    assert_reply(s, "HGETALL user:1", "[\"name\", \"other\", \"age\", \"1\"]");
    assert_reply(s, "HGETALL user:2", "[\"name\", \"n2\", \"age\", \"2\", \"city\", \"x\"]");
    assert_reply(s, "HGETALL user:3", "[\"age\", \"3\"]");
}

static void increments_refuse_what_they_cannot_add(void **state) {
    struct session *s = *state;
    assert_reply(s, "HINCRBY h n 9223372036854775807", "9223372036854775807");
    assert_reply(s, "HINCRBY h n 1", "-ERR increment or decrement would overflow");
    assert_reply(s, "HINCRBYFLOAT h f 10.5", "\"10.5\"");
    assert_reply(s, "HINCRBYFLOAT h f 0.1", "\"10.6\"");
    assert_reply(s, "HINCRBY h f 1", "-ERR hash value is not an integer");
    assert_reply(s, "HSET h word x", "1");
    assert_reply(s, "HINCRBYFLOAT h word 1", "-ERR hash value is not a float");
    assert_reply(s, "HINCRBYFLOAT absent f inf", "-ERR value is NaN or Infinity");
    assert_reply(s, "EXISTS absent", "0");
}

static void a_field_goes_after_its_deadline_and_the_key_with_the_last(void **state) {
    struct session *s = *state;
    assert_reply(s, "HSET h a 1 b 2", "2");
    assert_reply(s, "HPEXPIRE h 1200 FIELDS 2 a x", "[1, -2]");
    assert_reply(s, "OBJECT ENCODING h", "\"listpackex\"");
    assert_reply(s, "HTTL h FIELDS 3 a b x", "[2, -1, -2]");
    assert_reply(s, "HPTTL h FIELDS 1 a", "[1200]");
    assert_reply(s, "HEXPIRETIME h FIELDS 1 a", "[1800000002]");
    assert_reply(s, "HPEXPIRETIME h FIELDS 1 a", "[1800000001200]");
    s->clock.now += 1200;
    assert_reply(s, "HLEN h", "2");
    s->clock.now += 1;
    assert_reply(s, "HGETALL h", "[\"b\", \"2\"]");
    assert_reply(s, "HEXPIREAT h 1800000005 FIELDS 1 b", "[1]");
    s->clock.now += 5000;
    assert_reply(s, "EXISTS h", "0");
}

static void conditions_guard_a_deadline(void **state) {
    struct session *s = *state;
    assert_reply(s, "HSET h a 1 b 2", "2");
    assert_reply(s, "HEXPIRE h 100 XX FIELDS 1 a", "[0]");
    assert_reply(s, "HEXPIRE h 100 NX FIELDS 1 a", "[1]");
    assert_reply(s, "HEXPIRE h 200 GT FIELDS 2 a b", "[1, 0]");
    assert_reply(s, "HEXPIRE h 300 FIELDS 2 a b LT", "[0, 1]");
    assert_reply(s, "HPERSIST h FIELDS 3 a a x", "[1, -1, -2]");
    assert_reply(s, "HPEXPIREAT h 1 FIELDS 2 b b", "[2, -2]");
}

static void setting_a_field_clears_its_deadline_and_incrementing_keeps_it(void **state) {
    struct session *s = *state;
    assert_reply(s, "HSETEX h EX 100 FIELDS 4 a 1 b 1 c 1 d 1", "1");
    assert_reply(s, "HSET h a 2", "0");
    assert_reply(s, "HINCRBY h b 1", "2");
    assert_reply(s, "HINCRBYFLOAT h c 1", "\"2\"");
    assert_reply(s, "HSETEX h KEEPTTL FIELDS 2 d 2 e 2", "1");
    assert_reply(s, "HTTL h FIELDS 5 a b c d e", "[-1, 100, 100, 100, -1]");
}

static void hsetex_sets_all_of_its_fields_or_none(void **state) {
    struct session *s = *state;
    assert_reply(s, "HSETEX h FXX FIELDS 1 a 1", "0");
    assert_reply(s, "HSETEX h FNX FIELDS 1 a 1", "1");
    assert_reply(s, "HSETEX h FNX FIELDS 2 b 2 a 2", "0");
    assert_reply(s, "HGETALL h", "[\"a\", \"1\"]");
    assert_reply(s, "HSETEX h FXX EX 0 FIELDS 1 a 3", "1");
    assert_reply(s, "EXISTS h", "0");
}

static void hgetex_reads_and_then_changes_deadlines(void **state) {
    struct session *s = *state;
    assert_reply(s, "HSET h a 1 b 2", "2");
    assert_reply(s, "HGETEX h PX 500 FIELDS 3 a b x", "[\"1\", \"2\", nil]");
    assert_reply(s, "HGETEX h FIELDS 1 a", "[\"1\"]");
    assert_reply(s, "HGETEX h PERSIST FIELDS 1 b", "[\"2\"]");
    assert_reply(s, "HPTTL h FIELDS 2 a b", "[500, -1]");
    assert_reply(s, "HGETEX h EXAT 1 FIELDS 1 a", "[\"1\"]");
    assert_reply(s, "HKEYS h", "[\"b\"]");
}

static void hrandfield_and_hscan_give_values_on_request(void **state) {
    struct session *s = *state;
    assert_reply(s, "HSET h a 1", "1");
    assert_reply(s, "HRANDFIELD h", "\"a\"");
    assert_reply(s, "HRANDFIELD h -2 WITHVALUES", "[\"a\", \"1\", \"a\", \"1\"]");
    assert_reply(s, "HSET h b 2", "1");
    assert_reply(s, "HRANDFIELD h 5", "[\"a\", \"b\"]");
    assert_reply(s, "HSCAN h 0 MATCH b", "[\"0\", [\"b\", \"2\"]]");
    assert_reply(s, "HSCAN h 0 NOVALUES", "[\"0\", [\"a\", \"b\"]]");
}

static void bad_arguments_are_refused(void **state) {
    struct session *s = *state;
    assert_reply(s, "SET text x", "+OK");
    assert_reply(s, "HGET text a", WRONG_TYPE);
    assert_reply(s, "HSET h a 1 b", "-ERR wrong number of arguments for 'hset' command");
    assert_reply(s, "HRANDFIELD h 1 x", "-ERR syntax error");
    assert_reply(s, "HEXPIRE h -1 FIELDS 1 a", "-ERR invalid expire time, must be >= 0");
    assert_reply(s, "HPEXPIREAT h 70368744177664 FIELDS 1 a",
                 "-ERR invalid expire time in 'hpexpireat' command");
    assert_reply(s, "HEXPIRE h 1 FIELDS 2 a", "-ERR wrong number of arguments");
    assert_reply(s, "HEXPIRE h 1 FIELDS 1 a b", "-ERR unknown argument: b");
    assert_reply(s, "HEXPIRE h 1 NX XX FIELDS 1 a", "-ERR Multiple condition flags specified");
    assert_reply(s, "HTTL h FIELDS 2 a",
                 "-ERR The `numfields` parameter must match the number of arguments");
    assert_reply(s, "HGETEX h FIELDS 1 a EX", "-ERR missing expire time");
    assert_reply(s, "HSETEX h FNX FXX FIELDS 1 a 1",
                 "-ERR Only one of FXX or FNX arguments can be specified");
    assert_reply(s, "EXISTS h", "0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(fields_are_set_read_and_deleted),
        SESSION_TEST(hashes_with_the_same_names_stay_independent),
        SESSION_TEST(increments_refuse_what_they_cannot_add),
        SESSION_TEST(a_field_goes_after_its_deadline_and_the_key_with_the_last),
        SESSION_TEST(conditions_guard_a_deadline),
        SESSION_TEST(setting_a_field_clears_its_deadline_and_incrementing_keeps_it),
        SESSION_TEST(hsetex_sets_all_of_its_fields_or_none),
        SESSION_TEST(hgetex_reads_and_then_changes_deadlines),
        SESSION_TEST(hrandfield_and_hscan_give_values_on_request),
        SESSION_TEST(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
