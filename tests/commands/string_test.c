#include "tests/support/session.h"

static void a_string_reads_back_as_it_was_written_in_any_encoding(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k 12", "+OK");
    assert_reply(session, "OBJECT ENCODING k", "\"int\"");
    assert_reply(session, "SET k 012", "+OK");
    assert_reply(session, "OBJECT ENCODING k", "\"embstr\"");
    assert_reply(session, "APPEND k \"\\x00x\"", "5");
    assert_reply(session, "OBJECT ENCODING k", "\"raw\"");
    assert_reply(session, "GETSET k \"\"", "\"012\\x00x\"");
    assert_reply(session, "GET k", "\"\"");
    assert_reply(session, "MGET k absent", "[\"\", nil]");
    assert_reply(session, "GETDEL k", "\"\"");
    assert_reply(session, "GET k", "nil");
}

static void set_obeys_its_conditions(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k a XX", "nil");
    assert_reply(session, "SET k a NX GET", "nil");
    assert_reply(session, "SET k b NX GET", "\"a\"");
    assert_reply(session, "SET k b IFEQ z", "nil");
    assert_reply(session, "SET k b IFEQ a", "+OK");
    assert_reply(session, "SET k c IFNE b", "nil");
    assert_reply(session, "SET new c IFNE b", "+OK");
    assert_reply(session, "SET k hello", "+OK");
    assert_reply(session, "DIGEST k", "\"9555e8555c62dcfd\"");
    assert_reply(session, "SET k x IFDNE 9555e8555c62dcfd", "nil");
    assert_reply(session, "SET k x IFDEQ 9555", "-ERR must be exactly 16 hexadecimal characters");
    assert_reply(session, "SET k x IFDEQ 9555E8555C62DCFD", "+OK");
    assert_reply(session, "SET k y NX XX", "-ERR syntax error");
    assert_reply(session, "SETNX k y", "0");
    assert_reply(session, "DELEX k IFEQ y", "0");
    assert_reply(session, "DELEX k IFEQ x", "1");
    assert_reply(session, "RPUSH list a", "1");
    assert_reply(session, "SET list x GET",
                 "-WRONGTYPE Operation against a key holding the wrong kind of value");
    assert_reply(session, "DELEX list IFEQ a",
                 "-ERR Key should be of string type if conditions are specified");
    assert_reply(session, "SET list x", "+OK");
}

static void writes_keep_or_clear_the_deadline_as_redis_does(void **state) {
    struct session *session = *state;
    assert_reply(session, "SETEX k 100 1", "+OK");
    assert_reply(session, "INCR k", "2");
    assert_reply(session, "APPEND k 0", "2");
    assert_reply(session, "SET k 3 KEEPTTL", "+OK");
    assert_reply(session, "TTL k", "100");
    assert_reply(session, "SET k 4", "+OK");
    assert_reply(session, "TTL k", "-1");
    assert_reply(session, "GETEX k PX 5000", "\"4\"");
    assert_reply(session, "TTL k", "5");
    assert_reply(session, "GETEX k PERSIST", "\"4\"");
    assert_reply(session, "TTL k", "-1");
    assert_reply(session, "SET k 5 EX 0", "-ERR invalid expire time in 'set' command");
    assert_reply(session, "SET k 5 EXAT 1", "+OK");
    assert_reply(session, "EXISTS k", "0");
    assert_reply(session, "PSETEX k 10 v", "+OK");
    session->clock.now += 11;
    assert_reply(session, "GET k", "nil");
}

static void several_keys_are_set_together_or_not_at_all(void **state) {
    struct session *session = *state;
    assert_reply(session, "MSET a 1 b 2 a 3", "+OK");
    assert_reply(session, "MSET a 1 b", "-ERR wrong number of arguments for 'mset' command");
    assert_reply(session, "MSETNX c 1 b 1", "0");
    assert_reply(session, "MSETEX 2 b 9 c 9 XX", "0");
    assert_reply(session, "MGET a b c", "[\"3\", \"2\", nil]");
    assert_reply(session, "MSETEX 2 c 9 d 9 NX EX 50", "1");
    assert_reply(session, "TTL d", "50");
    assert_reply(session, "MSETEX 2 a 1", "-ERR wrong number of key-value pairs");
}

static void counters_refuse_what_is_not_a_number_and_what_would_overflow(void **state) {
    struct session *session = *state;
    assert_reply(session, "INCRBY n 9223372036854775806", "9223372036854775806");
    assert_reply(session, "INCR n", "9223372036854775807");
    assert_reply(session, "INCR n", "-ERR increment or decrement would overflow");
    assert_reply(session, "DECRBY n -9223372036854775808", "-ERR decrement would overflow");
    assert_reply(session, "DECRBY n 9223372036854775797", "10");
    assert_reply(session, "DECR n", "9");
    assert_reply(session, "INCRBYFLOAT n 1.5", "\"10.5\"");
    assert_reply(session, "INCR n", "-ERR value is not an integer or out of range");
    assert_reply(session, "INCRBYFLOAT n inf", "-ERR increment would produce NaN or Infinity");
    assert_reply(session, "INCRBYFLOAT n abc", "-ERR value is not a valid float");
    assert_reply(session, "INCRBYFLOAT n -0.5", "\"10\"");
}

static void increx_stays_within_its_bounds(void **state) {
    struct session *session = *state;
    assert_reply(session, "INCREX n BYINT 5 UBOUND 3 EX 100", "[0, 0]");
    assert_reply(session, "EXISTS n", "0");
    assert_reply(session, "INCREX n BYINT 5 UBOUND 3 SATURATE EX 100", "[3, 3]");
    assert_reply(session, "INCREX n EX 200 ENX", "[4, 1]");
    assert_reply(session, "TTL n", "100");
    assert_reply(session, "INCREX n BYINT 9223372036854775807", "[4, 0]");
    assert_reply(session, "INCREX n BYFLOAT -7.5 LBOUND -1.25 SATURATE PERSIST",
                 "[\"-1.25\", \"-5.25\"]");
    assert_reply(session, "TTL n", "-1");
    assert_reply(session, "INCREX n LBOUND 2 UBOUND 1", "-ERR LBOUND can't be greater than UBOUND");
    assert_reply(session, "INCREX n ENX", "-ERR ENX flag requires an expiration");
}

static void ranges_are_cut_to_fit_and_gaps_are_filled_with_zeros(void **state) {
    struct session *session = *state;
    assert_reply(session, "SETRANGE k 2 abc", "5");
    assert_reply(session, "GETRANGE k 1 -2", "\"\\x00ab\"");
    assert_reply(session, "SUBSTR k 3 100", "\"bc\"");
    assert_reply(session, "GETRANGE k -100 -200", "\"\"");
    assert_reply(session, "GETRANGE absent 0 -1", "\"\"");
    assert_reply(session, "SETRANGE absent 5 \"\"", "0");
    assert_reply(session, "EXISTS absent", "0");
    assert_reply(session, "SETRANGE k 536870912 x",
                 "-ERR string exceeds maximum allowed size (proto-max-bulk-len)");
    assert_reply(session, "STRLEN k", "5");
}

static void lcs_gives_the_text_or_its_length_or_its_places(void **state) {
    struct session *session = *state;
    assert_reply(session, "MSET a ohmytext b mynewtext", "+OK");
    assert_reply(session, "LCS a b", "\"mytext\"");
    assert_reply(session, "LCS b a LEN", "6");
    assert_reply(session, "LCS a b IDX",
                 "[\"matches\", [[[4, 7], [5, 8]], [[2, 3], [0, 1]]], \"len\", 6]");
    assert_reply(session, "LCS b a IDX MINMATCHLEN 4 WITHMATCHLEN",
                 "[\"matches\", [[[5, 8], [4, 7], 4]], \"len\", 6]");
    assert_reply(session, "LCS a absent", "\"\"");
    assert_reply(session, "SETRANGE a 20000 x", "20001");
    assert_reply(session, "LCS a a",
                 "-ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_string_reads_back_as_it_was_written_in_any_encoding),
        SESSION_TEST(set_obeys_its_conditions),
        SESSION_TEST(writes_keep_or_clear_the_deadline_as_redis_does),
        SESSION_TEST(several_keys_are_set_together_or_not_at_all),
        SESSION_TEST(counters_refuse_what_is_not_a_number_and_what_would_overflow),
        SESSION_TEST(increx_stays_within_its_bounds),
        SESSION_TEST(ranges_are_cut_to_fit_and_gaps_are_filled_with_zeros),
        SESSION_TEST(lcs_gives_the_text_or_its_length_or_its_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
