// /redis, which speaks the Upstash REST protocol.
#include "tests/support/http.h"

#define BASE64 "\nUpstash-Encoding: base64"

static void results_have_the_shapes_of_resp2(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /redis ['set','k',true,'ex',100]", "{'result':'OK'}");
    assert_http(http, "POST /redis/ ['GET','k']\nAuthorization: Bearer ignored",
                "{'result':'true'}");
    assert_http(http, "POST /redis ['ttl','k']", "{'result':100}");
    assert_http(http, "POST /redis ['get','absent']", "{'result':null}");
    assert_ok(http, "POST /redis/pipeline [['hset','h','f',1],['zadd','z',0.1,'m']]");
    assert_http(http, "POST /redis ['hgetall','h']", "{'result':['f','1']}");
    assert_http(http, "POST /redis ['hscan','h',0]", "{'result':['0',['f','1']]}");
    assert_http(http, "POST /redis ['zrange','z',0,-1,'withscores']", "{'result':['m','0.1']}");
}

static void every_error_has_one_shape(void **state) {
    struct http *http = *state;
    assert_string_equal(
        json_string_value(json_object_get(http_ask(http, "POST /redis ['get']")->json, "error")),
        "ERR wrong number of arguments for 'get' command");
    assert_answer(http_ask(http, "POST /redis ['set','k','v','soon']"), 400,
                  "{'error':'ERR syntax error'}");
    static const char *const bodies[] = {"['nosuch']", "[]",           "{}",
                                         "['get',",    "['get',null]", "[['get','k']]"};
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        assert_answer(http_askf(http, "POST /redis %s", bodies[i]), 400, NULL);
    assert_status(http, "POST /redis/pipeline ['get','k']", 400);
    assert_status(http, "PATCH /redis", 405);
}

static void a_pipeline_and_a_transaction_go_on_after_an_error(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /redis/pipeline [['incr','a'],['set','a',1,2],['incr','a']]",
                "[{'result':1},{'error':'ERR syntax error'},{'result':2}]");
    assert_http(http, "POST /redis/multi-exec [['incr','b'],['set','b',1,2],['incr','b']]",
                "[{'result':1},{'error':'ERR syntax error'},{'result':2}]");
}

static void an_unknown_command_stops_only_a_transaction(void **state) {
    struct http *http = *state;
    assert_status(http, "POST /redis/multi-exec [['incr','n'],['nosuch']]", 400);
    json_t *results = http_ask(http, "POST /redis/pipeline [['nosuch'],['incr','n']]")->json;
    assert_non_null(json_object_get(json_array_get(results, 0), "error"));
    assert_int_equal(json_integer_value(json_object_get(json_array_get(results, 1), "result")), 1);
}

static void a_command_may_be_a_path(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /redis/set/a%2Fb/v/EX/100", "{'result':'OK'}");
    assert_http(http, "POST /redis/set/k?EX=50\n\nthe body", "{'result':'OK'}");
    assert_http(http, "GET /redis/mget/a%2Fb/k", "{'result':['v','the body']}");
    assert_http(http, "GET /redis/ttl/k", "{'result':50}");
    assert_in_range(http_ask(http, "GET /redis/del/k")->status, 400, 405);
    assert_ok(http, "GET /string/k");
}

static void strings_are_never_garbled(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /redis ['set','k','OK']" BASE64, "{'result':'OK'}");
    assert_http(http, "POST /redis ['get','k']" BASE64, "{'result':'T0s='}");
    assert_http(http, "POST /redis/pipeline [['mget','k'],['strlen','k'],['set','k',1,2]]" BASE64,
                "[{'result':['T0s=']},{'result':2},{'error':'ERR syntax error'}]");
    assert_ok(http, "PUT /string/k {'value':{'$base64':'/w=='}}");
    assert_http(http, "POST /redis ['get','k']", "{'result':{'$base64':'/w=='}}");
}

static void the_sync_token_changes_with_each_write(void **state) {
    struct http *http = *state;
    struct arena arena = {0};
    struct slice first = arena_copy(
        &arena, http_header(http_ask(http, "POST /redis ['incr','n']"), "upstash-sync-token"));
    const struct http_reply *second =
        http_ask(http, "POST /redis ['incr','n']\nupstash-sync-token: any");
    assert_answer(second, 200, "{'result':2}");
    assert_false(slice_equal(first, http_header(second, "upstash-sync-token")));
    arena_free(&arena);
}

static void a_plain_batch_may_hold_commands_and_they_do_not_wait(void **state) {
    struct http *http = *state;
    assert_http(http,
                "POST /batch {'requests':[{'method':'POST','path':'/redis','body':['incr','n']},"
                "{'method':'POST','path':'/redis','body':['blpop','l',0]},"
                "{'method':'POST','path':'/redis','body':['set','n',1,'soon']}]}",
                "{'responses':[{'status':200,'body':{'result':1}},"
                "{'status':200,'body':{'result':null}},"
                "{'status':400,'body':{'error':'ERR syntax error'}}],'failed':1}");
    assert_status(http,
                  "POST /batch {'atomic':true,"
                  "'requests':[{'method':'POST','path':'/redis','body':['incr','n']}]}",
                  400);
    assert_http(http, "GET /string/n", "{'value':'1'}");
}

static void a_bad_argument_fails_only_its_command(void **state) {
    static const char *const bad[] = {"null", "100000000000000000001", "'\\ud83d'", "1e999",
                                      "{'a':1,'a':2}"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const json_t *results =
            http_askf(*state,
                      "POST /redis/pipeline [['set','a','],'], ['set','b',%s],['get','a'] ]",
                      bad[i])
                ->json;
        assert_int_equal(json_array_size(results), 3);
        assert_non_null(json_object_get(json_array_get(results, 1), "error"));
        assert_string_equal(
            json_string_value(json_object_get(json_array_get(results, 2), "result")), "],");
        assert_answer(
            http_askf(*state, "POST /redis/multi-exec [['incr','n'],['set','b',%s]]", bad[i]), 400,
            NULL);
    }
    assert_status(*state, "POST /redis/pipeline [['incr','n'],['set','b','\\ud83d'],['incr',n]]",
                  400);
    assert_status(*state, "POST /redis/pipeline [['incr','n'],['set','b','\\ud83d'],", 400);
    assert_http(*state, "GET /redis/exists/b/n", "{'result':0}");
    assert_http(*state, "POST /redis/pipeline [['set','b',100000000000000000000],['get','b']]",
                "[{'result':'OK'},{'result':'100000000000000000000'}]");
}

static void a_refused_select_stops_the_commands_that_follow(void **state) {
    assert_ok(*state, "POST /redis/pipeline [['select',1],['set','k','v']]");
    assert_status(*state, "POST /redis/multi-exec [['select',1],['set','k','v']]", 400);
    assert_not_found(*state, "GET /string/k");
}

static void a_token_in_the_query_is_no_argument(void **state) {
    assert_http(*state, "POST /redis/rpush/l/a?_token=SECRET", "{'result':1}");
}

static void replies_may_be_in_resp2(void **state) {
#define RESP2_FORMAT "\nUpstash-Response-Format: resp2"
    assert_slice_is(
        http_ask(*state,
                 "POST /redis/pipeline [['set','k','v'],['get'],['mget','k','x']]" RESP2_FORMAT)
            ->body,
        "+OK\r\n-ERR wrong number of arguments for 'get' command\r\n*2\r\n$1\r\nv\r\n$-1\r\n");
    assert_slice_is(http_ask(*state, "GET /redis/get/k" RESP2_FORMAT)->body, "$1\r\nv\r\n");
    assert_http(*state, "POST /redis/multi-exec [['get','k']]" RESP2_FORMAT, "[{'result':'v'}]");
    assert_status(*state, "POST /redis ['del','k']" RESP2_FORMAT BASE64, 400);
    assert_status(*state, "POST /redis ['del','k']\nUpstash-Response-Format: xml", 400);
    assert_ok(*state, "GET /string/k");
}

static void info_is_answered(void **state) {
    assert_http(*state, "GET /redis/info/cluster",
                "{'result':'# Cluster\\r\\ncluster_enabled:0\\r\\n'}");
    assert_non_null(
        strstr(http_ask(*state, "POST /redis ['INFO']")->body.data, "connected_clients:"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_bad_argument_fails_only_its_command),
        HTTP_TEST(a_refused_select_stops_the_commands_that_follow),
        HTTP_TEST(a_token_in_the_query_is_no_argument),
        HTTP_TEST(replies_may_be_in_resp2),
        HTTP_TEST(info_is_answered),
        HTTP_TEST(results_have_the_shapes_of_resp2),
        HTTP_TEST(every_error_has_one_shape),
        HTTP_TEST(a_pipeline_and_a_transaction_go_on_after_an_error),
        HTTP_TEST(an_unknown_command_stops_only_a_transaction),
        HTTP_TEST(a_command_may_be_a_path),
        HTTP_TEST(strings_are_never_garbled),
        HTTP_TEST(the_sync_token_changes_with_each_write),
        HTTP_TEST(a_plain_batch_may_hold_commands_and_they_do_not_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
