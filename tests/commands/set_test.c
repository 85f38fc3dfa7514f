#include "commands/call.h"
#include "tests/support/session.h"

#define WRONG_TYPE "-" TEXT_WRONG_TYPE

#define LARGE 1000

// Members from `prefix`0 to `prefix`999.
static void add_many(struct session *s, const char *key, const char *prefix) {
    for (int i = 0; i < LARGE; i++)
        session_ask(s, "SADD %s %s%d", key, prefix, i);
}

// Reads an array of such members, which have a prefix of one byte. Returns how many were new.
static size_t mark_members(struct reply_reader *reply, bool seen[LARGE]) {
    size_t added = 0;
    for (size_t count = reply_read_count(reply); count; count--) {
        int64_t number = -1;
        number_parse_integer(slice_skip(reply_read_bytes(reply), 1), &number);
        assert_in_range(number, 0, LARGE - 1);
        added += !seen[number];
        seen[number] = true;
    }
    return added;
}

static size_t count_distinct(struct reply_reader reply) {
    return mark_members(&reply, (bool[LARGE]){0});
}

static void members_are_added_found_and_removed(void **state) {
    struct session *s = *state;
    assert_reply(s, "SADD s a b a", "2");
    assert_reply(s, "SADD s b c", "1");
    assert_reply(s, "SCARD s", "3");
    assert_reply(s, "SISMEMBER s a", "1");
    assert_reply(s, "SMISMEMBER s c x", "[1, 0]");
    assert_reply(s, "SMEMBERS s", "[\"a\", \"b\", \"c\"]");
    assert_reply(s, "SREM s a x b c", "3");
    assert_reply(s, "EXISTS s", "0");
    assert_reply(s, "SMEMBERS s", "[]");
}

static void only_the_plain_spelling_of_an_integer_is_that_integer(void **state) {
    struct session *s = *state;
    assert_reply(s, "SADD s 7 -3", "2");
    assert_reply(s, "OBJECT ENCODING s", "\"intset\"");
    assert_reply(s, "SMISMEMBER s 07 +7 7.0 7", "[0, 0, 0, 1]");
    assert_reply(s, "SADD s 07 -0 9223372036854775808", "3");
    assert_reply(s, "OBJECT ENCODING s", "\"listpack\"");
    assert_reply(s, "SMEMBERS s", "[\"-3\", \"7\", \"07\", \"-0\", \"9223372036854775808\"]");
}

static void a_large_set_of_integers_stays_compact_until_a_word_joins_it(void **state) {
    struct session *s = *state;
    add_many(s, "s", "");
    assert_reply(s, "OBJECT ENCODING s", "\"intset\"");
    assert_reply(s, "SADD s word", "1");
    assert_reply(s, "OBJECT ENCODING s", "\"hashtable\"");
    assert_reply(s, "SMISMEMBER s 0 999 word 1000", "[1, 1, 1, 0]");
}

static void smove_checks_both_keys_before_it_moves(void **state) {
    struct session *s = *state;
    assert_reply(s, "SADD from a b", "2");
    assert_reply(s, "SET text x", "+OK");
    assert_reply(s, "SMOVE from text a", WRONG_TYPE);
    assert_reply(s, "SMOVE absent text a", "0");
    assert_reply(s, "SMOVE from from a", "1");
    assert_reply(s, "SMOVE from to x", "0");
    assert_reply(s, "EXISTS to", "0");
    assert_reply(s, "SMOVE from to a", "1");
    assert_reply(s, "SMOVE from to b", "1");
    assert_reply(s, "EXISTS from", "0");
    assert_reply(s, "SMEMBERS to", "[\"a\", \"b\"]");
}

static void sets_of_any_encodings_combine(void **state) {
    struct session *s = *state;
    assert_reply(s, "SADD a 1 2 3 4", "4");
    assert_reply(s, "SADD b 3 4 5", "3");
    assert_reply(s, "SADD c 4 1 x", "3");
    assert_reply(s, "SINTER a b", "[\"3\", \"4\"]");
    assert_reply(s, "SINTER a b c", "[\"4\"]");
    assert_reply(s, "SINTER a absent", "[]");
    assert_reply(s, "SUNION b a absent", "[\"1\", \"2\", \"3\", \"4\", \"5\"]");
    assert_reply(s, "SUNION b c", "[\"1\", \"3\", \"4\", \"5\", \"x\"]");
    assert_reply(s, "SDIFF a b", "[\"1\", \"2\"]");
    assert_reply(s, "SDIFF c a", "[\"x\"]");
    assert_reply(s, "SDIFF a a", "[]");
    add_many(s, "words", "m");
    assert_reply(s, "SUNIONSTORE all words a c", "1005");
    assert_reply(s, "SDIFF all words a", "[\"x\"]");
    assert_reply(s, "SDIFFSTORE rest all a a a a a a a a", "1001");
    assert_reply(s, "SINTERCARD 2 all words", "1000");
    assert_reply(s, "SINTERCARD 2 all words LIMIT 7", "7");
    assert_reply(s, "SINTERCARD 2 a b LIMIT 1", "1");
    assert_reply(s, "SINTERCARD 2 a b LIMIT 0", "2");
}

static void a_stored_result_replaces_its_key_and_its_deadline(void **state) {
    struct session *s = *state;
    assert_reply(s, "SADD a 1 2", "2");
    assert_reply(s, "SADD b 2 3", "2");
    assert_reply(s, "SET out text EX 100", "+OK");
    assert_reply(s, "SINTER absent out", WRONG_TYPE);
    assert_reply(s, "SUNIONSTORE out a b", "3");
    assert_reply(s, "TTL out", "-1");
    assert_reply(s, "SINTERSTORE a a b", "1");
    assert_reply(s, "SMEMBERS a", "[\"2\"]");
    assert_reply(s, "SDIFFSTORE out a b", "0");
    assert_reply(s, "EXISTS out", "0");
}

static void spop_takes_distinct_members(void **state) {
    struct session *s = *state;
    assert_reply(s, "SPOP s", "nil");
    assert_reply(s, "SPOP s 2", "[]");
    add_many(s, "s", "m");
    assert_reply(s, "SPOP s 0", "[]");
    assert_int_equal(count_distinct(session_ask(s, "SPOP s 400")), 400);
    assert_reply(s, "SCARD s", "600");
    assert_int_equal(count_distinct(session_ask(s, "SPOP s 9999")), 600);
    assert_reply(s, "SADD s last", "1");
    assert_reply(s, "SPOP s", "\"last\"");
    assert_reply(s, "EXISTS s", "0");
}

static void srandmember_repeats_only_for_a_negative_count(void **state) {
    struct session *s = *state;
    assert_reply(s, "SRANDMEMBER s", "nil");
    assert_reply(s, "SRANDMEMBER s -5", "[]");
    assert_reply(s, "SADD one 5", "1");
    assert_reply(s, "SRANDMEMBER one", "\"5\"");
    assert_reply(s, "SRANDMEMBER one 3", "[\"5\"]");
    assert_reply(s, "SRANDMEMBER one -3", "[\"5\", \"5\", \"5\"]");
    add_many(s, "s", "m");
    assert_int_equal(count_distinct(session_ask(s, "SRANDMEMBER s 120")), 120);
    assert_int_equal(count_distinct(session_ask(s, "SRANDMEMBER s 900")), 900);
    assert_in_range(count_distinct(session_ask(s, "SRANDMEMBER s -1000")), 550, 720);
}

static void sscan_walks_a_large_set_in_pages(void **state) {
    struct session *s = *state;
    add_many(s, "s", "m");
    bool seen[LARGE] = {0};
    size_t found = 0, pages = 0;
    struct slice cursor = SLICE("0");
    do {
        struct reply_reader reply =
            session_ask(s, "SSCAN s %.*s MATCH m1* COUNT 50", SLICE_ARGS(cursor));
        assert_int_equal(reply_read_count(&reply), 2);
        cursor = reply_read_bytes(&reply);
        found += mark_members(&reply, seen);
        pages++;
    } while (!slice_is(cursor, "0"));
    assert_int_equal(found, 111);
    assert_in_range(pages, 15, 21);
    assert_reply(s, "SSCAN absent 0", "[\"0\", []]");
}

static void bad_arguments_are_refused(void **state) {
    struct session *s = *state;
    assert_reply(s, "SADD s a", "1");
    assert_reply(s, "SPOP s -1", "-ERR value is out of range, must be positive");
    assert_reply(s, "SPOP s 1 2", "-ERR syntax error");
    assert_reply(s, "SRANDMEMBER s x", "-ERR value is not an integer or out of range");
    assert_reply(s, "SINTERCARD 0 s", "-ERR numkeys should be greater than 0");
    assert_reply(s, "SINTERCARD 2 s", "-ERR Number of keys can't be greater than number of args");
    assert_reply(s, "SINTERCARD 1 s LIMIT -1", "-ERR LIMIT can't be negative");
    assert_reply(s, "SSCAN s -1", "-ERR invalid cursor");
    assert_reply(s, "SSCAN s 18446744073709551616", "-ERR invalid cursor");
    assert_reply(s, "SSCAN s 0 COUNT 0", "-ERR syntax error");
    assert_reply(s, "SSCAN s 0 NOVALUES", "-ERR NOVALUES option can only be used in HSCAN");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(members_are_added_found_and_removed),
        SESSION_TEST(only_the_plain_spelling_of_an_integer_is_that_integer),
        SESSION_TEST(a_large_set_of_integers_stays_compact_until_a_word_joins_it),
        SESSION_TEST(smove_checks_both_keys_before_it_moves),
        SESSION_TEST(sets_of_any_encodings_combine),
        SESSION_TEST(a_stored_result_replaces_its_key_and_its_deadline),
        SESSION_TEST(spop_takes_distinct_members),
        SESSION_TEST(srandmember_repeats_only_for_a_negative_count),
        SESSION_TEST(sscan_walks_a_large_set_in_pages),
        SESSION_TEST(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
