// Who is served first: waiters before newcomers, and writes that wait for their condition.
#include <stdio.h>

#include "tests/support/events.h"

#define WAITERS 8
#define TAKE_LOCK "PUT /string/lock {'value':%d,'ttl':30,'wait':60}\nIf-None-Match: *"

static void open_waiters(struct http *http, struct http_client **waiters, const char *format) {
    for (int i = 0; i < WAITERS; i++) {
        char request[128];
        snprintf(request, sizeof request, format, i);
        waiters[i] = poll_open(http, request);
    }
}

static void assert_served(struct http_client *waiter, const char *format, int n) {
    const struct http_reply *reply = http_receive(waiter);
    char text[64];
    snprintf(text, sizeof text, format, n);
    assert_answer(reply, 200, NULL);
    assert_non_null(strstr(reply->body.data, text));
    http_client_close(waiter);
}

static void what_arrives_while_someone_waits_is_theirs(void **state) {
    static const struct {
        const char *wait, *add, *take, *nothing, *served;
    } cases[] = {
        {"POST /list/l/pop?wait=60", "['RPUSH','l',%d]", "['LPOP','l']", "null", "[\"%d\"]"},
        {"POST /list/l/pop?wait=60", "['RPUSH','l',%d]", "['LMOVE','l','m','LEFT','LEFT']", "null",
         "[\"%d\"]"},
        {"POST /zset/z/pop?wait=60", "['ZADD','z',1,%d]", "['ZPOPMIN','z']", "[]", ":\"%d\""},
        {"GET /stream/s?group=g&consumer=%d&wait=60", "['XADD','s','*','n',%d]",
         "['XREADGROUP','GROUP','g','x','STREAMS','s','>']", "null", "\"n\":\"%d\""},
    };
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct http_client *waiters[WAITERS];
        open_waiters(http, waiters, cases[c].wait);
        struct buffer pipeline = {0}, nothing = {0};
        for (int i = 0; i < WAITERS; i++) {
            buffer_printf(&pipeline, i ? "," : "POST /redis/pipeline [");
            buffer_printf(&pipeline, cases[c].add, i);
            buffer_printf(&pipeline, ",%s", cases[c].take);
        }
        buffer_printf(&nothing, "{\"result\":%s}", cases[c].nothing);
        const struct http_reply *reply = http_askf(http, "%s]", pipeline.data);
        const char *at = reply->body.data;
        for (int i = 0; i < WAITERS; i++, at++)
            assert_non_null(at = strstr(at, nothing.data));
        for (int i = 0; i < WAITERS; i++)
            assert_served(waiters[i], cases[c].served, i);
        buffer_free(&pipeline);
        buffer_free(&nothing);
    }
}

static void what_no_waiter_wants_goes_to_the_newcomer(void **state) {
    struct http *http = *state;
    struct http_client *waiter = poll_open(http, "POST /list/l/pop?wait=60");
    assert_http(http, "POST /redis/multi-exec [['RPUSH','l','a'],['LPOP','l']]",
                "[{'result':1},{'result':'a'}]");
    assert_http(http, "POST /redis/pipeline [['RPUSH','l',1,2],['LPOP','l']]",
                "[{'result':2},{'result':'2'}]");
    assert_served(waiter, "[\"%d\"]", 1);
    http_client_reset(poll_open(http, "POST /list/l/pop?wait=60"));
    assert_http(http, "POST /redis/pipeline [['RPUSH','l',3],['LPOP','l']]",
                "[{'result':1},{'result':'3'}]");
}

static void a_released_lock_goes_to_the_oldest_waiter(void **state) {
    struct http *http = *state;
    struct http_client *waiters[WAITERS];
    assert_answer(http_askf(http, TAKE_LOCK, -1), 200, "{'ok':true}");
    open_waiters(http, waiters, TAKE_LOCK);
    for (int i = 0; i < WAITERS; i++) {
        assert_answer(http_askf(http, "DELETE /string/lock?if_value=%d", i - 1), 200, NULL);
        assert_status(http, "PUT /string/lock {'value':'late','wait':0.001}\nIf-None-Match: *",
                      412);
        assert_served(waiters[i], "ok", i);
    }
}

static void an_expired_lock_goes_to_the_oldest_waiter(void **state) {
    struct http *http = *state;
    struct http_client *waiters[WAITERS];
    assert_ok(http, "PUT /string/lock {'value':'first','ttl':60}");
    open_waiters(http, waiters,
                 "PUT /string/lock {'value':%d,'ttl':0.02,'wait':60}\nIf-None-Match: *");
    assert_ok(http, "PUT /key/lock/ttl {'ttl':0.02}");
    for (int i = 0; i < WAITERS; i++) {
        http_pass_time(http, 21);
        assert_served(waiters[i], "ok", i);
    }
}

static void a_waiter_that_left_does_not_get_the_lock(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/lock {'value':'first'}");
    http_client_close(poll_open(http, "PUT /string/lock?value=x&wait=60\nIf-None-Match: *"));
    await_waiters(http, 0);
    assert_ok(http, "DELETE /string/lock");
    assert_not_found(http, "GET /string/lock");
}

static void any_condition_can_be_waited_for(void **state) {
    struct http *http = *state;
    struct http_client *waiter =
        poll_open(http, "PUT /string/k {'value':9,'if_value':2,'wait':60}");
    assert_ok(http, "POST /string/k/incr");
    assert_false(http_arrives(waiter, 20));
    assert_ok(http, "POST /string/k/incr");
    assert_served(waiter, "ok", 0);
    assert_http(http, "GET /string/k", "{'value':'9'}");

    assert_ok(http, "PUT /hash/h/f {'value':1}");
    waiter = poll_open(http, "PUT /hash/h/f {'value':2,'wait':60}\nIf-None-Match: *");
    assert_ok(http, "DELETE /hash/h/f");
    assert_served(waiter, "\"added\":%d", 1);
}

static void a_wait_that_times_out_is_a_failed_condition(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/k {'value':1}");
    assert_problem(http, "PUT /string/k {'value':2,'wait':0.01}\nIf-None-Match: *", 412,
                   "precondition_failed", "exists already");
    assert_problem(http, "DELETE /string/k?if_value=2&wait=0.01", 412, "precondition_failed",
                   "'if_value'");
    assert_wrong_type(http, "PUT /hash/k {'fields':{'a':1},'wait':60}\nIf-None-Match: *");
    assert_bad_request(http, "PUT /string/k {'value':2,'wait':1}", "condition");
    assert_http(http, "GET /string/k", "{'value':'1'}");
}

static void a_retry_of_a_lock_that_was_won_does_not_wait(void **state) {
    struct http *http = *state;
    for (int attempt = 0; attempt < 2; attempt++)
        assert_answer(http_askf(http, TAKE_LOCK "\nIdempotency-Key: a", 1), 200, NULL);
    assert_ok(http, "PUT /string/k {'value':1}");
    for (int attempt = 0; attempt < 2; attempt++)
        assert_ok(http, "DELETE /string/k?if_value=1&wait=600\nIdempotency-Key: b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(what_arrives_while_someone_waits_is_theirs),
        HTTP_TEST(what_no_waiter_wants_goes_to_the_newcomer),
        HTTP_TEST(a_released_lock_goes_to_the_oldest_waiter),
        HTTP_TEST(an_expired_lock_goes_to_the_oldest_waiter),
        HTTP_TEST(a_waiter_that_left_does_not_get_the_lock),
        HTTP_TEST(any_condition_can_be_waited_for),
        HTTP_TEST(a_wait_that_times_out_is_a_failed_condition),
        HTTP_TEST(a_retry_of_a_lock_that_was_won_does_not_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
