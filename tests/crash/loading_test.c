// What clients ask while the data is loading must not touch it.
#include "tests/support/await.h"
#include "tests/support/durable.h"

// The log has one hash, whose only field has expired by now. Loading stops at its first sync.
static int begin_loading(void **state) {
    struct disk *disk = simulated_disk_new();
    struct engine_options options = durable_options(disk);
    struct session *session = session_open(options);
    assert_reply(session, "HSETEX hash PX 500 FIELDS 1 field 1", "1");
    session_close(session);

    simulated_disk_set_sync(disk, SYNC_HANGS);
    options.durability.recovers_in_background = true;
    session = *state = session_open_at(options, TEST_CLOCK_START + 1000);
    session->checked_disk = disk;
    AWAIT(simulated_disk_hanging(disk));
    return 0;
}

// With the clock set back, the field shows whether anything removed it meanwhile.
static int finish_loading(void **state) {
    struct session *session = *state;
    session->clock.now = TEST_CLOCK_START;
    simulated_disk_set_sync(session->checked_disk, SYNC_HONEST);
    AWAIT(engine_is_ready(session->engine));
    assert_reply(session, "HGET hash field", "\"1\"");
    session_close(session);
    return 0;
}

#define LOADING_TEST(test) cmocka_unit_test_setup_teardown(test, begin_loading, finish_loading)

static bool woken;

static void wake(struct waiter *waiter) {
    woken = true;
}

static void a_watched_key_counts_as_changed_and_is_not_expired(void **state) {
    struct session *session = *state;
    struct waiter waiter = {wake};
    engine_watch(session->worker, SLICE("hash"), &waiter);
    engine_stop_waiting(session->worker, &waiter);
    assert_true(woken);
    assert_int_equal(engine_next_expiry(session->worker, SLICE_LIST(SLICE("hash"))), -1);
}

static void an_empty_transaction_is_refused_like_any_other(void **state) {
    struct session *session = *state;
    session->unit.idempotency = (struct idempotency){.key = SLICE("once"), .ttl_ms = 1000};
    engine_run(session->worker, &session->unit, NULL);
    assert_int_equal(session->unit.outcome, UNIT_REFUSED);
    assert_int_equal(reply_peek(reply_reader_at(&session->unit.reply, 0)).error, ERROR_LOADING);
}

// Replay holds every stripe, so counting would block the worker and all of its clients.
static void keys_are_not_counted(void **state) {
    struct session *session = *state;
    assert_int_equal(engine_totals(session->engine).keys, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOADING_TEST(a_watched_key_counts_as_changed_and_is_not_expired),
        LOADING_TEST(an_empty_transaction_is_refused_like_any_other),
        LOADING_TEST(keys_are_not_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
