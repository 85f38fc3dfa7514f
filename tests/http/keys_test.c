#include "tests/support/http.h"

static void a_key_describes_itself(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/n {'value':12345,'ttl':1.5}");
    json_t *found = http_ask(http, "GET /key/n")->json;
    assert_true(json_integer_value(json_object_get(found, "bytes")) > 0);
    json_t *expected =
        json_pack("{ss ss ss si sO sf}", "key", "n", "type", "string", "encoding", "int", "size", 5,
                  "bytes", json_object_get(found, "bytes"), "ttl", 1.5);
    assert_true(json_equal(found, expected));
    json_decref(expected);
    assert_not_found(http, "GET /key/absent");
}

static void a_key_of_any_type_is_deleted_once(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /set/k/a");
    assert_http(http, "DELETE /key/k", "{'deleted':1}");
    assert_http(http, "DELETE /key/k", "{'deleted':0}");
}

static void a_time_to_live_is_set_and_cleared(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/k {'value':'v'}");
    assert_http(http, "PUT /key/k/ttl {'ttl':0.25}", "{'ttl':0.25}");
    assert_http(http, "DELETE /key/k/ttl", "{'ttl':null}");
    http_pass_time(http, 300);
    assert_http(http, "PUT /key/k/ttl {'expire_at':1800000001}", "{'ttl':0.7}");
    http_pass_time(http, 701);
    assert_not_found(http, "GET /string/k");
    assert_not_found(http, "PUT /key/k/ttl {'ttl':5}");
    assert_not_found(http, "DELETE /key/k/ttl");
}

static void a_bad_time_to_live_deletes_nothing(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/k {'value':'v'}");
    assert_bad_request(http, "PUT /key/k/ttl", "ttl");
    assert_bad_request(http, "PUT /key/k/ttl {'ttl':0}", "ttl");
    assert_bad_request(http, "PUT /key/k/ttl {'ttl':-1}", "ttl");
    assert_bad_request(http, "PUT /key/k/ttl {'ttl':1e300}", "ttl");
    assert_bad_request(http, "PUT /key/k/ttl {'ttl':1,'expire_at':1900000000}", "expire_at");
    assert_bad_request(http, "PUT /key/k/ttl {'expire_at':60}", "expire_at");
    assert_bad_request(http, "PUT /key/k/ttl {'expire_at':1900000000000}", "milliseconds");
    assert_http(http, "GET /string/k", "{'value':'v'}");
}

static void renaming_and_copying_overwrite_only_when_told(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/a {'value':'1'}");
    assert_ok(http, "PUT /string/b {'value':'2'}");
    assert_problem(http, "POST /key/a/rename {'to':'b','ttl':1}", 409, "conflict", "overwrite");
    assert_problem(http, "POST /key/a/copy {'to':'b','ttl':1}", 409, "conflict", "overwrite");
    http_pass_time(http, 2000);
    assert_http(http, "POST /key/a/copy {'to':'c'}", "{'ok':true}");
    assert_http(http, "POST /key/b/rename {'to':'a','overwrite':true}", "{'ok':true}");
    assert_http(http, "POST /strings/get {'keys':['a','b','c']}", "{'values':['2',null,'1']}");
    assert_not_found(http, "POST /key/b/rename {'to':'d'}");
    assert_not_found(http, "POST /key/b/copy {'to':'a','overwrite':true}");
    assert_bad_request(http, "POST /key/a/copy {'to':'a','overwrite':true}", "to");
}

static void the_ttl_of_a_copy_goes_to_the_copy(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/a {'value':'1'}");
    assert_ok(http, "POST /key/a/copy {'to':'b','ttl':1}");
    http_pass_time(http, 1001);
    assert_http(http, "POST /strings/get {'keys':['a','b']}", "{'values':['1',null]}");
}

static void add_keys(struct http *http, const char *prefix, int count) {
    for (int i = 0; i < count; i++)
        assert_answer(http_askf(http, "PUT /string/%s%d {'value':1}", prefix, i), 200, NULL);
}

static void keys_are_listed_by_pattern_and_type(void **state) {
    struct http *http = *state;
    assert_http(http, "GET /keys", "{'keys':[],'next':null}");
    add_keys(http, "other:", 300);
    assert_ok(http, "PUT /hash/user:1/name {'value':'Ana'}");
    assert_ok(http, "PUT /zset/board/ana {'score':1}");
    assert_http(http, "GET /keys?match=user:*&limit=5",
                "{'keys':[{'key':'user:1','type':'hash'}],'next':null}");
    assert_http(http, "GET /keys?type=zset",
                "{'keys':[{'key':'board','type':'zset'}],'next':null}");
    assert_bad_request(http, "GET /keys?type=tree", "type");
    assert_bad_request(http, "GET /keys?cursor=nonsense", "cursor");

    json_t *keys = http_walk(http, "GET /keys?limit=7", "keys", 7), *names = json_object();
    for (size_t i = 0; i < json_array_size(keys); i++) {
        json_t *key = json_object_get(json_array_get(keys, i), "key");
        json_object_set(names, json_string_value(key), key);
    }
    if (!http_upstream) // whose SCAN repeats keys while its table grows
        assert_int_equal(json_array_size(keys), 302);
    assert_int_equal(json_object_size(names), 302);
    json_decref(keys);
    json_decref(names);
}

static void deleting_many_keys_needs_a_bound(void **state) {
    struct http *http = *state;
    add_keys(http, "cache:", 2500);
    add_keys(http, "user:", 3);
    assert_bad_request(http, "DELETE /keys", "all=true");
    assert_bad_request(http, "DELETE /keys?match=*", "all=true");
    assert_bad_request(http, "DELETE /keys?match=**", "all=true");
    assert_bad_request(http, "DELETE /keys?match=", "all=true");
    assert_bad_request(http, "DELETE /keys?all=false", "all=true");
    assert_http(http, "DELETE /keys?match=cache:*", "{'deleted':2500}");
    assert_http(http, "DELETE /keys?match=user:1&all=true", "{'deleted':1}");
    assert_http(http, "DELETE /keys?all=true", "{'deleted':2}");
    assert_http(http, "GET /keys", "{'keys':[],'next':null}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_key_describes_itself),
        HTTP_TEST(a_key_of_any_type_is_deleted_once),
        HTTP_TEST(a_time_to_live_is_set_and_cleared),
        HTTP_TEST(a_bad_time_to_live_deletes_nothing),
        HTTP_TEST(renaming_and_copying_overwrite_only_when_told),
        HTTP_TEST(the_ttl_of_a_copy_goes_to_the_copy),
        HTTP_TEST(keys_are_listed_by_pattern_and_type),
        HTTP_TEST(deleting_many_keys_needs_a_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
