// What is particular to an upstream, on one Redis with two front ends.
#include <signal.h>
#include <unistd.h>

#include "api/server/server.h"
#include "protocol/resp_writer.h"
#include "tests/support/events.h"
#include "tests/support/nodes.h"
#include "tests/support/resp.h"

#define ADMIN "\nAuthorization: Bearer admin-0123456789abcdef"
#define WRITER "\nAuthorization: Bearer write-0123456789abcdef"
#define SCOPED "\nAuthorization: Bearer scope-0123456789abcdef"
#define PASSWORD "open-sesame"
#define MANY 20000

struct fixture {
    struct process redis;
    struct resp_client direct;
    char url[96];
    struct http *a, *b;
};

static void start_redis(struct fixture *self) {
    process_start_redis(&self->redis, node_program("REDIS8_SERVER"),
                        ARGUMENTS("--requirepass", PASSWORD));
    resp_client_connect(&self->direct, &self->redis.ports[0]);
    assert_resp(&self->direct, "AUTH " PASSWORD, "+OK");
}

static struct config config_of(const struct fixture *self) {
    struct config config = http_config();
    config.upstream = self->url;
    return config;
}

static int setup(void **state) {
    struct fixture *self = *state = calloc(1, sizeof *self);
    process_open(&self->redis);
    start_redis(self);
    snprintf(self->url, sizeof self->url, "redis://:" PASSWORD "@%s", self->redis.ports[0].address);
    self->a = http_open(config_of(self));
    self->b = http_open(config_of(self));
    return 0;
}

static int teardown(void **state) {
    struct fixture *self = *state;
    http_close(self->a);
    http_close(self->b);
    resp_client_close(&self->direct);
    process_close(&self->redis);
    free(self);
    return 0;
}

static void await_answer(struct resp_client *client, const char *line, const char *part) {
    for (int tries = 0;; tries++, usleep(1000)) {
        assert_true(tries < 30000);
        resp_send(client, line);
        struct slice answer = resp_next(client);
        if (memmem(answer.data, answer.len, part, strlen(part)))
            return;
    }
}

static void a_start_that_fails_says_why_and_never_shows_the_password(void **state) {
    static const struct {
        const char *credentials, *path, *why;
        size_t port;
    } cases[] = {{":sesame@", "", "does not accept"},
                 {"", "", "needs a password"},
                 {":" PASSWORD "@", "/99", "out of range"},
                 {":" PASSWORD "@", "", "refused", 1}};
    struct fixture *self = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct config config = config_of(self);
        struct failure failure;
        snprintf(self->url, sizeof self->url, "redis://%s%s%s", cases[i].credentials,
                 self->redis.ports[cases[i].port].address, cases[i].path);
        assert_null(server_start(&config, &failure));
        assert_non_null(strstr(failure.message, cases[i].why));
        assert_null(strstr(failure.message, "sesame"));
    }
}

static void front_ends_share_data_retries_channels_and_queues(void **state) {
    struct fixture *self = *state;
    assert_http(self->a, "POST /string/n/incr\nIdempotency-Key: k", "{'value':1}");
    assert_http(self->b, "POST /string/n/incr\nIdempotency-Key: k", "{'value':1}");
    assert_resp(&self->direct, "GET n", "\"1\"");

    struct http_client *listener = events_open(self->a, "GET /channel/news");
    assert_ok(self->b, "POST /channel/news {'value':'hello'}");
    assert_event(listener, "data: {'channel':'news','value':'hello'}");
    assert_http(self->a, "POST /redis/pubsub/numsub/news", "{'result':['news',1]}");
    http_client_close(listener);

    struct http_client *waiter = poll_open(self->a, "POST /zset/z/pop?wait=60");
    assert_ok(self->b, "POST /redis/zadd/z/1/job");
    assert_non_null(strstr(http_receive(waiter)->body.data, "job"));
    http_client_close(waiter);
}

static void a_retry_is_remembered_for_a_day_in_a_key_that_no_client_sees(void **state) {
    struct fixture *self = *state;
    assert_ok(self->a, "POST /string/n/incr\nIdempotency-Key: k");
    resp_send(&self->direct, "EVAL \"return redis.call('ttl', redis.call('keys', '__*')[1])\" 0");
    assert_in_range(reply_peek(resp_client_receive(&self->direct)).integer, 86000, 86400);
    assert_http(self->a, "GET /keys", "{'keys':[{'key':'n','type':'string'}],'next':null}");
    assert_http(self->a, "POST /redis ['keys','*']", "{'result':['n']}");
    assert_http(self->a, "DELETE /keys?all=true", "{'deleted':1}");
    assert_http(self->a, "POST /redis/randomkey", "{'result':null}");
    assert_problem(self->a, "GET /string/__structd__:x", 403, "forbidden", "own");
}

static void waiters_hold_no_connection_upstream_and_are_served_in_turn(void **state) {
    struct fixture *self = *state;
    struct http_client *waiters[200];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = poll_open(self->a, "POST /list/q/pop?wait=60");
    await_answer(&self->direct, "INFO stats", "tracking_total_keys:1");
    await_answer(&self->direct, "INFO clients", "blocked_clients:0");
    assert_ok(self->a, "PUT /string/k {'value':'served'}");
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        assert_resp(&self->direct, "RPUSH q job", "1");
        assert_answer(http_receive(waiters[i]), 200, "{'key':'q','values':['job']}");
        http_client_close(waiters[i]);
    }
}

static void waiters_poll_an_upstream_that_will_not_track_keys(void **state) {
    struct fixture *self = *state;
    assert_resp(&self->direct, "ACL SETUSER default -client|tracking", "+OK");
    struct http_client *waiter = poll_open(self->a, "POST /list/q/pop?wait=60");
    await_answer(&self->direct, "ACL LOG", "client|tracking");
    assert_resp(&self->direct, "RPUSH q job", "1");
    assert_answer(http_receive(waiter), 200, "{'key':'q','values':['job']}");
    http_client_close(waiter);
}

// The upstream holds the pop while its client leaves.
static void what_is_popped_for_a_client_that_has_left_is_put_back(void **state) {
    static const struct {
        const char *wait, *give, *look, *seen, *returned;
    } cases[] = {
        {"POST /list/l/pop?wait=60&count=2", "RPUSH l a b c", "LRANGE l 0 -1",
         "[\"a\", \"b\", \"c\"]", "cmdstat_lpush"},
        {"POST /zset/z/pop?wait=60&count=2", "ZADD z 1 a 2 b", "ZRANGE z 0 -1 WITHSCORES",
         "[\"a\", \"1\", \"b\", \"2\"]", "cmdstat_zadd:calls=2"},
    };
    struct fixture *self = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct http_client *waiter = poll_open(self->a, cases[i].wait);
        assert_resp(&self->direct, "MULTI", "+OK");
        assert_resp(&self->direct, cases[i].give, "+QUEUED");
        assert_resp(&self->direct, "CLIENT PAUSE 60000 WRITE", "+QUEUED");
        await_answer(&self->direct, "EXEC", "+OK");
        await_answer(&self->direct, "INFO clients", "blocked_clients:1");
        http_client_close(waiter);
        await_waiters(self->a, 0);
        assert_resp(&self->direct, "CLIENT UNPAUSE", "+OK");
        await_answer(&self->direct, "INFO commandstats", cases[i].returned);
        assert_resp(&self->direct, cases[i].look, cases[i].seen);
    }
}

static void an_upstream_that_is_down_is_a_503_until_it_is_back(void **state) {
    struct fixture *self = *state;
    struct http_client *listener = events_open(self->a, "GET /channel/news");
    struct http_client *waiter = poll_open(self->a, "POST /list/q/pop?wait=600");
    resp_client_close(&self->direct);
    process_stop(&self->redis, SIGKILL);
    assert_answer_problem(http_receive(waiter), 503, "unavailable", NULL);
    assert_event(listener, "event: gap\ndata: {'upstream':'lost'}");
    assert_problem(self->a, "GET /health", 503, "unavailable", NULL);
    assert_problem(self->a, "POST /string/n/incr?ttl=9", 503, "unavailable", "Nothing was changed");

    start_redis(self);
    assert_event(listener, "event: gap\ndata: {'upstream':'restored'}");
    while (http_ask(self->a, "GET /health")->status != 200)
        usleep(1000);
    assert_http(self->a, "POST /string/n/incr?ttl=9", "{'value':1}");
    assert_ok(self->a, "POST /channel/news {'value':'back'}");
    assert_event(listener, "data: {'channel':'news','value':'back'}");
    http_client_close(listener);
    http_client_close(waiter);
}

// Skips other events, since subscriptions fail and recover in any order.
static void await_event(struct http_client *events, const char *part) {
    const char *event;
    do {
        event = http_receive_event(events);
        assert_non_null(event);
    } while (!strstr(event, part));
}

static void subscriptions_outlast_an_outage(void **state) {
    struct fixture *self = *state;
    assert_ok(self->a, "POST /stream/log {'fields':{'n':1},'id':'5-0'}");
    struct http_client *alone = events_open(self->a, "GET /string/k");
    struct http_client *all =
        events_connect(self->a->port, "GET /events?log=/stream/log&k=/string/k&c=/channel/c");
    assert_event(alone, "data: null");
    await_event(all, "\"id\":\"5-0\"");
    resp_client_close(&self->direct);
    process_stop(&self->redis, SIGKILL);
    await_event(alone, "problem\ndata: {\"status\":503");
    assert_event(alone, "retry: 1000");
    await_event(all, "\"subscription\":\"log\"");

    start_redis(self); // with no data
    assert_resp(&self->direct, "SET k back", "+OK");
    await_event(all, "event: k\ndata: {\"value\":\"back\"}");
    await_answer(&self->direct, "XADD log 1-0 n 2", "1-0");
    await_event(all, "\"restarted\":true");
    await_event(all, "\"id\":\"1-0\"");
    http_client_close(alone);
    http_client_close(all);
}

static void a_write_whose_answer_is_lost_is_not_sent_again(void **state) {
    struct fixture *self = *state;
    assert_resp(&self->direct, "CLIENT PAUSE 60000 WRITE", "+OK");
    http_send(self->a->client, "POST /string/n/incr");
    await_answer(&self->direct, "INFO clients", "blocked_clients:1");
    await_answer(&self->direct, "CLIENT KILL TYPE normal", "");
    assert_answer_problem(http_receive(self->a->client), 503, "unavailable", "may or may not");
    assert_resp(&self->direct, "CLIENT UNPAUSE", "+OK");
    assert_http(self->a, "POST /string/n/incr", "{'value':1}");
}

static void a_token_gets_no_further_than_on_the_embedded_engine(void **state) {
    struct fixture *self = *state;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tokens.json", self->redis.folder);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs("[{\"token\":\"admin-0123456789abcdef\",\"role\":\"admin\"},"
          "{\"token\":\"write-0123456789abcdef\",\"role\":\"write\"},"
          "{\"token\":\"scope-0123456789abcdef\",\"role\":\"admin\",\"keys\":[\"my:*\"]}]",
          file);
    fclose(file);
    struct config config = config_of(self);
    config.tokens = path;
    struct http *http = http_open(config);
    assert_resp(&self->direct, "SET secret:1 x", "+OK");
    assert_resp(&self->direct, "RPUSH my:ids 1", "1");

    static const char *const refused[] = {
        "GET /string/secret:1" SCOPED,
        "POST /key/my:ids/copy {'to':'theirs'}" SCOPED,
        "POST /channel/theirs {'value':'x'}" SCOPED,
        "POST /redis ['pubsub','numsub','theirs']" SCOPED,
        "POST /redis ['sort','my:ids','get','secret:*']" SCOPED,
        "POST /redis ['sort_ro','my:ids','by','secret:*']" SCOPED,
        "POST /redis ['sort','my:ids','store','theirs']" SCOPED,
        "POST /redis ['eval_ro','return 1',0]" SCOPED,
        "POST /redis ['randomkey']" SCOPED,
        "POST /redis/multi-exec [['ping'],['get','secret:1']]" SCOPED,
        "POST /redis ['eval','return 1',0]" WRITER,
        "POST /redis ['flushall']" WRITER,
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_status(http, refused[i], 403);
    assert_http(http, "GET /keys" SCOPED, "{'keys':[{'key':'my:ids','type':'list'}],'next':null}");
    assert_http(http, "POST /redis/multi-exec [['keys','*'],['scan',0]]" SCOPED,
                "[{'result':['my:ids']},{'result':['0',['my:ids']]}]");
    assert_non_null(strstr(
        http_ask(http, "POST /redis/pipeline [['ping'],['get','secret:1']]" SCOPED)->body.data,
        "NOPERM"));
    assert_http(http, "DELETE /keys?all=true" SCOPED, "{'deleted':1}");
    assert_http(http, "POST /redis ['eval','return redis.call(ARGV[1])',0,'dbsize']" ADMIN,
                "{'result':1}");

    assert_resp(&self->direct, "CONFIG SET notify-keyspace-events Eg", "+OK");
    struct http_client *listener = events_open(http, "GET /channel/__keyevent@0__:del" SCOPED);
    assert_resp(&self->direct, "SET my:1 x", "+OK");
    assert_resp(&self->direct, "DEL secret:1 my:1", "2");
    assert_event(listener, "data: {'channel':'__keyevent@0__:del','value':'my:1'}");
    http_client_close(listener);
    http_close(http);
}

static void other_databases_are_left_alone(void **state) {
    struct fixture *self = *state;
    assert_resp(&self->direct, "SELECT 1", "+OK");
    assert_resp(&self->direct, "SET theirs 1", "+OK");
    assert_status(self->a, "POST /redis/select/1", 400);
    assert_status(self->a, "POST /redis/multi-exec [['select',1],['del','theirs']]", 400);
    assert_ok(self->a, "POST /redis/flushall");
    assert_ok(self->a, "POST /redis/flushall/async\nIdempotency-Key: k");
    assert_status(self->a, "POST /redis/copy/a/theirs/db/1/replace", 501);
    assert_status(self->a, "POST /redis/move/a/1", 501);
    assert_resp(&self->direct, "GET theirs", "\"1\"");
}

static void the_script_keeps_large_integers_and_long_commands_whole(void **state) {
    struct fixture *self = *state;
    assert_http(self->a, "POST /string/n/incr?ttl=99 {'by':9007199254740993}",
                "{'value':9007199254740993}");
    assert_resp(&self->direct, "SCRIPT FLUSH", "+OK");
    struct buffer numbers = {0};
    for (int i = 0; i < MANY; i++)
        buffer_printf(&numbers, "%s%d", i ? "," : "", i);
    assert_answer(http_askf(self->a, "POST /set/s/add?ttl=99 {'members':[%s]}", numbers.data), 200,
                  "{'added':20000}");
    assert_answer(
        http_askf(self->a, "POST /redis ['zadd','z','nx',%s]\nIdempotency-Key: z", numbers.data),
        200, "{'result':10000}");
    assert_resp(&self->direct, "ZSCORE z 19999", "\"19998\"");
    assert_answer(
        http_askf(self->a, "POST /redis ['sunionstore',%s]\nIdempotency-Key: t", numbers.data), 501,
        NULL);
    numbers.len = 0;
    for (int i = 0; i < MANY; i++)
        buffer_printf(&numbers, "%s{'member':%d,'lon':1,'lat':2}", i ? "," : "", i);
    assert_answer(http_askf(self->a, "POST /geo/g/add?ttl=99 {'members':[%s]}", numbers.data), 200,
                  "{'added':20000}");
    buffer_free(&numbers);
}

static void a_value_larger_than_the_socket_takes_goes_there_and_back(void **state) {
    struct fixture *self = *state;
    struct buffer value = {0};
    while (value.len < 12 * MIB)
        buffer_printf(&value, "%01000zu", value.len);
    http_send_bytes(self->a->client, "PUT /string/k\nContent-Type: application/octet-stream",
                    buffer_slice(&value));
    assert_answer(http_receive(self->a->client), 200, NULL);
    const struct http_reply *reply =
        http_ask(self->a, "GET /string/k\nAccept: application/octet-stream");
    assert_true(slice_equal(reply->body, buffer_slice(&value)));
    buffer_free(&value);
}

static void what_an_upstream_cannot_do_is_refused_with_the_reason(void **state) {
    struct fixture *self = *state;
    assert_problem(self->a, "PATCH /json/d []", 501, "not_implemented", "JSON Patch");
    assert_problem(self->a, "GET /watch\nAccept: text/event-stream", 501, "not_implemented",
                   "notify-keyspace-events");
    assert_problem(self->a, "POST /admin/snapshot", 501, "not_implemented", "upstream");
    assert_status(self->a, "POST /redis ['eval','return 1',0]\nIdempotency-Key: k", 501);
}

static void a_command_that_the_upstream_lacks_stops_a_unit_before_any_write(void **state) {
    struct fixture *self = *state;
#define INCR "{'method':'POST','path':'/string/n/incr'}"
#define PUT_JSON "{'method':'PUT','path':'/json/d','body':{'a':1}}"
    assert_problem(self->a, "POST /batch {'atomic':true,'requests':[" INCR "," PUT_JSON "]}", 501,
                   "not_implemented", "requests[1]: The upstream has no command 'json.set'");
    assert_problem(self->a, "POST /batch {'atomic':true,'requests':[" PUT_JSON "]}", 501,
                   "not_implemented", "json.set");
    assert_status(self->a, "POST /redis/multi-exec [['incr','n'],['json.set','d','$',1]]", 501);
    assert_not_found(self->a, "GET /string/n");
}

static void redis_clients_are_served_in_resp2(void **state) {
    struct resp_test *test = resp_test_open(config_of(*state));

    await_answer(&test->a, "WATCH k", "embedded engine");
    await_answer(&test->a, "INFO", "blocked_clients:0");
    resp_send_raw(&test->a,
                  SLICE("SET k 1\r\nEVAL \"return redis.call('incr','k')\" 0\r\nINCR k\r\n"
                        "XREAD BLOCK 0 STREAMS s $\r\n"));
    assert_next(&test->a, "+OK");
    assert_next(&test->a, "2");
    assert_next(&test->a, "3");
    await_waiters(test->http, 1);
    assert_resp(&test->b, "XADD s 1-1 a b", "\"1-1\"");
    assert_next(&test->a, "[[\"s\", [[\"1-1\", [\"a\", \"b\"]]]]]");
    assert_resp(&test->a, "BLPOP none 0.01", "nil");
    resp_test_close(test);
}

// The bytes themselves, since a description does not tell a double from a string.
static void assert_raw_reply(struct resp_client *client, const char *line, const char *expected) {
    struct buffer written = {0};
    resp_send(client, line);
    struct reply_reader reply = resp_client_receive(client);
    resp_write(&written, &reply, RESP3);
    assert_slice_is(buffer_slice(&written), expected);
    buffer_free(&written);
}

static void redis_clients_are_served_in_resp3(void **state) {
    struct resp_test *test = resp_test_open(config_of(*state));
    await_answer(&test->a, "HELLO 3", "proto");
    assert_resp(&test->a, "HSET h f v", "1");
    assert_resp(&test->a, "ZADD z 1.5 a 2.5 b 3.5 c", "3");
    assert_resp(&test->a, "XADD s 1-1 f v", "\"1-1\"");
    assert_raw_reply(&test->a, "HGETALL h", "%1\r\n$1\r\nf\r\n$1\r\nv\r\n");
    assert_raw_reply(&test->a, "BZPOPMIN z 0", "*3\r\n$1\r\nz\r\n$1\r\na\r\n,1.5\r\n");
    assert_raw_reply(&test->a, "BZMPOP 0 1 z MIN",
                     "*2\r\n$1\r\nz\r\n*1\r\n*2\r\n$1\r\nb\r\n,2.5\r\n");
    assert_raw_reply(&test->a, "XREAD BLOCK 0 STREAMS s 0",
                     "%1\r\n$1\r\ns\r\n*1\r\n*2\r\n$3\r\n1-1\r\n*2\r\n$1\r\nf\r\n$1\r\nv\r\n");
    assert_resp(&test->a, "MULTI", "+OK");
    assert_resp(&test->a, "BLPOP none 0", "+QUEUED");
    assert_resp(&test->a, "ZSCORE z c", "+QUEUED");
    assert_raw_reply(&test->a, "EXEC", "*2\r\n_\r\n,3.5\r\n");
    assert_resp(&test->b, "HGETALL h", "[\"f\", \"v\"]");
    resp_test_close(test);
}

static void a_blocked_pop_stays_so_while_its_key_has_another_type(void **state) {
    struct fixture *self = *state;
    struct resp_test *test = resp_test_open(config_of(self));
    assert_resp(&test->a, "BLPOP q -1", "-ERR timeout is negative");
    resp_send(&test->a, "BLPOP q 0");
    resp_client_flush(&test->a);
    await_waiters(test->http, 1);
    assert_resp(&self->direct, "SET q text", "+OK");
    await_answer(&self->direct, "INFO commandstats", "cmdstat_type");
    assert_resp(&self->direct, "DEL q", "1");
    assert_resp(&self->direct, "RPUSH q job", "1");
    assert_next(&test->a, "[\"q\", \"job\"]");

    static const struct {
        const char *blocked, *then, *answer;
    } cases[] = {
        {"BLPOP q 1", "EXISTS q", "nil"},
        {"BLMOVE q other LEFT LEFT 1", "EXISTS q", "nil"},
        {"BLPOP q other 0", "RPUSH other job", "[\"other\", \"job\"]"},
        {"BLMPOP 0 2 q other LEFT", "RPUSH other job", "[\"other\", [\"job\"]]"},
        {"BZPOPMIN q other 0", "ZADD other 1 job", "[\"other\", \"job\", \"1\"]"},
        {"BLMOVE other q LEFT LEFT 0", "RPUSH other job",
         "-WRONGTYPE Operation against a key holding the wrong kind of value"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        resp_send(&test->a, cases[i].blocked);
        resp_client_flush(&test->a);
        await_waiters(test->http, 1);
        assert_resp(&self->direct, "SET q text", "+OK");
        assert_resp(&self->direct, cases[i].then, "1");
        assert_next(&test->a, cases[i].answer);
        assert_resp(&self->direct, "DEL q", "1");
        await_waiters(test->http, 0);
    }
    resp_test_close(test);
}

static void a_deep_reply_does_not_disturb_the_command_behind_it(void **state) {
    struct fixture *self = *state;
#define NEST "['eval','local t = 1 for _ = 1, ARGV[1] do t = {t} end return t',0,"
    assert_http(self->a, "POST /redis/pipeline [" NEST "9],['incr','n']]",
                "[{'result':[[[[[[[[[1]]]]]]]]]},{'result':1}]");
    const struct http_reply *reply =
        http_ask(self->a, "POST /redis/pipeline [" NEST "1000],['incr','n']]");
    assert_non_null(strstr(reply->body.data, "nested too deeply"));
    assert_non_null(strstr(reply->body.data, "{\"result\":2}]"));
}

static void a_vector_filter_answers_as_on_the_embedded_engine(void **state) {
    struct fixture *self = *state;
    if (http_ask(self->a, "GET /vector/v")->status == 501)
        skip(); // vector sets came with Redis 8.0
    static const char *const filters[] = {".day <= \\\"2020-01-01\\\"",
                                          ".seen == true",
                                          ".n == 299",
                                          ".n % 7 == 3 and not .seen",
                                          ".mixed < 1",
                                          ".mixed != null",
                                          ".none > 1",
                                          ".n >"};
    struct http *embedded = http_open(http_config()), *both[] = {embedded, self->a};
    struct buffer items = {0};
    for (int i = 0; i < 300; i++)
        buffer_printf(&items,
                      "%s{'method':'PUT','path':'/vector/v/"
                      "m%d','body':{'precision':'float32','vector':[100,%d],'attributes':{'n':%d,'"
                      "day':'20%d-03-01','seen':%s,'mixed':%s}}}",
                      i ? "," : "", i, i, i, 25 - i % 11, i % 3 ? "true" : "false",
                      (const char *[]){"'text'", "null", "0", "'0.5'"}[i % 4]);
    for (size_t i = 0; i < COUNT_OF(both); i++)
        assert_answer(http_askf(both[i], "POST /batch {'requests':[%s]}", items.data), 200, NULL);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        const struct http_reply *replies[2];
        for (size_t side = 0; side < COUNT_OF(both); side++)
            replies[side] = http_askf(
                both[side],
                "POST /redis "
                "['vsim','v','values',2,1,0,'truth','count',5,'withattribs','filter','%s']",
                filters[i]);
        assert_string_equal(replies[1]->body.data, replies[0]->body.data);
    }
    assert_http(self->a,
                "POST /vector/v/search {'member':'m0','filter':'.n == 0 and not .seen == true'}",
                "{'members':[{'member':'m0','score':1}]}");
    assert_status(self->a,
                  "POST /redis/multi-exec [['ping'],['vsim','v','ele','m0','filter','.n']]", 501);
    buffer_free(&items);
    http_close(embedded);
}

static void a_watcher_gets_the_upstreams_notifications(void **state) {
    struct fixture *self = *state;
    assert_resp(&self->direct, "CONFIG SET notify-keyspace-events KAn", "+OK");
    struct http *http = http_open(config_of(self));
    struct http_client *watcher = events_open(http, "GET /watch");
    assert_ok(self->b, "PUT /hash/user:1/name {'value':'Ann'}\nIdempotency-Key: k");
    assert_event(watcher, "data: {'key':'user:1','type':'hash','change':'created'}");
    assert_resp(&self->direct, "HSET user:1 age 30", "1");
    assert_event(watcher, "data: {'key':'user:1','type':'hash','change':'updated'}");
    assert_status(self->b, "POST /channel/__keyspace@0__:forged {'value':'del'}", 403);
    assert_resp(&self->direct, "DEL user:1", "1");
    assert_event(watcher, "data: {'key':'user:1','type':null,'change':'deleted'}");
    assert_resp(&self->direct, "SET brief 1 PX 1000", "+OK");
    assert_event(watcher, "data: {'key':'brief','type':'string','change':'created'}");
    assert_event(watcher, "data: {'key':'brief','type':null,'change':'updated'}");
    assert_event(watcher, "data: {'key':'brief','type':null,'change':'expired'}");
    http_client_close(watcher);
    http_close(http);
}

static void subscribers_are_told_of_a_broken_connection(void **state) {
    struct fixture *self = *state;
    assert_resp(&self->direct, "CONFIG SET notify-keyspace-events KAn", "+OK");
    struct http *http = http_open(config_of(self));
    struct http_client *watcher = events_open(http, "GET /watch?match=user:*");
    struct http_client *named = events_open(http, "GET /events?rooms=/channels?match=room:*");
    struct http_client *upstash = events_open(http, "POST /redis/subscribe/room:1");
    assert_event(upstash, "data: subscribe,room:1,1");
    await_answer(&self->direct, "CLIENT KILL TYPE pubsub", "");

    assert_event(watcher, "event: gap\ndata: {'upstream':'lost'}");
    assert_event(watcher, "event: gap\ndata: {'upstream':'restored'}");
    assert_event(named, "event: gap\ndata: {'upstream':'lost','subscription':'rooms'}");
    assert_event(named, "event: gap\ndata: {'upstream':'restored','subscription':'rooms'}");
    assert_resp(&self->direct, "SET user:1 x", "+OK");
    assert_event(watcher, "data: {'key':'user:1','type':'string','change':'created'}");
    await_answer(&self->direct, "PUBLISH room:1 on", "");
    assert_event(named, "event: rooms\ndata: {'channel':'room:1','value':'on'}");
    assert_event(upstash, "data: message,room:1,on"); // its SDK knows no other event
    http_client_close(watcher);
    http_client_close(named);
    http_client_close(upstash);
    http_close(http);
}

static void a_watcher_hears_nothing_of_a_rollback(void **state) {
    struct fixture *self = *state;
    assert_resp(&self->direct, "CONFIG SET notify-keyspace-events KAn", "+OK");
    assert_resp(&self->direct, "SET old 1", "+OK");
    struct http *http = http_open(config_of(self));
    struct http_client *watcher = events_open(http, "GET /watch");
#define CHANGES                                                                                    \
    "POST /batch {'atomic':true,'requests':[{'method':'DELETE','path':'/key/old'},"                \
    "{'method':'PUT','path':'/set/new/a'},"
    assert_status(self->b, CHANGES "{'method':'POST','path':'/string/n/incr?max=0'}]}", 409);
    assert_status(self->b, "POST /hash/h/incr {'field':'f','max':0}", 409);
    // The condition makes this one run twice, first as a trial.
    assert_ok(self->b,
              CHANGES "{'method':'PUT','path':'/set/new/b','headers':{'If-None-Match':'*'}}]}");
    assert_resp(&self->direct, "SET last 1", "+OK");
    assert_event(watcher, "data: {'key':'old','type':null,'change':'deleted'}");
    assert_event(watcher, "data: {'key':'new','type':'set','change':'created'}");
    assert_event(watcher, "data: {'key':'new','type':'set','change':'updated'}");
    assert_event(watcher, "data: {'key':'last','type':'string','change':'created'}");
    assert_resp(&self->direct, "KEYS __*undo*", "[]");
    http_client_close(watcher);
    http_close(http);
}

static int watch_status(const struct http *http) {
    struct http_client *client = http_client_open(http->port);
    http_send(client, "GET /watch\nAccept: text/event-stream");
    int status = http_receive(client)->status;
    http_client_close(client);
    return status;
}

// As on a managed service.
static void notifications_are_detected_where_config_is_forbidden(void **state) {
    struct fixture *self = *state;
    assert_resp(&self->direct, "CONFIG SET notify-keyspace-events KA", "+OK");
    assert_resp(&self->direct, "ACL SETUSER default -config|get", "+OK");
    struct http *http = http_open(config_of(self));
    AWAIT(watch_status(http) == 200);
    http_close(http);
    assert_resp(&self->direct, "CONFIG SET notify-keyspace-events \"\"", "+OK");
    http = http_open(config_of(self));
    assert_int_equal(watch_status(http), 501);
    http_close(http);
}

// So many conditions take the upstream more than a millisecond, as a network would.
static void a_condition_settles_though_its_answer_runs_with_the_clock(void **state) {
    struct http *http = ((struct fixture *)*state)->a;
    assert_ok(http, "POST /stream/s {'fields':{'a':1},'ttl':3600}");
    assert_ok(http, "PUT /stream/s/groups/g {'start':'0'}");
    assert_ok(http, "POST /stream/s/groups/g/read {'consumer':'c'}");
    struct buffer conditions = {0};
    for (int i = 0; i < 400; i++)
        buffer_append(&conditions,
                      SLICE("{'path':'/key/s','above':{'ttl':60}},"
                            "{'path':'/stream/s/groups/g/pending','body':{'size':1}},"));
    assert_answer(http_askf(http,
                            "POST /batch {'atomic':true,'if':[%.*s"
                            "{'path':'/stream/s/groups/none/pending','status':404}],"
                            "'requests':[{'method':'DELETE','path':'/key/s'}]}",
                            SLICE_ARGS(buffer_slice(&conditions))),
                  200, NULL);
    assert_not_found(http, "GET /key/s");
    buffer_free(&conditions);
}

#define NODE_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        NODE_TEST(a_start_that_fails_says_why_and_never_shows_the_password),
        NODE_TEST(front_ends_share_data_retries_channels_and_queues),
        NODE_TEST(a_retry_is_remembered_for_a_day_in_a_key_that_no_client_sees),
        NODE_TEST(waiters_hold_no_connection_upstream_and_are_served_in_turn),
        NODE_TEST(waiters_poll_an_upstream_that_will_not_track_keys),
        NODE_TEST(what_is_popped_for_a_client_that_has_left_is_put_back),
        NODE_TEST(an_upstream_that_is_down_is_a_503_until_it_is_back),
        NODE_TEST(subscriptions_outlast_an_outage),
        NODE_TEST(a_write_whose_answer_is_lost_is_not_sent_again),
        NODE_TEST(a_token_gets_no_further_than_on_the_embedded_engine),
        NODE_TEST(other_databases_are_left_alone),
        NODE_TEST(the_script_keeps_large_integers_and_long_commands_whole),
        NODE_TEST(a_value_larger_than_the_socket_takes_goes_there_and_back),
        NODE_TEST(what_an_upstream_cannot_do_is_refused_with_the_reason),
        NODE_TEST(a_command_that_the_upstream_lacks_stops_a_unit_before_any_write),
        NODE_TEST(a_watcher_gets_the_upstreams_notifications),
        NODE_TEST(subscribers_are_told_of_a_broken_connection),
        NODE_TEST(a_watcher_hears_nothing_of_a_rollback),
        NODE_TEST(notifications_are_detected_where_config_is_forbidden),
        NODE_TEST(redis_clients_are_served_in_resp2),
        NODE_TEST(redis_clients_are_served_in_resp3),
        NODE_TEST(a_blocked_pop_stays_so_while_its_key_has_another_type),
        NODE_TEST(a_deep_reply_does_not_disturb_the_command_behind_it),
        NODE_TEST(a_vector_filter_answers_as_on_the_embedded_engine),
        NODE_TEST(a_condition_settles_though_its_answer_runs_with_the_clock),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
