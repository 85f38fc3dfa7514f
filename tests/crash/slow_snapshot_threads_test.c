// A snapshot whose disk has stopped, beside writes that make it keep copies.
#include <unistd.h>

#include "base/quota.h"
#include "engine/state.h"
#include "tests/support/contents.h"
#include "tests/support/durable.h"
#include "tests/support/process.h"

#define ITEMS 30000
#define ITEM_LEN 1000

static struct {
    struct session *session;
    struct process site; // a real folder, because a simulated one counts as working memory
    struct disk *disk;
    int (*plain_write)(struct disk *, int, struct slice, uint64_t);
    struct quota buffered;
    struct snapshot_request request;
    _Atomic bool stops_disk, is_stopped, is_done;
} test;

static int write_unless_stopped(struct disk *disk, int handle, struct slice bytes,
                                uint64_t offset) {
    char thread[16];
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    if (test.stops_disk && strcmp(thread, "persistence") == 0 &&
        test.session->engine->keyspace->preserve)
        for (test.is_stopped = true; test.stops_disk && test.is_stopped;)
            usleep(100);
    return test.plain_write(disk, handle, bytes, offset);
}

static void note_done(struct snapshot_request *request) {
    test.is_done = true;
}

// Each write is a command with %d for its number and %0*d for its text.
static void fill_and_stop_snapshot(const char *write) {
    process_open(&test.site);
    test.disk = disk_open(test.site.folder, DISK_WRITE, &(struct failure){0});
    test.plain_write = test.disk->write;
    test.disk->write = write_unless_stopped;
    test.buffered.limit = MIB;
    struct engine_options options = durable_options(test.disk);
    options.durability.sync_every_second = true;
    options.buffered = &test.buffered;
    options.durability.replay_limit_ns = INT64_MAX; // so that the test's is the only snapshot
    options.durability.snapshot_floor = GIB;
    test.session = session_open(options);
    for (int i = 0; i < ITEMS; i++) {
        session_ask(test.session, write, i, ITEM_LEN, 0);
        if (i % 100 == 99)
            session_await_commit(test.session);
    }
    test.is_stopped = test.is_done = false;
    test.stops_disk = true;
    test.request = (struct snapshot_request){.done = note_done};
    engine_request_snapshot(test.session->engine, &test.request);
    while (!test.is_stopped)
        usleep(100);
}

static int finish_snapshot(void **state) {
    test.stops_disk = false;
    while (!test.is_done)
        usleep(100);
    engine_cancel_snapshot(test.session->engine, &test.request);
    assert_true(test.request.succeeded);
    struct buffer before = {0}, after = {0};
    contents_describe(test.session->engine, &before);
    session_close(test.session);
    test.session = session_open(durable_options(test.disk));
    contents_describe(test.session->engine, &after);
    assert_same_contents(buffer_slice(&before), buffer_slice(&after), "a restart");
    session_close(test.session);
    buffer_free(&before);
    buffer_free(&after);
    disk_close(test.disk);
    process_close(&test.site);
    return 0;
}

// As a client's command runs. False if it has to wait.
static bool try_command(const char *format, int number) {
    struct session *session = test.session;
    unit_reset(&session->unit);
    arena_reset(&session->arena);
    struct slice *words, error;
    size_t count = words_split(arena_printf(&session->arena, format, number, ITEM_LEN, 1),
                               &session->arena, &words);
    unit_add_resolved(&session->unit, command_resolve(words, count, &session->arena, &error), words,
                      count);
    bool ran = engine_run(session->worker, &session->unit, &(struct waiter){.gives_way = true});
    session->unit.gave_way_at = NULL;
    if (ran && number % 100 == 0)
        session_await_commit(session);
    return ran;
}

static void writes_wait(const char *write, const char *read) {
    fill_and_stop_snapshot(write);
    int written = 0;
    while (try_command(write, written))
        assert_true(++written < ITEMS);
    assert_in_range(written, 100, ITEMS);
    assert_in_range(memory_scratch(), 1, quota_scratch_limit(&test.buffered));
    assert_true(try_command(read, written));
    test.stops_disk = false;
    while (!try_command(write, written))
        usleep(100);
}

static void writes_to_a_large_value_wait_before_its_copies_fill_memory(void **state) {
    writes_wait("HSET k %d %0*d", "HGET k %d");
}

static void writes_to_small_values_wait_before_their_copies_fill_memory(void **state) {
    writes_wait("SET %d %0*d", "GET %d");
}

static void one_write_makes_it_start_again(const char *fill, const char *write) {
    fill_and_stop_snapshot(fill);
    assert_false(reply_peek(session_ask(test.session, "%s", write)).error);
    assert_in_range(memory_scratch(), 1, 2 * quota_scratch_limit(&test.buffered));
    session_await_commit(test.session);
    test.stops_disk = false;
    while (!test.is_done)
        usleep(100);
    assert_in_range(test.request.bytes, 1, 100 * ITEM_LEN); // it was cut after the write
}

static void a_snapshot_starts_again_after_most_of_a_large_value_is_removed(void **state) {
    one_write_makes_it_start_again("ZADD k 0 %d%0*d", "ZREMRANGEBYRANK k 10 -1");
}

static void a_snapshot_starts_again_after_a_flush(void **state) {
    one_write_makes_it_start_again("SET %d %0*d", "FLUSHALL");
}

static void a_stream_keeps_its_groups_while_clients_hold_all_working_memory(void **state) {
    fill_and_stop_snapshot("XADD k * %d %0*d");
    test.stops_disk = false;
    while (!test.is_done)
        usleep(100);
    session_ask(test.session, "XGROUP CREATE k group 0");
    int64_t held = 2 * (int64_t)quota_scratch_limit(&test.buffered);
    memory_promise(held);
    assert_true(engine_snapshot(test.session->engine, &(struct snapshot_request){0}));
    memory_promise(-held);
}

static void writes_wait_for_a_snapshot_that_has_started_again_twice(void **state) {
    fill_and_stop_snapshot("HSET k %d %0*d");
    int64_t held = 2 * (int64_t)quota_scratch_limit(&test.buffered);
    memory_promise(held); // so any copy is too much
    int restarts = 0;
    for (; restarts < 10 && try_command("HSET k %d %0*d", 1); restarts++)
        for (test.is_stopped = false; !test.is_stopped;)
            usleep(100);
    bool could_read = try_command("HGET k %d", 1);
    memory_promise(-held);
    assert_int_equal(restarts, 2);
    assert_true(could_read);
}

#define TEST(name) cmocka_unit_test_teardown(name, finish_snapshot)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(writes_to_a_large_value_wait_before_its_copies_fill_memory),
        TEST(writes_to_small_values_wait_before_their_copies_fill_memory),
        TEST(a_snapshot_starts_again_after_most_of_a_large_value_is_removed),
        TEST(a_snapshot_starts_again_after_a_flush),
        TEST(a_stream_keeps_its_groups_while_clients_hold_all_working_memory),
        TEST(writes_wait_for_a_snapshot_that_has_started_again_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
