#include "tests/support/http.h"

static void members_are_added_tested_and_removed(void **state) {
    struct http *http = *state;
    assert_http(http, "GET /set/s", "{'members':[],'size':0,'next':null}");
    assert_http(http, "POST /set/s/add {'members':['u1','u2','u3','u2']}", "{'added':3}");
    assert_http(http, "PUT /set/s/add", "{'added':1}");
    assert_http(http, "GET /set/s/add", "{'member':'add'}");
    assert_http(http, "DELETE /set/s/add", "{'removed':1}");
    assert_not_found(http, "GET /set/s/add");
    assert_http(http, "POST /set/s/contains {'members':['u1','u9']}", "{'contains':[true,false]}");
    assert_http(http, "POST /set/s/remove {'members':['u1','u2','u9']}", "{'removed':2}");
    assert_http(http, "GET /set/s", "{'members':['u3'],'size':1,'next':null}");
    assert_http(http, "DELETE /set/s", "{'deleted':1}");
}

static void an_empty_list_of_members_does_nothing(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /set/s/a");
    assert_http(http, "POST /set/s/add {'members':[]}", "{'added':0}");
    assert_http(http, "POST /set/s/remove {'members':[]}", "{'removed':0}");
    assert_http(http, "POST /set/s/contains {'members':[]}", "{'contains':[]}");
    assert_bad_request(http, "POST /set/s/remove", "members");
    assert_ok(http, "GET /set/s/a");
}

static void draws_repeat_only_when_told(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /set/s/a");
    assert_http(http, "POST /set/s/sample", "{'members':['a']}");
    assert_http(http, "POST /set/s/sample {'count':3}", "{'members':['a']}");
    assert_http(http, "POST /set/s/sample {'count':3,'repeat':true}", "{'members':['a','a','a']}");
    assert_bad_request(http, "POST /set/s/sample {'count':9000000000000,'repeat':true}", "count");
    assert_bad_request(http, "POST /set/s/sample {'count':-3}", "count");
    assert_http(http, "POST /set/s/pop {'count':9000000000000}", "{'members':['a']}");
    assert_http(http, "POST /set/s/pop", "{'members':[]}");
}

static void every_member_is_drawn_about_as_often(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /set/s/add {'members':['0','1','2','3','x']}");
    int draws[256] = {0};
    json_t *reply = http_ask(http, "POST /set/s/sample {'count':10000,'repeat':true}")->json;
    for (size_t i = 0; i < 10000; i++)
        draws[(uint8_t)*json_string_value(json_array_get(json_object_get(reply, "members"), i))]++;
    // Seven standard deviations each way.
    for (const char *member = "0123x"; *member; member++)
        assert_in_range(draws[(uint8_t)*member], 1720, 2280);
}

static void sets_are_combined(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /set/a/add {'members':[1,2]}");
    assert_ok(http, "POST /set/b/add {'members':[2,3]}");
    assert_http(http, "POST /set/a/inter {'with':['b']}", "{'members':['2'],'size':1}");
    assert_http(http, "POST /set/a/diff {'with':['b']}", "{'members':['1'],'size':1}");
    assert_http(http, "POST /set/a/inter {'with':['absent']}", "{'members':[],'size':0}");
    assert_http(http, "POST /set/a/union {'with':['b'],'store':'all','ttl':1}", "{'size':3}");
    assert_http(http, "POST /set/a/union {'store':'all','keep_ttl':true}", "{'size':2}");
    assert_bad_request(http, "POST /set/a/union {'with':['b'],'ttl':1}", "store");
    http_pass_time(http, 1001);
    assert_not_found(http, "GET /key/all");
    assert_ok(http, "GET /key/a");
}

static void a_store_never_replaces_another_type(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /set/a/1");
    assert_ok(http, "PUT /string/text {'value':'v'}");
    assert_wrong_type(http, "POST /set/a/union {'store':'text'}");
    assert_wrong_type(http, "POST /set/absent/inter {'with':['text']}");
    assert_http(http, "GET /string/text", "{'value':'v'}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(members_are_added_tested_and_removed),
        HTTP_TEST(an_empty_list_of_members_does_nothing),
        HTTP_TEST(draws_repeat_only_when_told),
        HTTP_TEST(every_member_is_drawn_about_as_often),
        HTTP_TEST(sets_are_combined),
        HTTP_TEST(a_store_never_replaces_another_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
