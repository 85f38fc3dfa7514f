// Steps of the system's clock, while the server runs and while it is down.
#include "engine/time.h"
#include "tests/support/await.h"
#include "tests/support/durable.h"

#define HOUR 3600000

// Opens what a power cut would leave of the session's disk. Closing it checks and frees that disk.
static struct session *restart_at(struct session *session, int64_t now) {
    session_await_commit(session);
    struct disk *disk = simulated_disk_crash_now(session->checked_disk, CRASH_POWER_CUT, 1);
    struct session *next = session_open_at(durable_options(disk), now);
    next->checked_disk = disk;
    return next;
}

static void a_ttl_that_is_set_after_a_step_back_lasts_that_long(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET earlier 1 PX 500", "+OK");
    session->clock.now -= HOUR;
    assert_reply(session, "SET lock 1 NX PX 500", "+OK");
    assert_int_equal(engine_totals(session->engine).clock_steps, 1);

    struct session *next = restart_at(session, session->clock.now + 200);
    assert_reply(next, "PTTL lock", "300");
    assert_reply(next, "PEXPIRETIME earlier", "1800000000500");
    assert_int_equal(engine_totals(next->engine).clock_steps, 0);
    session_close(next);

    session->clock.now += 501;
    assert_reply(session, "GET lock", "nil");
}

static void an_absolute_deadline_is_judged_by_the_corrected_clock(void **state) {
    struct session *session = *state;
    session->clock.now += HOUR;
    assert_reply(session, "SET other 1", "+OK");
    session->clock.now -= HOUR;
    assert_reply(session, "SET k 1 PXAT 1800000001000", "+OK");
    assert_reply(session, "PTTL k", "1000");
}

static void assert_expired_stay_so(struct session *session) {
    assert_reply(session, "EXISTS seen unseen", "0");
    assert_reply(session, "HKEYS hash", "[\"lasting\"]");
}

static void expire_by_a_jump_ahead(struct session *session) {
    assert_reply(session, "SET seen 1 PX 500", "+OK");
    assert_reply(session, "SET unseen 1 PX 500", "+OK");
    assert_reply(session, "HSET hash brief 1 lasting 2", "2");
    assert_reply(session, "HPEXPIRE hash 500 FIELDS 1 brief", "[1]");
    session->clock.now += HOUR;
    assert_reply(session, "GET seen", "nil");
}

static void what_has_expired_does_not_return_with_the_clock(void **state) {
    struct session *session = *state;
    expire_by_a_jump_ahead(session);
    session->clock.now -= HOUR;
    assert_expired_stay_so(session);
    assert_reply(session, "RPUSH seen 1", "1");
    assert_reply(session, "DEL seen", "1");
    struct session *next = restart_at(session, session->clock.now);
    assert_expired_stay_so(next);
    session_close(next);
}

static void nor_if_the_clock_goes_back_while_the_server_is_down(void **state) {
    struct session *session = *state;
    expire_by_a_jump_ahead(session);
    for (int snapshots = 0; snapshots < 2; snapshots++) {
        struct session *next = restart_at(session, TEST_CLOCK_START);
        assert_expired_stay_so(next);
        assert_reply(next, "SET lock 1 PX 500", "+OK");
        next->clock.now += 501;
        assert_reply(next, "GET lock", "nil");
        session_close(next);
        session_take_snapshot(session);
    }
}

// A large hash hides its expired fields at once, and frees them later.
static void a_large_hash_takes_new_deadlines_after_a_step_back(void **state) {
    struct session *session = *state;
    for (int i = 0; i < 3000; i++)
        session_ask(session, "HSETEX hash PX 500 FIELDS 1 brief:%d 1", i);
    assert_reply(session, "HSETEX hash EX 9000 FIELDS 1 lasting 1", "1");
    session->clock.now += HOUR;
    assert_reply(session, "HLEN hash", "1");
    session->clock.now -= HOUR;
    assert_reply(session, "HSETEX hash PX 500 FIELDS 1 brief:7 2", "1");
    assert_reply(session, "HMGET hash brief:7 brief:8 brief:2999", "[\"2\", nil, nil]");
    assert_reply(session, "HLEN hash", "2");
    session_check_recovery(session);
    session->clock.now += 501;
    assert_reply(session, "HKEYS hash", "[\"lasting\"]");
}

static void a_tiny_step_back_only_holds_the_time(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k 1 PX 500", "+OK");
    session->clock.now -= 5;
    assert_reply(session, "PTTL k", "500");
    assert_int_equal(engine_totals(session->engine).clock_steps, 0);
}

static void the_sweep_removes_keys_without_making_readers_wait(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k 1 PX 500", "+OK");
    session_await_commit(session);
    session->clock.now += 501;
    AWAIT(!engine_totals(session->engine).keys);
    simulated_disk_set_sync(session->checked_disk, SYNC_HANGS);
    assert_reply(session, "GET k", "nil");
    bool waits = session->unit.position > engine_committed(session->engine);
    simulated_disk_set_sync(session->checked_disk, SYNC_HONEST);
    assert_false(waits);
    struct session *next = restart_at(session, TEST_CLOCK_START);
    assert_reply(next, "GET k", "nil");
    session_close(next);
}

static void the_sweep_follows_a_ttl_that_is_shortened_or_extended(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k 1 PX 9000", "+OK");
    assert_reply(session, "PEXPIRE k 100", "1");
    session->clock.now += 101;
    AWAIT(!engine_totals(session->engine).keys);

    assert_reply(session, "SET k 1 PX 100", "+OK");
    assert_reply(session, "SET other 1 PX 100", "+OK");
    assert_reply(session, "PEXPIRE k 200", "1");
    session->clock.now += 101;
    AWAIT(engine_totals(session->engine).keys == 1);
    session->clock.now += 100;
    AWAIT(!engine_totals(session->engine).keys);
}

static void a_jump_ahead_is_reported_once(void **state) {
    struct engine *engine = engine_open(&(struct engine_options){0}, &(struct failure){0});
    int64_t boot_time = clock_boot_time_ms() - HOUR; // as it would have been before such a jump
    for (int i = 0; i < 2; i++) {
        time_report_step_forward(engine, &boot_time);
        assert_int_equal(engine_totals(engine).clock_steps, 1);
    }
    engine_close(engine);
}

// As with TTLs, a timeout that began before the step lasts that much longer.
static void an_entry_that_is_delivered_after_a_step_back_goes_idle_in_time(void **state) {
    struct session *session = *state;
    assert_reply(session, "XGROUP CREATE s g 0 MKSTREAM", "+OK");
    for (int id = 1; id <= 2; id++) {
        session_ask(session, "XADD s %d-1 a 1", id);
        session_ask(session, "XCONSUME s g first 1");
        session->clock.now += id == 1 ? -HOUR : 500;
    }
    assert_reply(session, "XPENDING s g - + 9",
                 "[[\"1-1\", \"first\", 0, 1], [\"2-1\", \"first\", 500, 1]]");
    assert_reply(session, "XCONSUME s g second 9 CLAIM 500",
                 "[[[\"2-1\", [\"a\", \"1\"], 2]], [], []]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_ttl_that_is_set_after_a_step_back_lasts_that_long),
        SESSION_TEST(an_absolute_deadline_is_judged_by_the_corrected_clock),
        SESSION_TEST(what_has_expired_does_not_return_with_the_clock),
        SESSION_TEST(nor_if_the_clock_goes_back_while_the_server_is_down),
        SESSION_TEST(a_large_hash_takes_new_deadlines_after_a_step_back),
        SESSION_TEST(a_tiny_step_back_only_holds_the_time),
        SESSION_TEST(the_sweep_removes_keys_without_making_readers_wait),
        SESSION_TEST(the_sweep_follows_a_ttl_that_is_shortened_or_extended),
        cmocka_unit_test(a_jump_ahead_is_reported_once),
        SESSION_TEST(an_entry_that_is_delivered_after_a_step_back_goes_idle_in_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
