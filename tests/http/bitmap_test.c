#include "tests/support/http.h"

static void bits_are_written_and_read_at_any_offset(void **state) {
    struct http *http = *state;
    assert_http(http, "GET /bitmap/b/7", "{'bit':0}");
    assert_http(http, "PUT /bitmap/b/7 {'bit':1}", "{'previous':0}");
    assert_http(http, "PUT /bitmap/b/4294967295 {'bit':1}", "{'previous':0}");
    assert_http(http, "PUT /bitmap/b/7 {'bit':0}", "{'previous':1}");
    assert_http(http, "GET /bitmap/b/4294967295", "{'bit':1}");
    assert_http(http, "GET /bitmap/b", "{'count':1,'first_set':4294967295,'first_clear':0}");
    assert_http(http, "DELETE /bitmap/b", "{'deleted':1}");
}

static void bad_offsets_and_bits_change_nothing(void **state) {
    struct http *http = *state;
    assert_bad_request(http, "PUT /bitmap/b/4294967296 {'bit':1}", "offset");
    assert_bad_request(http, "PUT /bitmap/b/-1 {'bit':1}", "offset");
    assert_bad_request(http, "GET /bitmap/b/and", "POST");
    assert_bad_request(http, "PUT /bitmap/b/1 {'bit':2}", "bit");
    assert_bad_request(http, "PUT /bitmap/b/1", "bit");
    assert_not_found(http, "GET /key/b");
}

static void a_summary_counts_bits_beyond_the_end_as_clear(void **state) {
    struct http *http = *state;
    assert_http(http, "GET /bitmap/b", "{'count':0,'first_set':null,'first_clear':0}");
    assert_http(http, "GET /bitmap/b?start=5", "{'count':0,'first_set':null,'first_clear':5}");
    assert_ok(http, "PUT /string/b {'value':{'$base64':'P/8='}}");
    assert_http(http, "GET /bitmap/b", "{'count':14,'first_set':2,'first_clear':0}");
    assert_http(http, "GET /bitmap/b?start=3", "{'count':13,'first_set':3,'first_clear':16}");
    assert_http(http, "GET /bitmap/b?start=3&stop=15",
                "{'count':13,'first_set':3,'first_clear':null}");
    assert_http(http, "GET /bitmap/b?start=-4&stop=-2",
                "{'count':3,'first_set':12,'first_clear':null}");
    assert_http(http, "GET /bitmap/b?start=40&stop=50",
                "{'count':0,'first_set':null,'first_clear':40}");
    assert_http(http, "GET /bitmap/b?start=9&stop=2",
                "{'count':0,'first_set':null,'first_clear':null}");
}

static void bitmaps_combine_with_or_without_storing(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /strings/set {'values':{'x':'1','y':'28'}}");
    assert_http(http, "POST /bitmap/x/and {'with':['y']}", "{'count':2}");
    assert_http(http, "POST /bitmap/x/or {'with':['y','absent']}", "{'count':7}");
    assert_http(http, "POST /bitmap/x/xor {'with':['y']}", "{'count':5}");
    assert_http(http, "POST /bitmap/x/not", "{'count':5}");
    assert_http(http, "POST /bitmap/x/or {'with':['y'],'store':'out'}", "{'count':7}");
    assert_http(http, "GET /string/out", "{'value':'38'}");
    assert_http(http, "GET /string/x", "{'value':'1'}");
}

static void the_time_to_live_belongs_to_the_stored_key(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /bitmap/x/0 {'bit':1}");
    assert_bad_request(http, "POST /bitmap/x/not {'ttl':5}", "store");
    assert_http(http, "POST /bitmap/x/not {'store':'out','ttl':5}", "{'count':7}");
    assert_http(http, "POST /bitmap/x/or {'store':'out','keep_ttl':true}", "{'count':1}");
    http_pass_time(http, 5001);
    assert_not_found(http, "GET /key/out");
    assert_http(http, "GET /bitmap/x/0", "{'bit':1}");
}

static void a_key_of_another_type_is_left_alone(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /set/s/a");
    assert_wrong_type(http, "PUT /bitmap/s/1 {'bit':1}");
    assert_wrong_type(http, "POST /bitmap/x/or {'with':['s']}");
    assert_wrong_type(http, "POST /bitmap/x/not {'store':'s'}");
    assert_wrong_type(http, "DELETE /bitmap/s");
    assert_ok(http, "GET /set/s/a");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(bits_are_written_and_read_at_any_offset),
        HTTP_TEST(bad_offsets_and_bits_change_nothing),
        HTTP_TEST(a_summary_counts_bits_beyond_the_end_as_clear),
        HTTP_TEST(bitmaps_combine_with_or_without_storing),
        HTTP_TEST(the_time_to_live_belongs_to_the_stored_key),
        HTTP_TEST(a_key_of_another_type_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
