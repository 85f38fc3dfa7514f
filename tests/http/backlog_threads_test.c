// Requests that arrive while their worker is busy, and are then read in one turn.
#include "tests/support/crowd.h"
#include "tests/support/stall.h"

static struct crowd *open_on_one_worker(struct config config) {
    config.threads = 1;
    struct crowd *crowd = crowd_open(config);
    for (size_t i = 0; i < CLIENTS; i++) { // so all of them have been accepted
        http_send(crowd->clients[i], "GET /health");
        assert_answer(http_receive(crowd->clients[i]), 200, NULL);
    }
    return crowd;
}

static int stalled_setup(void **state) {
    struct crowd *crowd = *state = open_on_one_worker(http_config());
    stall_begin(crowd->http, 0);
    return 0;
}

#define STALLED_TEST(test) cmocka_unit_test_setup_teardown(test, stalled_setup, crowd_teardown)

static void each_kind_of_request_gets_its_own_answer(void **state) {
    static const struct {
        const char *request;
        int status;
        const char *body;
    } kinds[] = {
        {"PUT /string/k {'value':'v'}", 200, "{'ok':true}"},
        {"GET /string/absent", 404},
        {"POST /string/n/incr {'by':'much'}", 400},
        {"GET /no/such/route", 404},
        {"POST /list/q/pop?wait=0.01", 200},
        {"POST /batch {'requests':[{'path':'/redis/echo/hi'}]}", 200},
        {"GET /channel/c\nAccept: text/event-stream", 200},
    };
    struct crowd *crowd = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        http_send(crowd->clients[i], kinds[i % COUNT_OF(kinds)].request);
    stall_end();
    for (size_t i = 0; i < CLIENTS; i++)
        assert_answer(http_receive(crowd->clients[i]), kinds[i % COUNT_OF(kinds)].status,
                      kinds[i % COUNT_OF(kinds)].body);
}

static void release_slow_counts(struct crowd *crowd) {
    for (size_t i = 0; i < CLIENTS; i++)
        http_send(crowd->clients[i], "POST /redis ['EVAL','for i=1,1e5 do end "
                                     "return redis.call(\\'incr\\',KEYS[1])',1,'n']");
    stall_end();
}

static void slow_requests_each_run_once_over_several_turns(void **state) {
    struct crowd *crowd = *state;
    release_slow_counts(crowd);
    uint64_t counts = 0;
    for (size_t i = 0; i < CLIENTS; i++) {
        json_t *count = json_object_get(http_receive(crowd->clients[i])->json, "result");
        counts |= UINT64_C(1) << (json_integer_value(count) - 1);
    }
    assert_int_equal(counts, UINT64_MAX);
}

static void a_newcomer_runs_after_those_that_wait(void **state) {
    struct crowd *crowd = *state;
    release_slow_counts(crowd);
    assert_answer(http_receive(crowd->clients[0]), 200, NULL);
    http_send(crowd->clients[0], "GET /string/n");
    assert_answer(http_receive(crowd->clients[0]), 200, "{'value':'64'}");
}

// Together they take more than the second that a connection may be silent.
static void waiting_for_a_turn_is_not_being_idle(void **state) {
    struct config config = http_config();
    config.idle_seconds = 1;
    struct crowd *crowd = *state = open_on_one_worker(config);
    for (size_t i = 0; i < CLIENTS; i++)
        http_send(crowd->clients[i], "POST /redis ['EVAL','for i=1,1e7 do end',0]");
    for (size_t i = 0; i < CLIENTS; i++)
        assert_answer(http_receive(crowd->clients[i]), 200, NULL);
}

// A reset can reach a request that still waits for its turn.
static void clients_that_leave_take_nobody_with_them(void **state) {
    struct crowd *crowd = *state;
    release_slow_counts(crowd);
    assert_answer(http_receive(crowd->clients[0]), 200, NULL);
    for (size_t i = 1; i < CLIENTS; i += 2) {
        http_client_reset(crowd->clients[i]);
        crowd->clients[i] = http_client_open(crowd->http->port);
    }
    for (size_t i = 2; i < CLIENTS; i += 2)
        assert_answer(http_receive(crowd->clients[i]), 200, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STALLED_TEST(each_kind_of_request_gets_its_own_answer),
        STALLED_TEST(slow_requests_each_run_once_over_several_turns),
        STALLED_TEST(a_newcomer_runs_after_those_that_wait),
        cmocka_unit_test_teardown(waiting_for_a_turn_is_not_being_idle, crowd_teardown),
        STALLED_TEST(clients_that_leave_take_nobody_with_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
