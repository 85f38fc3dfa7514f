#include "tests/support/http.h"

#define ANA "{'member':'ana','score':3100}"
#define BEN "{'member':'ben','score':2900}"
#define CY "{'member':'cy','score':3350}"
#define PAGE(members) "{'members':[" members "],'size':3,'next':null}"

static void add_board(struct http *http) {
    assert_http(http, "POST /zset/b/add {'members':[" ANA "," BEN "," CY "]}", "{'added':3}");
}

static void a_member_has_a_score_and_a_rank(void **state) {
    struct http *http = *state;
    add_board(http);
    assert_http(http, "POST /zset/b/incr {'member':'ben','by':300}",
                "{'member':'ben','score':3200}");
    assert_http(http, "GET /zset/b/cy", "{'member':'cy','score':3350,'rank':2,'rank_desc':0}");
    assert_http(http, "PUT /zset/b/dee {'score':'-inf'}", "{'added':1}");
    assert_http(http, "GET /zset/b/dee", "{'member':'dee','score':'-inf','rank':0,'rank_desc':3}");
    assert_problem(http, "POST /zset/b/incr {'member':'dee','by':'inf'}", 409, "not_a_number",
                   NULL);
    assert_http(http, "POST /zset/b/incr {'member':'eve','by':0.1}",
                "{'member':'eve','score':0.1}");
    assert_http(http, "DELETE /zset/b/dee", "{'removed':1}");
    assert_not_found(http, "GET /zset/b/dee");
    assert_http(http, "DELETE /zset/b", "{'deleted':1}");
    assert_http(http, "GET /zset/b", "{'members':[],'size':0,'next':null}");
}

static void only_narrows_what_is_written(void **state) {
    struct http *http = *state;
    add_board(http);
    assert_http(http, "PUT /zset/b/ana {'score':1,'only':'new'}", "{'added':0}");
    assert_http(http, "PUT /zset/b/dee {'score':1,'only':'existing'}", "{'added':0}");
    assert_http(http, "PUT /zset/b/ben {'score':1,'only':'greater'}", "{'added':0}");
    assert_http(http, "PUT /zset/b/cy {'score':9999,'only':'less'}", "{'added':0}");
    assert_http(http, "GET /zset/b", PAGE(BEN "," ANA "," CY));
}

static void one_bad_member_adds_none(void **state) {
    struct http *http = *state;
    assert_bad_request(http, "POST /zset/b/add {'members':[" ANA ",{'member':'x'}]}", "members[1]");
    assert_bad_request(http, "POST /zset/b/add {'members':[{'member':'x','score':'nan'}]}",
                       "score");
    assert_bad_request(http, "POST /zset/b/add {'members':[{'member':'x','score':1,'z':1}]}",
                       "members[0]");
    assert_bad_request(http, "POST /zset/b/add {'members':['ana']}", "members[0]");
    assert_bad_request(http, "PUT /zset/b/x {'score':'high'}", "score");
    assert_http(http, "POST /zset/b/add {'members':[]}", "{'added':0}");
    assert_not_found(http, "GET /key/b");
}

static void ranges_are_of_ranks_or_scores(void **state) {
    struct http *http = *state;
    add_board(http);
    assert_http(http, "GET /zset/b?order=desc&stop=1", PAGE(CY "," ANA));
    assert_http(http, "GET /zset/b?start=-2", PAGE(ANA "," CY));
    assert_http(http, "GET /zset/b?start=-2&offset=1", PAGE(CY));
    assert_http(http, "GET /zset/b?start=-9&offset=1", PAGE(ANA "," CY));
    assert_http(http, "GET /zset/b?offset=9223372036854775807&start=1", PAGE(""));
    assert_http(http, "GET /zset/b?min=2900&max=3100", PAGE(BEN "," ANA));
    assert_http(http, "GET /zset/b?min=2900&max=3100&order=desc", PAGE(ANA "," BEN));
    assert_http(http, "GET /zset/b?min=2900&min_exclusive=true&offset=1", PAGE(CY));
    assert_http(http, "GET /zset/b?min=-inf&max=3100&max_exclusive=true", PAGE(BEN));
    assert_bad_request(http, "GET /zset/b?min=1&stop=2", "one kind");
    assert_bad_request(http, "GET /zset/b?max=5&min_exclusive=true", "min_exclusive");
    assert_bad_request(http, "GET /zset/b?min=nan", "min");
    assert_bad_request(http, "GET /zset/b?offset=-1", "offset");
}

static void text_ranges_are_literal(void **state) {
    struct http *http = *state;
    static const char *const members[] = {"(a", "-", "132", "1320", "132%FF%FF", "133", "%FF%FF1"};
    for (size_t i = 0; i < COUNT_OF(members); i++)
        assert_answer(http_askf(http, "PUT /zset/p/%s {'score':0}", members[i]), 200, NULL);
    assert_http(http, "POST /zset/p/count {'prefix':'132'}", "{'count':3}");
    assert_http(http, "POST /zset/p/count?prefix=132%FF", "{'count':1}");
    assert_http(http, "POST /zset/p/count?prefix=%FF", "{'count':1}");
    assert_http(http, "POST /zset/p/count {'prefix':''}", "{'count':7}");
    assert_http(http, "POST /zset/p/count {'min_lex':'(a','max_lex':'-'}", "{'count':2}");
    assert_http(http, "GET /zset/p?max_lex=-&max_exclusive=true&order=desc",
                "{'members':[{'member':'(a','score':0}],'size':7,'next':null}");
    assert_ok(http, "PUT /zset/p/0 {'score':1}");
    assert_problem(http, "GET /zset/p?prefix=13", 409, "conflict", "same score");
    assert_problem(http, "POST /zset/p/count?prefix=13", 409, "conflict", "same score");
    assert_problem(http, "POST /zset/p/remove?prefix=13", 409, "conflict", "same score");
    assert_ok(http, "DELETE /zset/p/0");
    assert_bad_request(http, "POST /zset/p/remove {'prefix':''}", "everything");
    assert_http(http, "POST /zset/p/remove {'prefix':'13'}", "{'removed':4}");
}

static void a_removal_needs_a_bound(void **state) {
    struct http *http = *state;
    add_board(http);
    assert_http(http, "POST /zset/b/count", "{'count':3}");
    assert_http(http, "POST /zset/b/count {'min':3000}", "{'count':2}");
    assert_http(http, "POST /zset/b/count {'start':1,'stop':99}", "{'count':2}");
    assert_http(http, "POST /zset/b/count {'members':['ana','zed']}", "{'count':1}");
    assert_bad_request(http, "POST /zset/b/remove", "members");
    assert_bad_request(http, "POST /zset/b/remove {'order':'desc'}", "members");
    assert_bad_request(http, "POST /zset/b/remove {'members':['ana'],'min':0}", "members");
    assert_http(http, "POST /zset/b/remove {'members':[]}", "{'removed':0}");
    assert_http(http, "POST /zset/b/remove {'order':'desc','start':2}", "{'removed':1}");
    assert_not_found(http, "GET /zset/b/ben");
    assert_http(http, "POST /zset/b/remove {'max':3100}", "{'removed':1}");
    assert_http(http, "POST /zset/b/remove {'members':['cy','zed']}", "{'removed':1}");
}

static void pops_take_an_end_or_wait(void **state) {
    struct http *http = *state;
    add_board(http);
    assert_http(http, "POST /zset/b/pop", "{'key':'b','members':[" BEN "]}");
    assert_http(http, "POST /zset/e/pop {'side':'max','count':5,'with':['b']}",
                "{'key':'b','members':[" CY "," ANA "]}");
    assert_http(http, "POST /zset/b/pop {'wait':0.01}", "{'key':'b','members':[]}");
    struct http_client *worker = http_client_open(http->port);
    http_send(worker, "POST /zset/b/pop {'wait':30}");
    assert_false(http_arrives(worker, 50));
    add_board(http);
    assert_answer(http_receive(worker), 200, "{'key':'b','members':[" BEN "]}");
    http_client_close(worker);
}

static void sorted_sets_are_combined(void **state) {
    struct http *http = *state;
    add_board(http);
    assert_ok(http, "PUT /zset/c/ana {'score':10}");
    assert_http(http, "POST /zset/b/inter {'with':['c'],'weights':[1,2]}",
                "{'members':[{'member':'ana','score':3120}],'size':1}");
    assert_http(http, "POST /zset/b/inter?with=c&weights=1&weights=0.5",
                "{'members':[{'member':'ana','score':3105}],'size':1}");
    assert_http(http, "POST /zset/b/diff {'with':['c']}", "{'members':[" BEN "," CY "],'size':2}");
    assert_http(http, "POST /zset/b/union {'with':['c'],'aggregate':'max','store':'d'}",
                "{'size':3}");
    assert_http(http, "GET /zset/d", PAGE(BEN "," ANA "," CY));
    assert_bad_request(http, "POST /zset/b/union {'with':['c'],'weights':[1]}", "weights");
    assert_bad_request(http, "POST /zset/b/union {'weights':['x']}", "weights");
}

static void a_plain_set_may_be_an_operand_and_is_never_replaced(void **state) {
    struct http *http = *state;
    add_board(http);
    assert_ok(http, "PUT /set/friends/cy");
    assert_http(http, "POST /zset/b/inter {'with':['friends'],'weights':[1,0]}",
                "{'members':[" CY "],'size':1}");
    assert_wrong_type(http, "POST /zset/b/union {'store':'friends'}");
    assert_ok(http, "GET /set/friends/cy");
}

static void a_removal_by_text_is_atomic_with_its_check_of_the_scores(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /zset/z/a {'score':0}");
    assert_http(http, "POST /zset/z/remove?prefix=a\nIdempotency-Key: k", "{'removed':1}");
    assert_ok(http, "PUT /zset/z/b {'score':0}");
    assert_ok(http, "PUT /zset/z/c {'score':1}");
    assert_http(http, "POST /zset/z/remove?prefix=a\nIdempotency-Key: k", "{'removed':1}");
    assert_problem(http,
                   "POST /batch {'atomic':true,'requests':[{'method':'PUT','path':'/set/s/m'},"
                   "{'method':'POST','path':'/zset/z/remove?prefix=b'}]}",
                   409, "conflict", "requests[1]: The members are not in the order");
    assert_http(http, "POST /zset/z/count", "{'count':2}");
    assert_not_found(http, "GET /set/s/m");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_member_has_a_score_and_a_rank),
        HTTP_TEST(only_narrows_what_is_written),
        HTTP_TEST(one_bad_member_adds_none),
        HTTP_TEST(ranges_are_of_ranks_or_scores),
        HTTP_TEST(text_ranges_are_literal),
        HTTP_TEST(a_removal_needs_a_bound),
        HTTP_TEST(a_removal_by_text_is_atomic_with_its_check_of_the_scores),
        HTTP_TEST(pops_take_an_end_or_wait),
        HTTP_TEST(sorted_sets_are_combined),
        HTTP_TEST(a_plain_set_may_be_an_operand_and_is_never_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
