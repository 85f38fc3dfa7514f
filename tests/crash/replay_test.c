// What the log holds, and how long it may grow before a snapshot replaces it.
#include <unistd.h>

#include "engine/state.h"
#include "tests/support/disk_files.h"
#include "tests/support/durable.h"

#define LOG_1 "log-0000000001"

static bool log_mentions(struct session *session, const char *word) {
    session_await_commit(session);
    struct buffer log = disk_load(session->checked_disk, LOG_1);
    bool found = memmem(log.data, log.len, word, strlen(word));
    buffer_free(&log);
    return found;
}

// The teardown checks that replay gives the same data.
static void a_write_that_uses_libm_logs_its_result(void **state) {
    struct session *session = *state;
    assert_reply(session, "GEOADD places 13.4 52.5 a 13.5 52.6 b", "2");
    assert_reply(session, "MSETEX 2 near 1 none 1 PX 9000", "1");
    assert_reply(session, "GEOSEARCHSTORE near places FROMMEMBER a BYRADIUS 99 km STOREDIST", "2");
    assert_reply(session, "GEORADIUS places 0 0 1 km STORE none", "0");
    assert_false(log_mentions(session, "RADIUS"));
}

static void a_write_that_uses_a_regular_expression_logs_only_what_it_selected(void **state) {
    struct session *session = *state;
    assert_reply(session, "JSON.SET d $ [\"ab\",\"cd\",\"ef\"]", "+OK");
    assert_reply(session, "PEXPIRE d 9000", "1");
    assert_reply(session, "JSON.DEL d $[?search(@,'a')]", "1");
    assert_reply(session, "JSON.MSET d $[?search(@,'c')] 1 e $ 2", "+OK");
    assert_reply(session, "JSON.GET d", "\"[1,\\\"ef\\\"]\"");
    assert_reply(session, "JSON.SET o $ {\"l\":[{\"\":\"x\"},{\"\":\"y\"}],\"s\":\"un\"}", "+OK");
    assert_reply(session, "JSON.STRAPPEND o .s \"\\\"touched\\\"\"", "9");
    assert_reply(session, "JSON.STRAPPEND o .l.*[?search(@,'y')] \"\\\"!\\\"\"", "2");
    assert_reply(session, "JSON.MERGE o $..[?search(@[''],'x')] {\"n\":1}", "+OK");
    assert_reply(session, "JSON.GET o .l",
                 "\"[{\\\"\\\":\\\"x\\\",\\\"n\\\":1},{\\\"\\\":\\\"y!\\\"}]\"");
    assert_false(log_mentions(session, "search"));
    assert_false(log_mentions(session, "untouched"));
    // Only replay takes a list of places for a path.
    assert_reply(session, "JSON.DEL o \"$\\xff\\x01\\x00\"",
                 "-ERR invalid JSONPath at character 1: it is not UTF-8");
}

static void a_write_that_runs_out_of_memory_logs_nothing(void **state) {
    static const char *const stores[] = {
        "GEOSEARCHSTORE %s places FROMLONLAT 13 52 BYRADIUS 9 km",
        "GEORADIUS places 13 52 9 km STOREDIST %s",
        "ZRANGESTORE %s places 0 -1",
        "ZUNIONSTORE %s 1 places",
        "SORT places BY nosort STORE %s",
        "COPY places %s REPLACE",
    };
    struct session *session = *state;
    for (int i = 0; i < 500; i++)
        session_ask(session, "GEOADD places 13 52 %01000d", i);
    assert_reply(session, "ZADD zset 1 a", "1");
    assert_reply(session, "PEXPIRE zset 9000", "1");
    assert_reply(session, "SET text a", "+OK");
    uint64_t logged = log_appended(session->engine->log);
    session->engine->limits.bytes[MEMORY_KEPT] = 0;
    for (size_t i = 0; i < COUNT_OF(stores); i++) {
        assert_int_equal(reply_peek(session_ask(session, stores[i], "zset")).error,
                         ERROR_OUT_OF_MEMORY);
        assert_int_equal(reply_peek(session_ask(session, stores[i], "text")).error,
                         ERROR_OUT_OF_MEMORY);
    }
    assert_int_equal(log_appended(session->engine->log), logged);
}

// Copying parses the attributes again, which takes far more memory than they keep.
static void a_copy_that_runs_out_of_memory_part_way_changes_nothing(void **state) {
    struct session *session = *state;
    assert_reply(session, "VADD vectors VALUES 1 1 a", "1");
    assert_reply(session,
                 "EVAL \"return redis.call('VSETATTR', 'vectors', 'a', "
                 "'{\\\"a\\\":[' .. string.rep('{},', 9000) .. '1]}')\" 0",
                 "1");
    assert_reply(session, "SET text a", "+OK");
    session->engine->limits.bytes[MEMORY_KEPT] = memory_kept() + 256 * KIB;
    assert_int_equal(reply_peek(session_ask(session, "COPY vectors text REPLACE")).error,
                     ERROR_OUT_OF_MEMORY);
    assert_reply(session, "GET text", "\"a\"");
}

static void a_consumer_of_format_1_may_have_the_name_that_is_now_reserved(void **state) {
    struct session *session = session_open((struct engine_options){0});
    assert_reply(session, "XGROUP CREATE s g 0 MKSTREAM", "+OK");
    session->worker->dispatch.replayed_format = 1;
    assert_reply(session, "XCONSUME s g __structd__:delayed 1", "+OK");
    session_close(session);
}

static void a_very_large_record_keeps_its_place_among_others(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k before", "+OK");
    assert_int_equal(reply_peek(session_ask(session, "APPEND k %05000000d", 7)).integer, 5000006);
    assert_reply(session, "APPEND k after", "5000011");
}

static void heavy_commands_call_for_a_snapshot_however_few_their_bytes(void **state) {
    struct disk *disk = simulated_disk_new();
    struct engine_options options = durable_options(disk);
    options.durability.replay_limit_ns = 50 * NS_PER_MS;
    struct session *session = session_open(options);
    assert_reply(session, "EVAL \"for i = 1, 2000 do redis.call('ZADD', 'z', i, i) end\" 0", "nil");
    session_take_snapshot(session);
    uint64_t snapshots = engine_durability(session->engine).snapshots;
    while (engine_durability(session->engine).snapshots == snapshots) {
        assert_reply(session, "ZUNIONSTORE union 2 z z", "2000");
        assert_in_range(engine_durability(session->engine).log_bytes, 0, MIB);
        usleep(100);
    }
    session_close(session);
    simulated_disk_free(disk);
}

static void a_clean_stop_leaves_nothing_to_replay(void **state) {
    struct disk *disk = simulated_disk_new();
    struct engine_options options = durable_options(disk);
    options.durability.saves_on_close = true;
    struct session *session = session_open(options);
    assert_reply(session, "SET k 1", "+OK");
    session_close(session);
    session = session_open(options);
    assert_reply(session, "GET k", "\"1\"");
    assert_int_equal(engine_durability(session->engine).log_bytes, 0);
    session_close(session);
    assert_files_are(disk, "log-0000000002 snapshot-0000000002");
    simulated_disk_free(disk);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_write_that_uses_libm_logs_its_result),
        SESSION_TEST(a_write_that_uses_a_regular_expression_logs_only_what_it_selected),
        SESSION_TEST(a_write_that_runs_out_of_memory_logs_nothing),
        SESSION_TEST(a_copy_that_runs_out_of_memory_part_way_changes_nothing),
        cmocka_unit_test(a_consumer_of_format_1_may_have_the_name_that_is_now_reserved),
        SESSION_TEST(a_very_large_record_keeps_its_place_among_others),
        cmocka_unit_test(heavy_commands_call_for_a_snapshot_however_few_their_bytes),
        cmocka_unit_test(a_clean_stop_leaves_nothing_to_replay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
