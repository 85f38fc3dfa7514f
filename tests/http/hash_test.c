#include "tests/support/http.h"

static void a_hash_is_replaced_or_merged(void **state) {
    struct http *http = *state;
    assert_not_found(http, "GET /hash/u");
    assert_http(http, "PUT /hash/u {'fields':{'name':'Ana','age':31}}", "{'added':2}");
    assert_http(http, "PATCH /hash/u {'fields':{'age':32,'city':'Faro','name':null}}",
                "{'added':1}");
    assert_http(http, "GET /hash/u", "{'fields':{'age':'32','city':'Faro'},'size':2,'next':null}");
    assert_http(http, "PATCH /hash/u {'fields':{'city':null}}", "{'added':0}");
    assert_http(http, "PATCH /hash/u {'fields':{}}", "{'added':0}");
    assert_http(http, "PUT /hash/u {'fields':{'id':7}}", "{'added':1}");
    assert_http(http, "GET /hash/u", "{'fields':{'id':'7'},'size':1,'next':null}");
    assert_http(http, "DELETE /hash/u", "{'deleted':1}");
}

static void a_bad_replacement_keeps_the_old_hash(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/u {'fields':{'a':1}}");
    assert_bad_request(http, "PUT /hash/u {'fields':{}}", "fields");
    assert_bad_request(http, "PUT /hash/u {'fields':{'b':null}}", "null");
    assert_bad_request(http, "PUT /hash/u {'fields':['a']}", "fields");
    assert_bad_request(http, "PUT /hash/u {'name':'Ana'}", "name");
    assert_http(http, "GET /hash/u/a", "{'value':'1'}");
}

static void replacing_a_hash_clears_its_ttl_unless_told(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/cleared {'fields':{'a':1},'ttl':1}");
    assert_ok(http, "PUT /hash/kept {'fields':{'a':1},'ttl':1}");
    assert_ok(http, "PUT /hash/merged {'fields':{'a':1},'ttl':1}");
    assert_ok(http, "PUT /hash/cleared {'fields':{'b':2}}");
    assert_ok(http, "PUT /hash/kept {'fields':{'b':2},'keep_ttl':true}");
    assert_ok(http, "PATCH /hash/merged {'fields':{'a':null,'b':2}}");
    assert_http(http, "GET /hash/kept", "{'fields':{'b':'2'},'size':1,'next':null}");
    http_pass_time(http, 1001);
    assert_ok(http, "GET /hash/cleared");
    assert_not_found(http, "GET /hash/kept");
    assert_not_found(http, "GET /hash/merged");
}

static void fields_are_read_and_written_one_by_one(void **state) {
    struct http *http = *state;
    assert_http(http, "PUT /hash/u/incr {'value':'a'}", "{'added':1}");
    assert_http(http, "PUT /hash/u/incr {'value':'b'}", "{'added':0}");
    assert_http(http, "POST /hash/u/incr {'field':'n'}", "{'value':1}");
    assert_http(http, "POST /hash/u/incr {'field':'n','by':1.5}", "{'value':2.5}");
    assert_http(http, "POST /hash/u/incr {'field':'n','by':-1}", "{'value':1.5}");
    assert_ok(http, "PUT /hash/ids/n {'value':'-9223372036854775809'}");
    assert_problem(http, "POST /hash/ids/incr {'field':'n'}", 409, "overflow", NULL);
    assert_problem(http, "POST /hash/u/incr {'field':'incr'}", 409, "not_a_number", NULL);
    assert_http(http, "GET /hash/u?field=n&field=absent&field=n",
                "{'fields':{'n':'1.5'},'size':2,'next':null}");
    assert_http(http, "GET /hash/u/incr", "{'value':'b'}");
    assert_http(http, "DELETE /hash/u/incr", "{'removed':1}");
    assert_http(http, "DELETE /hash/u/incr", "{'removed':0}");
    assert_not_found(http, "GET /hash/u/incr");
}

static void a_field_expires_by_itself(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/u/name {'value':'Ana'}");
    assert_http(http, "PUT /hash/u/code {'value':1,'field_ttl':2}", "{'added':1}");
    assert_bad_request(http, "PUT /hash/u/name {'value':'Bo','field_ttl':0}", "field_ttl");
    http_pass_time(http, 2001);
    assert_not_found(http, "GET /hash/u/code");
    assert_http(http, "GET /hash/u/name", "{'value':'Ana'}");
}

static void a_write_can_keep_a_fields_ttl(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/u/code {'value':1,'field_ttl':2}");
    assert_http(http, "PUT /hash/u/code {'value':2,'keep_ttl':true}", "{'added':0}");
    assert_http(http, "PUT /hash/u/name {'value':'Ana','keep_ttl':true}", "{'added':1}");
    assert_bad_request(http, "PUT /hash/u/code {'value':3,'keep_ttl':true,'field_ttl':9}", "both");
    assert_http(http, "GET /hash/u/code", "{'value':'2'}");
    http_pass_time(http, 2001);
    assert_not_found(http, "GET /hash/u/code");
    assert_ok(http, "GET /hash/u/name");
}

static void touching_renews_a_hash(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/s {'fields':{'user':'ana'},'ttl':1}");
    assert_http(http, "POST /hash/s/touch {'ttl':5}",
                "{'fields':{'user':'ana'},'size':1,'next':null}");
    http_pass_time(http, 4000);
    assert_ok(http, "GET /hash/s");
    http_pass_time(http, 1001);
    assert_not_found(http, "POST /hash/s/touch {'ttl':5}");
    assert_bad_request(http, "POST /hash/s/touch?x=1", "ttl, field, limit, cursor, initial_ttl");
}

static void a_field_name_that_is_not_text_needs_base64(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/h/%FF {'value':'v'}");
    assert_problem(http, "GET /hash/h", 409, "conflict", "encoding=base64");
    assert_http(http, "GET /hash/h?encoding=base64",
                "{'fields':{'/w==':'dg=='},'size':1,'next':null}");
    assert_http(http, "POST /hash/h/touch?ttl=5",
                "{'fields':{'/w==':'dg=='},'size':1,'next':null,'encoding':'base64'}");
    assert_http(http, "POST /hash/h/touch?ttl=5&field=%FF",
                "{'fields':{'/w==':'dg=='},'size':1,'next':null,'encoding':'base64'}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_hash_is_replaced_or_merged),
        HTTP_TEST(a_bad_replacement_keeps_the_old_hash),
        HTTP_TEST(replacing_a_hash_clears_its_ttl_unless_told),
        HTTP_TEST(fields_are_read_and_written_one_by_one),
        HTTP_TEST(a_field_expires_by_itself),
        HTTP_TEST(a_write_can_keep_a_fields_ttl),
        HTTP_TEST(touching_renews_a_hash),
        HTTP_TEST(a_field_name_that_is_not_text_needs_base64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
