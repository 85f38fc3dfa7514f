// A strict unit that fails leaves no trace. ROLLBACK_ROUNDS asks for a longer random run.
#include <stdlib.h>

#include "base/memory.h"
#include "engine/state.h"
#include "tests/support/contents.h"
#include "tests/support/durable.h"
#include "tests/support/examples/examples.h"
#include "tests/support/random_writes.h"

#define LONGEST_BATCH 6

static int setup(void **state) {
    *state = session_open_checked(
        (struct engine_options){.packing = &random_writes_packing, .script_bytes = MIB});
    return 0;
}

#define ROLLBACK_TEST(test) cmocka_unit_test_setup_teardown(test, setup, session_teardown)

// What a failed unit must leave as it was.
static void describe(struct session *session, struct buffer *out) {
    out->len = 0;
    contents_describe(session->engine, out);
    struct engine_totals totals = engine_totals(session->engine);
    if (session->clock.now == TEST_CLOCK_START) // later, expiry changes these at any moment
        buffer_printf(out, "%zu keys, %zu with a TTL, %llu logged\n", totals.keys,
                      totals.expiring_keys, (unsigned long long)log_appended(session->engine->log));
}

static void assert_unchanged(struct session *session, const struct buffer *before,
                             const struct slice *lines, size_t count) {
    struct buffer after = {0}, how = {0};
    describe(session, &after);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&how, "%.*s\n", SLICE_ARGS(slice_head(lines[i], 200)));
    buffer_printf(&how, "rolled back%c", 0);
    assert_same_contents(buffer_slice(before), buffer_slice(&after), how.data);
    buffer_free(&after);
    buffer_free(&how);
}

// Every command has an example, so a new one cannot be left out of this.
static void every_write_command_is_rolled_back(void **state) {
    struct session *session = *state;
    struct arena arena = {0};
    struct buffer before = {0};
    random_writes_fill(session, 1);
    examples_fill(session, "");
    describe(session, &before);
    EXAMPLES_FOREACH (example, example_commands) {
        if (!(example_command(example->text, &arena)->flags & COMMAND_WRITES))
            continue;
        for (const char *const *prefix = (const char *[]){"small:", "large:", NULL}; *prefix;
             prefix++) {
            struct slice line = example_spell(example->text, *prefix, &arena);
            assert_int_equal(run_as_batch(session, &line, 1, true), UNIT_STOPPED);
            assert_unchanged(session, &before, &line, 1);
        }
    }
    buffer_free(&before);
    arena_free(&arena);
}

// The batches that succeed are kept, so replay shows any difference that only later commands
// notice.
static void a_failure_after_any_step_of_a_random_batch_changes_nothing(void **state) {
    struct session *session = *state;
    struct arena arena = {0};
    struct buffer before = {0};
    long rounds = strtol(getenv("ROLLBACK_ROUNDS") ?: "6", NULL, 10);
    for (long round = 0; round < rounds; round++) {
        struct random random = {(uint64_t)round};
        random_writes_fill(session, 1);
        for (int batch = 0; batch < 40; batch++, arena_reset(&arena)) {
            struct slice lines[LONGEST_BATCH];
            size_t count = 1 + random_below(&random, LONGEST_BATCH);
            for (size_t i = 0; i < count; i++)
                lines[i] = random_write(&random, &arena);
            if (round) { // so that fields and keys also expire in the middle of a batch
                session->clock.now += (int64_t)random_below(&random, 4);
                run_as_batch(session, lines, count, true);
            }
            describe(session, &before);
            for (size_t steps = 1; steps <= count; steps++) {
                assert_int_equal(run_as_batch(session, lines, steps, true), UNIT_STOPPED);
                assert_unchanged(session, &before, lines, steps);
            }
            if (run_as_batch(session, lines, count, false) != UNIT_DONE)
                assert_unchanged(session, &before, lines, count);
        }
        session_check_recovery(session);
    }
    buffer_free(&before);
    arena_free(&arena);
}

#define FAIL_AFTER(session, ...)                                                                   \
    assert_int_equal(run_as_batch(session, SLICE_LIST(__VA_ARGS__), true), UNIT_STOPPED)

static int64_t usage_of(struct session *session, const char *key) {
    return reply_peek(session_ask(session, "MEMORY USAGE %s", key)).integer;
}

static void encodings_and_sizes_in_memory_are_as_before(void **state) {
    struct session *session = *state;
    random_writes_fill(session, 1);
    const char *keys[] = {"small:hash",   "small:set", "small:zset", "small:list",
                          "small:string", "large:set", "large:text", "large:bitmap2"};
    int64_t usage[COUNT_OF(keys)];
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        usage[i] = usage_of(session, keys[i]);
    FAIL_AFTER(session, SLICE("HSET small:hash 1 1 2 2 3 3 4 4 5 5 6 6 7 7"),
               SLICE("SADD small:set a"), SLICE("ZADD small:zset 1 1 2 2 3 3 4 4 5 5 6 6"),
               SLICE("RPUSH small:list a b c d e f g h i j"), SLICE("APPEND small:string x"),
               SLICE("SADD large:set a"), SLICE("SETRANGE large:text 20000 x"),
               SLICE("SETBIT large:text 900000000 1"), SLICE("SET large:bitmap2 x"));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_int_equal(usage_of(session, keys[i]), usage[i]);
    assert_reply(session, "OBJECT ENCODING small:hash", "\"listpackex\"");
    assert_reply(session, "OBJECT ENCODING large:set", "\"intset\"");
}

static void popped_json_elements_are_put_back(void **state) {
    struct session *session = *state;
    session_ask(session, "JSON.SET k $ [{\"\":{\"a\":[]}}]");
    for (int i = 0; i < 200; i++)
        session_ask(session, "JSON.ARRAPPEND k $..a %d [%d] \"\\\"\\\"\"", i, i);
    assert_reply(session, "JSON.ARRLEN k $..a", "[600]");
    struct buffer before = {0};
    describe(session, &before);
    int64_t usage = usage_of(session, "k");
    struct slice lines[] = {
        SLICE("JSON.ARRPOP k $[0][''].a 2"),
        SLICE("RENAME k other"),
        SLICE("EVAL \"for i = 1, 599 do redis.call('json.arrpop', 'other', ARGV[1], i % 7 - 3) "
              "end\" 0 $[0][''].a"),
        SLICE("JSON.ARRAPPEND other $..a 1 2"),
        SLICE("JSON.ARRPOP other $[0][''].a"),
        SLICE("DEL other"),
    };
    for (size_t steps = 1; steps <= COUNT_OF(lines); steps++) {
        assert_int_equal(run_as_batch(session, lines, steps, true), UNIT_STOPPED);
        assert_unchanged(session, &before, lines, steps);
        assert_int_equal(usage_of(session, "k"), usage);
    }
    assert_int_equal(run_as_batch(session, lines, COUNT_OF(lines) - 1, false), UNIT_DONE);
    assert_reply(session, "JSON.GET other $..a", "\"[[1]]\"");
    buffer_free(&before);
}

static size_t bytes_of_tables(struct session *session) {
    struct lock_scope *scope = &session->worker->dispatch.scope;
    size_t bytes = 0;
    worker_begin(session->worker, ALL_STRIPES);
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        bytes += table_allocated(&scope->keyspace->stripes[i].tables[SPACE_KEYS]);
    for (const char *name = "hsz"; *name; name++)
        bytes += table_allocated(value_table(&key_inspect(scope, (struct slice){name, 1})->value));
    worker_commit(session->worker);
    return bytes;
}

// 1,008 items fill a table, so these leave it part-way through a resize, or after one or several.
static void tables_that_grew_give_their_buckets_back(void **state) {
    struct session *session = *state;
    const char *add = "EVAL \"for i = %d, %d do redis.call('hset', 'h', i, 1) "
                      "redis.call('sadd', 's', 'm' .. i) redis.call('zadd', 'z', 1, i) "
                      "redis.call('set', i, 1) end\" 0";
    session_ask(session, add, 1, 1008);
    struct buffer before = {0};
    describe(session, &before);
    size_t bytes = bytes_of_tables(session);
    struct arena arena = {0};
    for (const int *added = (const int[]){1, 5, 100, 1200, 0}; *added; added++) {
        struct slice line = arena_printf(&arena, add, 1009, 1008 + *added);
        FAIL_AFTER(session, line);
        assert_unchanged(session, &before, &line, 1);
        assert_int_equal(bytes_of_tables(session), bytes);
    }
    arena_free(&arena);
    buffer_free(&before);
}

static void the_journal_grows_with_the_change_and_not_with_the_key(void **state) {
    struct session *session = *state;
    random_writes_fill(session, 2000);
    struct dispatch *dispatch = &session->worker->dispatch;
    const char *lines[] = {
        "HSET large:hash n 1",          "SADD large:set2 n",       "ZADD large:zset 1 n",
        "RPUSH large:list n",           "SETRANGE large:text 5 n", "XADD large:stream * a 1",
        "JSON.ARRPOP large:json .long", "DEL large:zset",          "RENAME large:hash other"};
    struct arena arena = {0};
    struct reply reply = {0};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct slice *argv;
        size_t argc = words_split(slice_of(lines[i]), &arena, &argv);
        const struct command *command = example_command(lines[i], &arena);
        worker_begin(session->worker, ALL_STRIPES);
        dispatch_begin(dispatch);
        size_t used = memory_used();
        dispatch_run(dispatch, command, argv, argc, &reply);
        size_t grown = memory_used() - MIN(used, memory_used());
        size_t recorded = dispatch->scope.rollback.log.bytes;
        dispatch_rollback(dispatch);
        dispatch_end(dispatch);
        worker_commit(session->worker);
        assert_in_range(recorded, 1, 512);
        assert_in_range(grown, 0, 100 * KIB); // each of the values is larger
    }
    reply_free(&reply);
    arena_free(&arena);
}

struct counting_waiter {
    struct waiter waiter;
    _Atomic int wakes;
};

static void count_wake(struct waiter *waiter) {
    CONTAINER_OF(waiter, struct counting_waiter, waiter)->wakes++;
}

static void only_a_batch_that_is_kept_wakes_a_watcher(void **state) {
    struct session *session = *state;
    struct counting_waiter watcher = {{count_wake}};
    session_ask(session, "RPUSH k a");
    engine_watch(session->worker, SLICE("k"), &watcher.waiter);
    FAIL_AFTER(session, SLICE("RPUSH k b"), SLICE("DEL k"), SLICE("SET k 1"), SLICE("FLUSHALL"));
    assert_int_equal(watcher.wakes, 0);
    run_as_batch(session, SLICE_LIST(SLICE("RPUSH k b"), SLICE("LLEN k")), false);
    assert_int_equal(watcher.wakes, 1);
    engine_stop_waiting(session->worker, &watcher.waiter);
}

static void ignore_wake(struct subscriber *subscriber) {
}

static size_t take_messages(struct subscriber *subscriber) {
    size_t count = 0;
    for (; subscriber_peek(subscriber); count++)
        subscriber_pop(subscriber);
    return count;
}

static void subscribers_hear_only_of_a_batch_that_is_kept(void **state) {
    struct session *session = *state;
    struct hub *hub = engine_hub(session->engine);
    struct subscriber subscriber = {ignore_wake};
    session_ask(session, "SET old 1");
    subscriber_start(&subscriber, hub);
    subscriber_add(&subscriber, TOPIC_KEYS, SLICE("*"));
    subscriber_add(&subscriber, TOPIC_CHANNELS, SLICE("*"));
    hub_set_notifications(hub, NOTIFY_GENERIC | NOTIFY_KEYEVENT, 0);
    struct slice lines[] = {SLICE("SET new 1"), SLICE("PUBLISH news a"), SLICE("DEL old"),
                            SLICE("FLUSHALL")};
    run_as_batch(session, lines, COUNT_OF(lines), true);
    assert_int_equal(take_messages(&subscriber), 0);
    run_as_batch(session, lines, COUNT_OF(lines), false);
    assert_int_equal(take_messages(&subscriber), 5); // the deletion is a notification too
    subscriber_stop(&subscriber);
}

static void a_key_that_expires_in_a_failed_batch_stays_expired(void **state) {
    struct session *session = *state;
    struct counting_waiter watcher = {{count_wake}};
    session_ask(session, "SET k 1 PX 5");
    engine_watch(session->worker, SLICE("k"), &watcher.waiter);
    session->clock.now += 6;
    FAIL_AFTER(session, SLICE("INCR k"));
    assert_int_equal(watcher.wakes, 1);
    assert_int_equal(engine_totals(session->engine).expired_keys, 1);
    assert_reply(session, "DBSIZE", "0");
    engine_stop_waiting(session->worker, &watcher.waiter);
}

#define ENDLESS_WRITES                                                                             \
    "EVAL \"for i = 1, 1e9 do redis.call('SET', i, i) redis.call('INCR', 'n') end\" 0"

static void a_script_is_rolled_back_at_a_limit_but_not_for_its_own_error(void **state) {
    struct session *session = *state;
    session_ask(session, "SET n 5");
    assert_int_equal(reply_peek(session_ask(session, ENDLESS_WRITES)).kind, REPLY_ERROR);
    assert_reply(session, "KEYS *", "[\"n\"]");
    assert_reply(session, "GET n", "\"5\"");
    session_ask(session, "EVAL \"redis.call('INCR', 'n') error('mine')\" 0");
    assert_reply(session, "GET n", "\"6\"");
}

static void multi_keeps_what_surrounds_a_stopped_script(void **state) {
    struct session *session = *state;
    struct unit *unit = &session->unit;
    struct slice *argv;
    unit_reset(unit);
    unit->mode = UNIT_TRANSACTION;
    UNIT_ADD(unit, "INCR", SLICE("n"));
    size_t argc = words_split(SLICE(ENDLESS_WRITES), &session->arena, &argv);
    unit_add(unit, &unit->steps, argv, argc);
    UNIT_ADD(unit, "LPUSH", SLICE("n"), SLICE("x"));
    UNIT_ADD(unit, "INCR", SLICE("n"));
    engine_run(session->worker, unit, NULL);
    assert_reply(session, "KEYS *", "[\"n\"]");
    assert_reply(session, "GET n", "\"2\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ROLLBACK_TEST(every_write_command_is_rolled_back),
        ROLLBACK_TEST(a_failure_after_any_step_of_a_random_batch_changes_nothing),
        ROLLBACK_TEST(encodings_and_sizes_in_memory_are_as_before),
        ROLLBACK_TEST(popped_json_elements_are_put_back),
        ROLLBACK_TEST(tables_that_grew_give_their_buckets_back),
        ROLLBACK_TEST(the_journal_grows_with_the_change_and_not_with_the_key),
        ROLLBACK_TEST(only_a_batch_that_is_kept_wakes_a_watcher),
        ROLLBACK_TEST(subscribers_hear_only_of_a_batch_that_is_kept),
        ROLLBACK_TEST(a_key_that_expires_in_a_failed_batch_stays_expired),
        ROLLBACK_TEST(a_script_is_rolled_back_at_a_limit_but_not_for_its_own_error),
        ROLLBACK_TEST(multi_keeps_what_surrounds_a_stopped_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
