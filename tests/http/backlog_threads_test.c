// Requests that arrive while their worker is busy, and are then read in one turn.
#include "tests/support/stall.h"

#define CLIENTS 40

struct together {
    struct http *http;
    struct http_client *clients[CLIENTS];
};

static int set_up(void **state) {
    static struct together together;
    struct config config = http_config();
    config.threads = 1;
    together = (struct together){http_open(config)};
    for (size_t i = 0; i < CLIENTS; i++) {
        together.clients[i] = http_client_open(together.http->port);
        http_send(together.clients[i], "GET /health");
        assert_answer(http_receive(together.clients[i]), 200, NULL);
    }
    stall_begin(together.http, 0);
    *state = &together;
    return 0;
}

static int tear_down(void **state) {
    struct together *together = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        http_client_close(together->clients[i]);
    http_close(together->http);
    return 0;
}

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
    struct together *together = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        http_send(together->clients[i], kinds[i % COUNT_OF(kinds)].request);
    stall_end();
    for (size_t i = 0; i < CLIENTS; i++)
        assert_answer(http_receive(together->clients[i]), kinds[i % COUNT_OF(kinds)].status,
                      kinds[i % COUNT_OF(kinds)].body);
}

#define SLOW_COUNT                                                                                 \
    "POST /redis ['EVAL','for i=1,1e5 do end return redis.call(\\'incr\\',KEYS[1])',1,'n']"

static void slow_requests_each_run_once_over_several_turns(void **state) {
    struct together *together = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        http_send(together->clients[i], SLOW_COUNT);
    stall_end();
    uint64_t counts = 0;
    for (size_t i = 0; i < CLIENTS; i++) {
        json_t *count = json_object_get(http_receive(together->clients[i])->json, "result");
        counts |= UINT64_C(1) << json_integer_value(count);
    }
    assert_int_equal(counts, (UINT64_C(2) << CLIENTS) - 2);
}

static void a_newcomer_runs_after_those_that_wait(void **state) {
    struct together *together = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        http_send(together->clients[i], SLOW_COUNT);
    stall_end();
    assert_answer(http_receive(together->clients[0]), 200, NULL);
    http_send(together->clients[0], "GET /string/n");
    assert_answer(http_receive(together->clients[0]), 200, "{'value':'40'}");
}

// Together they take more than the second that a connection may be silent.
static void waiting_for_a_turn_is_not_being_idle(void **state) {
    struct config config = http_config();
    config.threads = config.idle_seconds = 1;
    struct http *http = http_open(config);
    struct http_client *clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = http_client_open(http->port);
    http_send(clients[CLIENTS - 1], "GET /health"); // so all of them have been accepted
    assert_answer(http_receive(clients[CLIENTS - 1]), 200, NULL);
    for (size_t i = 0; i < CLIENTS; i++)
        http_send(clients[i], "POST /redis ['EVAL','for i=1,1e7 do end',0]");
    for (size_t i = 0; i < CLIENTS; i++) {
        assert_answer(http_receive(clients[i]), 200, NULL);
        http_client_close(clients[i]);
    }
    http_close(http);
}

// A reset can reach a request that still waits for its turn.
static void clients_that_leave_take_nobody_with_them(void **state) {
    struct together *together = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        http_send(together->clients[i], SLOW_COUNT);
    stall_end();
    assert_answer(http_receive(together->clients[0]), 200, NULL);
    for (size_t i = 1; i < CLIENTS; i += 2) {
        http_client_reset(together->clients[i]);
        together->clients[i] = http_client_open(together->http->port);
    }
    for (size_t i = 2; i < CLIENTS; i += 2)
        assert_answer(http_receive(together->clients[i]), 200, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_kind_of_request_gets_its_own_answer, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(slow_requests_each_run_once_over_several_turns, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_newcomer_runs_after_those_that_wait, set_up, tear_down),
        cmocka_unit_test(waiting_for_a_turn_is_not_being_idle),
        cmocka_unit_test_setup_teardown(clients_that_leave_take_nobody_with_them, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
