#include "tests/support/http.h"

#define KEY "\nIdempotency-Key: one"
#define INCR "{'method':'POST','path':'/string/n/incr'}"
#define DAY_MS (24 * 60 * 60 * 1000)

static void a_repeat_gets_the_first_reply_for_a_day(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /string/n/incr" KEY, "{'value':1}");
    assert_http(http, "POST /string/n/incr\nIdempotency-Key: two", "{'value':2}");
    http_pass_time(http, DAY_MS - 1);
    assert_http(http, "POST /string/n/incr" KEY, "{'value':1}");
    assert_http(http, "POST /redis ['dbsize']", "{'result':1}");
    http_pass_time(http, 2);
    assert_http(http, "POST /string/n/incr" KEY, "{'value':3}");
}

static void another_request_cannot_reuse_the_key(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /string/n/incr {'by':1}" KEY);
    assert_problem(http, "POST /string/n/incr {'by':2}" KEY, 422, "idempotency_mismatch", NULL);
    assert_status(http, "POST /string/m/incr {'by':1}" KEY, 422);
    assert_status(http, "POST /batch {'requests':[" INCR "]}" KEY, 422);
    assert_status(http, "POST /redis ['incr','n']" KEY, 422);
    assert_http(http, "GET /string/n" KEY, "{'value':'1'}");
}

static void a_conditional_write_keeps_its_first_answer(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/lock {'value':'me'}\nIf-None-Match: *" KEY);
    assert_ok(http, "PUT /string/lock {'value':'me'}\nIf-None-Match: *" KEY);
    const char *rival = "PUT /string/lock {'value':'you'}\nIf-None-Match: *\nIdempotency-Key: two";
    assert_status(http, rival, 412);
    assert_ok(http, "DELETE /string/lock");
    assert_problem(http, rival, 412, "precondition_failed", "exists already");
    assert_not_found(http, "GET /string/lock");
}

static void failures_and_writes_that_changed_nothing_are_remembered(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /set/k/m");
    assert_wrong_type(http, "POST /string/k/incr" KEY);
    assert_http(http, "DELETE /key/later\nIdempotency-Key: two", "{'deleted':0}");
    assert_ok(http, "DELETE /key/k");
    assert_ok(http, "PUT /string/later {'value':'x'}");
    assert_problem(http, "POST /string/k/incr" KEY, 409, "wrong_type", "'k' has the type set");
    assert_http(http, "DELETE /key/later\nIdempotency-Key: two", "{'deleted':0}");
    assert_http(http, "GET /string/later", "{'value':'x'}");
}

static void an_empty_pop_is_not_remembered(void **state) {
    struct http *http = *state;
    assert_int_equal(
        json_array_size(json_object_get(http_ask(http, "POST /list/q/pop" KEY)->json, "values")),
        0);
    assert_ok(http, "POST /list/q/push {'values':['a','b']}");
    assert_http(http, "POST /list/q/pop" KEY, "{'key':'q','values':['a']}");
    assert_http(http, "POST /list/q/pop" KEY, "{'key':'q','values':['a']}");
    assert_http(http, "GET /list/q/0", "{'value':'b'}");
}

static void every_kind_of_batch_runs_once(void **state) {
    struct http *http = *state;
    static const char *const requests[][2] = {
        {"POST /batch {'requests':[" INCR ",{'path':'/string/n'}]}\nIdempotency-Key: a",
         "{'responses':[{'status':200,'body':{'value':1}},{'status':200,'body':{'value':'1'}}],'"
         "failed':0}"},
        {"POST /batch "
         "{'atomic':true,'if':[{'path':'/string/n','below':{'value':2}}],'requests':[" INCR
         "]}\nIdempotency-Key: b",
         "{'responses':[{'status':200,'body':{'value':2}}],'failed':0}"},
        {"POST /redis/pipeline [['incr','n'],['nope'],['incr','n']]\nIdempotency-Key: c", NULL},
        {"POST /batch\nContent-Type: application/x-ndjson\nIdempotency-Key: d\n\n"
         "{\"method\":\"POST\",\"path\":\"/string/n/incr\"}",
         "{'succeeded':1,'failed':0,'errors':[]}"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(requests); i++)
        assert_http(http, requests[i % COUNT_OF(requests)][0], requests[i % COUNT_OF(requests)][1]);
    assert_http(http, "GET /string/n", "{'value':'5'}");
}

static void records_are_out_of_a_clients_reach(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /string/n/incr" KEY, "{'value':1}");
    assert_ok(http, "POST /redis ['flushall']");
    assert_status(http, "POST /redis ['remember','0 0 0 one','x',9999999999999]", 400);
    assert_http(http, "POST /string/n/incr" KEY, "{'value':1}");
    assert_http(http, "POST /redis ['keys','*']", "{'result':[]}");
    assert_answer_problem(http_askf(http, "POST /string/n/incr\nIdempotency-Key: %0256d", 0), 400,
                          "bad_request", "255");
}

static void an_empty_group_read_is_not_remembered(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    for (int i = 0; i < 2; i++) // the first makes the consumer
        assert_http(http, "POST /stream/s/groups/g/read" KEY,
                    "{'entries':[],'lost':[],'skipped':0}");
    assert_ok(http, "POST /stream/s {'id':'1-0','fields':{'a':'b'}}");
    for (int i = 0; i < 2; i++)
        assert_http(
            http, "POST /stream/s/groups/g/read" KEY,
            "{'entries':[{'id':'1-0','fields':{'a':'b'},'deliveries':1}],'lost':[],'skipped':0}");
}

#define LOAD "POST /batch\nContent-Type: application/x-ndjson" KEY "\n\n"
#define LINE(key) "{\"method\":\"POST\",\"path\":\"/string/" key "/incr\"}\n"

static int64_t figure(const struct http_reply *reply, const char *name) {
    assert_true(json_is_integer(json_object_get(reply->json, name)));
    return json_integer_value(json_object_get(reply->json, name));
}

static void a_load_goes_on_where_it_stopped_and_reports_the_same_failures(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/text {'value':'x'}");
    assert_int_equal(figure(http_ask(http, LOAD LINE("n") LINE("text") "{\n" LINE("n")), "failed"),
                     2);
    assert_ok(http, "DELETE /key/text");
    for (int i = 0; i < 2; i++) {
        const struct http_reply *reply =
            http_ask(http, LOAD LINE("n") LINE("text") "{\n" LINE("n") LINE("n"));
        assert_int_equal(figure(reply, "failed"), 2);
        assert_int_equal(figure(reply, "succeeded"), 3);
    }
    assert_problem(http, LOAD LINE("n"), 422, "idempotency_mismatch", "longer");
    assert_problem(http, LOAD LINE("m") LINE("text") LINE("m"), 422, "idempotency_mismatch",
                   "line 2");
    assert_http(http, "POST /strings/get {'keys':['n','m','text']}", "{'values':['3',null,null]}");
}

static void a_repeat_whose_last_recorded_line_is_not_a_write_is_another_load(void **state) {
    struct http *http = *state;
    assert_int_equal(figure(http_ask(http, LOAD LINE("n") LINE("n")), "succeeded"), 2);
    assert_problem(http, LOAD LINE("m") "{\n" LINE("m"), 422, "idempotency_mismatch", "line 2");
    assert_problem(http, LOAD LINE("m") "{\"path\":\"/string/n\"}\n" LINE("m"), 422,
                   "idempotency_mismatch", "line 2");
    assert_http(http, "POST /strings/get {'keys':['n','m']}", "{'values':['2',null]}");
}

// Its second attempt leaves a record that is younger than the failed line's.
static void a_load_is_remembered_whole_and_then_forgotten_whole(void **state) {
    struct config config = http_config();
    config.idempotency_seconds = 60;
    struct http *http = http_open(config);
    const char *longer = LOAD LINE("a") LINE("text") LINE("b");
    assert_ok(http, "PUT /string/text {'value':'x'}");
    assert_status(http, LOAD LINE("a") LINE("text"), 422);
    for (int i = 0; i < 2; i++) {
        http_pass_time(http, 25000);
        assert_int_equal(figure(http_ask(http, longer), "failed"), 1);
        assert_http(http, "POST /strings/get {'keys':['a','b']}", "{'values':['1','1']}");
    }
    http_pass_time(http, 15000);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(figure(http_ask(http, longer), "failed"), 1);
        assert_http(http, "POST /strings/get {'keys':['a','b']}", "{'values':['2','2']}");
    }
    http_close(http);
}

static void records_have_a_budget_of_their_own(void **state) {
    struct config config = http_config();
    config.engine.idempotency_memory = 200 * KIB;
    struct http *http = http_open(config);
    struct buffer load = {0};
    for (int i = 0; i < 5000; i++)
        buffer_append(&load, SLICE(LINE("n")));
    http_send_bytes(http->client,
                    "POST /batch\nContent-Type: application/x-ndjson\nIdempotency-Key: load",
                    buffer_slice(&load));
    assert_int_equal(figure(http_receive(http->client), "succeeded"), 5000);
    assert_in_range(figure(http_ask(http, "GET /info"), "idempotency_memory"), 1, 300);
    buffer_free(&load);

    int count = 0;
    while (http_askf(http, "POST /string/m/incr\nIdempotency-Key: %d", count)->status == 200)
        assert_true(++count < 5000);
    assert_true(count > 1000);
    assert_problem(http, "POST /string/m/incr" KEY, 507, "idempotency_full",
                   "--idempotency-memory");
    assert_http(http, "POST /string/m/incr\nIdempotency-Key: 0", "{'value':1}");
    assert_int_equal(figure(http_ask(http, "POST /string/m/incr"), "value"), count + 1);

    assert_int_equal(figure(http_ask(http, "DELETE /admin/idempotency" KEY), "deleted"), count + 2);
    assert_int_equal(figure(http_ask(http, "GET /info"), "idempotency_memory"), 0);
    assert_int_equal(figure(http_ask(http, "POST /string/m/incr\nIdempotency-Key: 0"), "value"),
                     count + 2);
    http_close(http);
}

static void a_record_lasts_as_long_as_its_flag_says(void **state) {
    struct config config = http_config();
    config.idempotency_seconds = 60;
    struct http *http = http_open(config);
    assert_http(http, "POST /string/n/incr" KEY, "{'value':1}");
    http_pass_time(http, 59000);
    assert_http(http, "POST /string/n/incr" KEY, "{'value':1}");
    http_pass_time(http, 2000);
    assert_http(http, "POST /string/n/incr" KEY, "{'value':2}");
    http_close(http);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_repeat_gets_the_first_reply_for_a_day),
        HTTP_TEST(another_request_cannot_reuse_the_key),
        HTTP_TEST(a_conditional_write_keeps_its_first_answer),
        HTTP_TEST(failures_and_writes_that_changed_nothing_are_remembered),
        HTTP_TEST(an_empty_pop_is_not_remembered),
        HTTP_TEST(an_empty_group_read_is_not_remembered),
        HTTP_TEST(every_kind_of_batch_runs_once),
        HTTP_TEST(a_load_goes_on_where_it_stopped_and_reports_the_same_failures),
        HTTP_TEST(a_repeat_whose_last_recorded_line_is_not_a_write_is_another_load),
        cmocka_unit_test(a_load_is_remembered_whole_and_then_forgotten_whole),
        cmocka_unit_test(records_have_a_budget_of_their_own),
        cmocka_unit_test(a_record_lasts_as_long_as_its_flag_says),
        HTTP_TEST(records_are_out_of_a_clients_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
