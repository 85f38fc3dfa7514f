// A stream with a group as a job queue: delays, heartbeats, retries and dead letters.
#include <stdio.h>

#include "tests/support/events.h"

#define GROUP "/stream/s/groups/g"
#define READ "POST " GROUP "/read "
#define JOB(n, deliveries) "{'id':'" #n "-0','fields':{'n':'" #n "'},'deliveries':" #deliveries "}"
#define DELAYED(n, due) "{'id':'" #n "-0','fields':{'n':'" #n "','$due':'" due "'},'deliveries':1}"
#define GOT(entries) "{'entries':[" entries "],'lost':[],'skipped':0}"
#define EVENT(n, deliveries) "id: " #n "-0\ndata: " JOB(n, deliveries)

static void add_jobs(struct http *http, int first, int last, const char *options) {
    for (int n = first; n <= last; n++)
        assert_answer(
            http_askf(http, "POST /stream/s {'id':'%d','fields':{'n':%d}%s}", n, n, options), 200,
            NULL);
}

static struct http *start_group(void **state, int jobs) {
    assert_ok(*state, "PUT " GROUP);
    add_jobs(*state, 1, jobs, "");
    return *state;
}

static void assert_counts(struct http *http, int pending, int delayed) {
    const json_t *group = http_ask(http, "GET " GROUP)->json;
    assert_int_equal(json_integer_value(json_object_get(group, "pending")), pending);
    assert_int_equal(json_integer_value(json_object_get(group, "delayed")), delayed);
}

static void a_delayed_job_waits_without_holding_up_later_ones(void **state) {
    struct http *http = start_group(state, 1);
    add_jobs(http, 2, 2, ",'delay':5.25");
    add_jobs(http, 3, 3, ",'delay':1");
    add_jobs(http, 4, 4, "");
    assert_http(http, "GET /stream/s/entries/2-0",
                "{'id':'2-0','fields':{'n':'2','$due':'1800000005.250'}}");
    assert_counts(http, 0, 2);
    assert_http(http, READ "{}", GOT(JOB(1, 1) "," JOB(4, 1)));
    assert_http(http, "POST " GROUP "/ack {'ids':['1-0','2-0','4-0']}", "{'acked':2}");
    http_pass_time(http, 999);
    assert_http(http, READ "{'claim_after':0}", GOT(""));
    assert_http(http, "GET " GROUP "/pending?limit=1",
                "{'pending':[{'id':'2-0','consumer':'','idle':0,'deliveries':0,'delay':4.251}],"
                "'size':2,'next':'3-0'}");
    http_pass_time(http, 4251);
    assert_http(http, READ "{}",
                GOT(DELAYED(3, "1800000001.000") "," DELAYED(2, "1800000005.250")));
    assert_http(http, "GET " GROUP,
                "{'group':'g','consumers':1,'pending':2,'delayed':0,'last_id':'4-0','lag':0}");
    assert_bad_request(http, "POST /stream/s {'fields':{'n':5},'delay':1800000000}", "'delay'");
}

static void a_job_that_falls_due_in_the_backlog_is_delivered_once(void **state) {
    struct http *http = start_group(state, 1);
    add_jobs(http, 2, 2, ",'delay':1");
    http_pass_time(http, 1000);
    assert_http(http, READ "{}", GOT(JOB(1, 1) "," DELAYED(2, "1800000001.000")));
    assert_http(http, READ "{}", GOT(""));
}

static void a_later_group_passes_over_any_number_of_delayed_jobs(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /redis ['EVAL','for n = 1, 4500 do "
                    "redis.call([[XADD]], KEYS[1], n, [[$due]], 1800000060) end',1,'s']");
    add_jobs(http, 5000, 5000, "");
    assert_ok(http, "PUT " GROUP);
    assert_http(http, READ "{}\nIdempotency-Key: k", GOT(JOB(5000, 1)));
    assert_http(http, READ "{}\nIdempotency-Key: k", GOT(JOB(5000, 1)));
    assert_counts(http, 1, 4500);
}

static void a_due_time_with_many_decimals_is_rounded_up(void **state) {
    struct http *http = start_group(state, 0);
    assert_ok(http, "POST /stream/s {'id':'1','fields':{'n':1,'$due':'1800000001.0000001'}}");
    assert_ok(http, "POST /stream/s {'id':'2','fields':{'n':2,'$due':'1800000001.000000'}}");
    assert_http(http, READ "{}", GOT(""));
    http_pass_time(http, 1000);
    assert_http(http, READ "{}", GOT(DELAYED(2, "1800000001.000000")));
    http_pass_time(http, 1);
    assert_http(http, READ "{}", GOT(DELAYED(1, "1800000001.0000001")));
}

#define ITEM(path, body) "{'method':'POST','path':'" path "','body':" body "},"

static void a_rollback_leaves_every_job_as_it_was(void **state) {
    struct http *http = start_group(state, 4);
    add_jobs(http, 5, 5, ",'delay':1");
    assert_ok(http, READ "{'consumer':'a'}");
    assert_ok(http, "PUT /string/text {'value':'x'}");
    http_pass_time(http, 1000);
    const char *const items[] = {ITEM(GROUP "/extend", "{'consumer':'a','ids':['1-0']}"),
                                 ITEM(GROUP "/nack", "{'consumer':'a','ids':['2-0'],'delay':60}"),
                                 ITEM(GROUP "/ack", "{'consumer':'a','ids':['3-0'],'delete':true}"),
                                 ITEM(GROUP "/read",
                                      "{'consumer':'b','claim_after':1,'max_deliveries':1,"
                                      "'dead_letter':'dead','delete':true}"),
                                 ITEM("/stream/s", "{'id':'6','fields':{'n':6},'delay':60}")};
    const struct http_reply *reply = http_askf(http,
                                               "POST /batch {'atomic':true,'requests':[%s%s%s%s%s"
                                               "{'method':'POST','path':'/string/text/incr'}]}",
                                               items[0], items[1], items[2], items[3], items[4]);
    assert_int_equal(reply->status, 409);
    assert_counts(http, 4, 1);
    assert_not_found(http, "GET /key/dead");
    assert_http(http, READ "{'consumer':'b','claim_after':1,'limit':4}",
                GOT(JOB(1, 2) "," JOB(2, 2) "," JOB(3, 2) "," JOB(4, 2)));
    assert_http(http, READ "{}", GOT(DELAYED(5, "1800000001.000")));
}

static void deleting_a_job_cancels_it(void **state) {
    struct http *http = start_group(state, 2);
    add_jobs(http, 3, 3, ",'delay':1");
    assert_http(http, "DELETE /stream/s/entries/1-0", "{'removed':1}");
    assert_http(http, "DELETE /stream/s/entries/3-0", "{'removed':1}");
    assert_counts(http, 0, 0);
    http_pass_time(http, 1000);
    assert_http(http, READ "{}", GOT(JOB(2, 1)));
}

static void a_waiting_reader_gets_a_job_when_it_is_due(void **state) {
    struct http *http = start_group(state, 0);
    struct http_client *poll = poll_open(http, READ "{'consumer':'a','wait':60}");
    add_jobs(http, 1, 1, ",'delay':0.02");
    assert_false(http_arrives(poll, 50));
    http_pass_time(http, 20);
    assert_answer(http_receive(poll), 200, GOT(DELAYED(1, "1800000000.020")));
    http_client_close(poll);
}

static void delays_follow_a_stream_that_is_renamed(void **state) {
    struct http *http = start_group(state, 0);
    add_jobs(http, 1, 1, ",'delay':1");
    assert_ok(http, "POST /key/s/rename {'to':'t'}");
    assert_http(http, "GET /stream/t?group=g", GOT(""));
    http_pass_time(http, 1000);
    assert_http(http, "GET /stream/t?group=g", GOT(DELAYED(1, "1800000001.000")));
}

static void extending_keeps_a_job_from_being_claimed(void **state) {
    struct http *http = start_group(state, 2);
    assert_ok(http, READ "{'consumer':'a'}");
    http_pass_time(http, 29000);
    assert_http(http, "POST " GROUP "/extend {'consumer':'b','ids':['1-0']}", "{'extended':0}");
    assert_http(http, "POST " GROUP "/extend {'consumer':'a','ids':['1-0','9-0','1']}",
                "{'extended':1}");
    http_pass_time(http, 1000);
    assert_http(http, READ "{'consumer':'b','claim_after':30}", GOT(JOB(2, 2)));
    assert_http(http, "POST " GROUP "/extend {'consumer':'a','ids':['2-0']}", "{'extended':0}");
    http_pass_time(http, 30000);
    assert_http(http, READ "{'consumer':'c','claim_after':30}", GOT(JOB(1, 2) "," JOB(2, 3)));
    assert_not_found(http, "POST /stream/s/groups/h/extend {'ids':['1-0']}");
}

static void the_oldest_delivery_is_claimed_first(void **state) {
    struct http *http = start_group(state, 2);
    assert_ok(http, READ "{'consumer':'a'}");
    assert_ok(http, "POST " GROUP "/extend {'consumer':'a','ids':['1-0']}");
    assert_http(http, READ "{'consumer':'b','claim_after':0,'limit':1}", GOT(JOB(2, 2)));
}

static void a_job_that_is_given_back_goes_to_any_reader_after_its_delay(void **state) {
    struct http *http = start_group(state, 2);
    assert_ok(http, READ "{'consumer':'a'}");
    assert_http(http, "POST " GROUP "/nack {'consumer':'b','ids':['1-0']}", "{'released':0}");
    assert_http(http, "POST " GROUP "/nack {'consumer':'a','ids':['1-0','1-0'],'delay':10}",
                "{'released':1}");
    assert_counts(http, 1, 1);
    struct http_client *poll = poll_open(http, READ "{'consumer':'b','wait':60}");
    assert_http(http, "POST " GROUP "/nack {'consumer':'a','ids':['2-0']}", "{'released':1}");
    assert_answer(http_receive(poll), 200, GOT(JOB(2, 2)));
    http_client_close(poll);
    assert_http(http, "POST " GROUP "/ack {'consumer':'a','ids':['1-0','2-0']}", "{'acked':0}");
    http_pass_time(http, 10000);
    assert_http(http, READ "{'consumer':'b'}", GOT(JOB(1, 2)));
    assert_bad_request(http, READ "{'consumer':'__structd__:delayed'}", "own");
}

static void a_job_is_deleted_once_every_group_has_acknowledged_it(void **state) {
    struct http *http = start_group(state, 1);
    assert_ok(http, "PUT /stream/s/groups/h");
    assert_ok(http, READ "{}");
    assert_http(http, "POST " GROUP "/ack {'ids':['1-0'],'delete':true}", "{'acked':1}");
    assert_http(http, "GET /stream/s?group=h", GOT(JOB(1, 1)));
    assert_int_equal(
        json_array_size(json_object_get(http_ask(http, "GET /stream/s/groups")->json, "groups")),
        2);
    assert_bad_request(http, "GET /stream/s?group=__structd__:finished", "own");
    assert_bad_request(http, "DELETE /stream/s/groups/__structd__:finished", "own");
    assert_http(http, "POST /stream/s/groups/h/ack {'ids':['1-0']}", "{'acked':1}");
    assert_not_found(http, "GET /stream/s/entries/1-0");
    assert_ok(http, "PUT /stream/s/groups/late");
    assert_http(http, "GET /stream/s?group=late", GOT(""));
}

static void removing_a_group_deletes_the_finished_jobs_that_only_it_needed(void **state) {
    struct http *http = start_group(state, 0);
    assert_ok(http, "PUT /stream/s/groups/h");
    assert_ok(http, "POST /redis ['EVAL','for n = 1, 4500 do "
                    "redis.call([[XADD]], KEYS[1], n, [[n]], n) end',1,'s']");
    assert_ok(http, "PUT /stream/s/groups/i?start=4499");
    for (int first = 1; first <= 4500; first += 500) {
        struct buffer ids = {0};
        for (int id = first + (first == 1); id < first + 500; id++)
            buffer_printf(&ids, ",'%d'", id);
        assert_ok(http, READ "{'limit':500}");
        assert_answer(
            http_askf(http, "POST " GROUP "/ack {'delete':true,'ids':[%s]}", ids.data + 1), 200,
            NULL);
        buffer_free(&ids);
    }
    assert_http(http, "POST " GROUP "/ack {'ids':['1']}", "{'acked':1}");
    assert_http(http, "GET /redis/XLEN/s", "{'result':4500}");
    assert_http(http, "DELETE /stream/s/groups/h", "{'removed':1}");
    assert_http(http, "GET /redis/XLEN/s", "{'result':2}");
    assert_http(http, "DELETE /stream/s/groups/i", "{'removed':1}");
    assert_http(http, "GET /redis/XRANGE/s/-/%2B", "{'result':[['1-0',['n','1']]]}");
    assert_int_equal(json_array_size(json_object_get(
                         http_ask(http, "GET /redis/XINFO/GROUPS/s")->json, "result")),
                     1);
}

static void an_unfinished_job_does_not_keep_those_that_xack_has_finished(void **state) {
    struct http *http = start_group(state, 0);
    assert_ok(http, "PUT /stream/s/groups/h");
    for (int id = 1; id <= 60; id++) {
        assert_answer(http_askf(http, "POST /redis ['XADD','s','%d','n','1']", id), 200, NULL);
        assert_ok(http, READ "{}");
        assert_answer(http_askf(http, "POST " GROUP "/ack {'delete':true,'ids':['%d']}", id), 200,
                      NULL);
        assert_ok(http, "POST /redis ['XREADGROUP','GROUP','h','b','STREAMS','s','>']");
        if (id > 5)
            assert_answer(http_askf(http, "POST /redis ['XACK','s','h','%d']", id), 200, NULL);
    }
    assert_in_range(
        json_integer_value(json_object_get(http_ask(http, "GET /redis/XLEN/s")->json, "result")), 6,
        16);
    for (int id = 1; id <= 5; id++)
        assert_answer(http_askf(http, "GET /stream/s/entries/%d-0", id), 200, NULL);
}

static void a_rollback_takes_back_a_request_to_delete(void **state) {
    struct http *http = start_group(state, 2);
    assert_ok(http, "PUT /stream/s/groups/h");
    assert_ok(http, READ "{}");
    assert_ok(http, "GET /stream/s?group=h");
    assert_ok(http, "PUT /string/text {'value':'x'}");
    assert_ok(http, "POST " GROUP "/ack {'ids':['1-0'],'delete':true}");
    assert_answer(http_askf(http,
                            "POST /batch {'atomic':true,'requests':[%s%s"
                            "{'method':'POST','path':'/string/text/incr'}]}",
                            ITEM(GROUP "/read", "{'ack':['2-0'],'delete':true}"),
                            ITEM("/stream/s/groups/h/read", "{'ack':['1-0']}")),
                  409, NULL);
    assert_http(http, "GET /redis/XLEN/s", "{'result':2}");
    assert_http(http, "POST " GROUP "/ack {'ids':['2-0']}", "{'acked':1}");
    assert_http(http, "POST /stream/s/groups/h/ack {'ids':['1-0','2-0']}", "{'acked':2}");
    assert_http(http, "GET /redis/XRANGE/s/-/%2B", "{'result':[['2-0',['n','2']]]}");
}

#define NOTHING_BUT(acked) "{'entries':[],'lost':[],'skipped':0,'acked':" #acked "}"

static void a_retried_read_tells_what_the_first_acknowledged(void **state) {
    struct http *http = start_group(state, 3);
    assert_ok(http, READ "{}");
    const char *const reads[] = {READ "{'ack':['1-0']}\nIdempotency-Key: a",
                                 READ "{'ack':['2-0'],'wait':0.01}\nIdempotency-Key: b"};
    for (int i = 0; i < 4; i++)
        assert_http(http, reads[i % 2], NOTHING_BUT(1));
    const char *dropped = READ "{'ack':['3-0'],'wait':60}\nIdempotency-Key: c";
    http_client_close(poll_open(http, dropped));
    await_waiters(http, 0);
    add_jobs(http, 4, 5, "");
    assert_http(http, reads[1], NOTHING_BUT(1));
    for (int i = 0; i < 2; i++)
        assert_http(http, dropped,
                    "{'entries':[" JOB(4, 1) "," JOB(5, 1) "],'lost':[],'skipped':0,'acked':1}");
}

static void a_read_acknowledges_before_it_waits(void **state) {
    struct http *http = start_group(state, 2);
    assert_ok(http, READ "{'consumer':'a'}");
    assert_http(http, READ "{'consumer':'b','ack':['1-0']}", NOTHING_BUT(0));
    assert_http(http, READ "{'consumer':'a','ack':['1-0'],'wait':0.01}", NOTHING_BUT(1));
    struct http_client *poll =
        poll_open(http, READ "{'consumer':'a','ack':['2-0'],'delete':true,'wait':60}");
    assert_counts(http, 0, 0);
    assert_not_found(http, "GET /stream/s/entries/2-0");
    add_jobs(http, 3, 3, "");
    assert_answer(http_receive(poll), 200,
                  "{'entries':[" JOB(3, 1) "],'lost':[],'skipped':0,'acked':1}");
    http_client_close(poll);
    assert_bad_request(http, READ "{'ack':['x']}", "'ack'");
}

static void a_dead_letter_tells_where_it_came_from(void **state) {
    struct http *http = start_group(state, 0);
    const char *read = READ "{'max_deliveries':1,'dead_letter':'dead','delete':true}";
    assert_ok(http, "POST /stream/s {'id':'1','fields':{'$stream':'s','$id':'older','n':1}}");
    assert_ok(http, read);
    assert_ok(http, "POST " GROUP "/nack {'ids':['1-0']}");
    assert_http(http, read, GOT(""));
    assert_http(http, "GET /stream/dead/entries/1800000000000-0",
                "{'id':'1800000000000-0','fields':{'n':'1','$stream':'s','$id':'1-0','$group':'g',"
                "'$deliveries':'1'}}");
    assert_not_found(http, "GET /stream/s/entries/1-0");
}

static void jobs_that_are_trimmed_unread_are_counted_once(void **state) {
    struct http *http = start_group(state, 1);
    assert_http(http, READ "{}", GOT(JOB(1, 1)));
    add_jobs(http, 2, 6, ",'max_len':2");
    assert_http(http, READ "{'limit':1}", "{'entries':[" JOB(5, 1) "],'lost':[],'skipped':3}");
    assert_http(http, READ "{}", GOT(JOB(6, 1)));
    add_jobs(http, 7, 9, ",'max_len':1");
    struct http_client *events = events_open(http, "GET /stream/s?group=g");
    assert_event(events, "event: gap\ndata: {'lost':[],'skipped':2}");
    assert_event(events, EVENT(9, 1));
    add_jobs(http, 10, 10, ",'max_len':0");
    assert_event(events, "event: gap\ndata: {'lost':[],'skipped':1}");
    http_client_close(events);
}

static void a_connected_worker_is_not_sent_its_own_job_again(void **state) {
    struct http *http = start_group(state, 0);
    const char *const workers[] = {"&limit=1", "&limit=1&consumer=a", "&limit=9&consumer=b"};
    for (int n = 1; n <= 3; n++) {
        char request[128];
        snprintf(request, sizeof request,
                 "GET /stream/s?group=g&claim_after=0.01&max_deliveries=2&dead_letter=dead%s",
                 workers[n - 1]);
        add_jobs(http, n, n, "");
        struct http_client *events = events_open(http, request);
        assert_non_null(strstr(http_receive_event(events), "\"deliveries\":1"));
        http_pass_time(http, 1000);
        assert_false(http_arrives(events, 100));
        assert_counts(http, 1, 0);
        http_client_close(events);
        await_waiters(http, 0);
        assert_answer(http_askf(http, "POST " GROUP "/ack?ids=%d", n), 200, "{'acked':1}");
    }
    assert_not_found(http, "GET /key/dead");
}

static void a_worker_with_idle_jobs_of_its_own_still_claims_anothers(void **state) {
    struct http *http = start_group(state, 1);
    struct http_client *events =
        events_open(http, "GET /stream/s?group=g&consumer=a&limit=2&claim_after=0.01");
    assert_event(events, EVENT(1, 1));
    http_pass_time(http, 1000);
    await_waiters(http, 1);
    assert_ok(http, "POST /redis/multi-exec [['XADD','s','2','n','2'],['XCONSUME','s','g','b',1]]");
    http_pass_time(http, 1000);
    assert_event(events, EVENT(2, 2));
    add_jobs(http, 3, 3, "");
    assert_false(http_arrives(events, 50));
    assert_ok(http, "POST " GROUP "/nack {'consumer':'a','ids':['1-0'],'delay':60}");
    assert_event(events, EVENT(3, 1));
    http_client_close(events);
}

static void workers_that_share_a_name_each_have_their_own_limit(void **state) {
    struct http *http = start_group(state, 6);
    assert_ok(http, READ "{'limit':1}");
    struct http_client *first = events_open(http, "GET /stream/s?group=g&limit=2");
    assert_event(first, EVENT(2, 1));
    assert_event(first, EVENT(3, 1));
    struct http_client *second = events_open(http, "GET /stream/s?group=g&limit=1");
    assert_event(second, EVENT(4, 1));
    assert_ok(http, "POST " GROUP "/ack?ids=1");
    assert_ok(http, "POST " GROUP "/ack?ids=4");
    assert_event(second, EVENT(5, 1));
    assert_false(http_arrives(first, 50));
    assert_ok(http, "POST /redis/XACK/s/g/3");
    assert_event(first, EVENT(6, 1));
    http_client_close(first);
    http_client_close(second);
}

// The worker has passed over its own idle job, which is younger than the delivery after the step.
static void a_worker_claims_what_was_delivered_after_the_clock_stepped_back(void **state) {
    struct http *http = start_group(state, 0);
    const char *const workers[] = {"GET /stream/s?group=g&claim_after=0.01",
                                   "GET /stream/s?group=g&claim_after=0.01&consumer=a"};
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        assert_ok(http, "DELETE /key/s");
        start_group(state, 1);
        struct http_client *events = events_open(http, workers[i]);
        assert_event(events, EVENT(1, 1));
        http_pass_time(http, 1000);
        assert_false(http_arrives(events, 100));
        http_pass_time(http, -60000);
        assert_ok(http,
                  "POST /redis/multi-exec [['XADD','s','2','n','2'],['XCONSUME','s','g','b',1]]");
        http_pass_time(http, 120000);
        assert_event(events, EVENT(2, 2));
        http_pass_time(http, 1000);
        assert_false(http_arrives(events, 100));
        http_client_close(events);
        await_waiters(http, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_delayed_job_waits_without_holding_up_later_ones),
        HTTP_TEST(a_job_that_falls_due_in_the_backlog_is_delivered_once),
        HTTP_TEST(a_later_group_passes_over_any_number_of_delayed_jobs),
        HTTP_TEST(a_due_time_with_many_decimals_is_rounded_up),
        HTTP_TEST(a_rollback_leaves_every_job_as_it_was),
        HTTP_TEST(deleting_a_job_cancels_it),
        HTTP_TEST(a_waiting_reader_gets_a_job_when_it_is_due),
        HTTP_TEST(delays_follow_a_stream_that_is_renamed),
        HTTP_TEST(extending_keeps_a_job_from_being_claimed),
        HTTP_TEST(the_oldest_delivery_is_claimed_first),
        HTTP_TEST(a_job_that_is_given_back_goes_to_any_reader_after_its_delay),
        HTTP_TEST(a_job_is_deleted_once_every_group_has_acknowledged_it),
        HTTP_TEST(removing_a_group_deletes_the_finished_jobs_that_only_it_needed),
        HTTP_TEST(an_unfinished_job_does_not_keep_those_that_xack_has_finished),
        HTTP_TEST(a_rollback_takes_back_a_request_to_delete),
        HTTP_TEST(a_retried_read_tells_what_the_first_acknowledged),
        HTTP_TEST(a_read_acknowledges_before_it_waits),
        HTTP_TEST(a_dead_letter_tells_where_it_came_from),
        HTTP_TEST(jobs_that_are_trimmed_unread_are_counted_once),
        HTTP_TEST(a_connected_worker_is_not_sent_its_own_job_again),
        HTTP_TEST(a_worker_with_idle_jobs_of_its_own_still_claims_anothers),
        HTTP_TEST(workers_that_share_a_name_each_have_their_own_limit),
        HTTP_TEST(a_worker_claims_what_was_delivered_after_the_clock_stepped_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
