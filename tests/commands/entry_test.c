// A key's name, short value and deadline come back exactly, whichever layout its entry has.
#include "base/memory.h"
#include "engine/state.h"
#include "tests/support/await.h"
#include "tests/support/durable.h"

#define DAY_MS (INT64_C(24) * 3600 * 1000)

static int64_t integer(struct session *session, const char *command, struct slice name) {
    return reply_peek(session_run(session, SLICE_LIST(slice_of(command), name))).integer;
}

static void assert_holds(struct session *session, struct slice name, struct slice value,
                         int64_t deadline) {
    struct reply_item found = reply_peek(session_run(session, SLICE_LIST(SLICE("GET"), name)));
    assert_int_equal(found.kind, REPLY_BYTES);
    assert_true(slice_equal(found.bytes, value));
    assert_int_equal(integer(session, "PEXPIRETIME", name), deadline);
}

static void any_lengths_last_bytes_and_deadlines_overwrite_each_other(void **state) {
    static const int64_t delays[] = {1, 1000, UINT32_MAX, (int64_t)UINT32_MAX + 1,
                                     INT64_C(1) << 50};
    struct session *session = *state;
    struct random random = {1};
    struct arena arena = {0};
    char names[60], bytes[STRING_EMBEDDED_MAX_LEN + 2];
    memset(names, 0xfa, sizeof names);
    for (int i = 0; i < 20000; i++, arena_reset(&arena)) {
        struct slice name = {names, random_below(&random, sizeof names)};
        struct slice value = {bytes, random_below(&random, i % 8 ? 12 : sizeof bytes)};
        for (size_t at = 0; at < value.len; at++)
            bytes[at] = (char)(0xf0 + random_below(&random, 16));
        int64_t deadline = TEST_CLOCK_START + delays[random_below(&random, COUNT_OF(delays))];
        struct slice time = arena_integer(&arena, deadline);
        if (random_below(&random, 2)) {
            session_run(session, SLICE_LIST(SLICE("SET"), name, value));
            assert_holds(session, name, value, -1);
            session_run(session, SLICE_LIST(SLICE("PEXPIREAT"), name, time));
        } else {
            session_run(session, SLICE_LIST(SLICE("SET"), name, value, SLICE("PXAT"), time));
        }
        assert_holds(session, name, value, deadline);
        if (random_below(&random, 2) && integer(session, "PERSIST", name))
            assert_holds(session, name, value, -1);
    }
    arena_free(&arena);
}

static int64_t deadline_base(struct session *session) {
    worker_begin(session->worker, 1);
    int64_t base = session->engine->keyspace->deadline_base;
    worker_commit(session->worker);
    return base;
}

static void deadlines_stay_short_and_exact_as_the_months_pass(void **state) {
    struct session *session = *state;
    struct slice value = SLICE("value:0123456789");
    struct slice names[] = {SLICE("key:00000000even"), SLICE("key:000000000odd")};
    int64_t deadlines[2], bytes = 0;
    for (int month = 0; month < 5; month++) {
        int64_t now = session->clock.now;
        AWAIT(deadline_base(session) == now);
        struct slice name = names[month % 2];
        deadlines[month % 2] = now + 45 * DAY_MS;
        session_ask(session, "SET %.*s %.*s PX %lld", SLICE_ARGS(name), SLICE_ARGS(value),
                    (long long)(45 * DAY_MS));
        for (int i = 0; i <= MIN(month, 1); i++)
            assert_holds(session, names[i], value, deadlines[i]);
        int64_t usage =
            reply_peek(session_ask(session, "MEMORY USAGE %.*s", SLICE_ARGS(name))).integer;
        bytes = bytes ?: usage;
        assert_int_equal(usage, bytes);
        session->clock.now += 30 * DAY_MS;
    }
    session->clock.now += ((int64_t)UINT32_MAX + 1) - 30 * DAY_MS; // the low bits come round again
    assert_int_equal(integer(session, "EXISTS", names[0]), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(any_lengths_last_bytes_and_deadlines_overwrite_each_other),
        SESSION_TEST(deadlines_stay_short_and_exact_as_the_months_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
