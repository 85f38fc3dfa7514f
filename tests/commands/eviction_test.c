// A full engine: what it refuses, and which keys each policy lets go.
#include "base/memory.h"
#include "tests/support/session.h"

#define ROOM (2 * MIB)
#define OOM "-OOM command not allowed when used memory > 'maxmemory'."

static struct session *open_with(enum eviction_policy policy) {
    return session_open(
        (struct engine_options){.max_memory = memory_kept() + ROOM, .eviction = policy});
}

// Returns false if it was refused.
static bool put(struct session *session, const char *prefix, int number, const char *options) {
    struct reply_reader reply =
        session_ask(session, "SET %s:%d %01000d %s", prefix, number, 0, options);
    return reply_peek(reply).kind != REPLY_ERROR;
}

static void put_all(struct session *session, const char *prefix, int count, const char *options) {
    for (int i = 0; i < count; i++)
        assert_true(put(session, prefix, i, options));
}

static int count_with(struct session *session, const char *command, const char *prefix, int count) {
    int found = 0;
    for (int i = 0; i < count; i++)
        found += reply_peek(session_ask(session, "%s %s:%d", command, prefix, i)).integer > 0;
    return found;
}

static void without_eviction_only_growth_is_refused(void **state) {
    struct session *session = open_with(EVICTION_NONE);
    assert_reply(session, "RPUSH list a b", "2");
    int count = 0;
    while (put(session, "k", count, ""))
        assert_in_range(++count, 0, ROOM / 1000);
    assert_in_range(count, ROOM / 2000, ROOM / 1000);
    assert_int_equal(count_with(session, "STRLEN", "k", count), count);
    assert_int_equal(engine_totals(session->engine).evicted_keys, 0);
    assert_reply(session, "RPUSH list c", OOM);
    assert_reply(session, "LPOP list", "\"a\"");
    assert_reply(session, "EXPIRE list 5", "1");
    struct reply_item error =
        reply_peek(session_ask(session, "EVAL \"return redis.call('set','k',1)\" 0"));
    assert_true(slice_starts_with(error.bytes, SLICE("OOM")));
    assert_reply(session, "FLUSHALL", "+OK");
    assert_true(put(session, "k", 0, ""));
    session_close(session);
}

static void keeps_the_keys_in_use(enum eviction_policy policy) {
    size_t limit = memory_kept() + ROOM;
    struct session *session = open_with(policy);
    put_all(session, "hot", 100, "");
    for (int i = 0; i < 10000; i++) {
        if (i % 200 == 0) {
            session->clock.now += 1000;
            assert_int_equal(count_with(session, "STRLEN", "hot", 100), 100);
        }
        assert_true(put(session, "cold", i, ""));
        assert_in_range(memory_kept(), 0, limit + ROOM / 8);
    }
    struct engine_totals totals = engine_totals(session->engine);
    assert_in_range(totals.keys, ROOM / 2000, ROOM / 1000);
    assert_int_equal(totals.keys + totals.evicted_keys, 10100);
    session_close(session);
}

static void lru_keeps_the_keys_in_use(void **state) {
    keeps_the_keys_in_use(EVICTION_LRU);
}

static void lfu_keeps_the_keys_in_use(void **state) {
    keeps_the_keys_in_use(EVICTION_LFU);
}

static void lfu_is_not_flushed_by_a_sweep_of_new_keys(void **state) {
    struct session *session = open_with(EVICTION_LFU);
    put_all(session, "often", 100, "");
    count_with(session, "STRLEN", "often", 100);
    session->clock.now += 2000;
    put_all(session, "once", 10000, "");
    assert_int_equal(count_with(session, "EXISTS", "often", 100), 100);
    session_close(session);
}

static void ttl_takes_the_nearest_deadlines_and_then_refuses(void **state) {
    struct session *session = open_with(EVICTION_TTL);
    put_all(session, "late", 100, "EX 9000");
    put_all(session, "soon", 5000, "EX 10");
    assert_int_equal(count_with(session, "EXISTS", "late", 100), 100);
    int count = 0;
    while (put(session, "kept", count, ""))
        assert_in_range(++count, 0, ROOM / 1000);
    assert_int_equal(count_with(session, "EXISTS", "kept", count), count);
    assert_int_equal(engine_totals(session->engine).expiring_keys, 0);
    session_close(session);
}

// They have a stripe each, and are freed on another thread.
static void a_few_large_keys_go_oldest_first_and_no_more_than_needed(void **state) {
    struct session *session = open_with(EVICTION_LRU);
    for (int i = 0; i < 30; i++) {
        session->clock.now += 1000;
        for (int push = 0; push < 1000; push++)
            assert_int_equal(reply_peek(session_ask(session, "RPUSH k:%d %0100d", i, 0)).integer,
                             push + 1);
    }
    int left = count_with(session, "EXISTS", "k", 30);
    assert_in_range(left, 12, 22);
    assert_int_equal(count_with(session, "EXISTS", "k", 30 - left), 0);
    session_close(session);
}

static void short_lived_values_among_many_permanent_keys_are_never_refused(void **state) {
    static const enum eviction_policy policies[] = {EVICTION_NONE, EVICTION_TTL};
    for (size_t which = 0; which < COUNT_OF(policies); which++) {
        enum eviction_policy policy = policies[which];
        struct session *session = open_with(policy);
        for (int i = 0; i < 30000; i++)
            assert_slice_is(session_describe(session, session_ask(session, "SET %d 1", i)), "+OK");
        for (int i = 0; i < 200; i++) {
            session->clock.now += policy == EVICTION_NONE ? 100 : 0;
            struct reply_reader reply = session_ask(session, "SET brief:%d %0100000d PX 150", i, 0);
            assert_slice_is(session_describe(session, reply), "+OK");
        }
        assert_in_range(engine_totals(session->engine).keys, 30001, 30030);
        session_close(session);
    }
}

static void a_transaction_cannot_grow_without_bound(void **state) {
    struct session *session = open_with(EVICTION_NONE);
    struct unit *unit = &session->unit;
    unit_reset(unit);
    char *bytes = calloc(1, MIB);
    assert_non_null(bytes);
    for (int i = 0; i < 1000; i++)
        UNIT_ADD(unit, "RPUSH", SLICE("k"), {bytes, MIB});
    assert_true(engine_run(session->worker, unit, NULL));
    assert_int_equal(unit->outcome, UNIT_REFUSED);

    // Short arguments do not show how much these will add.
    assert_true(put(session, "source", 0, ""));
    unit_reset(unit);
    for (int i = 0; i < 100000; i++)
        UNIT_ADD(unit, "COPY", SLICE("source:0"), arena_integer(unit->arena, i));
    assert_true(engine_run(session->worker, unit, NULL));
    assert_int_equal(unit->outcome, UNIT_STOPPED);
    assert_reply(session, "DBSIZE", "1");
    free(bytes);
    session_close(session);
}

// The reply keeps the value alive after its key has gone.
static struct session *store_and_hold(struct engine *engine, const char *key, size_t len) {
    struct session *reader = session_join(engine);
    struct slice value = arena_printf(&reader->arena, "%*s", (int)len, "");
    unit_reset(&reader->unit);
    UNIT_ADD(&reader->unit, "SET", slice_of(key), value);
    UNIT_ADD(&reader->unit, "GET", slice_of(key));
    assert_true(engine_run(reader->worker, &reader->unit, NULL));
    assert_int_equal(reader->unit.outcome, UNIT_DONE);
    return reader;
}

static void evicted_values_that_are_still_being_sent_refuse_no_small_write(void **state) {
    struct session *session = open_with(EVICTION_LRU);
    struct session *first = store_and_hold(session->engine, "a", ROOM / 4 * 3);
    struct session *second = store_and_hold(session->engine, "b", ROOM / 8 * 7);
    size_t held = memory_kept();
    put_all(session, "small", 1000, "");
    assert_in_range(memory_kept(), 0, held + ROOM / 8);

    int len = ROOM / 4 * 3;
    assert_int_equal(reply_peek(session_ask(session, "SET c %0*d", len, 0)).error,
                     ERROR_UNAVAILABLE);
    session_leave(first);
    session_leave(second);
    assert_int_equal(reply_peek(session_ask(session, "SET c %0*d", len, 0)).error, ERROR_NONE);
    session_close(session);
}

static _Thread_local bool overrun_is_due;
static void *overrun;

// A unit reads the clock once it has been admitted and has its locks. By then, another client's
// write may have taken the data as far past the limit as it can go.
static int64_t overrun_and_tell_time(const struct clock *clock) {
    if (overrun_is_due)
        overrun = memory_alloc(memory_kept() + 3 * ROOM);
    overrun_is_due = false;
    return TEST_CLOCK_START;
}

static void a_small_transaction_is_not_stopped_by_another_clients_overrun(void **state) {
    struct failure failure;
    struct engine *engine =
        engine_open(&(struct engine_options){.clock = &(struct clock){overrun_and_tell_time},
                                             .max_memory = memory_kept() + ROOM,
                                             .eviction = EVICTION_LRU},
                    &failure);
    struct session *session = session_join(engine);
    struct unit *unit = &session->unit;
    unit_reset(unit);
    UNIT_ADD(unit, "INCR", SLICE("n"));
    UNIT_ADD(unit, "SADD", SLICE("set"), SLICE("member"));
    overrun_is_due = true;
    assert_true(engine_run(session->worker, unit, NULL));
    assert_non_null(overrun);
    memory_free(overrun);
    assert_int_equal(unit->outcome, UNIT_DONE);
    session_leave(session);
    engine_close(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_eviction_only_growth_is_refused),
        cmocka_unit_test(lru_keeps_the_keys_in_use),
        cmocka_unit_test(lfu_keeps_the_keys_in_use),
        cmocka_unit_test(lfu_is_not_flushed_by_a_sweep_of_new_keys),
        cmocka_unit_test(ttl_takes_the_nearest_deadlines_and_then_refuses),
        cmocka_unit_test(a_few_large_keys_go_oldest_first_and_no_more_than_needed),
        cmocka_unit_test(short_lived_values_among_many_permanent_keys_are_never_refused),
        cmocka_unit_test(a_transaction_cannot_grow_without_bound),
        cmocka_unit_test(evicted_values_that_are_still_being_sent_refuse_no_small_write),
        cmocka_unit_test(a_small_transaction_is_not_stopped_by_another_clients_overrun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
