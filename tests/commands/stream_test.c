// What the differential test cannot show: our own commands, waiting, and trims that depend on how
// entries are packed. Each test ends with a check that replay and a snapshot give the same data.
#include "tests/support/durable.h"
#include "tests/support/random_writes.h"

static void add_numbered(struct session *session, int count) {
    for (int i = 1; i <= count; i++)
        session_ask(session, "XADD s %d-0 n %d", i, i);
}

static void start_group(struct session *session, int entries) {
    assert_reply(session, "XGROUP CREATE s g 0 MKSTREAM", "+OK");
    add_numbered(session, entries);
}

static int64_t ask_integer(struct session *session, const char *line) {
    struct reply_reader reply = session_ask(session, "%s", line);
    return reply_read_integer(&reply);
}

#define ENTRY(n, deliveries) "[\"" #n "-0\", [\"n\", \"" #n "\"], " #deliveries "]"

static void generated_ids_rise_even_when_the_clock_does_not(void **state) {
    struct session *session = *state;
    assert_reply(session, "XADD s * a 1", "\"1800000000000-0\"");
    assert_reply(session, "XADD s * a 1", "\"1800000000000-1\"");
    session->clock.now += 5;
    assert_reply(session, "XADD s * a 1", "\"1800000000005-0\"");
    assert_reply(session, "XSETID s 1900000000000-18446744073709551615", "+OK");
    assert_reply(session, "XADD s * a 1", "\"1900000000001-0\"");
    assert_reply(session, "XREVRANGE s + - COUNT 1", "[[\"1900000000001-0\", [\"a\", \"1\"]]]");
}

static void a_repeated_message_is_added_once_until_its_receipt_expires(void **state) {
    struct session *session = *state;
    const char *add = "XADD s MAXLEN ~ 9 IDMP p m * a 1";
    assert_reply(session, add, "\"1800000000000-0\"");
    assert_reply(session, "COPY s saved", "1");
    session->clock.now += 99999;
    assert_reply(session, add, "\"1800000000000-0\"");
    assert_reply(session, "XADD saved IDMP p m * a 1", "\"1800000000000-0\"");
    session_check_recovery(session);
    session->clock.now += 1;
    assert_reply(session, add, "\"1800000100000-0\"");
    assert_reply(session, add, "\"1800000100000-0\"");
    assert_reply(session, "XLEN s", "2");
}

static void an_entry_that_is_given_back_may_be_claimed_at_once(void **state) {
    struct session *session = *state;
    start_group(session, 2);
    session_ask(session, "XREADGROUP GROUP g first STREAMS s >");
    assert_reply(session, "XNACK s g FAIL IDS 1 2", "1");
    session_check_recovery(session);
    assert_reply(session, "XCONSUME s g second 9 CLAIM 60000", "[[" ENTRY(2, 2) "], [], []]");
}

static void an_approximate_trim_is_replayed_exactly(void **state) {
    struct session *session = *state;
    add_numbered(session, 1000);
    // A snapshot packs the blocks afresh, so after these gaps they end elsewhere.
    for (int i = 1; i < 60; i++)
        session_ask(session, "XDEL s %d", i);
    session_take_snapshot(session);
    assert_in_range(ask_integer(session, "XTRIM s MAXLEN ~ 700"), 41, 241);
    assert_reply(session, "XADD s MINID ~ 600 1001 n 1001", "\"1001-0\"");
    assert_in_range(ask_integer(session, "XLEN s"), 402, 602);
    assert_reply(session, "XTRIM s MAXLEN ~ 0 LIMIT 5", "0");
    assert_reply(session, "XGROUP CREATE s g 700", "+OK");
    assert_reply(session, "XTRIM s MAXLEN ~ 0 LIMIT 5 ACKED", "5");
}

static void the_bounds_tell_how_far_trimming_has_come(void **state) {
    struct session *session = *state;
    assert_reply(session, "XBOUNDS s", "[0, \"0-0\", \"0-0\"]");
    start_group(session, 6);
    assert_reply(session, "XDEL s 1", "1");
    assert_reply(session, "XBOUNDS s", "[5, \"0-0\", \"6-0\"]");
    session_ask(session, "XREADGROUP GROUP g c STREAMS s >");
    assert_reply(session, "XACK s g 2 4", "2");
    assert_reply(session, "XTRIM s MAXLEN 0 ACKED", "2");
    assert_reply(session, "XBOUNDS s", "[3, \"2-0\", \"6-0\"]");
}

static void consuming_takes_idle_entries_before_unread_ones(void **state) {
    struct session *session = *state;
    start_group(session, 3);
    assert_reply(session, "XCONSUME s g a 1", "[[" ENTRY(1, 1) "], [], []]");
    session->clock.now += 999;
    assert_reply(session, "XCONSUME s g b 1 CLAIM 1000", "[[" ENTRY(2, 1) "], [], []]");
    session->clock.now += 1;
    assert_reply(session, "XCONSUME s g c 5 CLAIM 1000",
                 "[[" ENTRY(1, 2) ", " ENTRY(3, 1) "], [], []]");
    assert_reply(session, "XCONSUME s g a 5 PENDING 0", "[[], [], []]");
    assert_reply(session, "XCONSUME s g c 5 PENDING 1 CLAIM 0",
                 "[[" ENTRY(3, 2) ", " ENTRY(2, 2) "], [], []]");
}

static void a_spent_entry_is_buried_and_a_trimmed_one_reported_once(void **state) {
    struct session *session = *state;
    const char *retry = "XCONSUME s g a 1 CLAIM 0 MAXDELIVERIES 2 DEADLETTER dead";
    start_group(session, 3);
    session_ask(session, "XCONSUME s g a 2");
    assert_reply(session, "XTRIM s MINID 2", "1");
    assert_reply(session, retry, "[[" ENTRY(2, 2) "], [\"1-0\"], []]");
    assert_reply(session, "EXISTS dead", "0");
    assert_reply(session, retry, "[[" ENTRY(3, 1) "], [], []]");
    assert_reply(session, "XRANGE dead - +",
                 "[[\"1800000000000-0\", [\"n\", \"2\", \"$stream\", \"s\", \"$id\", \"2-0\", "
                 "\"$group\", \"g\", \"$deliveries\", \"2\"]]]");
    assert_reply(session, "XPENDING s g", "[1, \"3-0\", \"3-0\", [[\"a\", \"1\"]]]");
}

static void held_entries_count_until_they_are_acknowledged_or_claimed(void **state) {
    struct session *session = *state;
    start_group(session, 5);
    session_ask(session, "XCONSUME s g a 1");
    session_ask(session, "XCONSUME s g a 2 CONNECTION 7");
    assert_reply(session, "XCONSUME s g a 2 CONNECTION 7 WINDOW 2", "[[], [], []]");
    assert_reply(session, "XACK s g 2", "1");
    assert_reply(session, "XEXTEND s g a 3", "1");
    assert_reply(session, "XCONSUME s g a 2 CONNECTION 7 WINDOW 2",
                 "[[" ENTRY(4, 1) "], [], [\"released\", 1]]");
    assert_reply(session, "XCLAIM s g b 0 3 JUSTID", "[\"3-0\"]");
    session->clock.now += 10;
    assert_reply(session, "XCONSUME s g a 1 CLAIM 10 CONNECTION 7 WINDOW 2",
                 "[[], [], [\"released\", 1]]");
    assert_reply(session, "XCONSUME s g a 3 CLAIM 10 WINDOW 2", "[[" ENTRY(3, 2) "], [], []]");
    assert_reply(session, "XCONSUME s g a 3 CLAIM 10 CONNECTION 7 WINDOW 1",
                 "[[" ENTRY(1, 2) ", " ENTRY(5, 1) "], [], []]");
}

static void a_rollback_gives_a_connection_its_entries_back(void **state) {
    struct session *session = *state;
    start_group(session, 3);
    session_ask(session, "XCONSUME s g a 2 CONNECTION 7");
    run_as_batch(session,
                 SLICE_LIST(SLICE("XACK s g 1"), SLICE("XCONSUME s g a 9 CLAIM 0 CONNECTION 8")),
                 true);
    assert_reply(session, "XCONSUME s g a 2 CONNECTION 7 WINDOW 2", "[[], [], []]");
    assert_reply(session, "XCONSUME s g a 1 CONNECTION 8 WINDOW 1",
                 "[[" ENTRY(3, 1) "], [], [\"released\", 1]]");
}

static void finished_entries_that_redis_commands_release_are_deleted_later(void **state) {
    struct session *session = *state;
    start_group(session, 5);
    assert_reply(session, "XADDGROUP s h 0", "+OK");
    session_ask(session, "XCONSUME s g a 5");
    session_ask(session, "XREADGROUP GROUP h b STREAMS s >");
    assert_reply(session, "XFINISH s g DELETE 1 2 3", "3");
    assert_reply(session, "XTRIM s MINID 2", "1");
    assert_reply(session, "XACK s h 2", "1");
    assert_reply(session, "XACKDEL s h ACKED IDS 1 3", "[1]");
    assert_reply(session, "XFINISH s g 4", "1");
    assert_reply(session, "XPENDING s __structd__:finished - + 9", "[]");
    assert_reply(session, "XLEN s", "2");
    assert_reply(session, "XCONSUME s __structd__:finished a 1", "-ERR syntax error");
}

static void one_xadd_drops_only_some_expired_receipts_but_all_of_its_own(void **state) {
    struct session *session = *state;
    for (int i = 0; i < 3000; i++)
        session_ask(session, "XADD s IDMP p%d m * a 1", i);
    session->clock.now += 100000;
    assert_reply(session, "XADD s IDMP p2999 m * a 1", "\"1800000100000-0\"");
    assert_reply(session, "XADD s IDMP p2999 m * a 1", "\"1800000100000-0\"");
    const char *tracked = "EVAL \"local info = redis.call('xinfo', 'stream', 's') for i = 1, #info "
                          "do if info[i] == 'iids-tracked' then return info[i + 1] end end\" 0";
    assert_reply(session, tracked, "1976");
    session_ask(session, "XADD s * a 1");
    session_ask(session, "XADD s * a 1");
    assert_reply(session, tracked, "1");
}

static void consuming_refuses_what_makes_no_sense(void **state) {
    struct session *session = *state;
    start_group(session, 1);
    assert_reply(session, "SET text x", "+OK");
    assert_reply(session, "XCONSUME s h a 1", "-NOGROUP No such key 's' or consumer group 'h'");
    assert_reply(session, "XCONSUME s g a 1 CLAIM", "-ERR syntax error");
    assert_reply(session, "XCONSUME s g a 1 MAXDELIVERIES 1",
                 "-ERR MAXDELIVERIES and DEADLETTER go together");
    assert_reply(session, "XCONSUME s g a 1 MAXDELIVERIES 1 DEADLETTER s",
                 "-ERR the dead-letter stream must be another key");
    assert_reply(session, "XCONSUME s g a 1 MAXDELIVERIES 1 DEADLETTER text",
                 "-WRONGTYPE Operation against a key holding the wrong kind of value");
    assert_reply(session, "XINFO CONSUMERS s g", "[]");
}

// A unit of one blocking command that is waiting.
struct blocked {
    struct waiter waiter;
    int wakes;
    struct arena arena;
    struct unit unit;
};

static void count_wake(struct waiter *waiter) {
    CONTAINER_OF(waiter, struct blocked, waiter)->wakes++;
}

static void block(struct session *session, struct blocked *blocked, const char *line) {
    *blocked = (struct blocked){{count_wake}, .unit = {&blocked->arena, .may_wait = true}};
    struct slice *words;
    size_t count = words_split(slice_of(line), &blocked->arena, &words);
    unit_add(&blocked->unit, &blocked->unit.steps, words, count);
    assert_false(engine_run(session->worker, &blocked->unit, &blocked->waiter));
}

static void assert_finishes(struct session *session, struct blocked *blocked, const char *answer) {
    assert_true(engine_run(session->worker, &blocked->unit, &blocked->waiter));
    assert_slice_is(session_describe(session, reply_reader_at(&blocked->unit.reply, 0)), answer);
    reply_free(&blocked->unit.reply);
    arena_free(&blocked->arena);
}

static void an_entry_wakes_every_reader_and_one_member_of_each_group(void **state) {
    struct session *session = *state;
    const char *first = "[\"s\", [[\"2-0\", [\"n\", \"2\"]]]]";
    struct blocked reader, other_reader, member, later_member, of_other_group;
    add_numbered(session, 1);
    session_ask(session, "XGROUP CREATE s g $");
    session_ask(session, "XGROUP CREATE s \"\" $");
    block(session, &reader, "XREAD BLOCK 0 STREAMS absent s $ $");
    block(session, &other_reader, "XREAD BLOCK 0 STREAMS s 1");
    block(session, &member, "XREADGROUP GROUP g a BLOCK 0 STREAMS s >");
    block(session, &later_member, "XREADGROUP GROUP g b BLOCK 0 STREAMS s >");
    block(session, &of_other_group, "XREADGROUP GROUP \"\" a BLOCK 0 STREAMS s >");
    session_ask(session, "XADD s 2 n 2");
    assert_int_equal(later_member.wakes, 0);
    struct blocked *served[] = {&reader, &other_reader, &member, &of_other_group};
    for (size_t i = 0; i < COUNT_OF(served); i++) {
        assert_int_equal(served[i]->wakes, 1);
        assert_finishes(session, served[i], first);
    }
    later_member.wakes = 0;
    session_ask(session, "DEL s");
    assert_int_equal(later_member.wakes, 1);
    assert_finishes(
        session, &later_member,
        "-NOGROUP No such key 's' or consumer group 'g' in XREADGROUP with GROUP option");
}

static void a_full_window_is_woken_by_its_own_acknowledgement_only(void **state) {
    struct session *session = *state;
    struct blocked full;
    start_group(session, 2);
    session_ask(session, "XCONSUME s g a 1 CONNECTION 7");
    session_ask(session, "XCONSUME s g b 1");
    block(session, &full, "XCONSUME s g a 1 BLOCK 0 CONNECTION 7 WINDOW 1");
    session_ask(session, "XADD s 3 n 3");
    session_ask(session, "XACK s g 2");
    assert_int_equal(full.wakes, 0);
    session_ask(session, "XACK s g 1");
    assert_int_equal(full.wakes, 1);
    assert_finishes(session, &full, "[[" ENTRY(3, 1) "], [], [\"released\", 1]]");
}

static void a_claimer_looks_again_when_the_oldest_entry_falls_idle(void **state) {
    struct session *session = *state;
    struct blocked claimer;
    start_group(session, 1);
    session_ask(session, "XCONSUME s g a 1");
    session->clock.now += 300;
    block(session, &claimer, "XREADGROUP GROUP g b BLOCK 0 CLAIM 1000 STREAMS s >");
    assert_int_equal(claimer.unit.recheck_ms, 700);
    session->clock.now += 700;
    assert_finishes(session, &claimer, "[\"s\", [[\"1-0\", [\"n\", \"1\"], 1000, 1]]]");
}

static void the_help_subcommands_list_the_others(void **state) {
    struct session *session = *state;
    assert_int_equal(reply_peek(session_ask(session, "XGROUP HELP")).count, 5);
    assert_int_equal(reply_peek(session_ask(session, "XINFO HELP")).count, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(generated_ids_rise_even_when_the_clock_does_not),
        SESSION_TEST(a_repeated_message_is_added_once_until_its_receipt_expires),
        SESSION_TEST(an_entry_that_is_given_back_may_be_claimed_at_once),
        SESSION_TEST(an_approximate_trim_is_replayed_exactly),
        SESSION_TEST(the_bounds_tell_how_far_trimming_has_come),
        SESSION_TEST(consuming_takes_idle_entries_before_unread_ones),
        SESSION_TEST(a_spent_entry_is_buried_and_a_trimmed_one_reported_once),
        SESSION_TEST(held_entries_count_until_they_are_acknowledged_or_claimed),
        SESSION_TEST(a_rollback_gives_a_connection_its_entries_back),
        SESSION_TEST(finished_entries_that_redis_commands_release_are_deleted_later),
        SESSION_TEST(one_xadd_drops_only_some_expired_receipts_but_all_of_its_own),
        SESSION_TEST(consuming_refuses_what_makes_no_sense),
        SESSION_TEST(an_entry_wakes_every_reader_and_one_member_of_each_group),
        SESSION_TEST(a_full_window_is_woken_by_its_own_acknowledgement_only),
        SESSION_TEST(a_claimer_looks_again_when_the_oldest_entry_falls_idle),
        SESSION_TEST(the_help_subcommands_list_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
