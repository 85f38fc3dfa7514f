// 64 clients whose requests are all in flight at once, on a server with several threads.
#include <stdio.h>

#include "tests/support/crowd.h"

#define ROUNDS 8

PRINTF_LIKE(3) static void send_from(struct crowd *crowd, size_t client, const char *format, ...) {
    char request[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    http_send(crowd->clients[client], request);
}

// Returns how many succeeded. All the others must have failed their condition.
static size_t collect(struct crowd *crowd) {
    size_t succeeded = 0;
    for (size_t i = 0; i < CLIENTS; i++) {
        crowd->replies[i] = http_receive(crowd->clients[i]);
        if (crowd->replies[i]->status != 412)
            assert_answer(crowd->replies[i], 200, NULL);
        succeeded += crowd->replies[i]->status == 200;
    }
    return succeeded;
}

static void a_lock_has_one_holder(void **state) {
    struct crowd *crowd = *state;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(crowd, i, "PUT /string/lock {'value':%zu,'ttl':30}\nIf-None-Match: *", i);
        assert_int_equal(collect(crowd), 1);
        size_t holder = 0;
        while (crowd->replies[holder]->status != 200)
            holder++;
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(crowd, i, "DELETE /string/lock?if_value=%zu", i);
        assert_int_equal(collect(crowd), 1);
        assert_int_equal(crowd->replies[holder]->status, 200);
    }
}

// A release needs the holder's value, so it fails if two clients were given the lock at once.
static void a_lock_that_is_waited_for_goes_to_each_client_in_turn(void **state) {
    struct crowd *crowd = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        send_from(crowd, i, "PUT /string/lock {'value':%zu,'ttl':30,'wait':60}\nIf-None-Match: *",
                  i);
    for (size_t served = 0; served < CLIENTS; served++) {
        size_t holder = 0;
        while (!http_arrives(crowd->clients[holder], 0))
            holder = (holder + 1) % CLIENTS;
        assert_answer(http_receive(crowd->clients[holder]), 200, NULL);
        assert_answer(http_askf(crowd->http, "DELETE /string/lock?if_value=%zu", holder), 200,
                      NULL);
    }
}

static void a_sliding_window_admits_exactly_its_limit(void **state) {
    struct crowd *crowd = *state;
    size_t admitted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(
                crowd, i,
                "POST /batch {'atomic':true,"
                "'if':[{'method':'POST','path':'/zset/calls/count?min=940','below':{'count':100}}],"
                "'requests':[{'method':'PUT','path':'/zset/calls/%d.%zu','body':{'score':1000}}]}",
                round, i);
        admitted += collect(crowd);
    }
    assert_int_equal(admitted, 100);
    assert_http(crowd->http, "POST /redis ['zcard','calls']", "{'result':100}");
}

static void each_users_like_counts_once(void **state) {
    struct crowd *crowd = *state;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(
                crowd, i,
                "POST /batch {'atomic':true,'if':[{'path':'/set/likers/%d.%zu','status':404}],"
                "'requests':[{'method':'PUT','path':'/set/likers/%d.%zu'},"
                "{'method':'POST','path':'/hash/article/incr','body':{'field':'likes'}}]}",
                round, i / 16, round, i / 16);
        assert_int_equal(collect(crowd), CLIENTS / 16);
    }
    assert_http(crowd->http, "GET /hash/article/likes", "{'value':'32'}");
}

static long long value_in(const struct http_reply *reply, size_t index) {
    const json_t *response = json_array_get(json_object_get(reply->json, "responses"), index);
    return strtoll(json_string_value(json_object_get(json_object_get(response, "body"), "value")),
                   NULL, 10);
}

// The cookbook's lock with a fencing number. Each holder stalls until its lock has expired.
static void only_the_latest_holder_of_a_lock_gets_past_the_fence(void **state) {
    struct crowd *crowd = *state;
    for (int number = 1; number <= ROUNDS; number++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(crowd, i,
                      "POST /batch {'atomic':true,'if':[{'path':'/string/lock','status':404}],"
                      "'requests':[{'method':'PUT','path':'/string/lock?value=%zu&ttl=30'},"
                      "{'method':'POST','path':'/string/fence/incr'}]}",
                      i);
        assert_int_equal(collect(crowd), 1);
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(
                crowd, i,
                "POST /batch {'atomic':true,'if':[{'path':'/string/fence','below':{'value':%d}}],"
                "'requests':[{'method':'PUT','path':'/string/report?value=%zu'}]}",
                i == 7 ? number + 1 : (int)i % number + 1, i);
        assert_int_equal(collect(crowd), 1);
        assert_http(crowd->http, "GET /string/report", "{'value':'7'}");
        http_pass_time(crowd->http, 30001);
    }
}

static void no_update_brings_back_a_session_that_ended(void **state) {
    struct crowd *crowd = *state;
    for (int round = 0; round < ROUNDS; round++) {
        assert_ok(crowd->http, "PUT /string/session {'value':'ana','ttl':1800}");
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(crowd, i,
                      i == CLIENTS / 2
                          ? "DELETE /string/session"
                          : "PUT /string/session {'value':%zu,'keep_ttl':true}\nIf-Match: *",
                      i);
        collect(crowd);
        assert_not_found(crowd->http, "GET /string/session");
    }
}

static void counters_and_fields_lose_no_write(void **state) {
    struct crowd *crowd = *state;
    const char *const formats[] = {"POST /string/views/incr?initial_ttl=2",
                                   "PUT /hash/user/%zu?value=1"};
    for (size_t which = 0; which < COUNT_OF(formats); which++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(crowd, i, formats[which], i);
        assert_int_equal(collect(crowd), CLIENTS);
    }
    assert_http(crowd->http, "POST /redis/pipeline [['get','views'],['hlen','user']]",
                "[{'result':'64'},{'result':64}]");
}

static void a_job_or_a_ticket_goes_to_one_client(void **state) {
    struct crowd *crowd = *state;
    const char *const cases[][3] = {
        {"POST /list/jobs/push?value=%zu", "POST /list/jobs/pop?move_to=busy:%zu", "values"},
        {"PUT /set/tickets/%zu", "POST /set/tickets/pop", "members"}};
    for (size_t which = 0; which < COUNT_OF(cases); which++) {
        for (size_t stage = 0; stage < 2; stage++) {
            for (size_t i = 0; i < CLIENTS; i++)
                send_from(crowd, i, cases[which][stage], i);
            assert_int_equal(collect(crowd), CLIENTS);
        }
        uint64_t taken = 0;
        for (size_t i = 0; i < CLIENTS; i++) {
            json_t *item =
                json_array_get(json_object_get(crowd->replies[i]->json, cases[which][2]), 0);
            assert_non_null(item);
            taken |= UINT64_C(1) << strtol(json_string_value(item), NULL, 10);
        }
        assert_int_equal(taken, UINT64_MAX);
    }
}

static void transfers_keep_their_sum_and_contention_fails_none(void **state) {
    struct crowd *crowd = *state;
    assert_ok(crowd->http, "POST /strings/set {'values':{'a':100000,'b':100000}}");
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i += 2) {
            char from = i % 4 ? 'a' : 'b', to = i % 4 ? 'b' : 'a';
            // Two bounds on one read make an exact guard, which every other transfer upsets.
            send_from(crowd, i,
                      "POST /batch {'atomic':true,"
                      "'if':[{'path':'/string/%c','above':{'value':0},'below':{'value':1e9}}],"
                      "'requests':[{'method':'POST','path':'/string/%c/incr?by=-%zu'},"
                      "{'method':'POST','path':'/string/%c/incr?by=%zu'}]}",
                      from, from, i + 1, to, i + 1);
            send_from(crowd, i + 1,
                      "POST /batch "
                      "{'atomic':true,'requests':[{'path':'/string/a'},{'path':'/string/b'}]}");
        }
        assert_int_equal(collect(crowd), CLIENTS);
        for (size_t i = 1; i < CLIENTS; i += 2)
            assert_int_equal(value_in(crowd->replies[i], 0) + value_in(crowd->replies[i], 1),
                             200000);
    }
}

static void repeats_at_the_same_moment_count_once(void **state) {
    struct crowd *crowd = *state;
    for (int round = 1; round <= ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(crowd, i, "POST /string/n/incr\nIdempotency-Key: %d", round);
        assert_int_equal(collect(crowd), CLIENTS);
        for (size_t i = 0; i < CLIENTS; i++)
            assert_int_equal(json_integer_value(json_object_get(crowd->replies[i]->json, "value")),
                             round);
    }
}

static void a_condition_on_a_ttl_admits_one_client(void **state) {
    struct crowd *crowd = *state;
    for (int round = 0; round < ROUNDS; round++) {
        assert_ok(crowd->http, "PUT /string/lease {'value':'v','ttl':10}");
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(crowd, i,
                      "POST /batch {'atomic':true,'if':[{'path':'/key/lease','below':{'ttl':60}}],"
                      "'requests':[{'method':'PUT','path':'/key/lease/ttl?ttl=3600'}]}");
        assert_int_equal(collect(crowd), 1);
    }
}

// The busy counter makes the conditions be judged again, and each page must start over.
static void a_condition_on_a_page_holds_under_contention(void **state) {
    struct crowd *crowd = *state;
    assert_ok(crowd->http, "PUT /string/n {'value':0}");
    static const char *const pages[][2] = {
        {"POST /set/s/add {'members':['a','b']}", "/set/s"},
        {"PUT /hash/h {'fields':{'a':1,'b':2}}", "/hash/h"},
        {"PUT /zset/z/a {'score':1}", "/zset/z"},
        {"PUT /zset/z/b {'score':2}", "/zset/z?limit=1"},
        {"POST /stream/x {'fields':{'a':1}}", "/stream/x"},
        {"POST /stream/x {'fields':{'a':2}}", "/stream/x?limit=1"},
    };
    for (size_t page = 0; page < COUNT_OF(pages); page++) {
        assert_ok(crowd->http, pages[page][0]);
        const struct http_reply *seen = http_askf(crowd->http, "GET %s", pages[page][1]);
        for (int round = 0; round < ROUNDS; round++) {
            for (size_t i = 0; i < CLIENTS; i++)
                send_from(crowd, i,
                          "POST /batch {'atomic':true,'if':[{'path':'/string/n','body':{}},"
                          "{'path':'%s','equals':%.*s}],"
                          "'requests':[{'method':'POST','path':'/string/n/incr'}]}",
                          pages[page][1], (int)seen->body.len - 1, seen->body.data);
            assert_int_equal(collect(crowd), CLIENTS);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CROWD_TEST(a_lock_has_one_holder),
        CROWD_TEST(a_lock_that_is_waited_for_goes_to_each_client_in_turn),
        CROWD_TEST(a_sliding_window_admits_exactly_its_limit),
        CROWD_TEST(each_users_like_counts_once),
        CROWD_TEST(only_the_latest_holder_of_a_lock_gets_past_the_fence),
        CROWD_TEST(no_update_brings_back_a_session_that_ended),
        CROWD_TEST(counters_and_fields_lose_no_write),
        CROWD_TEST(a_job_or_a_ticket_goes_to_one_client),
        CROWD_TEST(transfers_keep_their_sum_and_contention_fails_none),
        CROWD_TEST(a_condition_on_a_ttl_admits_one_client),
        CROWD_TEST(a_condition_on_a_page_holds_under_contention),
        CROWD_TEST(repeats_at_the_same_moment_count_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
