// 64 clients at once, spread over four workers.
#include "tests/support/crowd.h"

#define ROUNDS 25

// Every client sends all its requests before any reads a reply. %zu is the client's number.
static void send_from_all(struct crowd *crowd, const char *format, size_t rounds) {
    struct arena arena = {0};
    for (size_t sent = 0; sent < rounds * CLIENTS; sent++)
        http_send(crowd->clients[sent % CLIENTS],
                  arena_printf(&arena, format, sent % CLIENTS).data);
    arena_free(&arena);
}

static void run_from_all(struct crowd *crowd, const char *format) {
    send_from_all(crowd, format, ROUNDS);
    for (size_t i = 0; i < (size_t)ROUNDS * CLIENTS; i++)
        assert_answer(http_receive(crowd->clients[i % CLIENTS]), 200, NULL);
}

static void no_increment_is_lost(void **state) {
    struct crowd *crowd = *state;
    run_from_all(crowd, "POST /string/views/incr {'initial_ttl':60}");
    run_from_all(crowd, "POST /zset/board/incr {'member':'ana','by':0.5}");
    assert_http(crowd->http, "GET /string/views", "{'value':'1600'}");
    assert_http(crowd->http, "GET /zset/board/ana",
                "{'member':'ana','score':800,'rank':0,'rank_desc':0}");
}

static void writers_of_different_fields_all_keep_their_write(void **state) {
    struct crowd *crowd = *state;
    run_from_all(crowd, "POST /hash/h/incr {'field':%zu}");
    for (size_t i = 0; i < CLIENTS; i++)
        assert_answer(http_askf(crowd->http, "GET /hash/h/%zu", i), 200, "{'value':'25'}");
}

static void nobody_sees_a_list_between_its_push_and_its_cap(void **state) {
    struct crowd *crowd = *state;
    send_from_all(crowd, "POST /list/recent/push {'value':%zu,'max_len':10}", ROUNDS);
    json_int_t dropped = 0;
    for (size_t i = 0; i < (size_t)ROUNDS * CLIENTS; i++) {
        json_t *reply = http_receive(crowd->clients[i % CLIENTS])->json;
        assert_in_range(json_integer_value(json_object_get(reply, "dropped")), 0, 1);
        dropped += json_integer_value(json_object_get(reply, "dropped"));
    }
    assert_int_equal(dropped, ROUNDS * CLIENTS - 10);
}

static void each_job_goes_to_one_waiting_worker(void **state) {
    struct crowd *crowd = *state;
    send_from_all(crowd, "POST /list/jobs/pop {'wait':50}", 1);
    for (size_t job = 0; job < CLIENTS; job++)
        assert_answer(http_askf(crowd->http, "POST /list/jobs/push {'value':%zu}", job), 200, NULL);
    uint64_t taken = 0;
    for (size_t i = 0; i < CLIENTS; i++) {
        json_t *values = json_object_get(http_receive(crowd->clients[i])->json, "values");
        assert_int_equal(json_array_size(values), 1);
        taken |= (uint64_t)1 << strtoul(json_string_value(json_array_get(values, 0)), NULL, 10);
    }
    assert_int_equal(taken, UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CROWD_TEST(no_increment_is_lost),
        CROWD_TEST(writers_of_different_fields_all_keep_their_write),
        CROWD_TEST(nobody_sees_a_list_between_its_push_and_its_cap),
        CROWD_TEST(each_job_goes_to_one_waiting_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
