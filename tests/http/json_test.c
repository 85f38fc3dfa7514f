#include "tests/support/http.h"

#define USER "{'name':'Ana','age':31,'height':1.70,'tags':['a'],'address':{'city':'Lisbon'}}"
#define OK "{'ok':true}"

static void a_document_comes_back_with_its_types_and_order(void **state) {
    assert_not_found(*state, "GET /json/user");
    assert_http(*state, "PUT /json/user " USER, OK);
    assert_http(*state, "GET /json/user",
                "{'name':'Ana','age':31,'height':1.7,'tags':['a'],'address':{'city':'Lisbon'}}");
    assert_http(*state, "PUT /json/user null", OK);
    assert_http(*state, "GET /json/user", "null");
    assert_http(*state, "PUT /json/user\n\n\xef\xbb\xbf[9223372036854775807,\r\n1.0]\r\n", OK);
    assert_http(*state, "GET /json/user", "[9223372036854775807,1.0]");
    assert_http(*state, "DELETE /json/user", "{'deleted':1}");
    assert_http(*state, "DELETE /json/user", "{'deleted':0}");
}

static void a_pointer_reads_writes_and_deletes_one_part(void **state) {
    assert_not_found(*state, "PUT /json/user?pointer=/name 'Ana'");
    assert_ok(*state, "PUT /json/user " USER);
    assert_http(*state, "PUT /json/user?pointer=/address/city 'Porto'", OK);
    assert_http(*state, "GET /json/user?pointer=/address/city", "'Porto'");
    assert_http(*state, "PUT /json/user?pointer=/tags/- 'b'", OK);
    assert_http(*state, "DELETE /json/user?pointer=/tags/0", "{'deleted':1}");
    assert_http(*state, "DELETE /json/user?pointer=/tags/5", "{'deleted':0}");
    assert_http(*state, "GET /json/user?pointer=/tags", "['b']");
    assert_problem(*state, "GET /json/user?pointer=/work/city", 404, "not_found", "/work");
    assert_bad_request(*state, "GET /json/user?pointer=name", "begin with a slash");
    assert_bad_request(*state, "DELETE /json/user?pointer=", "leave it out");
    assert_http(*state, "GET /json/user?pointer=/name", "'Ana'");
}

static void a_patch_is_chosen_by_its_media_type_or_its_shape(void **state) {
    assert_not_found(*state, "PATCH /json/d [{'op':'add','path':'/a','value':1}]");
    assert_http(*state, "PATCH /json/d {'a':1,'b':{'c':2}}", OK);
    assert_http(*state, "PATCH /json/d {'a':null,'b':{'d':3}}", OK);
    assert_http(*state, "PATCH /json/d [{'op':'move','from':'/b/c','path':'/c'}]", OK);
    assert_http(*state, "GET /json/d", "{'b':{'d':3},'c':2}");
    assert_bad_request(*state, "PATCH /json/d\nContent-Type: application/json-patch+json\n\n{}",
                       "an array of operations");
    assert_bad_request(*state, "PATCH /json/d 5", "an array of operations");
    assert_ok(*state, "PATCH /json/d\nContent-Type: application/merge-patch+json\n\n[1]");
    assert_http(*state, "GET /json/d", "[1]");
}

static void a_failed_write_changes_nothing(void **state) {
    assert_ok(*state, "PUT /json/d?ttl=10 {'a':1,'b':2}");
    assert_problem(*state,
                   "PATCH /json/d?ttl=99 [{'op':'remove','path':'/a'},"
                   "{'op':'test','path':'/b','value':3}]",
                   409, "conflict", "operation 1");
    assert_bad_request(*state, "PATCH /json/d [{'op':'remove','path':'/a'},{'op':'add'}]",
                       "operation 1");
    assert_bad_request(*state, "PUT /json/d", "empty");
    assert_bad_request(*state, "PUT /json/d {'a':1,}", "trailing comma");
    assert_bad_request(*state, "PUT /json/d {'id':12345678901234567890}", "as a string");
    assert_http(*state, "GET /json/d", "{'a':1,'b':2}");
    http_pass_time(*state, 10001);
    assert_not_found(*state, "GET /json/d");

    assert_ok(*state, "PUT /string/s {'value':'v'}");
    assert_wrong_type(*state, "PUT /json/s {}");
    assert_wrong_type(*state, "DELETE /json/s");
}

static void only_replacing_the_whole_document_clears_its_ttl(void **state) {
    assert_ok(*state, "PUT /json/cleared?ttl=1 {}");
    assert_ok(*state, "PUT /json/cleared {}");
    assert_ok(*state, "PUT /json/kept?ttl=1 {}");
    assert_ok(*state, "PUT /json/kept?keep_ttl=true {}");
    assert_ok(*state, "PUT /json/kept?pointer=/a 1");
    assert_ok(*state, "PATCH /json/kept?initial_ttl=99 {'b':2}");
    http_pass_time(*state, 1001);
    assert_ok(*state, "GET /json/cleared");
    assert_not_found(*state, "GET /json/kept");
}

static void a_query_selects_with_jsonpath(void **state) {
    assert_not_found(*state, "POST /json/shop/query {'path':'$'}");
    assert_ok(*state, "PUT /json/shop [{'name':'pen','price':2},{'name':'ink','price':12.5}]");
    assert_http(*state, "POST /json/shop/query {'path':'$[?@.price < 10].name'}",
                "{'values':['pen']}");
    assert_http(*state, "POST /json/shop/query {'path':'$.none'}", "{'values':[]}");
    assert_bad_request(*state, "POST /json/shop/query {'path':'$[?@.price = 2]'}", "with ==");
}

static void incr_adds_to_a_number_in_place(void **state) {
    assert_not_found(*state, "POST /json/d/incr {'pointer':'/n'}");
    assert_ok(*state, "PUT /json/d {'s':'5','big':9223372036854775806}");
    assert_http(*state, "POST /json/d/incr {'pointer':'/n'}", "{'value':1}");
    assert_http(*state, "POST /json/d/incr?pointer=/n&by=-.25", "{'value':0.75}");
    assert_http(*state, "POST /json/d/incr {'pointer':'/big'}", "{'value':9223372036854775807}");
    assert_problem(*state, "POST /json/d/incr {'pointer':'/big'}", 409, "overflow", NULL);
    assert_problem(*state, "POST /json/d/incr {'pointer':'/s'}", 409, "not_a_number", "string");
}

static void documents_work_in_a_batch(void **state) {
    assert_http(*state,
                "POST /batch {'atomic':true,'requests':["
                "{'method':'PUT','path':'/json/d','body':{'a':1.0}},"
                "{'method':'PATCH','path':'/json/d','body':{'b':[]}},"
                "{'method':'PUT','path':'/json/d?pointer=/b/0','body':null},{'path':'/json/d'}]}",
                "{'responses':[{'status':200,'body':" OK "},{'status':200,'body':" OK "},"
                "{'status':200,'body':" OK "},{'status':200,'body':{'a':1.0,'b':[null]}}],"
                "'failed':0}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_document_comes_back_with_its_types_and_order),
        HTTP_TEST(a_pointer_reads_writes_and_deletes_one_part),
        HTTP_TEST(a_patch_is_chosen_by_its_media_type_or_its_shape),
        HTTP_TEST(a_failed_write_changes_nothing),
        HTTP_TEST(only_replacing_the_whole_document_clears_its_ttl),
        HTTP_TEST(a_query_selects_with_jsonpath),
        HTTP_TEST(incr_adds_to_a_number_in_place),
        HTTP_TEST(documents_work_in_a_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
