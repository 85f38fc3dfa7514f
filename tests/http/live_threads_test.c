// Live reads, and many subscriptions on one connection.
#include "api/state/server.h"
#include "base/memory.h"
#include "base/random.h"
#include "tests/support/events.h"

#define AS_EVENTS "\nAccept: text/event-stream"
#define MENTIONS(client, text) assert_non_null(strstr(http_receive_event(client), text))

static struct arena arena;

static void a_live_read_sends_its_body_and_then_each_change(void **state) {
    struct http *http = *state;
    struct http_client *live = events_open(http, "GET /hash/user/name?every=0");
    assert_event(live, "data: null");
    assert_ok(http, "PUT /hash/user/age {'value':7}");
    assert_ok(http, "PUT /hash/user/name {'value':'Ana'}");
    assert_event(live, "data: {'value':'Ana'}");
    assert_ok(http, "PUT /hash/user/age {'value':8}");
    assert_ok(http, "PUT /hash/user/name {'value':'Ben','ttl':1}");
    assert_event(live, "data: {'value':'Ben'}");
    http_pass_time(http, 1001);
    assert_event(live, "data: null");
    assert_ok(http, "PUT /string/user {'value':1}");
    MENTIONS(live, "event: problem\ndata: {\"status\":409");
    assert_event(live, "retry: 1000");
    http_client_close(live);

    assert_wrong_type(http, "GET /hash/user" AS_EVENTS);
    assert_bad_request(http, "GET /string/user?every=soon" AS_EVENTS, "'every'");
    assert_bad_request(http, "GET /string/user?every=1", "'every'");
    assert_status(http, "HEAD /string/user" AS_EVENTS, 200);
}

static void a_live_read_follows_every_key_that_it_names(void **state) {
    struct http *http = *state;
    struct http_client *live = events_open(http, "GET /hll/a?with=b");
    assert_event(live, "data: {'count':0}");
    assert_ok(http, "POST /redis/pfadd/b/x");
    assert_event(live, "data: {'count':1}");
    assert_ok(http, "POST /redis/flushall");
    assert_event(live, "data: {'count':0}");
    http_client_close(live);
}

static void a_live_read_of_a_group_sees_acknowledgements(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    assert_ok(http, "POST /redis/xadd/s/1/n/1");
    assert_ok(http, "GET /stream/s?group=g");
    struct http_client *live = events_open(http, "GET /stream/s/groups/g");
    MENTIONS(live, "\"pending\":1");
    assert_ok(http, "POST /stream/s/groups/g/ack {'ids':['1-0']}");
    MENTIONS(live, "\"pending\":0");
    http_client_close(live);
}

static void changes_are_coalesced_to_one_event_in_every(void **state) {
    struct http *http = *state;
    int64_t began = clock_monotonic_ns();
    struct http_client *live = events_open(http, "GET /string/n?every=0.2");
    for (size_t i = 0; i < 100; i++)
        assert_ok(http, "POST /string/n/incr");
    int64_t events = 1;
    while (strcmp(http_receive_event(live), "data: {\"value\":\"100\"}") != 0)
        events++;
    assert_true((events - 1) * 200 * NS_PER_MS <= clock_monotonic_ns() - began);
    http_client_close(live);
}

static void send_large(struct http *http, const char *request, int byte) {
    char *bytes = memset(memory_alloc(MIB), byte, MIB);
    http_send_bytes(http->client, request, (struct slice){bytes, MIB});
    assert_answer(http_receive(http->client), 200, NULL);
    memory_free(bytes);
}

static void a_client_that_does_not_read_skips_versions(void **state) {
    struct http *http = *state;
    struct http_client *live = events_open(http, "GET /string/k?every=0");
    for (int byte = 'a'; byte <= 'z'; byte++)
        send_large(http, "POST /redis/set/k", byte);
    size_t events = 1;
    while (!strstr(http_receive_event(live), "zzz"))
        events++;
    assert_in_range(events, 2, 13);
    http_client_close(live);
}

static uint64_t calls_of(struct http *http, const char *command) {
    return database_command_calls(http->server->database, command_find(slice_of(command)));
}

static void the_readers_of_one_read_share_its_query(void **state) {
    struct http *http = *state;
    struct http_client *clients[20];
    if (http_upstream) // it reads the engine's count of commands
        skip();
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = events_open(http, i % 3 ? "GET /hll/k?every=0" : "GET /hll/k");
        assert_event(clients[i], "data: {'count':0}");
    }
    uint64_t before = calls_of(http, "pfcount");
    assert_ok(http, "POST /redis/pfadd/k/x");
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        assert_event(clients[i], "data: {'count':1}");
    assert_int_equal(calls_of(http, "pfcount"), before + 1);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        http_client_close(clients[i]);
}

static void a_large_event_is_held_once_and_counted(void **state) {
    static const char *const cases[][2] = {{"GET /channel/c", "POST /redis/publish/c"},
                                           {"POST /redis/subscribe/c", "POST /redis/publish/c"},
                                           {"GET /stream/s", "POST /redis/xadd/s/*/f"},
                                           {"GET /string/k", "POST /redis/set/k"}};
    struct http *http = *state;
    for (size_t kind = 0; kind < COUNT_OF(cases); kind++) {
        struct http_client *clients[24];
        for (size_t i = 0; i < COUNT_OF(clients); i++) {
            clients[i] = events_open(http, cases[kind][0]);
            if (kind % 2)
                http_receive_event(clients[i]);
        }
        size_t before = memory_used();
        send_large(http, cases[kind][1], 'x');
        for (size_t i = 0; i < COUNT_OF(clients); i++)
            assert_true(http_arrives(clients[i], 30000));
        assert_true(memory_used() < before + 12 * MIB);
        assert_in_range(quota_used(http->server->buffered), MIB, 8 * MIB);
        for (size_t i = 0; i < COUNT_OF(clients); i++) {
            assert_in_range(strlen(http_receive_event(clients[i])), MIB, MIB + 100);
            http_client_close(clients[i]);
        }
        await_waiters(http, 0);
    }
}

static void write_at_random(struct http *http, struct random *random) {
    int a = (int)random_below(random, 5), b = (int)random_below(random, 5);
    switch (random_below(random, 12)) {
    case 0:
        http_askf(http, "PUT /string/s {'value':%d,'ttl':%d}", a, b + 1);
        break;
    case 1:
        http_askf(http, "POST /string/s/incr {'by':%d}", a);
        break;
    case 2:
    case 3:
        http_askf(http, "POST /redis/zincrby/z/%d/m%d", a - 2, b);
        break;
    case 4:
        http_askf(http, "PUT /hash/h/f%d {'value':%d}", a % 2, b);
        break;
    case 5:
        http_askf(http, "POST /redis/hexpire/h/%d/fields/1/f%d", b + 1, a % 2);
        break;
    case 6:
        http_askf(http, "POST /list/l/%s", a < 3 ? "push {'value':'v'}" : "pop");
        break;
    case 7:
        http_askf(http, "POST /redis/expire/%c/%d", "szhlt"[a], b);
        break;
    case 8:
        http_askf(http, "POST /redis/%s/t/%d", a < 3 ? "sadd" : "srem", b);
        break;
    case 9:
        http_pass_time(http, 700);
        break;
    default: // the last item fails, and what came before it is rolled back
        assert_int_equal(http_askf(http,
                                   "POST /batch {'atomic':true,'requests':["
                                   "{'method':'DELETE','path':'/key/%c'},"
                                   "{'method':'PUT','path':'/string/s','body':{'value':'text'}},"
                                   "{'method':'POST','path':'/string/s/incr'}]}",
                                   "szhlt"[a])
                             ->status,
                         409);
    }
}

static void a_live_read_ends_equal_to_a_plain_read(void **state) {
    static const char *const targets[] = {"/string/s?",  "/zset/z?order=desc&limit=3",
                                          "/zset/z/m1?", "/hash/h?field=f0&field=f1",
                                          "/hash/h/f1?", "/list/l?",
                                          "/set/t/2?"};
    struct http *http = *state;
    struct http_client *clients[COUNT_OF(targets)];
    const char *latest[COUNT_OF(targets)];
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        latest[i] = "";
        clients[i] = events_open(
            http, arena_printf(&arena, "GET %s&every=%s", targets[i], i % 2 ? "0" : "0.01").data);
    }
    struct random random = {17};
    for (size_t round = 0; round < 40; round++) {
        for (size_t writes = 1 + random_below(&random, 20); writes; writes--)
            write_at_random(http, &random);
        for (size_t i = 0; i < COUNT_OF(targets); i++) {
            const struct http_reply *reply = http_askf(http, "GET %s", targets[i]);
            struct slice body = reply->status == 404 ? SLICE("null") : slice_trim(reply->body);
            const char *wanted = arena_printf(&arena, "data: %.*s", SLICE_ARGS(body)).data;
            while (strcmp(latest[i], wanted) != 0 || http_arrives(clients[i], 0)) {
                const char *event = http_receive_event(clients[i]);
                assert_string_not_equal(event, latest[i]);
                latest[i] = arena_copy(&arena, slice_of(event)).data;
            }
        }
    }
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        http_client_close(clients[i]);
}

// /events.

static const char *id_of(const char *event) {
    const char *id = strstr(event, "id: ");
    assert_non_null(id);
    return arena_copy(&arena, (struct slice){id + 4, strcspn(id + 4, "\n")}).data;
}

static void one_connection_carries_each_kind_by_name(void **state) {
    struct http *http = *state;
    struct http_client *events = events_open(
        http,
        "GET /events?top=%2Fzset%2Fz%3Forder%3Ddesc%26limit%3D1&log=/stream/s&n+1=/channel/c");
    MENTIONS(events, "event: top\ndata: {\"members\":[]");
    assert_ok(http, "POST /redis/zadd/z/1/low/2/high");
    MENTIONS(events, "event: top\ndata: {\"members\":[{\"member\":\"high\",\"score\":2}]");
    assert_ok(http, "POST /channel/c {'value':'hi'}");
    assert_event(events, "event: n 1\ndata: {'channel':'c','value':'hi'}");
    assert_ok(http, "POST /redis/xadd/s/1/n/1");
    const char *event = http_receive_event(events);
    assert_true(slice_starts_with(slice_of(event), SLICE("event: log\nid: ")));
    assert_non_null(strstr(event, "\ndata: {\"id\":\"1-0\",\"fields\":{\"n\":\"1\"}}"));
    http_client_close(events);
}

static void one_id_resumes_every_stream_even_a_silent_one(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /redis/xadd/b/1/n/old");
    struct http_client *events =
        events_open(http, "GET /events?a=/stream/a?after=$&b=/stream/b?after=$");
    assert_ok(http, "POST /redis/xadd/a/1/n/seen");
    const char *id = id_of(http_receive_event(events));
    http_client_close(events);

    assert_ok(http, "POST /redis/xadd/b/2/n/missed");
    const char *ways[] = {"\nLast-Event-ID: ", "&lastEventId="};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        events = events_open(
            http, arena_printf(&arena, "GET /events?b=/stream/b?after=$&a=/stream/a?after=$%s%s",
                               ways[i], id)
                      .data);
        MENTIONS(events, "missed");
        assert_false(http_arrives(events, 20));
        http_client_close(events);
    }
    events = events_connect(http->port, "GET /stream/b?lastEventId=1-0&limit=1");
    assert_event(events, "id: 1-0\n: connected");
    MENTIONS(events, "missed");
    assert_events_end(events);
    assert_bad_request(http, "GET /events?a=/stream/a\nLast-Event-ID: 1-0", "Last-Event-ID");
}

static void a_subscription_that_fails_is_named_and_leaves_the_others(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /redis/xadd/s/1/n/1");
    assert_ok(http, "PUT /string/k {'value':1}");
    struct http_client *events = events_open(http, "GET /events?bad=/hash/k/f&log=/stream/s");
    const char *event = http_receive_event(events);
    assert_non_null(strstr(event, "event: problem\ndata: {\"status\":409"));
    assert_non_null(strstr(event, ",\"subscription\":\"bad\"}"));
    MENTIONS(events, "event: log");
    assert_ok(http, "POST /redis/multi-exec [['XADD','s','2','n',2],"
                    "['XADD','s','MAXLEN',1,'3','n',3]]");
    event = http_receive_event(events);
    assert_true(strstr(event, "event: gap") && strstr(event, "\"subscription\":\"log\""));
    MENTIONS(events, "\"id\":\"3-0\"");
    assert_ok(http, "DELETE /key/k");
    assert_event(events, "event: bad\ndata: null");
    http_client_close(events);
}

static void a_busy_subscription_does_not_starve_a_quiet_one(void **state) {
    struct http *http = *state;
    for (size_t i = 0; i < 24; i++)
        send_large(http, "POST /redis/xadd/s/*/f", 'x');
    struct http_client *events = events_open(http, "GET /events?busy=/stream/s&quiet=/channel/c");
    MENTIONS(events, "event: busy");
    assert_ok(http, "POST /channel/c {'value':'hi'}");
    for (size_t passed = 0; !strstr(http_receive_event(events), "event: quiet"); passed++)
        assert_true(passed < 12);
    http_client_close(events);
}

static void what_cannot_be_a_subscription_is_refused(void **state) {
    static const char *const cases[][2] = {
        {"", "1 to 100"},
        {"a=/list/q/pop/left", "pop"},
        {"a=/stream/s?group=g", "group"},
        {"a=/stream/s?limit=1", "'limit'"},
        {"a=/keys", "live read"},
        {"a=/events", "live read"},
        {"a=/redis/get/k", "live read"},
        {"a=/nothing", "no route"},
        {"a=hash/k", "path"},
        {"a", "path"},
        {"a=/hash/k?limt=1", "limt"},
        {"a=/hash/k&a=/hash/j", "twice"},
        {"a=/zset/z?order=desc&limit=10", "percent-encoded"},
        {"ticket=/hash/k", "'ticket'"},
        {"lastEventId=/hash/k", "'lastEventId'"},
        {"problem=/hash/k", "'problem'"},
        {"error=/hash/k", "'error'"},
        {"a%0Adata:x=/hash/k", "control"},
        {"=/hash/k", "1 to 128"},
    };
    struct http *http = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_answer_problem(http_askf(http, "GET /events?%s", cases[i][0]), 400, "bad_request",
                              cases[i][1]);
}

static void a_hundred_streams_with_long_names_can_reconnect(void **state) {
    struct http *http = *state;
    const char *request = "GET /events?";
    for (int i = 0; i < 100; i++) {
        assert_answer(http_askf(http, "POST /redis/xadd/org:%024d/1800000000000-1000/n/1", i), 200,
                      NULL);
        request = arena_printf(&arena, "%s&room-%012d=%%2Fstream%%2Forg%%3A%024d%%3Fafter%%3D%%24",
                               request, i, i)
                      .data;
    }
    struct http_client *events = events_connect(http->port, request);
    const char *id = id_of(http_receive_event(events));
    http_client_close(events);
    events = events_open(
        http, arena_printf(&arena, "%s\nLast-Event-ID: %s\nCookie: %01500d", request, id, 0).data);
    http_client_close(events);
    assert_answer(http_askf(http, "%s&one=/hash/more", request), 400, NULL);
}

static void a_follower_goes_on_when_its_stream_begins_again(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /redis/xadd/s/9/n/old");
    struct http_client *events = events_open(http, "GET /stream/s");
    MENTIONS(events, "old");
    struct http_client *ahead = events_open(http, "GET /stream/s?after=20");
    assert_ok(http, "DELETE /stream/s");
    assert_ok(http, "POST /redis/xadd/s/1/n/new");
    struct http_client *both[] = {events, events_open(http, "GET /stream/s\nLast-Event-ID: 9-0")};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        assert_event(both[i],
                     "event: gap\nid: 0-0\ndata: {'after':'9-0','through':'0-0','restarted':true}");
        MENTIONS(both[i], "new");
    }
    assert_ok(http, "DELETE /stream/s");
    assert_ok(http, "POST /redis/xadd/s/30/n/higher");
    struct http_client *all[] = {both[0], both[1], ahead};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        MENTIONS(all[i], "higher");
        http_client_close(all[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_live_read_sends_its_body_and_then_each_change),
        HTTP_TEST(a_live_read_follows_every_key_that_it_names),
        HTTP_TEST(a_live_read_of_a_group_sees_acknowledgements),
        HTTP_TEST(changes_are_coalesced_to_one_event_in_every),
        HTTP_TEST(a_client_that_does_not_read_skips_versions),
        HTTP_TEST(the_readers_of_one_read_share_its_query),
        HTTP_TEST(a_large_event_is_held_once_and_counted),
        HTTP_TEST(a_live_read_ends_equal_to_a_plain_read),
        HTTP_TEST(one_connection_carries_each_kind_by_name),
        HTTP_TEST(one_id_resumes_every_stream_even_a_silent_one),
        HTTP_TEST(a_subscription_that_fails_is_named_and_leaves_the_others),
        HTTP_TEST(a_busy_subscription_does_not_starve_a_quiet_one),
        HTTP_TEST(what_cannot_be_a_subscription_is_refused),
        HTTP_TEST(a_hundred_streams_with_long_names_can_reconnect),
        HTTP_TEST(a_follower_goes_on_when_its_stream_begins_again),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
