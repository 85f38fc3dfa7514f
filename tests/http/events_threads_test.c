// What each kind of event stream says.
#include "tests/support/durable.h"
#include "tests/support/events.h"

#define ENTRY(n) "id: " #n "-0\ndata: {'id':'" #n "-0','fields':{'n':'" #n "'}}"
#define DELIVERY(n, count)                                                                         \
    "id: " #n "-0\ndata: {'id':'" #n "-0','fields':{'n':'" #n "'},'deliveries':" #count "}"
#define AS_EVENTS "\nAccept: text/event-stream"

static void add_numbered(struct http *http, int first, int last) {
    for (int n = first; n <= last; n++)
        assert_answer(http_askf(http, "POST /redis/xadd/s/%d/n/%d", n, n), 200, NULL);
}

static void a_pop_delivers_its_count_and_closes(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /list/q/push {'value':'a'}");
    struct http_client *events = events_open(http, "GET /list/q/pop/left?count=2&with=other");
    assert_event(events, "data: {'key':'q','value':'a'}");
    assert_ok(http, "POST /list/other/push {'values':['line\\nbreak','kept']}");
    assert_event(events, "data: {'key':'other','value':'line\\nbreak'}");
    assert_events_end(events);

    events = events_open(http, "GET /list/other/pop/right?move_to=doing&move_side=left");
    assert_event(events, "data: {'key':'other','value':'kept'}");
    assert_events_end(events);
    assert_http(http, "GET /list/doing/0", "{'value':'kept'}");
}

static void an_endless_pop_goes_on_until_its_wait_passes_in_silence(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /redis/zadd/z/1/low/2.5/high");
    struct http_client *events = events_open(http, "GET /zset/z/pop/max?count=all&wait=0.05");
    assert_event(events, "data: {'key':'z','member':'high','score':2.5}");
    assert_event(events, "data: {'key':'z','member':'low','score':1}");
    assert_event(events, "event: timeout\ndata: {}");
    assert_events_end(events);
}

static void a_pop_that_is_not_meant_takes_nothing(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /list/q/push {'value':'job'}");
    assert_problem(http, "GET /list/q/pop/left\nAccept: */*", 406, "not_acceptable", "POST");
    assert_status(http, "HEAD /list/q/pop/left", 406);
    assert_status(http, "HEAD /list/q/pop/left" AS_EVENTS, 200);
    assert_problem(http, "GET /list/q/pop/min" AS_EVENTS, 404, "no_route", "left");
    assert_bad_request(http, "GET /list/q/pop/left?count=0" AS_EVENTS, "'count'");
    assert_bad_request(http, "GET /list/q/pop/left?move_to=a&with=b" AS_EVENTS, "'with'");
    assert_wrong_type(http, "GET /zset/q/pop/min" AS_EVENTS);
    assert_http(http, "GET /list/q/0", "{'value':'job'}");
}

static void waiters_are_served_longest_first(void **state) {
    struct http *http = *state;
    struct http_client *first = events_open(http, "GET /list/q/pop/left");
    struct http_client *second = poll_open(http, "POST /list/q/pop {'wait':60}");
    struct http_client *third = poll_open(http, "POST /redis ['BLPOP','q',0]");
    assert_ok(http, "POST /list/q/push {'values':[1,2,3]}");
    assert_event(first, "data: {'key':'q','value':'1'}");
    assert_events_end(first);
    assert_answer(http_receive(second), 200, "{'key':'q','values':['2']}");
    assert_answer(http_receive(third), 200, "{'result':['q','3']}");
    http_client_close(second);
    http_client_close(third);
}

static void a_follower_is_told_its_place_and_resumes_there(void **state) {
    struct http *http = *state;
    add_numbered(http, 1, 2);
    struct http_client *events = events_connect(http->port, "GET /stream/s?after=$");
    assert_event(events, "id: 2-0\n: connected");
    add_numbered(http, 3, 3);
    assert_event(events, ENTRY(3));
    http_client_close(events);

    add_numbered(http, 4, 6);
    events = events_connect(http->port, "GET /stream/s?after=$&limit=2\nLast-Event-ID: 3-0");
    assert_event(events, "id: 3-0\n: connected");
    assert_event(events, ENTRY(4));
    assert_event(events, ENTRY(5));
    assert_events_end(events);
    assert_bad_request(http, "GET /stream/s\nLast-Event-ID: x" AS_EVENTS, "Last-Event-ID");
    assert_bad_request(http, "GET /stream/s?order=desc" AS_EVENTS, "'order'");
}

static void a_gap_is_reported_only_for_entries_that_were_missed(void **state) {
    struct http *http = *state;
    add_numbered(http, 1, 4);
    assert_ok(http, "POST /stream/s/trim {'max_len':1}");
    const char *requests[] = {"GET /stream/s?limit=1", "GET /stream/s?limit=1&after=3",
                              "GET /stream/s?limit=1&after=1"};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct http_client *events = events_open(http, requests[i]);
        if (i == 2)
            assert_event(events, "event: gap\nid: 3-0\ndata: {'after':'1-0','through':'3-0'}");
        assert_event(events, ENTRY(4));
        assert_events_end(events);
    }
}

static void trimming_what_a_follower_has_seen_is_no_gap(void **state) {
    struct http *http = *state;
    add_numbered(http, 1, 2);
    assert_ok(http, "POST /stream/s/trim {'max_len':1}");
    struct http_client *from_oldest = events_open(http, "GET /stream/s");
    assert_event(from_oldest, ENTRY(2));
    struct http_client *from_id = events_open(http, "GET /stream/s?after=2");
    await_waiters(http, 2);
    assert_ok(http, "POST /stream/s {'id':'3','fields':{'n':3},'max_len':1}");
    struct http_client *followers[] = {from_oldest, from_id};
    for (size_t i = 0; i < COUNT_OF(followers); i++)
        assert_event(followers[i], ENTRY(3));
    assert_ok(http, "POST /redis/multi-exec [['XADD','s','4','n',4],"
                    "['XADD','s','MAXLEN',1,'5','n',5]]");
    for (size_t i = 0; i < COUNT_OF(followers); i++) {
        assert_non_null(strstr(http_receive_event(followers[i]), "event: gap\nid: 4-"));
        assert_event(followers[i], ENTRY(5));
        http_client_close(followers[i]);
    }
}

static void a_consumer_holds_no_more_than_its_limit(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    add_numbered(http, 1, 4);
    struct http_client *events = events_open(http, "GET /stream/s?group=g&limit=2");
    assert_event(events, DELIVERY(1, 1));
    assert_event(events, DELIVERY(2, 1));
    await_waiters(http, 1);
    assert_http(http, "GET /stream/s/groups/g",
                "{'group':'g','consumers':1,'pending':2,'delayed':0,'last_id':'2-0','lag':2}");
    assert_ok(http, "POST /stream/s/groups/g/ack {'ids':['2-0']}");
    assert_event(events, DELIVERY(3, 1));

    // Another that gave no name has a window of its own, and leaves the first one's entries alone.
    struct http_client *other = events_open(http, "GET /stream/s?group=g&limit=2");
    assert_event(other, DELIVERY(4, 1));
    assert_ok(http, "DELETE /stream/s/groups/g");
    assert_non_null(strstr(http_receive_event(other), "event: problem\ndata: {\"status\":404"));
    http_client_close(events);
    http_client_close(other);
}

static void a_named_consumer_gets_its_own_pending_entries_first(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    add_numbered(http, 1, 4);
    assert_ok(http, "GET /stream/s?group=g&consumer=a&limit=3");
    assert_ok(http, "POST /stream/s/trim {'min_id':2}");
    struct http_client *events = events_open(http, "GET /stream/s?group=g&consumer=a&limit=1");
    assert_event(events, DELIVERY(2, 2));
    assert_event(events, "event: gap\ndata: {'lost':['1-0'],'skipped':0}");
    assert_ok(http, "POST /stream/s/groups/g/ack {'ids':['2-0']}");
    assert_event(events, DELIVERY(3, 2));
    assert_ok(http, "POST /stream/s/groups/g/ack {'ids':['3-0']}");
    assert_event(events, DELIVERY(4, 1));
    http_client_close(events);
}

static void an_entry_that_keeps_being_given_back_becomes_a_dead_letter(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    add_numbered(http, 1, 2);
    struct http_client *dead = events_open(http, "GET /stream/dead");
    struct http_client *events =
        events_open(http, "GET /stream/s?group=g&limit=1&max_deliveries=2&dead_letter=dead");
    assert_event(events, DELIVERY(1, 1));
    assert_ok(http, "POST /stream/s/groups/g/nack?ids=1-0");
    assert_event(events, DELIVERY(1, 2));
    assert_ok(http, "POST /stream/s/groups/g/nack?ids=1-0");
    assert_event(events, DELIVERY(2, 1));
    assert_event(dead, "id: 1800000000000-0\ndata: "
                       "{'id':'1800000000000-0','fields':{'n':'1','$stream':'s','$id':'1-0','$"
                       "group':'g','$deliveries':'2'}}");
    http_client_close(events);
    http_client_close(dead);
}

static void a_message_reaches_every_form_of_subscription(void **state) {
    struct http *http = *state;
    struct http_client *clients[] = {
        events_open(http, "GET /channel/chat"),
        events_open(http, "GET /channels?match=ch*"),
        events_open(http, "POST /redis/subscribe/chat []"),
        events_open(http, "POST /redis/psubscribe/ch* []"),
    };
    assert_event(clients[2], "data: subscribe,chat,1");
    assert_event(clients[3], "data: psubscribe,ch*,1");
    assert_http(http, "POST /channel/other {'value':'unheard'}", "{'receivers':0}");
    assert_http(http, "POST /channel/chat {'value':'a\\r\\n\\nevent: b\\r c'}", "{'receivers':4}");
    assert_event(clients[0], "data: {'channel':'chat','value':'a\\r\\n\\nevent: b\\r c'}");
    assert_event(clients[1], "data: {'channel':'chat','value':'a\\r\\n\\nevent: b\\r c'}");
    assert_event(clients[2], "data: message,chat,\"a\\r\\n\\nevent: b\\r c\"");
    assert_event(clients[3], "data: pmessage,ch*,chat,\"a\\r\\n\\nevent: b\\r c\"");
    assert_ok(http, "POST /channel/chat\nContent-Type: application/octet-stream\n\n\xff");
    assert_event(clients[0], "data: {'channel':'chat','value':{'$base64':'/w=='}}");
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        http_client_close(clients[i]);
}

static void a_watcher_sees_the_life_of_the_keys_that_match(void **state) {
    struct http *http = *state;
    struct http_client *events = events_open(http, "GET /watch?match=user:*");
    assert_ok(http, "PUT /string/other {'value':1}");
    assert_ok(http, "PUT /hash/user:1/name {'value':'Ana'}");
    assert_ok(http, "PUT /hash/user:1/name {'value':'Ben','ttl':1}");
    http_pass_time(http, 1001);
    assert_event(events, "data: {'key':'user:1','type':'hash','change':'created'}");
    assert_event(events, "data: {'key':'user:1','type':'hash','change':'updated'}");
    assert_event(events, "data: {'key':'user:1','type':'hash','change':'expired'}");
    assert_ok(http, "POST /redis/flushall");
    assert_event(events, "data: {'key':null,'type':null,'change':'flushed'}");
    http_client_close(events);
}

static void no_event_is_shown_before_its_write_is_synced(void **state) {
    const char *requests[] = {"GET /watch", "GET /channel/c", "GET /stream/s",
                              "GET /list/q/pop/left"};
    struct http_client *clients[COUNT_OF(requests)];
    struct disk *disk = simulated_disk_new();
    struct config config = http_config();
    config.engine = durable_options(disk);
    struct http *http = http_open(config);
    while (http_ask(http, "GET /health")->status != 200)
        ;
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        clients[i] = events_open(http, requests[i]);
    simulated_disk_set_sync(disk, SYNC_HANGS);
    http_send(http->client, "POST /redis/multi-exec [['PUBLISH','c','x'],['RPUSH','q','x'],"
                            "['XADD','s','*','x','x']]");
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_false(http_arrives(clients[i], 50));
    simulated_disk_set_sync(disk, SYNC_HONEST);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        assert_non_null(strstr(http_receive_event(clients[i]), "data: {"));
        http_client_close(clients[i]);
    }
    http_close(http);
    simulated_disk_free(disk);
}

static void a_glob_is_plain_text_under_base64(void **state) {
    struct http *http = *state;
    struct http_client *events = events_open(http, "GET /channels?match=c*&encoding=base64");
    assert_ok(http, "POST /channel/c {'value':'v'}");
    assert_event(events, "data: {'channel':'Yw==','value':'dg=='}");
    http_client_close(events);
}

static void a_large_window_fills_exactly_and_in_order(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    add_numbered(http, 1, 102);
    for (int deliveries = 1; deliveries <= 2; deliveries++) {
        struct http_client *events =
            events_open(http, "GET /stream/s?group=g&consumer=c&limit=100");
        for (int n = 1; n <= 100; n++) {
            char expected[128];
            snprintf(expected, sizeof expected,
                     "id: %d-0\ndata: {'id':'%d-0','fields':{'n':'%d'},'deliveries':%d}", n, n, n,
                     deliveries);
            assert_event(events, expected);
        }
        await_waiters(http, 1);
        assert_http(
            http, "GET /stream/s/groups/g",
            "{'group':'g','consumers':1,'pending':100,'delayed':0,'last_id':'100-0','lag':2}");
        http_client_close(events);
        await_waiters(http, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_pop_delivers_its_count_and_closes),
        HTTP_TEST(an_endless_pop_goes_on_until_its_wait_passes_in_silence),
        HTTP_TEST(a_pop_that_is_not_meant_takes_nothing),
        HTTP_TEST(waiters_are_served_longest_first),
        HTTP_TEST(a_follower_is_told_its_place_and_resumes_there),
        HTTP_TEST(a_gap_is_reported_only_for_entries_that_were_missed),
        HTTP_TEST(trimming_what_a_follower_has_seen_is_no_gap),
        HTTP_TEST(a_consumer_holds_no_more_than_its_limit),
        HTTP_TEST(a_large_window_fills_exactly_and_in_order),
        HTTP_TEST(a_named_consumer_gets_its_own_pending_entries_first),
        HTTP_TEST(an_entry_that_keeps_being_given_back_becomes_a_dead_letter),
        HTTP_TEST(a_message_reaches_every_form_of_subscription),
        HTTP_TEST(a_glob_is_plain_text_under_base64),
        HTTP_TEST(a_watcher_sees_the_life_of_the_keys_that_match),
        cmocka_unit_test(no_event_is_shown_before_its_write_is_synced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
