#include "tests/support/http.h"

static void a_string_is_written_read_and_deleted(void **state) {
    struct http *http = *state;
    assert_not_found(http, "GET /string/k");
    assert_http(http, "PUT /string/k {'value':'héllo'}", "{'ok':true}");
    assert_http(http, "GET /string/k", "{'value':'héllo'}");
    assert_http(http, "POST /string/k/append {'value':'!'}", "{'size':7}");
    assert_http(http, "DELETE /string/k", "{'deleted':1}");
    assert_http(http, "DELETE /string/k", "{'deleted':0}");
}

static void a_counter_keeps_exact_digits(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /string/n/incr", "{'value':1}");
    assert_http(http, "POST /string/n/incr {'by':10}", "{'value':11}");
    assert_http(http, "POST /string/n/incr {'by':'-5'}", "{'value':6}");
    assert_http(http, "POST /string/n/incr?by=0.5", "{'value':6.5}");
    assert_http(http, "POST /string/n/incr", "{'value':7.5}");
    assert_http(http, "POST /string/big/incr {'by':9007199254740993}",
                "{'value':9007199254740993}");
    assert_http(http, "POST /string/price/incr {'by':0.1}", "{'value':0.1}");
    assert_http(http, "POST /string/price/incr {'by':0.2}", "{'value':0.3}");
}

static void a_counter_that_cannot_count_is_left_alone(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/text {'value':'abc'}");
    assert_problem(http, "POST /string/text/incr {'ttl':1}", 409, "not_a_number", NULL);
    assert_problem(http, "POST /string/text/incr {'by':0.5}", 409, "not_a_number", NULL);
    assert_ok(http, "PUT /string/n {'value':9223372036854775807}");
    assert_problem(http, "POST /string/n/incr {'ttl':1}", 409, "overflow", NULL);
    assert_ok(http, "PUT /string/id {'value':'123456789012345678901234'}");
    assert_problem(http, "POST /string/id/incr", 409, "overflow", NULL);
    assert_http(http, "GET /string/id", "{'value':'123456789012345678901234'}");
    assert_bad_request(http, "POST /string/n/incr {'by':'nan'}", "by");
    assert_bad_request(http, "POST /string/n/incr {'by':'inf'}", "by");
    assert_bad_request(http, "POST /string/n/incr {'by':true}", "by");
    assert_bad_request(http, "POST /string/n/incr?by=99999999999999999999", "by");
    http_pass_time(http, 2000);
    assert_http(http, "POST /strings/get {'keys':['text','n']}",
                "{'values':['abc','9223372036854775807']}");
}

static void a_string_is_taken_once(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/code {'value':'4711'}");
    assert_http(http, "POST /string/code/take", "{'value':'4711'}");
    assert_not_found(http, "POST /string/code/take");
}

static void touching_slides_a_session(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/s {'value':'ana','ttl':10}");
    http_pass_time(http, 9000);
    assert_http(http, "POST /string/s/touch {'ttl':10}", "{'value':'ana'}");
    assert_bad_request(http, "POST /string/s/touch", "ttl");
    http_pass_time(http, 9000);
    assert_ok(http, "GET /string/s");
    http_pass_time(http, 1001);
    assert_not_found(http, "POST /string/s/touch {'ttl':10}");
}

static void several_strings_are_written_together_or_not_at_all(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /strings/set {'values':{'a':1,'b':'x'},'ttl':5}", "{'ok':true}");
    assert_http(http, "POST /strings/get {'keys':['a','c','b']}", "{'values':['1',null,'x']}");
    assert_http(http, "POST /strings/get {'keys':[]}", "{'values':[]}");
    assert_ok(http, "PUT /set/s/m");
    assert_wrong_type(http, "POST /strings/set {'values':{'a':2,'s':2}}");
    assert_wrong_type(http, "POST /strings/get {'keys':['a','s']}");
    assert_bad_request(http, "POST /strings/set {'values':{'a':2,'b':null}}", "null");
    assert_http(http, "GET /string/a", "{'value':'1'}");
    assert_ok(http, "POST /strings/set {'values':{'a':3},'keep_ttl':true}");
    http_pass_time(http, 5001);
    assert_http(http, "POST /strings/get {'keys':['a','b']}", "{'values':[null,null]}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_string_is_written_read_and_deleted),
        HTTP_TEST(a_counter_keeps_exact_digits),
        HTTP_TEST(a_counter_that_cannot_count_is_left_alone),
        HTTP_TEST(a_string_is_taken_once),
        HTTP_TEST(touching_slides_a_session),
        HTTP_TEST(several_strings_are_written_together_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
