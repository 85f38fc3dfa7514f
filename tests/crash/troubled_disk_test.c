// A server whose disk is slow, full or failing.
#include <unistd.h>

#include "api/server/server.h"
#include "keyspace/keyspace.h"
#include "tests/support/disk_files.h"
#include "tests/support/durable.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

#define PATIENCE_MS 30000

static struct http *serve(struct disk *disk) {
    struct config config = http_config();
    config.threads = 1;
    config.engine.durability = durable_options(disk).durability;
    return http_open(config);
}

static void await_status(struct http *http, const char *request, int status) {
    for (int waited = 0; http_ask(http, request)->status != status; waited++) {
        assert_true(waited < PATIENCE_MS);
        usleep(1000);
    }
}

// As one pair of keys in 16,384 do, by the luck of the hash.
static bool share_a_stamp(const char *one, const char *other) {
    uint64_t stamps = STRIPE_COUNT * STAMPS_PER_STRIPE, share = UINT64_MAX / stamps + 1;
    return digest_keyed(slice_of(one)) / share == digest_keyed(slice_of(other)) / share;
}

static void a_slow_disk_holds_a_write_and_its_readers_but_not_other_keys(void **state) {
    struct disk *disk = simulated_disk_new();
    struct http *http = serve(disk);
    struct http_client *writer = http_client_open(http->port);
    struct http_client *reader = http_client_open(http->port);
    const char *other = share_a_stamp("k", "a") ? "b" : "a";
    assert_answer(http_askf(http, "PUT /string/%s {'value':'old'}", other), 200, NULL);
    simulated_disk_set_sync(disk, SYNC_HANGS);

    http_send(writer, "PUT /string/k {'value':'new'}");
    while (database_totals(http->server->database).keys < 2)
        usleep(1000);
    http_send(reader, "GET /string/k");
    assert_false(http_arrives(writer, 100));
    assert_false(http_arrives(reader, 0));
    assert_answer(http_askf(http, "GET /string/%s", other), 200, "{'value':'old'}");

    simulated_disk_set_sync(disk, SYNC_HONEST);
    assert_answer(http_receive(writer), 200, NULL);
    assert_answer(http_receive(reader), 200, "{'value':'new'}");
    http_client_close(writer);
    http_client_close(reader);
    http_close(http);
    simulated_disk_free(disk);
}

static void health_is_503_and_nothing_runs_until_the_data_is_loaded(void **state) {
    struct disk *disk = simulated_disk_new();
    struct http *http = serve(disk);
    assert_ok(http, "PUT /string/k {'value':'kept'}");
    http_close(http);

    simulated_disk_set_sync(disk, SYNC_HANGS);
    http = serve(disk);
    assert_problem(http, "GET /health", 503, "loading", NULL);
    assert_problem(http, "GET /string/k", 503, "loading", NULL);
    assert_problem(http, "PUT /string/k {'value':'early'}", 503, "loading", NULL);
    assert_problem(http, "POST /admin/snapshot", 503, "loading", NULL);
    simulated_disk_set_sync(disk, SYNC_HONEST);
    await_status(http, "GET /health", 200);
    assert_http(http, "GET /string/k", "{'value':'kept'}");
    http_close(http);
    simulated_disk_free(disk);
}

// Returns how many writes were taken.
static int write_until_refused(struct http *http) {
    for (int written = 0;; written++) {
        const struct http_reply *reply =
            http_askf(http, "PUT /string/k%d {'value':'%01000d'}", written, 0);
        if (reply->status == 200)
            continue;
        assert_answer_problem(reply, 507, "disk_full", NULL);
        return written;
    }
}

static void a_full_disk_refuses_writes_serves_reads_and_recovers_by_itself(void **state) {
    struct disk *disk = simulated_disk_new();
    simulated_disk_set_capacity(disk, 200 * KIB);
    struct http *http = serve(disk);
    int written = write_until_refused(http);
    assert_in_range(written, 150, 200);
    assert_answer(http_askf(http, "GET /string/k%d", written), 404, NULL);
    assert_ok(http, "GET /string/k0");
    assert_problem(http, "POST /admin/snapshot", 507, "disk_full", NULL);

    http_close(http);
    simulated_disk_set_capacity(disk, simulated_disk_used(disk));
    http = serve(disk);
    await_status(http, "GET /string/k0", 200);
    assert_problem(http, "GET /health", 503, "unavailable", "disk is full");
    assert_int_equal(database_totals(http->server->database).keys, written);
    assert_problem(http, "PUT /string/late {'value':'1'}", 507, "disk_full", NULL);

    simulated_disk_set_capacity(disk, MIB);
    await_status(http, "PUT /string/late {'value':'1'}", 200);
    assert_ok(http, "GET /health");
    assert_ok(http, "POST /admin/snapshot");
    http_close(http);
    simulated_disk_free(disk);
}

static void a_write_larger_than_the_space_is_refused_and_smaller_ones_are_not(void **state) {
    struct session *session = *state;
    simulated_disk_set_capacity(session->checked_disk, 200 * KIB);
    struct reply_item answer = reply_peek(session_ask(session, "SET large %0300000d", 0));
    assert_true(slice_starts_with(answer.bytes, SLICE("NOSPACE")));
    assert_reply(session, "EXISTS large", "0");
    assert_reply(session, "SET small 1", "+OK");
    simulated_disk_set_capacity(session->checked_disk, GIB);
}

// SPOP logs the members that it chose, which its arguments do not foretell.
static void an_effect_that_outgrows_the_reserve_waits_for_space(void **state) {
    struct session *session = *state;
    for (int i = 0; i < 40; i++)
        session_ask(session, "SADD set %010000d", i);
    session_take_snapshot(session);
    simulated_disk_set_capacity(session->checked_disk, simulated_disk_used(session->checked_disk));
    assert_int_equal(reply_peek(session_ask(session, "SPOP set 30")).count, 30);
    uint64_t position = session->unit.position;
    while (!engine_durability(session->engine).disk_full)
        usleep(1000);
    assert_true(engine_committed(session->engine) < position);
    assert_true(
        slice_starts_with(reply_peek(session_ask(session, "SET k 1")).bytes, SLICE("NOSPACE")));
    simulated_disk_set_capacity(session->checked_disk, GIB);
    while (engine_durability(session->engine).disk_full)
        usleep(1000);
    assert_true(engine_committed(session->engine) >= position);
}

static void a_snapshot_that_runs_out_of_space_leaves_the_next_one_whole(void **state) {
    struct session *session = *state;
    struct disk *disk = session->checked_disk;
    for (int i = 0; i < 1000; i++)
        session_ask(session, "SET k%d %01000d", i, 0);
    session_await_commit(session);
    simulated_disk_set_capacity(disk, simulated_disk_used(disk) + 500 * KIB);
    assert_false(engine_snapshot(session->engine, &(struct snapshot_request){0}));
    assert_true(engine_durability(session->engine).last_save_failed);
    assert_files_are(disk, "log-0000000001 log-0000000002");
    simulated_disk_set_capacity(disk, GIB);
}

// As glibc does where the file system has no fallocate.
static int allocate_by_writing_zeros(struct disk *disk, int handle, uint64_t offset, uint64_t len) {
    usleep(2000);
    char *zeros = calloc(1, len);
    int result = disk->write(disk, handle, (struct slice){zeros, len}, offset);
    free(zeros);
    return result;
}

static void space_is_never_allocated_over_frames(void **state) {
    struct disk *disk = simulated_disk_new();
    disk->allocate = allocate_by_writing_zeros;
    struct session *session = session_open(durable_options(disk));
    session->checked_disk = disk;
    for (int round = 0; round < 8; round++) {
        assert_reply(session, "EVAL \"return redis.call('APPEND', 'k', ('x'):rep(2e5)) > 0\" 0",
                     "1");
        for (int i = 0; i < 20; i++)
            session_ask(session, "INCR n");
        session_await_commit(session);
    }
    session_close(session);
}

static void write_to_a_failing_disk(void) {
    struct session *session = session_open_checked((struct engine_options){0});
    simulated_disk_set_sync(session->checked_disk, SYNC_FAILS);
    session_ask(session, "SET k 1");
    session_await_commit(session);
}

static void a_failed_sync_ends_the_process_without_an_answer(void **state) {
    assert_int_equal(process_run_forked(write_to_a_failing_disk), EXIT_FAILURE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_sync_ends_the_process_without_an_answer),
        cmocka_unit_test(a_slow_disk_holds_a_write_and_its_readers_but_not_other_keys),
        cmocka_unit_test(health_is_503_and_nothing_runs_until_the_data_is_loaded),
        cmocka_unit_test(a_full_disk_refuses_writes_serves_reads_and_recovers_by_itself),
        cmocka_unit_test(space_is_never_allocated_over_frames),
        SESSION_TEST(a_write_larger_than_the_space_is_refused_and_smaller_ones_are_not),
        SESSION_TEST(an_effect_that_outgrows_the_reserve_waits_for_space),
        SESSION_TEST(a_snapshot_that_runs_out_of_space_leaves_the_next_one_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
