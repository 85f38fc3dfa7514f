// A server whose disk has stopped answering for a while.
#include <poll.h>
#include <unistd.h>

#include "api/server/server.h"
#include "tests/support/await.h"
#include "tests/support/durable.h"
#include "tests/support/process.h"
#include "tests/support/resp.h"

#define WRITERS 24
#define VALUE_SIZE 30000

static struct resp_test *serve(struct disk *disk) {
    struct config config = http_config();
    config.threads = 1;
    config.idle_seconds = 1;
    config.engine.durability = durable_options(disk).durability;
    return resp_test_open(config);
}

static void await_hanging_sync(struct disk *disk) {
    AWAIT(simulated_disk_hanging(disk));
}

// On a new connection, because the server closes idle ones.
static int health_of(const struct resp_test *test) {
    struct http_client *client = http_client_open(test->http->port);
    http_send(client, "GET /health");
    int status = http_receive(client)->status;
    http_client_close(client);
    return status;
}

static void a_message_waits_for_the_earlier_writes_of_its_publisher(void **state) {
    static const char *const pipelines[] = {"SET order 1\r\nPUBLISH orders new\r\n",
                                            "SET order 2\r\nCLIENT ID\r\nPUBLISH orders new\r\n"};
    struct disk *disk = simulated_disk_new();
    struct resp_test *test = serve(disk);
    assert_resp(&test->b, "SUBSCRIBE orders", "[\"subscribe\", \"orders\", 1]");
    for (size_t i = 0; i < COUNT_OF(pipelines); i++) {
        struct resp_client publisher;
        resp_client_connect(&publisher, &test->port);
        simulated_disk_set_sync(disk, SYNC_HANGS);
        resp_send_raw(&publisher, slice_of(pipelines[i]));
        AWAIT(database_command_calls(test->http->server->database, command_find(SLICE("publish"))) >
              i);
        bool arrived = poll(&(struct pollfd){test->b.fd, POLLIN}, 1, 100);
        simulated_disk_set_sync(disk, SYNC_HONEST);
        assert_false(arrived);
        assert_next(&test->b, "[\"message\", \"orders\", \"new\"]");
        resp_client_close(&publisher);
    }
    resp_test_close(test);
    simulated_disk_free(disk);
}

// A stall is reported after 2 s, which is longer than this server's --idle-timeout.
static void health_reports_a_stall_and_a_held_pop_is_answered_after_it(void **state) {
    struct disk *disk = simulated_disk_new();
    struct resp_test *test = serve(disk);
    assert_resp(&test->a, "RPUSH jobs first", "1");
    simulated_disk_set_sync(disk, SYNC_HANGS);
    struct http_client *worker = http_client_open(test->http->port);
    http_send(worker, "POST /list/jobs/pop");
    AWAIT(health_of(test) != 200);
    assert_int_equal(health_of(test), 503);
    simulated_disk_set_sync(disk, SYNC_HONEST);
    assert_answer(http_receive(worker), 200, "{'key':'jobs','values':['first']}");
    AWAIT(health_of(test) == 200);
    http_client_close(worker);
    resp_test_close(test);
    simulated_disk_free(disk);
}

static void writers_wait_for_a_disk_that_is_far_behind_and_readers_do_not(void **state) {
    struct disk *disk = simulated_disk_new();
    struct resp_test *test = serve(disk);
    simulated_disk_set_sync(disk, SYNC_HANGS);
    struct resp_client writers[WRITERS];
    struct arena arena = {0};
    for (int i = 0; i < WRITERS; i++) {
        resp_client_connect(&writers[i], &test->port);
        resp_send(&writers[i], arena_printf(&arena, "SET k%d %0*d", i, VALUE_SIZE, 0).data);
        assert_resp(&test->a, "PING", "+PONG");
    }
    await_hanging_sync(disk);
    uint64_t logged = database_durability(test->http->server->database).log_bytes;
    simulated_disk_set_sync(disk, SYNC_HONEST);
    assert_in_range(logged, VALUE_SIZE, 6 * VALUE_SIZE);
    for (int i = 0; i < WRITERS; i++) {
        assert_next(&writers[i], "+OK");
        resp_client_close(&writers[i]);
    }
    assert_int_equal(database_totals(test->http->server->database).keys, WRITERS);
    arena_free(&arena);
    resp_test_close(test);
    simulated_disk_free(disk);
}

static void under_everysec_a_slow_sync_delays_no_write_until_it_is_a_stall(void **state) {
    struct disk *disk = simulated_disk_new();
    struct engine_options options = durable_options(disk);
    options.durability.sync_every_second = true;
    struct session *session = session_open(options);
    simulated_disk_set_sync(disk, SYNC_HANGS);
    assert_reply(session, "INCR n", "1");
    await_hanging_sync(disk);
    assert_reply(session, "INCR n", "2");
    AWAIT(engine_durability(session->engine).disk_stalled);
    bool second_committed = session->unit.position <= engine_committed(session->engine);

    assert_reply(session, "INCR n", "3");
    usleep(100000);
    bool third_committed = session->unit.position <= engine_committed(session->engine);
    simulated_disk_set_sync(disk, SYNC_HONEST);
    assert_true(second_committed);
    assert_false(third_committed);
    session_await_commit(session);
    session_close(session);
    simulated_disk_free(disk);
}

static void stop_on_a_stalled_disk(void) {
    struct disk *disk = simulated_disk_new();
    struct engine_options options = durable_options(disk);
    options.durability.saves_on_close = true;
    struct session *session = session_open(options);
    simulated_disk_set_sync(disk, SYNC_HANGS);
    session_ask(session, "SET k 1");
    session_close(session);
}

static void stopping_does_not_wait_for_a_stalled_disk_for_ever(void **state) {
    assert_int_equal(process_run_forked(stop_on_a_stalled_disk), EXIT_FAILURE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stopping_does_not_wait_for_a_stalled_disk_for_ever),
        cmocka_unit_test(a_message_waits_for_the_earlier_writes_of_its_publisher),
        cmocka_unit_test(health_reports_a_stall_and_a_held_pop_is_answered_after_it),
        cmocka_unit_test(writers_wait_for_a_disk_that_is_far_behind_and_readers_do_not),
        cmocka_unit_test(under_everysec_a_slow_sync_delays_no_write_until_it_is_a_stall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
