// Streams and their groups, as JSON.
#include "tests/support/events.h"

#define ENTRY(n) "{'id':'" #n "-0','fields':{'n':'" #n "'}}"
#define DELIVERY(n, count) "{'id':'" #n "-0','fields':{'n':'" #n "'},'deliveries':" #count "}"
#define NOTHING "{'entries':[],'lost':[],'skipped':0}"

static void add_numbered(struct http *http, int first, int last) {
    for (int n = first; n <= last; n++)
        assert_answer(http_askf(http, "POST /stream/s {'id':%d,'fields':{'n':%d}}", n, n), 200,
                      NULL);
}

static void entries_are_added_read_and_removed(void **state) {
    struct http *http = *state;
    assert_http(http, "GET /stream/s", "{'entries':[],'size':0,'next':null,'last_id':'0-0'}");
    assert_http(http, "POST /stream/s {'id':'5-*','fields':{'a':1}}", "{'id':'5-0'}");
    assert_http(http, "POST /stream/s {'fields':{'b':19.99,'a':{'x':[1]}},'ttl':9}",
                "{'id':'1800000000000-0'}");
    assert_http(http, "GET /stream/s/entries/1800000000000-0",
                "{'id':'1800000000000-0','fields':{'b':'19.99','a':'{\\'x\\':[1]}'}}");
    assert_http(http, "GET /redis/ttl/s", "{'result':9}");
    assert_http(http, "DELETE /stream/s/entries/5", "{'removed':1}");
    assert_http(http, "DELETE /stream/s/entries/5-0", "{'removed':0}");
    assert_not_found(http, "GET /stream/s/entries/5-0");
    assert_http(http, "DELETE /stream/s", "{'deleted':1}");
}

static void bad_entries_and_ids_are_refused(void **state) {
    struct http *http = *state;
    add_numbered(http, 5, 5);
    assert_problem(http, "POST /stream/s {'id':'5-0','fields':{'a':1}}", 409, "conflict", "'id'");
    assert_bad_request(http, "POST /stream/s {'id':'0-0','fields':{'a':1}}", "'id'");
    assert_bad_request(http, "POST /stream/s {'id':'MAXLEN','fields':{'a':1}}", "'id'");
    assert_bad_request(http, "POST /stream/s {'fields':{}}", "'fields'");
    assert_bad_request(http, "POST /stream/s {'fields':{'a':null}}", "null");
    assert_bad_request(http, "GET /stream/s?after=yesterday", "'after'");
    assert_bad_request(http, "GET /stream/s?consumer=c", "needs 'group'");
    assert_bad_request(http, "GET /stream/s?group=g&after=0", "'after'");
    assert_bad_request(http, "DELETE /stream/s/entries/+", "'id'");
    assert_bad_request(http, "POST /stream/s/trim", "'max_len'");
    assert_http(http, "GET /stream/s",
                "{'entries':[" ENTRY(5) "],'size':1,'next':null,'last_id':'5-0'}");
    assert_ok(http, "PUT /string/text {'value':1}");
    assert_wrong_type(http, "GET /stream/text");
    assert_wrong_type(http, "PUT /stream/text/groups/g");
    assert_wrong_type(http, "GET /stream/text\nAccept: text/event-stream");
}

static void ranges_exclude_their_bounds_and_page_both_ways(void **state) {
    struct http *http = *state;
    add_numbered(http, 1, 9);
    assert_http(http, "GET /stream/s?after=2&before=5",
                "{'entries':[" ENTRY(3) "," ENTRY(4) "],'size':9,'next':null,'last_id':'4-0'}");
    assert_http(http, "GET /stream/s?order=desc&limit=2",
                "{'entries':[" ENTRY(9) "," ENTRY(8) "],'size':9,'next':'8-0','last_id':'9-0'}");
    assert_http(http, "GET /stream/s?after=$",
                "{'entries':[],'size':9,'next':null,'last_id':'9-0'}");
    assert_http(http, "GET /stream/s?before=0",
                "{'entries':[],'size':9,'next':null,'last_id':'0-0'}");
    const char *walks[] = {"GET /stream/s?after=1&before=9&limit=2",
                           "GET /stream/s?after=1&before=9&limit=2&order=desc"};
    for (size_t i = 0; i < COUNT_OF(walks); i++) {
        json_t *entries = http_walk(http, walks[i], "entries", 2);
        assert_int_equal(json_array_size(entries), 7);
        assert_string_equal(json_string_value(json_object_get(json_array_get(entries, 6), "id")),
                            i ? "2-0" : "8-0");
        json_decref(entries);
    }
}

static void trimming_is_exact(void **state) {
    struct http *http = *state;
    add_numbered(http, 1, 8);
    assert_http(http, "POST /stream/s/trim {'min_id':'3-0'}", "{'removed':2}");
    assert_http(http, "POST /stream/s/trim {'max_len':4}", "{'removed':2}");
    assert_ok(http, "POST /stream/s {'id':9,'fields':{'n':9},'max_len':1}");
    assert_http(http, "GET /stream/s",
                "{'entries':[" ENTRY(9) "],'size':1,'next':null,'last_id':'9-0'}");
}

static void an_entry_whose_names_json_cannot_spell_comes_in_base64(void **state) {
    struct http *http = *state;
    assert_ok(http,
              "POST /stream/s?encoding=base64 {'id':'1-0','fields':{'YQ==':'Yg==','/w==':'Yw=='}}");
    assert_http(http, "GET /stream/s/entries/1-0",
                "{'id':'1-0','fields':{'YQ==':'Yg==','/w==':'Yw=='},'encoding':'base64'}");
    assert_ok(http, "PUT /stream/s/groups/g");
    assert_ok(http, "GET /stream/s?group=g");
    assert_http(http, "POST /stream/s/groups/g/ack?encoding=base64 {'ids':['1-0']}", "{'acked':1}");
}

static void a_long_poll_returns_the_next_entry_or_its_place(void **state) {
    struct http *http = *state;
    add_numbered(http, 1, 1);
    assert_http(http, "GET /stream/s?after=$&wait=0.02",
                "{'entries':[],'size':1,'next':null,'last_id':'1-0'}");
    struct http_client *poll = poll_open(http, "GET /stream/s?after=$&wait=60");
    add_numbered(http, 2, 2);
    assert_answer(http_receive(poll), 200,
                  "{'entries':[" ENTRY(2) "],'size':2,'next':null,'last_id':'2-0'}");
    http_client_close(poll);
}

static void groups_are_created_once_described_and_removed(void **state) {
    struct http *http = *state;
    assert_http(http, "GET /stream/s/groups", "{'groups':[]}");
    assert_http(http, "DELETE /stream/s/groups/g", "{'removed':0}");
    assert_not_found(http, "GET /stream/s/groups/g");
    assert_problem(http, "GET /stream/s?group=g", 404, "not_found", "PUT /stream");
    assert_http(http, "PUT /stream/s/groups/g", "{'added':1}");
    add_numbered(http, 1, 3);
    assert_http(http, "PUT /stream/s/groups/g {'start':'$'}", "{'added':0}");
    assert_http(http, "PUT /stream/s/groups/late {'start':'$'}", "{'added':1}");
    assert_ok(http, "GET /stream/s?group=g&limit=1");
    assert_http(http, "GET /stream/s/groups/g",
                "{'group':'g','consumers':1,'pending':1,'delayed':0,'last_id':'1-0','lag':2}");
    assert_http(http, "DELETE /stream/s/groups/g", "{'removed':1}");
    assert_http(http, "GET /stream/s/groups",
                "{'groups':[{'group':'late','consumers':0,'pending':0,'delayed':0,'last_id':'3-0','"
                "lag':0}]}");
}

static void an_entry_goes_to_one_consumer_and_stays_pending(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    add_numbered(http, 1, 3);
    assert_status(http, "HEAD /stream/s?group=g&wait=60", 200);
    assert_http(http, "GET /stream/s?group=g&limit=2",
                "{'entries':[" DELIVERY(1, 1) "," DELIVERY(2, 1) "],'lost':[],'skipped':0}");
    assert_http(http, "POST /stream/s/groups/g/read {'consumer':'b'}",
                "{'entries':[" DELIVERY(3, 1) "],'lost':[],'skipped':0}");
    assert_http(http, "GET /stream/s?group=g&wait=0.01", NOTHING);
    http_pass_time(http, 1500);
    assert_http(http, "GET /stream/s/groups/g/pending?consumer=default&limit=1",
                "{'pending':[{'id':'1-0','consumer':'default','idle':1.5,'deliveries':1}],"
                "'size':2,'next':'2-0'}");
    json_t *pending = http_walk(http, "GET /stream/s/groups/g/pending?limit=2", "pending", 2);
    assert_int_equal(json_array_size(pending), 3);
    json_decref(pending);
    assert_bad_request(http, "POST /stream/s/groups/g/ack {'ids':['1-0','x']}", "'ids'");
    assert_http(http, "POST /stream/s/groups/g/ack {'ids':[]}", "{'acked':0}");
    assert_http(http, "POST /stream/s/groups/g/ack?ids=1-0&ids=9-0", "{'acked':1}");
    assert_http(http, "GET /stream/s?group=g&pending=true",
                "{'entries':[" DELIVERY(2, 2) "],'lost':[],'skipped':0}");
}

static void idle_entries_are_claimed_buried_or_reported_lost(void **state) {
    struct http *http = *state;
    const char *claim =
        "GET /stream/s?group=g&consumer=b&claim_after=30&max_deliveries=2&dead_letter=d";
    assert_ok(http, "PUT /stream/s/groups/g");
    add_numbered(http, 1, 2);
    assert_ok(http, "GET /stream/s?group=g&consumer=a");
    assert_http(http, claim, NOTHING);
    assert_ok(http, "POST /stream/s/trim {'max_len':1}");
    http_pass_time(http, 30000);
    assert_http(http, claim, "{'entries':[" DELIVERY(2, 2) "],'lost':['1-0'],'skipped':0}");
    http_pass_time(http, 30000);
    assert_http(http, claim, NOTHING);
    assert_http(http, "GET /stream/d/entries/1800000060000-0",
                "{'id':'1800000060000-0','fields':{'n':'2','$stream':'s','$id':'2-0','$group':'g','"
                "$deliveries':'2'}}");
    assert_http(http, "GET /stream/s/groups/g/pending", "{'pending':[],'size':0,'next':null}");
    assert_bad_request(http, "GET /stream/s?group=g&max_deliveries=2", "'dead_letter'");
    assert_bad_request(http, "GET /stream/s?group=g&max_deliveries=2&dead_letter=s", "another");
}

static void a_waiting_consumer_gets_new_entries_and_those_that_fall_idle(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    struct http_client *first = poll_open(http, "GET /stream/s?group=g&consumer=a&wait=60");
    add_numbered(http, 1, 1);
    assert_answer(http_receive(first), 200,
                  "{'entries':[" DELIVERY(1, 1) "],'lost':[],'skipped':0}");
    assert_ok(http, "POST /redis/xack/s/g/1-0");

    struct http_client *second = poll_open(
        http, "POST /stream/s/groups/g/read {'consumer':'b','wait':60,'claim_after':0.02}");
    // In one step, or the waiter could take the entry while it is new.
    assert_ok(http, "POST /redis/multi-exec [['XADD','s','2-0','n','2'],"
                    "['XREADGROUP','GROUP','g','a','STREAMS','s','>']]");
    assert_false(http_arrives(second, 50));
    http_pass_time(http, 20);
    assert_answer(http_receive(second), 200,
                  "{'entries':[" DELIVERY(2, 2) "],'lost':[],'skipped':0}");
    http_client_close(first);
    http_client_close(second);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(entries_are_added_read_and_removed),
        HTTP_TEST(bad_entries_and_ids_are_refused),
        HTTP_TEST(ranges_exclude_their_bounds_and_page_both_ways),
        HTTP_TEST(trimming_is_exact),
        HTTP_TEST(an_entry_whose_names_json_cannot_spell_comes_in_base64),
        HTTP_TEST(a_long_poll_returns_the_next_entry_or_its_place),
        HTTP_TEST(groups_are_created_once_described_and_removed),
        HTTP_TEST(an_entry_goes_to_one_consumer_and_stays_pending),
        HTTP_TEST(idle_entries_are_claimed_buried_or_reported_lost),
        HTTP_TEST(a_waiting_consumer_gets_new_entries_and_those_that_fall_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
