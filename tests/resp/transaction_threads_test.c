#include <pthread.h>

#include "tests/support/resp.h"

#define INCREMENTS_EACH 300

static void exec_runs_the_queue_and_goes_on_after_an_error(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "MULTI", "+OK");
    assert_resp(&test->a, "SET k v", "+QUEUED");
    assert_resp(&test->a, "MULTI", "-ERR MULTI calls can not be nested");
    assert_resp(&test->a, "WATCH k", "-ERR WATCH inside MULTI is not allowed");
    assert_resp(&test->a, "INCR k", "+QUEUED");
    assert_resp(&test->a, "BLPOP q 0", "+QUEUED");
    assert_resp(&test->b, "GET k", "nil");
    assert_resp(&test->a, "EXEC", "[+OK, -ERR value is not an integer or out of range, nil]");
    assert_resp(&test->a, "EXEC", "-ERR EXEC without MULTI");
    assert_resp(&test->a, "MULTI", "+OK");
    assert_resp(&test->a, "EXEC", "[]");
}

static void a_command_that_cannot_be_queued_spoils_the_transaction(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    const char *const bad[] = {"GET", "nonsense", "INFO"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_resp(a, "MULTI", "+OK");
        assert_resp(a, "SET k v", "+QUEUED");
        resp_send(a, bad[i]);
        assert_true(slice_starts_with(resp_next(a), SLICE("-ERR ")));
        assert_resp(a, "EXEC", "-EXECABORT Transaction discarded because of previous errors.");
        assert_resp(a, "GET k", "nil");
    }
}

static void discard_forgets_the_queue(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    assert_resp(a, "DISCARD", "-ERR DISCARD without MULTI");
    assert_resp(a, "MULTI", "+OK");
    assert_resp(a, "SET k v", "+QUEUED");
    assert_resp(a, "DISCARD", "+OK");
    assert_resp(a, "GET k", "nil");
}

static bool exec_runs(struct resp_client *client) {
    assert_resp(client, "MULTI", "+OK");
    assert_resp(client, "ECHO ran", "+QUEUED");
    resp_send(client, "EXEC");
    struct slice reply = resp_next(client);
    assert_true(slice_is(reply, "[\"ran\"]") || slice_is(reply, "nil"));
    return !slice_is(reply, "nil");
}

static void any_change_to_a_watched_key_stops_exec_and_nothing_else_does(void **state) {
    struct resp_test *test = *state;
    static const struct {
        const char *line;
        bool runs;
    } cases[] = {
        {"SET k 1", false},        {"DEL k", false},          {"EXPIRE k 100", false},
        {"FLUSHALL", false},       {"RPUSH absent 1", false}, {"RENAME k other", false},
        {"GET k", true},           {"SET k 2 NX", true},      {"DEL absent", true},
        {"SET unwatched 1", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_resp(&test->a, "FLUSHALL", "+OK");
        assert_resp(&test->a, "SET k 1", "+OK");
        assert_resp(&test->a, "WATCH k absent k", "+OK");
        resp_send(&test->b, cases[i].line);
        resp_next(&test->b);
        if (exec_runs(&test->a) != cases[i].runs)
            fail_msg("after %s", cases[i].line);
        assert_true(exec_runs(&test->a));
    }
}

static void a_watched_key_that_expires_stops_exec(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "SET k 1 PX 100", "+OK");
    assert_resp(&test->a, "WATCH k", "+OK");
    http_pass_time(test->http, 101);
    assert_false(exec_runs(&test->a));
}

static void unwatch_and_reset_forget_the_watched_keys(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    assert_resp(a, "WATCH k", "+OK");
    assert_resp(a, "INCR k", "1");
    assert_resp(a, "UNWATCH", "+OK");
    assert_true(exec_runs(a));
    assert_resp(a, "WATCH k", "+OK");
    assert_resp(a, "INCR k", "2");
    assert_resp(a, "MULTI", "+OK");
    assert_resp(a, "RESET", "+RESET");
    assert_true(exec_runs(a));
}

static void *increment_optimistically(void *argument) {
    struct resp_client *client = argument;
    for (int done = 0; done < INCREMENTS_EACH;) {
        resp_client_run(client, SLICE_LIST(SLICE("WATCH"), SLICE("n")));
        struct reply_reader reply = resp_client_run(client, SLICE_LIST(SLICE("GET"), SLICE("n")));
        buffer_printf(&client->output, "MULTI\r\nSET n %d\r\nEXEC\r\n",
                      (int)reply_read_integer(&reply) + 1);
        resp_client_receive(client);
        resp_client_receive(client);
        done += !reply_is_null(reply_peek(resp_client_receive(client)));
    }
    return NULL;
}

static void racing_read_modify_writes_lose_no_update(void **state) {
    struct resp_test *test = *state;
    pthread_t other;
    pthread_create(&other, NULL, increment_optimistically, &test->b);
    increment_optimistically(&test->a);
    pthread_join(other, NULL);
    assert_resp(&test->a, "GET n", "\"600\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RESP_TEST(exec_runs_the_queue_and_goes_on_after_an_error),
        RESP_TEST(a_command_that_cannot_be_queued_spoils_the_transaction),
        RESP_TEST(discard_forgets_the_queue),
        RESP_TEST(any_change_to_a_watched_key_stops_exec_and_nothing_else_does),
        RESP_TEST(a_watched_key_that_expires_stops_exec),
        RESP_TEST(unwatch_and_reset_forget_the_watched_keys),
        RESP_TEST(racing_read_modify_writes_lose_no_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
