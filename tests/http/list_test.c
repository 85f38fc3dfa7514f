#include "tests/support/http.h"

static void a_list_is_pushed_and_popped_at_both_ends(void **state) {
    struct http *http = *state;
    assert_http(http, "GET /list/q", "{'values':[],'size':0,'next':null}");
    assert_http(http, "POST /list/q/push {'values':['b','c','d']}", "{'size':3,'dropped':0}");
    assert_http(http, "POST /list/q/push {'value':'a','side':'left'}", "{'size':4,'dropped':0}");
    assert_http(http, "POST /list/q/push {'values':[]}", "{'size':4,'dropped':0}");
    assert_http(http, "POST /list/q/pop", "{'key':'q','values':['a']}");
    assert_http(http, "POST /list/q/pop {'side':'right','count':2}",
                "{'key':'q','values':['d','c']}");
    assert_http(http, "POST /list/e/pop {'with':['q'],'count':9}", "{'key':'q','values':['b']}");
    assert_http(http, "POST /list/q/pop", "{'key':'q','values':[]}");
    assert_http(http, "DELETE /list/q", "{'deleted':0}");
    assert_bad_request(http, "POST /list/q/push", "value");
    assert_bad_request(http, "POST /list/q/push {'value':1,'values':[2]}", "values");
    assert_bad_request(http, "POST /list/q/push {'value':1,'side':'top'}", "side");
    assert_bad_request(http, "POST /list/q/pop {'count':0}", "count");
}

static void a_cap_drops_from_the_other_end(void **state) {
    struct http *http = *state;
    assert_http(http, "POST /list/l/push {'values':[1,2,3,4],'max_len':3}",
                "{'size':3,'dropped':1}");
    assert_http(http, "POST /list/l/push {'value':0,'side':'left','max_len':2}",
                "{'size':2,'dropped':2}");
    assert_bad_request(http, "POST /list/l/push {'value':9,'max_len':0}", "max_len");
    assert_http(http, "GET /list/l", "{'values':['0','2'],'size':2,'next':null}");
}

static void ranges_count_from_either_end(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /list/l/push {'values':['a','b','c','d','e']}");
    assert_http(http, "GET /list/l?start=1&stop=2", "{'values':['b','c'],'size':5,'next':null}");
    assert_http(http, "GET /list/l?start=-2", "{'values':['d','e'],'size':5,'next':null}");
    assert_http(http, "GET /list/l?stop=-4&limit=3", "{'values':['a','b'],'size':5,'next':null}");
    assert_http(http, "GET /list/l?start=-5000&stop=0&limit=2",
                "{'values':['a'],'size':5,'next':null}");
    assert_http(http, "GET /list/l?start=3&stop=1", "{'values':[],'size':5,'next':null}");
    assert_http(http, "GET /list/l?start=9223372036854775807",
                "{'values':[],'size':5,'next':null}");
    assert_http(http, "GET /list/l?start=-9223372036854775808&stop=9223372036854775807",
                "{'values':['a','b','c','d','e'],'size':5,'next':null}");
}

static void elements_are_reached_by_index(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /list/l/push {'values':['a','b']}");
    assert_http(http, "PUT /list/l/-1 {'value':'z'}", "{'ok':true}");
    assert_http(http, "GET /list/l/1", "{'value':'z'}");
    assert_not_found(http, "GET /list/l/2");
    assert_not_found(http, "PUT /list/l/2 {'value':'x'}");
    assert_not_found(http, "PUT /list/absent/0 {'value':'x'}");
    assert_bad_request(http, "GET /list/l/first", "index");
}

static void a_list_is_edited_in_the_middle(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /list/l/push {'values':['x','a','x','b','x','x']}");
    assert_http(http, "POST /list/l/remove {'value':'x'}", "{'removed':1}");
    assert_http(http, "POST /list/l/remove {'value':'x','count':-2}", "{'removed':2}");
    assert_http(http, "POST /list/l/insert {'value':'0','before':'a'}", "{'size':4}");
    assert_http(http, "POST /list/l/insert {'value':'c','after':'b'}", "{'size':5}");
    assert_not_found(http, "POST /list/l/insert {'value':'c','after':'absent','ttl':1}");
    http_pass_time(http, 2000);
    assert_bad_request(http, "POST /list/l/insert {'value':'c'}", "before");
    assert_bad_request(http, "POST /list/l/trim", "start");
    assert_bad_request(http, "POST /list/l/remove", "value");
    assert_http(http, "POST /list/l/trim {'start':1}", "{'size':4}");
    assert_http(http, "GET /list/l", "{'values':['a','x','b','c'],'size':4,'next':null}");
}

static void a_pop_moves_what_it_takes(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /list/q/push {'values':['a','b','c']}");
    assert_ok(http, "PUT /string/s {'value':1}");
    assert_wrong_type(http, "POST /list/q/pop {'move_to':'s'}");
    assert_http(http, "POST /list/q/pop {'move_to':'busy'}", "{'key':'q','values':['a']}");
    assert_http(http, "POST /list/q/pop {'move_to':'busy','move_side':'left','count':5}",
                "{'key':'q','values':['b','c']}");
    assert_http(http, "GET /list/busy", "{'values':['c','b','a'],'size':3,'next':null}");
    assert_http(http, "POST /list/q/pop {'move_to':'busy'}", "{'key':'q','values':[]}");
    assert_bad_request(http, "POST /list/q/pop {'move_side':'left'}", "move_to");
}

static void a_waiting_pop_wakes_on_a_push(void **state) {
    struct http *http = *state;
    static const char *const pops[] = {"POST /list/q/pop {'wait':30}",
                                       "POST /list/other/pop {'wait':30,'with':['q'],'count':3}",
                                       "POST /list/q/pop {'wait':30,'move_to':'busy','count':3}"};
    struct http_client *worker = http_client_open(http->port);
    for (size_t i = 0; i < COUNT_OF(pops); i++) {
        http_send(worker, pops[i]);
        assert_false(http_arrives(worker, 50));
        assert_ok(http, "POST /list/q/push {'value':'j'}");
        assert_answer(http_receive(worker), 200, "{'key':'q','values':['j']}");
    }
    http_client_close(worker);
    assert_http(http, "POST /list/q/pop {'wait':0}", "{'key':'q','values':[]}");
    assert_http(http, "POST /list/q/pop {'wait':0.02}", "{'key':'q','values':[]}");
    assert_http(http, "POST /list/q/pop {'wait':0.0001}", "{'key':'q','values':[]}");
    assert_bad_request(http, "POST /list/q/pop {'wait':-1}", "wait");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_list_is_pushed_and_popped_at_both_ends),
        HTTP_TEST(a_cap_drops_from_the_other_end),
        HTTP_TEST(ranges_count_from_either_end),
        HTTP_TEST(elements_are_reached_by_index),
        HTTP_TEST(a_list_is_edited_in_the_middle),
        HTTP_TEST(a_pop_moves_what_it_takes),
        HTTP_TEST(a_waiting_pop_wakes_on_a_push),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
