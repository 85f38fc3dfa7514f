// No integer is rounded unnoticed, and what JavaScript writes is accepted.
#include "base/number.h"
#include "base/random.h"
#include "tests/support/http.h"

static void a_score_that_a_double_would_round_is_refused(void **state) {
    static const char *const requests[] = {
        "PUT /zset/z/m {'score':1700000000123456789}",
        "PUT /zset/z/m {'score':'1700000000123456789'}",
        "PUT /zset/z/m?score=1700000000123456789",
        "POST /zset/z/add {'members':[{'member':'m','score':1700000000123456789}]}",
        "POST /zset/z/incr {'member':'m','by':1700000000123456789}",
        "GET /zset/z?min=1700000000123456789",
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_bad_request(*state, requests[i], "cannot hold 1700000000123456789");
    assert_bad_request(*state, "PUT /zset/z/m {'score':-9007199254740993}", "'score'");
    assert_bad_request(*state, "PUT /zset/z/m {'score':1700000000123456700}", "'score'");
    assert_bad_request(*state, "PUT /zset/z/m {'score':100000000000000000001}",
                       "100000000000000000001");
    assert_bad_request(*state, "PUT /zset/z/m?score=100000000000000000001",
                       "100000000000000000001");
    assert_http(*state, "POST /zset/z/count", "{'count':0}");
}

static void a_double_is_accepted_by_its_exact_or_its_shortest_digits(void **state) {
    static const char *const scores[] = {"1700000000123456768",   "1700000000123456800",
                                         "1700000000123456789.0", "100000000000000000000",
                                         "-18446744073709551616", "18446744073709552000"};
    for (size_t i = 0; i < COUNT_OF(scores); i++)
        assert_answer(http_askf(*state, "PUT /zset/z/m {'score':%s}", scores[i]), 200, NULL);
}

static void every_score_that_is_returned_can_be_sent_back(void **state) {
    struct random random = {19};
    for (int i = 0; i < 20000; i++) {
        char text[NUMBER_TEXT_MAX];
        double score = (double)(random_next(&random) >> random_below(&random, 12)) *
                       (double)(1 + random_below(&random, 50));
        struct slice digits = number_format_double(score, text);
        if (!slice_has(digits, 'e') && !number_integer_fits_double(digits))
            fail_msg("%.*s is refused", SLICE_ARGS(digits));
    }
}

static void a_long_integer_that_is_a_value_keeps_its_digits(void **state) {
    assert_ok(*state, "POST /list/l/push {'values':[100000000000000000000,18446744073709551616]}");
    assert_ok(*state, "POST /batch "
                      "{'requests':[{'method':'POST','path':'/list/l/"
                      "push','body':{'value':18446744073709552000}}]}");
    assert_http(*state, "GET /list/l",
                "{'values':['100000000000000000000','18446744073709551616','18446744073709552000'],"
                "'size':3,'next':null}");
    assert_bad_request(*state,
                       "POST /list/l/push {'values':[18446744073709551616,18446744073709552000]}",
                       "as a string");
}

static void a_null_is_named_by_its_place(void **state) {
    assert_bad_request(*state, "PUT /hash/h {'fields':{'name':'Ana','city':null}}",
                       "'fields.city' cannot hold null");
    assert_bad_request(*state, "POST /list/l/push {'values':[1,null]}",
                       "'values[1]' cannot hold null");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_score_that_a_double_would_round_is_refused),
        HTTP_TEST(a_double_is_accepted_by_its_exact_or_its_shortest_digits),
        cmocka_unit_test(every_score_that_is_returned_can_be_sent_back),
        HTTP_TEST(a_long_integer_that_is_a_value_keeps_its_digits),
        HTTP_TEST(a_null_is_named_by_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
