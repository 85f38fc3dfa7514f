#include <sys/socket.h>
#include <unistd.h>

#include "api/server/server.h"
#include "tests/support/events.h"
#include "tests/support/resp.h"

static void both_protocols_reach_the_same_data(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "SET k \"a\\x00b\"", "+OK");
    assert_http(test->http, "GET /string/k", "{'value':'a\\u0000b'}");
    assert_ok(test->http, "PUT /string/k {'value':'c'}");
    assert_resp(&test->b, "GET k", "\"c\"");
}

static void a_pipeline_of_every_kind_of_command_is_answered_in_order(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    resp_send_raw(a, SLICE("INCR n\r\n\r\nnonsense\r\n*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n*0\r\nGET\n"
                           "CLIENT GETNAME\r\nRPUSH q 'a b'\r\nBLPOP q 0\r\nLPOP n\r\nQUIT\r\n"
                           "INCR n\r\n"));
    assert_next(a, "1");
    assert_next(a, "-ERR unknown command 'nonsense'");
    assert_next(a, "2");
    assert_next(a, "-ERR wrong number of arguments for 'get' command");
    assert_next(a, "nil");
    assert_next(a, "1");
    assert_next(a, "[\"q\", \"a b\"]");
    assert_next(a, "-WRONGTYPE Operation against a key holding the wrong kind of value");
    assert_next(a, "+OK");
    assert_hung_up(a);
    assert_resp(&((struct resp_test *)*state)->b, "GET n", "\"2\"");
}

static void a_client_may_send_a_long_pipeline_before_it_reads_any_reply(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    enum { COUNT = 4000, SIZE = 8000 };
    static char bytes[SIZE];
    for (size_t i = 0; i < COUNT; i++) {
        resp_encode(&a->output, SLICE_LIST(SLICE("ECHO"), {bytes, SIZE}));
        resp_encode(&a->output, SLICE_LIST(SLICE("INCR"), SLICE("n")));
    }
    assert_true(resp_client_flush(a));
    for (int64_t i = 1; i <= COUNT; i++) {
        assert_int_equal(reply_peek(resp_client_receive(a)).bytes.len, SIZE);
        assert_int_equal(reply_peek(resp_client_receive(a)).integer, i);
    }
}

static void a_client_that_does_not_read_is_not_served_further(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "SETRANGE big 999999 x", "1000000");
    for (size_t i = 0; i < 1000; i++)
        buffer_append(&test->a.output, SLICE("GET big\r\n"));
    resp_send(&test->a, "SET reached 1");
    assert_int_equal(reply_peek(resp_client_receive(&test->a)).bytes.len, 1000000);
    assert_resp(&test->b, "EXISTS reached", "0");
}

// They are sent from where they are stored, in as many pieces as the socket takes.
static void large_values_arrive_whole_and_in_order_though_they_are_deleted(void **state) {
    struct resp_test *test = *state;
    enum { SIZE = 12000000, REPEATS = 3 };
    static char bytes[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (char)(i % 251);
    resp_client_run(&test->a, SLICE_LIST(SLICE("SET"), SLICE("big"), {bytes, SIZE}));
    for (size_t i = 0; i < REPEATS; i++)
        buffer_append(&test->a.output, SLICE("INCR n\r\nGET big\r\nGETRANGE big 7 300006\r\n"));
    resp_send(&test->a, "GETDEL big");
    for (int64_t i = 1; i <= REPEATS; i++) {
        assert_int_equal(reply_peek(resp_client_receive(&test->a)).integer, i);
        assert_slice_equal(reply_peek(resp_client_receive(&test->a)).bytes,
                           ((struct slice){bytes, SIZE}));
        assert_slice_equal(reply_peek(resp_client_receive(&test->a)).bytes,
                           ((struct slice){bytes + 7, 300000}));
    }
    assert_slice_equal(reply_peek(resp_client_receive(&test->a)).bytes,
                       ((struct slice){bytes, SIZE}));
    assert_resp(&test->a, "PING", "+PONG");
}

static void an_unread_string_counts_once_as_buffered(void **state) {
    struct resp_test *test = *state;
    static char bytes[30 * MIB];
    const struct quota *buffered = test->http->server->buffered;
    resp_client_run(&test->a, SLICE_LIST(SLICE("RPUSH"), SLICE("big"), {bytes, sizeof bytes}));
    assert_resp(&test->a, "PING", "+PONG");
    resp_send(&test->a, "LINDEX big 0");
    for (int tries = 0; !quota_used(buffered) && tries < 60000; tries++)
        usleep(1000);
    assert_in_range(quota_used(buffered), sizeof bytes - MIB, sizeof bytes + MIB);
}

static void a_reply_that_repeats_a_large_value_is_held_to_the_limit(void **state) {
    struct config config = http_config();
    config.engine.max_reply = 250000;
    struct resp_test *test = resp_test_open(config);
    static char bytes[100000];
    resp_client_run(&test->a, SLICE_LIST(SLICE("SET"), SLICE("big"), {bytes, sizeof bytes}));
    assert_resp(&test->a, "MGET big big big",
                "-TOOLARGE the reply would exceed 250000 bytes; read it in parts");
    resp_test_close(test);
}

static void commands_sent_before_a_half_close_are_answered(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    resp_send_raw(a, SLICE("SET k v\r\nGET k\r\nGET unfinished"));
    shutdown(a->fd, SHUT_WR);
    assert_next(a, "+OK");
    assert_next(a, "\"v\"");
    assert_hung_up(a);
}

static void a_protocol_error_is_explained_after_the_replies_before_it(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    resp_send_raw(a, SLICE("PING\r\n*1\r\n$536870913\r\n"));
    assert_next(a, "+PONG");
    assert_next(a, "-ERR Protocol error: invalid bulk length");
    assert_hung_up(a);
}

static void http_is_hung_up_on_before_anything_runs(void **state) {
    struct resp_test *test = *state;
    resp_send_raw(&test->a, SLICE("SET /k HTTP/1.1\r\nHost: localhost\r\n\r\nSET other 1\r\n"));
    assert_hung_up(&test->a);
    assert_resp(&test->b, "DBSIZE", "0");
}

static void a_blocked_client_has_its_earlier_replies_and_then_its_later_ones(void **state) {
    struct resp_test *test = *state;
    resp_send_raw(&test->a, SLICE("PING\r\nBLPOP q 0\r\nLLEN q\r\n"));
    assert_next(&test->a, "+PONG");
    await_waiters(test->http, 1);
    resp_send(&test->a, "ECHO last");
    assert_resp(&test->b, "RPUSH q x y", "2");
    assert_next(&test->a, "[\"q\", \"x\"]");
    assert_next(&test->a, "1");
    assert_next(&test->a, "\"last\"");
    assert_resp(&test->a, "BLPOP none 0.01", "nil");
}

static void a_blocked_client_that_has_gone_takes_nothing(void **state) {
    struct resp_test *test = *state;
    resp_send(&test->a, "BLPOP q 0");
    await_waiters(test->http, 1);
    resp_client_close(&test->a);
    assert_resp(&test->b, "RPUSH q x", "1");
    await_waiters(test->http, 0);
    assert_resp(&test->b, "LLEN q", "1");
}

static void stopping_hangs_up_on_idle_and_blocked_clients(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->b, "WATCH k", "+OK");
    resp_send(&test->a, "BLPOP q 0");
    await_waiters(test->http, 2);
    http_close(test->http);
    test->http = NULL;
    assert_hung_up(&test->a);
    assert_hung_up(&test->b);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RESP_TEST(both_protocols_reach_the_same_data),
        RESP_TEST(a_pipeline_of_every_kind_of_command_is_answered_in_order),
        RESP_TEST(a_client_may_send_a_long_pipeline_before_it_reads_any_reply),
        RESP_TEST(a_client_that_does_not_read_is_not_served_further),
        RESP_TEST(large_values_arrive_whole_and_in_order_though_they_are_deleted),
        RESP_TEST(an_unread_string_counts_once_as_buffered),
        cmocka_unit_test(a_reply_that_repeats_a_large_value_is_held_to_the_limit),
        RESP_TEST(commands_sent_before_a_half_close_are_answered),
        RESP_TEST(a_protocol_error_is_explained_after_the_replies_before_it),
        RESP_TEST(http_is_hung_up_on_before_anything_runs),
        RESP_TEST(a_blocked_client_has_its_earlier_replies_and_then_its_later_ones),
        RESP_TEST(a_blocked_client_that_has_gone_takes_nothing),
        RESP_TEST(stopping_hangs_up_on_idle_and_blocked_clients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
