#include "tests/support/session.h"

struct counted_waiter {
    struct waiter waiter;
    int wakes;
};

static void count_wake(struct waiter *waiter) {
    CONTAINER_OF(waiter, struct counted_waiter, waiter)->wakes++;
}

static void each_blocking_command_waits_for_a_push(void **state) {
    static const char *const cases[][2] = {
        {"BLPOP idle k 1.5", "[\"k\", \"job\"]"},
        {"BRPOP k 1.5", "[\"k\", \"job\"]"},
        {"BLMPOP 1.5 2 idle k LEFT", "[\"k\", [\"job\"]]"},
        {"BLMOVE k taken LEFT RIGHT 1.5", "\"job\""},
        {"BRPOPLPUSH k taken 1.5", "\"job\""},
    };
    struct session *session = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct arena arena = {0};
        struct unit unit = {.arena = &arena, .may_wait = true};
        struct counted_waiter waiter = {{count_wake}};
        struct slice *words;
        size_t count = words_split(slice_of(cases[i][0]), &arena, &words);
        const struct step *step = unit_add(&unit, &unit.steps, words, count);
        assert_false(engine_run(session->worker, &unit, &waiter.waiter));
        assert_int_equal(unit.wait_ms, 1500);

        assert_reply(session, "RPUSH k job", "1");
        assert_int_equal(waiter.wakes, 1);
        assert_true(engine_run(session->worker, &unit, &waiter.waiter));
        assert_slice_is(session_describe(session, step_reply(&unit, step)), cases[i][1]);
        assert_reply(session, "EXISTS k", "0");
        reply_free(&unit.reply);
        arena_free(&arena);
    }
}

static void items_come_off_either_end(void **state) {
    struct session *session = *state;
    assert_reply(session, "LPUSHX k a", "0");
    assert_reply(session, "RPUSH k c d e", "3");
    assert_reply(session, "LPUSH k b a", "5");
    assert_reply(session, "RPUSHX k f", "6");
    assert_reply(session, "LPOP k", "\"a\"");
    assert_reply(session, "RPOP k 2", "[\"f\", \"e\"]");
    assert_reply(session, "LPOP k 0", "[]");
    assert_reply(session, "LPOP k -1", "-ERR value is out of range, must be positive");
    assert_reply(session, "LLEN k", "3");
    assert_reply(session, "LPOP k 100", "[\"b\", \"c\", \"d\"]");
    assert_reply(session, "EXISTS k", "0");
    assert_reply(session, "LPOP k 1", "nil");
}

static void items_are_found_and_changed_by_position(void **state) {
    struct session *session = *state;
    assert_reply(session, "RPUSH k a b c d", "4");
    assert_reply(session, "LINDEX k -1", "\"d\"");
    assert_reply(session, "LINDEX k 4", "nil");
    assert_reply(session, "LINDEX k -5", "nil");
    assert_reply(session, "LSET k 1 longer", "+OK");
    assert_reply(session, "LSET k 4 x", "-ERR index out of range");
    assert_reply(session, "LSET absent 0 x", "-ERR no such key");
    assert_reply(session, "LRANGE k -100 2", "[\"a\", \"longer\", \"c\"]");
    assert_reply(session, "LTRIM k 1 -2", "+OK");
    assert_reply(session, "LRANGE k 0 -1", "[\"longer\", \"c\"]");
    assert_reply(session, "LTRIM k 5 9", "+OK");
    assert_reply(session, "EXISTS k", "0");
}

static void items_are_found_and_changed_by_value(void **state) {
    struct session *session = *state;
    assert_reply(session, "RPUSH k a b a c a", "5");
    assert_reply(session, "LPOS k a RANK 2", "2");
    assert_reply(session, "LPOS k a RANK -1 COUNT 2", "[4, 2]");
    assert_reply(session, "LPOS k a COUNT 0 MAXLEN 4", "[0, 2]");
    assert_reply(session, "LPOS k z", "nil");
    assert_reply(session, "LINSERT k AFTER c d", "6");
    assert_reply(session, "LINSERT k BEFORE z d", "-1");
    assert_reply(session, "LREM k -2 a", "2");
    assert_reply(session, "LRANGE k 0 -1", "[\"a\", \"b\", \"c\", \"d\"]");
    assert_reply(session, "LREM k 0 a", "1");
}

static void a_move_to_a_key_of_another_type_loses_nothing(void **state) {
    struct session *session = *state;
    assert_reply(session, "RPUSH k a b c", "3");
    assert_reply(session, "SET text v", "+OK");
    assert_reply(session, "LMOVE k text LEFT LEFT",
                 "-WRONGTYPE Operation against a key holding the wrong kind of value");
    assert_reply(session, "RPOPLPUSH k k", "\"c\"");
    assert_reply(session, "BLMOVE k other LEFT RIGHT 0", "\"c\"");
    assert_reply(session, "BRPOPLPUSH k other 0", "\"b\"");
    assert_reply(session, "LRANGE other 0 -1", "[\"b\", \"c\"]");
    assert_reply(session, "LMOVE k k LEFT RIGHT", "\"a\"");
    assert_reply(session, "LRANGE k 0 -1", "[\"a\"]");
    assert_reply(session, "LMOVE absent text LEFT LEFT", "nil");
}

static void a_pop_over_several_keys_takes_from_the_first_that_has_items(void **state) {
    struct session *session = *state;
    assert_reply(session, "RPUSH second a b c d", "4");
    assert_reply(session, "BLPOP first second 0", "[\"second\", \"a\"]");
    assert_reply(session, "BRPOP first second 0", "[\"second\", \"d\"]");
    assert_reply(session, "LMPOP 2 first second RIGHT", "[\"second\", [\"c\"]]");
    assert_reply(session, "BLMPOP 0 2 first second LEFT COUNT 5", "[\"second\", [\"b\"]]");
    assert_reply(session, "BLPOP first second 0.01", "nil");
    assert_reply(session, "BLPOP first -1", "-ERR timeout is negative");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(items_come_off_either_end),
        SESSION_TEST(items_are_found_and_changed_by_position),
        SESSION_TEST(items_are_found_and_changed_by_value),
        SESSION_TEST(a_move_to_a_key_of_another_type_loses_nothing),
        SESSION_TEST(a_pop_over_several_keys_takes_from_the_first_that_has_items),
        SESSION_TEST(each_blocking_command_waits_for_a_push),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
