#include "tests/support/http.h"

static void members_are_counted_once_alone_and_in_a_union(void **state) {
    struct http *http = *state;
    assert_http(http, "GET /hll/a", "{'count':0}");
    assert_http(http, "POST /hll/a/add {'members':['ana','ben','ana']}", "{'changed':true}");
    assert_http(http, "POST /hll/a/add {'members':['ben']}", "{'changed':false}");
    assert_http(http, "POST /hll/b/add {'members':['ben',7]}", "{'changed':true}");
    assert_http(http, "GET /hll/a?with=b&with=absent", "{'count':3}");
    assert_http(http, "GET /hll/a", "{'count':2}");
    assert_http(http, "POST /hll/a/merge {'with':['b']}", "{'ok':true}");
    assert_http(http, "GET /hll/a", "{'count':3}");
    assert_http(http, "DELETE /hll/a", "{'deleted':1}");
    assert_http(http, "DELETE /hll/a", "{'deleted':0}");
}

static void an_empty_list_creates_nothing(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /hll/a/add {'members':[]}", "{'changed':false}");
    assert_http(http, "POST /hll/a/merge {'with':[]}", "{'ok':true}");
    assert_not_found(http, "GET /key/a");
}

static void a_string_that_is_no_sketch_is_left_alone(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/text {'value':'hello'}");
    assert_wrong_type(http, "POST /hll/text/add {'members':['a'],'ttl':1}");
    assert_wrong_type(http, "POST /hll/a/merge {'with':['text']}");
    assert_wrong_type(http, "DELETE /hll/text");
    http_pass_time(http, 2000);
    assert_http(http, "GET /string/text", "{'value':'hello'}");
}

static void a_corrupt_sketch_is_a_conflict(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/bad {'value':{'$base64':'SFlMTAEAAAAAAAAAAAAAgAA='}}");
    assert_problem(http, "GET /hll/bad", 409, "conflict", "DELETE /key/");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(members_are_counted_once_alone_and_in_a_union),
        HTTP_TEST(an_empty_list_creates_nothing),
        HTTP_TEST(a_string_that_is_no_sketch_is_left_alone),
        HTTP_TEST(a_corrupt_sketch_is_a_conflict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
