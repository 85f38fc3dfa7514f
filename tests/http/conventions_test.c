// What holds for every route: paths, parameters, bodies, values, errors and time.
#include "tests/support/http.h"

#define RAW "\nContent-Type: application/octet-stream"

static void a_segment_is_decoded_once_and_may_hold_any_bytes(void **state) {
    struct http *http = *state;
    static const char *const names[][2] = {
        {"a%2Fb", "'a/b'"},     {"a+b", "'a+b'"},     {"a%20b", "'a b'"},
        {"a.json", "'a.json'"}, {"a%252F", "'a%2F'"}, {"a%00b", "'a\\u0000b'"},
        {"%3F%23", "'?#'"},     {"%c3%a9", "'é'"},    {"%FF", "{'$base64':'/w=='}"}};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *name = names[i][0], *json = names[i][1];
        assert_answer(http_askf(http, "POST /set/%s/add {'members':[%s]}", name, json), 200,
                      "{'added':1}");
        assert_answer(http_askf(http, "GET /set/%s/%s", name, name), 200,
                      arena_printf(&arena, "{'member':%s}", json).data);
    }
    arena_free(&arena);
    assert_not_found(http, "GET /key/a");
    assert_bad_request(http, "GET /string/100%", "%25");
    assert_bad_request(http, "GET /hash/k?field=%zz", "%25");
}

static void an_empty_segment_never_means_the_whole_key(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/k/f {'value':1}");
    assert_problem(http, "DELETE /hash/k/", 404, "no_route", "empty");
    assert_problem(http, "DELETE /hash//k", 404, "no_route", "empty");
    assert_problem(http, "DELETE /key/", 404, "no_route", NULL);
    assert_problem(http, "GET /tree/k", 404, "no_route", NULL);
    assert_http(http, "PATCH /hash/k {'fields':{'':'empty','..':'dots'}}", "{'added':2}");
    assert_http(http, "GET /hash/k?field=&field=..",
                "{'fields':{'':'empty','..':'dots'},'size':3,'next':null}");
}

static void a_wrong_method_is_told_the_right_ones(void **state) {
    struct http *http = *state;
    const struct http_reply *reply = http_ask(http, "GET /string/n/incr");
    assert_answer_problem(reply, 405, "method_not_allowed", "POST");
    assert_slice_is(http_header(reply, "Allow"), "POST");
    assert_slice_is(http_header(http_ask(http, "BREW /string/n"), "Allow"),
                    "GET, HEAD, PUT, DELETE");
}

static void in_a_query_a_plus_is_a_space_and_a_list_repeats(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /list/l/push?values=a+b&side=left&values=c%2Bd",
                "{'size':2,'dropped':0}");
    assert_http(http, "GET /list/l", "{'values':['c+d','a b'],'size':2,'next':null}");
}

static void a_bad_parameter_is_named(void **state) {
    struct http *http = *state;
    assert_bad_request(http, "PUT /string/k {'value':1,'tll':5}", "tll");
    assert_bad_request(http, "GET /list/k?LIMIT=5", "LIMIT");
    assert_bad_request(http, "GET /list/k?limit=5&limit=6", "limit");
    assert_bad_request(http, "PUT /string/k?value=1 {'value':2}", "value");
    assert_bad_request(http, "PUT /string/k {'value':1,'value':2}", "value");
    assert_bad_request(http, "PUT /string/k", "value");
    assert_bad_request(http, "GET /list/k?start=1.5", "start");
    assert_bad_request(http, "GET /list/k?start=99999999999999999999", "start");
    assert_bad_request(http, "POST /set/k/add {'members':'a'}", "members");
    assert_bad_request(http, "PUT /string/k {'value':1,'keep_ttl':'perhaps'}", "keep_ttl");
    assert_bad_request(http, "GET /string/k?ttl=5", "ttl");
    assert_bad_request(http, "GET /string/k?encoding=hex", "encoding");
    assert_bad_request(http, "GET /string/k?%FF=1", "Unknown");
    assert_http(http, "GET /keys", "{'keys':[],'next':null}");
}

static void a_body_is_json_whatever_its_type_says(void **state) {
    struct http *http = *state;
    assert_ok(http,
              "PUT /string/k {'value':'a=b&c'}\nContent-Type: application/x-www-form-urlencoded");
    assert_http(http, "GET /string/k", "{'value':'a=b&c'}");
    assert_ok(http,
              "PUT /string/k\nContent-Type: text/plain\n\n\xEF\xBB\xBF{\r\n\"value\": 1\r\n}\r\n");
    assert_http(http, "POST /string/k/incr\n\n\r\n", "{'value':2}");
}

static void broken_json_is_explained(void **state) {
    struct http *http = *state;
    static const char *const bodies[] = {"{'value':",       "{'value':1,}",
                                         "{value:1}",       "{'value':NaN}",
                                         "{'value':1e999}", "{'value':'\xFF'}",
                                         "{'value':1} {}",  "{'value':'\\ud800'}",
                                         "value=1",         "{'value':99999999999999999999}",
                                         "'text'",          "[1]"};
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        assert_answer_problem(http_askf(http, "PUT /string/k %s", bodies[i]), 400, "bad_request",
                              "JSON");
    static char nested[100000];
    memset(nested, '[', sizeof nested - 1);
    assert_answer_problem(http_askf(http, "PUT /string/k {'value':%s", nested), 413, "too_large",
                          NULL);
    assert_not_found(http, "GET /key/k");
}

static void a_value_is_stored_as_its_text(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /list/l/push {'values':[19.99,-0.1,7,true,'7','',{'a': [1, null]}]}");
    assert_http(
        http, "GET /list/l",
        "{'values':['19.99','-0.1','7','true','7','','{\\'a\\':[1,null]}'],'size':7,'next':null}");
    assert_bad_request(http, "POST /list/l/push {'values':[1,null]}", "null");
    assert_bad_request(http, "PUT /string/k {'value':{'$base64':'not base64!'}}", "base64");
}

static void every_byte_comes_back_unchanged(void **state) {
    struct http *http = *state;
    char bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)i;
    struct slice value = {bytes, sizeof bytes};
    static const char *const places[][2] = {{"PUT /string/s" RAW, "/string/s"},
                                            {"PUT /hash/h/f" RAW, "/hash/h/f"},
                                            {"POST /list/l/push" RAW, "/list/l/0"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        http_send_bytes(http->client, places[i][0], value);
        assert_answer(http_receive(http->client), 200, NULL);
        const struct http_reply *reply =
            http_askf(http, "GET %s\nAccept: application/octet-stream", places[i][1]);
        assert_slice_equal(reply->body, value);
    }
    assert_ok(http, "PUT /string/empty" RAW);
    assert_http(http, "GET /string/empty", "{'value':''}");
    assert_slice_is(http_ask(http, "GET /string/empty\nAccept: application/octet-stream")->body,
                    "");
}

static void base64_covers_every_name_and_value_outside_the_path(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/h {'encoding':'base64','fields':{'Zg==':'dg=='}}");
    assert_http(http, "GET /hash/h/f", "{'value':'v'}");
    assert_http(http, "GET /hash/h/f?encoding=base64", "{'value':'dg=='}");
    assert_http(http, "GET /keys?encoding=base64",
                "{'keys':[{'key':'aA==','type':'hash'}],'next':null}");
    assert_bad_request(http, "PUT /string/s?encoding=base64 {'value':'?'}", "base64");
}

static void no_typed_route_touches_a_key_of_another_type(void **state) {
    struct http *http = *state;
    static const char *const requests[] = {"GET /string/k",
                                           "PUT /string/k {'value':1,'ttl':1}",
                                           "DELETE /string/k",
                                           "POST /string/k/incr",
                                           "POST /string/k/take",
                                           "POST /string/k/touch {'ttl':1}",
                                           "GET /hash/k",
                                           "PUT /hash/k {'fields':{'a':1}}",
                                           "DELETE /hash/k",
                                           "PATCH /hash/k {'fields':{},'ttl':1}",
                                           "POST /hash/k/touch {'ttl':1}",
                                           "GET /list/k",
                                           "DELETE /list/k",
                                           "POST /list/k/pop {'wait':30}",
                                           "GET /zset/k",
                                           "DELETE /zset/k",
                                           "POST /zset/k/union",
                                           "POST /zset/x/union {'store':'k'}"};
    assert_ok(http, "PUT /set/k/m");
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_problem(http, requests[i], 409, "wrong_type", "set");
    http_pass_time(http, 2000);
    assert_ok(http, "GET /set/k/m");
}

static void a_write_sets_or_keeps_the_time_to_live(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /string/window/incr {'initial_ttl':10}");
    assert_ok(http, "PUT /string/replaced {'value':1,'ttl':10}");
    assert_ok(http, "PUT /string/kept {'value':1,'ttl':10}");
    assert_ok(http, "PUT /string/first {'value':1,'initial_ttl':10}");
    assert_ok(http, "PUT /set/renewed/a {'ttl':10}");
    assert_ok(http, "PUT /zset/grown/a {'score':1,'ttl':10}");
    http_pass_time(http, 9000);
    assert_ok(http, "POST /string/window/incr {'initial_ttl':10}");
    assert_ok(http, "PUT /string/replaced {'value':2}");
    assert_ok(http, "PUT /string/kept {'value':2,'keep_ttl':true}");
    assert_ok(http, "PUT /string/first {'value':2,'initial_ttl':10}");
    assert_ok(http, "DELETE /set/renewed/b?ttl=10");
    assert_ok(http, "PUT /zset/grown/b {'score':1}");
    assert_bad_request(http, "PUT /string/kept {'value':3,'ttl':1,'keep_ttl':true}", "keep_ttl");
    http_pass_time(http, 1001);
    assert_http(http, "POST /strings/get {'keys':['window','replaced','kept','first']}",
                "{'values':[null,'2',null,null]}");
    assert_ok(http, "GET /key/renewed");
    assert_not_found(http, "GET /key/grown");
}

static void the_server_describes_itself(void **state) {
    struct http *http = *state;
    assert_ok(http, "GET /health");
    assert_ok(http, "GET /info");
    assert_true(
        slice_starts_with(http_ask(http, "GET /openapi.yaml")->body, SLICE("openapi: 3.1")));
    assert_slice_is(http_header(http_ask(http, "GET /list/l"), "Cache-Control"), "no-store");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_segment_is_decoded_once_and_may_hold_any_bytes),
        HTTP_TEST(an_empty_segment_never_means_the_whole_key),
        HTTP_TEST(a_wrong_method_is_told_the_right_ones),
        HTTP_TEST(in_a_query_a_plus_is_a_space_and_a_list_repeats),
        HTTP_TEST(a_bad_parameter_is_named),
        HTTP_TEST(a_body_is_json_whatever_its_type_says),
        HTTP_TEST(broken_json_is_explained),
        HTTP_TEST(a_value_is_stored_as_its_text),
        HTTP_TEST(every_byte_comes_back_unchanged),
        HTTP_TEST(base64_covers_every_name_and_value_outside_the_path),
        HTTP_TEST(no_typed_route_touches_a_key_of_another_type),
        HTTP_TEST(a_write_sets_or_keeps_the_time_to_live),
        HTTP_TEST(the_server_describes_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
