#include "tests/support/http.h"

static void add_compass(struct http *http) {
    assert_http(http, "PUT /vector/v/east {'vector':[0.6,0],'attributes':{'sun':'rises'}}",
                "{'added':1}");
    assert_http(http, "PUT /vector/v/north {'vector':[0,1]}", "{'added':1}");
    assert_http(http, "PUT /vector/v/west {'vector':[-1,'0'],'attributes':{'sun':'sets'}}",
                "{'added':1}");
}

static void a_member_keeps_its_attributes_until_they_are_replaced(void **state) {
    struct http *http = *state;
    add_compass(http);
    assert_http(http, "PUT /vector/v/east {'vector':[0.7,0]}", "{'added':0}");
    assert_http(http, "GET /vector/v/east",
                "{'member':'east','vector':[0.7,0],'attributes':{'sun':'rises'}}");
    assert_ok(http, "PUT /vector/v/east {'vector':[1,0.5],'attributes':null}");
    assert_http(http, "GET /vector/v/east",
                "{'member':'east','vector':[1,0.503937],'attributes':null}");
    assert_ok(http,
              "PUT /vector/v/east?encoding=base64 {'vector':[1,0],'attributes':{'$base64':''}}");
    assert_http(http, "GET /vector/v/east?encoding=base64",
                "{'member':'ZWFzdA==','vector':[1,0],'attributes':{'$base64':''}}");
    assert_http(http, "DELETE /vector/v/north", "{'removed':1}");
    assert_not_found(http, "GET /vector/v/north");
    assert_http(http, "DELETE /vector/v", "{'deleted':1}");
    assert_http(http, "POST /vector/v/search {'vector':[1]}", "{'members':[]}");
}

static void a_set_of_floats_gives_back_what_was_sent(void **state) {
    assert_ok(*state, "PUT /vector/f/a {'vector':[0.1,-0.23456788,1e-7],'precision':'float32'}");
    assert_http(*state, "GET /vector/f/a",
                "{'member':'a','vector':[0.1,-0.23456788,1e-7],'attributes':null}");
}

static void a_search_starts_from_a_vector_or_a_member(void **state) {
    struct http *http = *state;
    add_compass(http);
    assert_http(http, "POST /vector/v/search {'vector':[9,0],'limit':2,'effort':50,'exact':false}",
                "{'members':[{'member':'east','score':1},{'member':'north','score':0.5}]}");
    assert_http(http,
                "POST /vector/v/search {'member':'east','filter':'\\'set\\' in .sun','exact':true,"
                "'with_attributes':true}",
                "{'members':[{'member':'west','score':0,'attributes':{'sun':'sets'}}]}");
    assert_not_found(http, "POST /vector/v/search {'member':'south'}");
}

static void members_come_in_pages_in_order_of_name(void **state) {
    struct http *http = *state;
    add_compass(http);
    assert_http(http, "GET /vector/v", "{'members':['east','north','west'],'size':3,'next':null}");
    json_t *members = http_walk(http, "GET /vector/v?limit=1", "members", 1);
    assert_int_equal(json_array_size(members), 3);
    assert_string_equal(json_string_value(json_array_get(members, 2)), "west");
    json_decref(members);
}

static void a_bad_vector_is_a_400_that_names_the_cause(void **state) {
    struct http *http = *state;
    add_compass(http);
    assert_bad_request(http, "PUT /vector/v/a {'vector':[1,2,3]}", "got 3 but set has 2");
    assert_bad_request(http, "PUT /vector/v/a {'vector':[0,0]}", "zeros");
    assert_bad_request(http, "PUT /vector/v/a {'vector':[1,'nan']}", "vector[1]");
    assert_bad_request(http, "PUT /vector/v/a {'vector':[1,1e39]}", "32-bit");
    assert_bad_request(http, "PUT /vector/v/a {'vector':[]}", "'vector'");
    assert_bad_request(http, "PUT /vector/v/a {'vector':[1,1],'attributes':[]}", "'attributes'");
    assert_not_found(http, "GET /vector/v/a");
    assert_bad_request(http, "POST /vector/v/search {'vector':[1]}", "got 1 but set has 2");
    assert_bad_request(http, "POST /vector/v/search {}", "'member'");
    assert_bad_request(http, "POST /vector/v/search {'member':'east','filter':'.a = 1'}", "near:");
}

static void a_vector_may_be_floats_in_base64(void **state) {
    assert_ok(*state, "PUT /vector/v/a {'vector':'AACAPwAAAMA=','precision':'float32'}");
    assert_ok(*state, "PUT /vector/v/b {'vector':[2,1],'precision':'float32'}");
    assert_http(*state, "GET /vector/v/a", "{'member':'a','vector':[1,-2],'attributes':null}");
    assert_http(*state, "POST /vector/v/search {'vector':'AACAPwAAAMA=','min_score':0.6}",
                "{'members':[{'member':'a','score':1}]}");
    assert_bad_request(*state, "PUT /vector/v/c {'vector':'AACAPwAA'}", "32-bit floats in base64");
    assert_bad_request(*state, "PUT /vector/v/c {'vector':'AACAPwAAwH8='}", "32-bit float holds");
}

static void attributes_change_without_the_vector(void **state) {
    assert_ok(*state, "PUT /vector/v/a {'vector':[1,0],'attributes':{'old':1}}");
    assert_http(*state, "PATCH /vector/v/a {'attributes':{'year':2001}}", "{'ok':true}");
    assert_http(*state, "GET /vector/v/a",
                "{'member':'a','vector':[1,0],'attributes':{'year':2001}}");
    assert_not_found(*state, "PATCH /vector/v/b {'attributes':{},'ttl':5}");
    assert_http(*state, "GET /redis/ttl/v", "{'result':-1}");
    assert_bad_request(*state, "PATCH /vector/v/a {'attributes':[1]}", "must be an object");
    assert_ok(*state, "PATCH /vector/v/a {'attributes':null}");
    assert_http(*state, "GET /vector/v/a", "{'member':'a','vector':[1,0],'attributes':null}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_vector_may_be_floats_in_base64),
        HTTP_TEST(attributes_change_without_the_vector),
        HTTP_TEST(a_member_keeps_its_attributes_until_they_are_replaced),
        HTTP_TEST(a_set_of_floats_gives_back_what_was_sent),
        HTTP_TEST(a_search_starts_from_a_vector_or_a_member),
        HTTP_TEST(members_come_in_pages_in_order_of_name),
        HTTP_TEST(a_bad_vector_is_a_400_that_names_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
