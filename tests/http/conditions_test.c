#include "tests/support/http.h"

#define assert_refused(http, request)                                                              \
    assert_problem(http, request, 412, "precondition_failed", NULL)

struct etag {
    char text[32];
};

static struct etag etag_of(struct http *http, const char *request) {
    struct etag etag = {""};
    struct slice header = http_header(http_ask(http, request), "ETag");
    assert_in_range(header.len, 3, sizeof etag.text - 1);
    slice_copy_to(etag.text, header);
    return etag;
}

static void an_etag_follows_the_content(void **state) {
    struct http *http = *state;
    struct etag first = etag_of(http, "PUT /string/k {'value':'a'}");
    assert_string_equal(etag_of(http, "GET /string/k").text, first.text);
    assert_string_not_equal(etag_of(http, "PUT /string/k {'value':'b'}").text, first.text);
    assert_string_equal(etag_of(http, "PUT /hash/h/f {'value':'a'}").text, first.text);
    assert_string_equal(etag_of(http, "GET /hash/h/f").text, first.text);
}

static void a_get_with_a_current_etag_is_not_modified(void **state) {
    struct http *http = *state;
    struct etag etag = etag_of(http, "PUT /string/k {'value':'a'}");
    const struct http_reply *reply = http_askf(http, "GET /string/k\nIf-None-Match: %s", etag.text);
    assert_int_equal(reply->status, 304);
    assert_slice_is(http_header(reply, "Content-Length"), "14"); // that of the 200
    assert_slice_is(http_header(reply, "ETag"), etag.text);
    assert_int_equal(
        http_askf(http, "GET /string/k\nIf-None-Match: \"x\", W/%s", etag.text)->status, 304);
    assert_http(http, "GET /string/k\nIf-None-Match: \"other\"", "{'value':'a'}");
    assert_refused(http, "GET /string/k\nIf-Match: \"other\"");
}

static void a_write_needs_the_current_etag(void **state) {
    struct http *http = *state;
    struct etag etag = etag_of(http, "PUT /string/k {'value':'a'}");
    assert_answer(http_askf(http, "PUT /string/k {'value':'b'}\nIf-Match: %s", etag.text), 200,
                  NULL);
    assert_answer_problem(
        http_askf(http, "PUT /string/k {'value':'c','ttl':5}\nIf-Match: %s", etag.text), 412,
        "precondition_failed", "ETag");
    assert_answer(http_askf(http, "DELETE /key/k\nIf-Match: %s", etag.text), 412, NULL);
    assert_http(http, "GET /string/k", "{'value':'b'}");
    assert_http(http, "POST /redis ['ttl','k']", "{'result':-1}");

    etag = etag_of(http, "GET /string/k");
    // As a shell leaves it, without its quotes.
    assert_answer(http_askf(http, "DELETE /key/k\nIf-Match: %.16s", etag.text + 1), 200,
                  "{'deleted':1}");
    assert_answer_problem(http_askf(http, "DELETE /key/k\nIf-Match: %s", etag.text), 412,
                          "precondition_failed", "does not exist");
}

static void a_document_has_an_etag_and_so_has_each_part(void **state) {
    struct http *http = *state;
    struct etag whole = etag_of(http, "PUT /json/d { 'a' : [1], 'b' : 2 }");
    assert_string_equal(etag_of(http, "GET /json/d").text, whole.text);
    struct etag part = etag_of(http, "GET /json/d?pointer=/a");
    assert_answer(http_askf(http, "PUT /json/d?pointer=/b 3\nIf-Match: %s", whole.text), 200, NULL);
    assert_answer(http_askf(http, "PATCH /json/d {'b':4}\nIf-Match: %s", whole.text), 412, NULL);
    assert_answer(http_askf(http, "PUT /json/d?pointer=/a []\nIf-Match: %s", part.text), 200, NULL);
    assert_refused(http, "PUT /json/d?pointer=/b 5\nIf-None-Match: *");
    assert_ok(http, "PUT /json/d?pointer=/c 5\nIf-None-Match: *");
    assert_ok(http, "PUT /json/d?pointer=/a/- 6");
    assert_http(http, "GET /json/d", "{'a':[6],'b':3,'c':5}");
    whole = etag_of(http, "GET /json/d");
    assert_answer(http_askf(http, "PUT /key/d/ttl {'ttl':9}\nIf-Match: %s", whole.text), 200, NULL);
}

static void only_the_holder_renews_or_releases_a_lock(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/lock {'value':'me','ttl':10}\nIf-None-Match: *");
    assert_refused(http, "PUT /string/lock {'value':'you','ttl':10}\nIf-None-Match: *");
    assert_refused(http, "PUT /key/lock/ttl {'ttl':99,'if_value':'you'}");
    assert_refused(http, "DELETE /string/lock?if_value=you");
    assert_ok(http, "PUT /key/lock/ttl {'ttl':20,'if_value':'me'}");
    http_pass_time(http, 20001);
    assert_refused(http, "DELETE /string/lock?if_value=me");
    assert_ok(http, "PUT /string/lock {'value':'you'}\nIf-None-Match: *");
    assert_http(http, "DELETE /string/lock?if_value=you", "{'deleted':1}");
}

static void a_field_has_conditions_of_its_own(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/h/a {'value':1}");
    assert_refused(http, "PUT /hash/h/a {'value':2,'if_value':7}");
    assert_refused(http, "PUT /hash/h/b {'value':2,'if_value':''}");
    assert_ok(http, "PUT /hash/h/a {'value':2,'if_value':1}");
    assert_refused(http, "DELETE /hash/h/a?if_value=1");
    assert_http(http, "DELETE /hash/h/a?if_value=2", "{'removed':1}");
}

static void a_star_is_about_the_thing_that_the_path_names(void **state) {
    struct http *http = *state;
    static const char *const puts[][2] = {
        {"PUT /hash/h/a {'value':1}", "PUT /hash/h/b {'value':1}"},
        {"PUT /set/s/a", "PUT /set/s/b"},
        {"PUT /zset/z/a {'score':0}", "PUT /zset/z/b {'score':0}"},
        {"POST /list/a/push {'value':1}", "POST /list/b/push {'value':1}"},
    };
    for (size_t i = 0; i < COUNT_OF(puts); i++) {
        assert_answer(http_askf(http, "%s\nIf-Match: *", puts[i][0]), 412, NULL);
        assert_answer(http_askf(http, "%s\nIf-None-Match: *", puts[i][0]), 200, NULL);
        assert_answer(http_askf(http, "%s\nIf-None-Match: *", puts[i][0]), 412, NULL);
        assert_answer(http_askf(http, "%s\nIf-Match: *", puts[i][0]), 200, NULL);
        assert_answer(http_askf(http, "%s\nIf-Match: *", puts[i][1]), 412, NULL);
    }
}

static void a_condition_that_cannot_apply_is_never_ignored(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /list/l/push {'value':1}");
    assert_problem(http, "DELETE /list/l\nIf-Match: \"0123456789abcdef\"", 412,
                   "precondition_failed", "Only a string");
    assert_bad_request(http, "POST /strings/set {'values':{'a':1}}\nIf-None-Match: *",
                       "names a key");
    assert_bad_request(http, "POST /batch {'requests':[]}\nIf-Match: *", "names a key");
    assert_wrong_type(http, "PUT /string/l {'value':1}\nIf-None-Match: *");
    assert_http(http, "GET /list/l/0", "{'value':'1'}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(an_etag_follows_the_content),
        HTTP_TEST(a_get_with_a_current_etag_is_not_modified),
        HTTP_TEST(a_write_needs_the_current_etag),
        HTTP_TEST(a_document_has_an_etag_and_so_has_each_part),
        HTTP_TEST(only_the_holder_renews_or_releases_a_lock),
        HTTP_TEST(a_field_has_conditions_of_its_own),
        HTTP_TEST(a_star_is_about_the_thing_that_the_path_names),
        HTTP_TEST(a_condition_that_cannot_apply_is_never_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
