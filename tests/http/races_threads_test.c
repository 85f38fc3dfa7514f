// 64 clients whose requests are all in flight at once, on a server with several threads.
#include <stdio.h>

#include "tests/support/http.h"

#define CLIENTS 64
#define ROUNDS 8

struct race {
    struct http *http;
    struct http_client *clients[CLIENTS];
    const struct http_reply *replies[CLIENTS];
};

static int race_setup(void **state) {
    static struct race race;
    struct config config = http_config();
    config.threads = 4;
    race.http = http_open(config);
    for (size_t i = 0; i < CLIENTS; i++)
        race.clients[i] = http_client_open(race.http->port);
    *state = &race;
    return 0;
}

static int race_teardown(void **state) {
    struct race *race = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        http_client_close(race->clients[i]);
    http_close(race->http);
    return 0;
}

PRINTF_LIKE(3) static void send_from(struct race *race, size_t client, const char *format, ...) {
    char request[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    http_send(race->clients[client], request);
}

// Returns how many succeeded. All the others must have failed their condition.
static size_t collect(struct race *race) {
    size_t succeeded = 0;
    for (size_t i = 0; i < CLIENTS; i++) {
        race->replies[i] = http_receive(race->clients[i]);
        if (race->replies[i]->status != 412)
            assert_answer(race->replies[i], 200, NULL);
        succeeded += race->replies[i]->status == 200;
    }
    return succeeded;
}

static void a_lock_has_one_holder(void **state) {
    struct race *race = *state;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(race, i, "PUT /string/lock {'value':%zu,'ttl':30}\nIf-None-Match: *", i);
        assert_int_equal(collect(race), 1);
        size_t holder = 0;
        while (race->replies[holder]->status != 200)
            holder++;
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(race, i, "DELETE /string/lock?if_value=%zu", i);
        assert_int_equal(collect(race), 1);
        assert_int_equal(race->replies[holder]->status, 200);
    }
}

static void a_sliding_window_admits_exactly_its_limit(void **state) {
    struct race *race = *state;
    size_t admitted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(
                race, i,
                "POST /batch {'atomic':true,"
                "'if':[{'method':'POST','path':'/zset/calls/count?min=940','below':{'count':100}}],"
                "'requests':[{'method':'PUT','path':'/zset/calls/%d.%zu','body':{'score':1000}}]}",
                round, i);
        admitted += collect(race);
    }
    assert_int_equal(admitted, 100);
    assert_http(race->http, "POST /redis ['zcard','calls']", "{'result':100}");
}

static void each_users_like_counts_once(void **state) {
    struct race *race = *state;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(
                race, i,
                "POST /batch {'atomic':true,'if':[{'path':'/set/likers/%d.%zu','status':404}],"
                "'requests':[{'method':'PUT','path':'/set/likers/%d.%zu'},"
                "{'method':'POST','path':'/hash/article/incr','body':{'field':'likes'}}]}",
                round, i / 16, round, i / 16);
        assert_int_equal(collect(race), CLIENTS / 16);
    }
    assert_http(race->http, "GET /hash/article/likes", "{'value':'32'}");
}

static long long value_in(const struct http_reply *reply, size_t index) {
    const json_t *response = json_array_get(json_object_get(reply->json, "responses"), index);
    return strtoll(json_string_value(json_object_get(json_object_get(response, "body"), "value")),
                   NULL, 10);
}

static void transfers_keep_their_sum_and_contention_fails_none(void **state) {
    struct race *race = *state;
    assert_ok(race->http, "POST /strings/set {'values':{'a':100000,'b':100000}}");
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i += 2) {
            char from = i % 4 ? 'a' : 'b', to = i % 4 ? 'b' : 'a';
            // Two bounds on one read make an exact guard, which every other transfer upsets.
            send_from(race, i,
                      "POST /batch {'atomic':true,"
                      "'if':[{'path':'/string/%c','above':{'value':0},'below':{'value':1e9}}],"
                      "'requests':[{'method':'POST','path':'/string/%c/incr?by=-%zu'},"
                      "{'method':'POST','path':'/string/%c/incr?by=%zu'}]}",
                      from, from, i + 1, to, i + 1);
            send_from(race, i + 1,
                      "POST /batch "
                      "{'atomic':true,'requests':[{'path':'/string/a'},{'path':'/string/b'}]}");
        }
        assert_int_equal(collect(race), CLIENTS);
        for (size_t i = 1; i < CLIENTS; i += 2)
            assert_int_equal(value_in(race->replies[i], 0) + value_in(race->replies[i], 1), 200000);
    }
}

static void repeats_at_the_same_moment_count_once(void **state) {
    struct race *race = *state;
    for (int round = 1; round <= ROUNDS; round++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_from(race, i, "POST /string/n/incr\nIdempotency-Key: %d", round);
        assert_int_equal(collect(race), CLIENTS);
        for (size_t i = 0; i < CLIENTS; i++)
            assert_int_equal(json_integer_value(json_object_get(race->replies[i]->json, "value")),
                             round);
    }
}

#define RACE_TEST(test) cmocka_unit_test_setup_teardown(test, race_setup, race_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        RACE_TEST(a_lock_has_one_holder),
        RACE_TEST(a_sliding_window_admits_exactly_its_limit),
        RACE_TEST(each_users_like_counts_once),
        RACE_TEST(transfers_keep_their_sum_and_contention_fails_none),
        RACE_TEST(repeats_at_the_same_moment_count_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
