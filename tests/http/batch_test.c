#include "base/buffer.h"
#include "tests/support/http.h"

#define LINES "POST /batch\nContent-Type: application/x-ndjson"
#define INCR "{'method':'POST','path':'/string/n/incr'}"

#define assert_member(reply, name, value)                                                          \
    assert_int_equal(json_integer_value(json_object_get((reply)->json, name)), value)

static void a_plain_batch_goes_on_after_a_failure(void **state) {
    struct http *http = *state;
    const struct http_reply *reply =
        http_ask(http, "POST /batch {'requests':[" INCR ",{'path':'/list/n'},{'path':'/nowhere'},"
                       "{'method':'post','path':'/string/n/incr?by=2'},7,{'path':'/string/n'}]}");
    assert_member(reply, "failed", 3);
    static const int statuses[] = {200, 409, 404, 200, 400, 200};
    const json_t *responses = json_object_get(reply->json, "responses");
    assert_int_equal(json_array_size(responses), COUNT_OF(statuses));
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        assert_int_equal(
            json_integer_value(json_object_get(json_array_get(responses, i), "status")),
            statuses[i]);
    assert_http(http, "POST /batch {'requests':[{'path':'/string/n'}]}",
                "{'responses':[{'status':200,'body':{'value':'3'}}],'failed':0}");
    assert_http(http, "POST /batch {'requests':[]}", "{'responses':[],'failed':0}");
}

static void an_item_has_its_own_conditions_and_raw_value(void **state) {
    struct http *http = *state;
#define ONCE                                                                                       \
    "{'method':'PUT','path':'/string/"                                                             \
    "k','body':'v','headers':{'if-none-match':'*','Content-Type':'application/octet-stream'}}"
    assert_member(http_ask(http, "POST /batch {'requests':[" ONCE "," ONCE "]}"), "failed", 1);
    assert_http(http, "GET /string/k", "{'value':'v'}");
    const struct http_reply *reply =
        http_ask(http, "POST /batch {'atomic':true,'requests':[" INCR "," ONCE "]}");
    assert_answer_problem(reply, 412, "precondition_failed", "requests[1]");
    assert_member(reply, "index", 1);
    assert_not_found(http, "GET /string/n");
}

static void a_like_counts_once(void **state) {
    struct http *http = *state;
    const char *like = "POST /batch {'atomic':true,'if':[{'path':'/set/likers/42','status':404}],"
                       "'requests':[{'method':'PUT','path':'/set/likers/42'}," INCR "]}";
    assert_http(http, like,
                "{'responses':[{'status':200,'body':{'added':1}},{'status':200,'body':{'value':1}}]"
                ",'failed':0}");
    assert_problem(http, like, 412, "precondition_failed", "if[0]: The status is 200, not 404");
    assert_http(http, "GET /string/n", "{'value':'1'}");
}

static void conditions_judge_status_body_and_bounds(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/h {'fields':{'a':1,'b':'x'}}");
    assert_ok(http, "PUT /zset/z/m {'score':5}");
    static const struct {
        const char *condition;
        int status;
    } cases[] = {
        {"'path':'/hash/h','body':{'fields':{'b':'x'}}", 200},
        {"'path':'/hash/h','body':{'fields':{'a':1}}", 200},
        {"'path':'/hash/h','body':{'fields':{'b':'y'}}", 412},
        {"'path':'/hash/none','body':{}", 412},
        {"'path':'/hash/h','equals':{'size':2,'next':null,'fields':{'a':'1','b':'x'}}", 200},
        {"'path':'/hash/h','equals':{'size':2,'next':null,'fields':{'b':'x'}}", 412},
        {"'path':'/geo/z/none','status':404", 200},
        {"'path':'/hash/none','equals':null", 412},
        {"'path':'/hash/h/a','below':{'value':2}", 200},
        {"'path':'/hash/h/a','below':{'value':1}", 412},
        {"'path':'/hash/h/b','below':{'value':1}", 412},
        {"'path':'/string/none','below':{'value':1}", 200},
        {"'path':'/string/none','above':{'value':0}", 412},
        {"'path':'/zset/z/m','above':{'score':4.5},'below':{'score':6,'rank':1}", 200},
        {"'path':'/zset/z/m','body':{'score':5.0}", 200},
        {"'method':'POST','path':'/zset/z/count?min=1','above':{'count':0}", 200},
        {"'method':'POST','path':'/zset/z/count?min=6','above':{'count':0}", 412},
        {"'method':'POST','path':'/zset/z/count','body':{'min':1},'above':{'count':0}", 200},
        {"'method':'POST','path':'/zset/z/count','body':{'min':6},'above':{'count':0}", 412},
        {"'method':'POST','path':'/zset/z/count','body':{'min':6,'count':0}", 200},
        {"'method':'POST','path':'/zset/z/count','body':{'min':1,'count':0}", 412},
        {"'method':'POST','path':'/zset/z/count','body':{'min':1}", 400},
        {"'path':'/list/h','status':200", 409},
        {"'path':'/hash/h'", 400},
        {"'path':'/hash/h','below':3", 400},
        {"'path':'/hash/h','statsu':200", 400},
        {"'method':'POST','path':'/string/n/incr','status':200", 400},
    };
    int64_t passed = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_answer(http_askf(http,
                                "POST /batch {'atomic':true,'if':[{%s}],'requests':[" INCR "]}",
                                cases[i].condition),
                      cases[i].status, NULL);
        passed += cases[i].status == 200;
    }
    assert_member(http_ask(http, "POST /string/n/incr {'by':0}"), "value", passed);
}

static void an_atomic_batch_with_a_bad_item_changes_nothing(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /set/s/m");
    static const struct {
        const char *item;
        int status;
    } cases[] = {
        {"{'path':'/string/s'}", 409},
        {"{'method':'PUT','path':'/set/n/m'}", 409},
        {"{'path':'/string/k?typo=1'}", 400},
        {"{'path':'/nowhere'}", 400},
        {"{'method':'PATCH','path':'/string/k'}", 400},
        {"{'method':'POST','path':'/list/l/pop','body':{'wait':1}}", 400},
        {"{'method':'POST','path':'/batch'}", 400},
        {"{'method':'DELETE','path':'/keys?all=true'}", 400},
        {"{'path':'/string/k','headers':{'If-Mach':'*'}}", 400},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct http_reply *reply =
            http_askf(http, "POST /batch {'atomic':true,'requests':[" INCR ",%s]}", cases[i].item);
        assert_answer(reply, cases[i].status, NULL);
        assert_member(reply, "index", 1);
        assert_not_found(http, "GET /string/n");
    }
    assert_bad_request(http, "POST /batch {'if':[],'requests':[]}", "atomic");
    assert_bad_request(http, "POST /batch {'requests':{}}", "array");
}

static const struct http_reply *send_lines(struct http *http, struct slice body) {
    http_send_bytes(http->client, LINES, body);
    return http_receive(http->client);
}

#define PUSH(value)                                                                                \
    "{\"method\":\"POST\",\"path\":\"/list/l/push\",\"body\":{\"value\":" #value "}}"

static void lines_are_read_however_they_were_saved(void **state) {
    struct http *http = *state;
    static const char *const bodies[] = {
        PUSH(1) "\n" PUSH(2) "\n",
        PUSH(1) "\r\n" PUSH(2) "\r\n",
        PUSH(1) "\n" PUSH(2),
        "\xEF\xBB\xBF" PUSH(1) "\n" PUSH(2) "\n",
        "\xEF\xBB\xBF\r\n\n" PUSH(1) "\n \t\n" PUSH(2) "\n\n",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        assert_answer(send_lines(http, slice_of(bodies[i])), 200,
                      "{'succeeded':2,'failed':0,'errors':[]}");
        assert_http(http, "POST /list/l/pop {'count':9}", "{'key':'l','values':['1','2']}");
    }
    assert_answer(send_lines(http, SLICE("")), 200, "{'succeeded':0,'failed':0,'errors':[]}");
    assert_bad_request(http, "POST /batch?atomic=true\nContent-Type: application/x-ndjson",
                       "atomic");
}

static void a_bad_line_is_named_and_the_rest_run(void **state) {
    struct config config = http_config();
    config.max_body = 200;
    struct http *http = http_open(config);
    struct buffer body = {0};
    buffer_printf(&body, PUSH(1) "\n\n{oops\n%100000d\n{\"path\":\"/set/l\"}\n" PUSH(2), 0);
    const struct http_reply *reply = send_lines(http, buffer_slice(&body));
    assert_int_equal(reply->status, 422);
    assert_member(reply, "succeeded", 2);
    static const int expected[][2] = {{3, 400}, {4, 413}, {5, 409}};
    const json_t *errors = json_object_get(reply->json, "errors");
    assert_int_equal(json_array_size(errors), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(json_integer_value(json_object_get(json_array_get(errors, i), "line")),
                         expected[i][0]);
        assert_int_equal(json_integer_value(json_object_get(json_array_get(errors, i), "status")),
                         expected[i][1]);
    }
    buffer_free(&body);
    http_close(http);
}

static void lines_run_before_the_body_has_ended(void **state) {
    struct http *http = *state;
    struct http_client *loader = http_client_open(http->port);
    struct buffer head = {0};
    buffer_printf(
        &head,
        "POST /batch HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-ndjson\r\n"
        "Transfer-Encoding: chunked\r\n\r\n%zx\r\n" PUSH(1) "\n\r\n",
        strlen(PUSH(1) "\n"));
    http_send_raw(loader, buffer_slice(&head));
    assert_http(http, "POST /list/l/pop {'wait':20}", "{'key':'l','values':['1']}");
    http_send_raw(loader, SLICE("0\r\n\r\n"));
    assert_answer(http_receive(loader), 200, "{'succeeded':1,'failed':0,'errors':[]}");
    buffer_free(&head);
    http_client_close(loader);
}

static void many_lines_all_run_and_their_errors_are_capped(void **state) {
    struct http *http = *state;
    struct buffer body = {0};
    for (int i = 0; i < 40000; i++)
        buffer_append(&body, i % 10 ? SLICE(PUSH(1) "\n") : SLICE("[]\n"));
    const struct http_reply *reply = send_lines(http, buffer_slice(&body));
    assert_member(reply, "succeeded", 36000);
    assert_member(reply, "failed", 4000);
    assert_int_equal(json_array_size(json_object_get(reply->json, "errors")), 1000);
    assert_http(http, "POST /redis ['llen','l']", "{'result':36000}");
    buffer_free(&body);
}

static void the_commands_of_an_atomic_batch_are_limited(void **state) {
    struct http *http = *state;
    struct buffer items = {0};
    for (int i = 0; i < 60; i++)
        buffer_printf(&items, ",{'method':'POST','path':'/list/q/pop?move_to=r&count=10000'}");
    assert_answer_problem(http_askf(http, "POST /batch {'atomic':true,'requests':[" INCR "%.*s]}",
                                    SLICE_ARGS(buffer_slice(&items))),
                          413, "too_large", "requests[50]");
    assert_not_found(http, "GET /string/n");
    buffer_free(&items);
}

static void a_new_key_changes_its_type_in_a_batch_only_by_being_removed(void **state) {
    struct http *http = *state;
    assert_problem(
        http,
        "POST /batch {'atomic':true,'requests':[{'method':'PUT','path':'/set/n/m?ttl=9'}," INCR
        "]}",
        409, "wrong_type", "requests[1]: The key 'n' has the type set");
    assert_not_found(http, "GET /key/n");
    assert_ok(http, "POST /batch {'atomic':true,'requests':[{'method':'PUT','path':'/set/n/m'},"
                    "{'method':'POST','path':'/set/n/pop'}," INCR "]}");
    assert_http(http, "GET /string/n", "{'value':'1'}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_plain_batch_goes_on_after_a_failure),
        HTTP_TEST(an_item_has_its_own_conditions_and_raw_value),
        HTTP_TEST(a_like_counts_once),
        HTTP_TEST(conditions_judge_status_body_and_bounds),
        HTTP_TEST(an_atomic_batch_with_a_bad_item_changes_nothing),
        HTTP_TEST(the_commands_of_an_atomic_batch_are_limited),
        HTTP_TEST(a_new_key_changes_its_type_in_a_batch_only_by_being_removed),
        HTTP_TEST(lines_are_read_however_they_were_saved),
        cmocka_unit_test(a_bad_line_is_named_and_the_rest_run),
        HTTP_TEST(lines_run_before_the_body_has_ended),
        HTTP_TEST(many_lines_all_run_and_their_errors_are_capped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
