#include "tests/support/session.h"

static void a_leaderboard_ranks_by_score_then_by_name(void **state) {
    assert_reply(*state, "ZADD z 3100 ana 2900 ben 3350 cy 3100 al", "4");
    assert_reply(*state, "ZINCRBY z 300 ben", "3200");
    assert_reply(*state, "ZREVRANGE z 0 2 WITHSCORES",
                 "[\"cy\", 3350, \"ben\", 3200, \"ana\", 3100]");
    assert_reply(*state, "ZRANK z ana", "1");
    assert_reply(*state, "ZREVRANK z ana WITHSCORE", "[2, 3100]");
    assert_reply(*state, "ZRANK z nobody", "nil");
    assert_reply(*state, "ZSCORE z cy", "3350");
    assert_reply(*state, "ZMSCORE z al nobody", "[3100, nil]");
    assert_reply(*state, "ZREM z ana ben cy nobody", "3");
    assert_reply(*state, "ZCARD z", "1");
    assert_reply(*state, "ZRANDMEMBER z -2 WITHSCORES", "[\"al\", 3100, \"al\", 3100]");
    assert_reply(*state, "ZSCAN z 0", "[\"0\", [\"al\", \"3100\"]]");
    assert_reply(*state, "ZREM z al", "1");
    assert_reply(*state, "EXISTS z", "0");
}

static void conditions_decide_what_zadd_changes(void **state) {
    assert_reply(*state, "ZADD z XX 1 a", "0");
    assert_reply(*state, "EXISTS z", "0");
    assert_reply(*state, "ZADD z 5 a 5 b", "2");
    assert_reply(*state, "ZADD z NX 9 a 1 c", "1");
    assert_reply(*state, "ZADD z GT CH 4 a 6 b 2 d", "2");
    assert_reply(*state, "ZADD z LT INCR 1 a", "nil");
    assert_reply(*state, "ZADD z LT INCR -0.5 a", "4.5");
    assert_reply(*state, "ZRANGE z 0 -1 WITHSCORES", "[\"c\", 1, \"d\", 2, \"a\", 4.5, \"b\", 6]");
}

static void a_refused_write_changes_nothing(void **state) {
    assert_reply(*state, "ZADD z inf a", "1");
    assert_reply(*state, "ZADD z 1 a nan b", "-ERR value is not a valid float");
    assert_reply(*state, "ZINCRBY z -inf a", "-ERR resulting score is not a number (NaN)");
    assert_reply(*state, "ZADD z NX XX 1 a",
                 "-ERR XX and NX options at the same time are not compatible");
    assert_reply(*state, "ZADD z 1 a 2", "-ERR syntax error");
    assert_reply(*state, "ZREMRANGEBYSCORE z 0 x", "-ERR min or max is not a float");
    assert_reply(*state, "ZRANGE z 0 -1 WITHSCORES", "[\"a\", inf]");
}

static void ranges_of_scores_have_open_ends_limits_and_directions(void **state) {
    assert_reply(*state, "ZADD z -inf a 1 b 2 c 2 d 3 e inf f", "6");
    assert_reply(*state, "ZRANGEBYSCORE z (1 3", "[\"c\", \"d\", \"e\"]");
    assert_reply(*state, "ZREVRANGEBYSCORE z (3 -inf LIMIT 1 2", "[\"c\", \"b\"]");
    assert_reply(*state, "ZRANGE z 2 +inf BYSCORE LIMIT 3 -1", "[\"f\"]");
    assert_reply(*state, "ZRANGE z 2 +inf BYSCORE LIMIT -1 5", "[]");
    assert_reply(*state, "ZRANGE z -2 9223372036854775807 REV", "[\"b\", \"a\"]");
    assert_reply(*state, "ZCOUNT z (-inf (inf", "4");
    assert_reply(*state, "ZCOUNT z 3 1", "0");
    assert_reply(*state, "ZREMRANGEBYSCORE z 2 2", "2");
    assert_reply(*state, "ZREMRANGEBYRANK z -1 -1", "1");
    assert_reply(*state, "EXPIRE z 100", "1");
    assert_reply(*state, "ZRANGESTORE z z 0 1 REV", "2");
    assert_reply(*state, "ZRANGE z 0 -1", "[\"b\", \"e\"]");
    assert_reply(*state, "TTL z", "-1");
    assert_reply(*state, "ZRANGESTORE z missing 0 -1", "0");
    assert_reply(*state, "EXISTS z", "0");
}

static void equal_scores_give_ranges_of_members(void **state) {
    for (int number = 13000; number < 14000; number++)
        session_ask(*state, "ZADD phones 0 %d", number);
    assert_reply(*state, "OBJECT ENCODING phones", "\"btree\"");
    assert_reply(*state, "ZLEXCOUNT phones [132 (133", "100");
    assert_reply(*state, "ZRANGEBYLEX phones (13200 + LIMIT 0 2", "[\"13201\", \"13202\"]");
    assert_reply(*state, "ZREVRANGEBYLEX phones [13001 -", "[\"13001\", \"13000\"]");
    assert_reply(*state, "ZRANGE phones + - BYLEX", "[]");
    assert_reply(*state, "ZLEXCOUNT phones 132 +", "-ERR min or max not valid string range item");
    assert_reply(*state, "ZREMRANGEBYLEX phones (13000 (13999", "998");
    assert_reply(*state, "ZRANGE phones 0 -1", "[\"13000\", \"13999\"]");
}

static void pops_take_from_either_end_of_the_first_set_that_has_members(void **state) {
    assert_reply(*state, "ZADD z 1 a 2 b 3 c 4 d 5 e 6 f 7 g 8 h", "8");
    assert_reply(*state, "ZPOPMIN z", "[\"a\", 1]");
    assert_reply(*state, "ZPOPMAX z 2", "[\"h\", 8, \"g\", 7]");
    assert_reply(*state, "ZPOPMAX z 0", "[]");
    assert_reply(*state, "BZPOPMIN missing z 0", "[\"z\", \"b\", 2]");
    assert_reply(*state, "BZPOPMAX z 0", "[\"z\", \"f\", 6]");
    assert_reply(*state, "ZMPOP 2 missing z MAX", "[\"z\", [[\"e\", 5]]]");
    assert_reply(*state, "BZMPOP 0 1 z MIN COUNT 9", "[\"z\", [[\"c\", 3], [\"d\", 4]]]");
    assert_reply(*state, "ZMPOP 1 z MIN", "nil");
    assert_reply(*state, "BZPOPMIN z -1", "-ERR timeout is negative");
}

static void note_wake(struct waiter *waiter) {
    function_called();
}

static void a_blocked_pop_is_woken_by_a_new_member(void **state) {
    struct session *session = *state;
    struct arena arena = {0};
    struct unit unit = {.arena = &arena, .may_wait = true};
    struct waiter waiter = {.wake = note_wake};
    struct step *pop = UNIT_ADD(&unit, "BZPOPMIN", SLICE("other"), SLICE("z"), SLICE("1.5"));
    assert_false(engine_run(session->worker, &unit, &waiter));
    assert_int_equal(unit.wait_ms, 1500);
    expect_function_call(note_wake);
    assert_reply(session, "ZADD z 2 b 1 a", "2");
    assert_true(engine_run(session->worker, &unit, &waiter));
    assert_slice_is(session_describe(session, step_reply(&unit, pop)), "[\"z\", \"a\", 1]");
    engine_stop_waiting(session->worker, &waiter);
    reply_free(&unit.reply);
    arena_free(&arena);
}

static void algebra_weighs_scores_and_takes_plain_sets(void **state) {
    assert_reply(*state, "ZADD a 1 x 2 y 3 7", "3");
    assert_reply(*state, "ZADD b 5 y inf w", "2");
    assert_reply(*state, "SADD s 7 8", "2");
    assert_reply(*state, "ZUNION 3 a b s WEIGHTS 2 0 10 WITHSCORES",
                 "[\"w\", 0, \"x\", 2, \"y\", 4, \"8\", 10, \"7\", 16]");
    assert_reply(*state, "ZUNION 2 a s AGGREGATE COUNT WITHSCORES",
                 "[\"8\", 1, \"x\", 1, \"y\", 1, \"7\", 2]");
    assert_reply(*state, "ZINTER 2 a b AGGREGATE MAX WITHSCORES", "[\"y\", 5]");
    assert_reply(*state, "ZINTER 2 a missing", "[]");
    assert_reply(*state, "ZINTERCARD 2 a a LIMIT 2", "2");
    assert_reply(*state, "ZDIFF 2 a s WITHSCORES", "[\"x\", 1, \"y\", 2]");
    assert_reply(*state, "ZDIFF 6 a s b no no no", "[\"x\"]");
    assert_reply(*state, "ZDIFFSTORE d 2 s a", "1");
    assert_reply(*state, "ZUNIONSTORE s 2 s d", "2");
    assert_reply(*state, "ZINTERSTORE a 2 a s AGGREGATE MIN", "1");
    assert_reply(*state, "ZRANGE a 0 -1 WITHSCORES", "[\"7\", 1]");
    assert_reply(*state, "ZUNION 0 a", "-ERR at least 1 input key is needed for 'zunion' command");
    assert_reply(*state, "ZUNION 2 a", "-ERR syntax error");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_leaderboard_ranks_by_score_then_by_name),
        SESSION_TEST(conditions_decide_what_zadd_changes),
        SESSION_TEST(a_refused_write_changes_nothing),
        SESSION_TEST(ranges_of_scores_have_open_ends_limits_and_directions),
        SESSION_TEST(equal_scores_give_ranges_of_members),
        SESSION_TEST(pops_take_from_either_end_of_the_first_set_that_has_members),
        SESSION_TEST(a_blocked_pop_is_woken_by_a_new_member),
        SESSION_TEST(algebra_weighs_scores_and_takes_plain_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
