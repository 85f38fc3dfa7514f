// Each stated limit, just below and far above, over HTTP and RESP.
#include <unistd.h>

#include "api/http/http.h"
#include "api/state/worker.h"
#include "tests/support/resp.h"

#define PUT_RAW                                                                                    \
    "PUT /string/k HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/octet-stream\r\n"

#define await(condition)                                                                           \
    for (int tries = 0; !(condition); usleep(1000))                                                \
    assert_in_range(++tries, 0, 30000)

// `before`, then `middle` that many times, then `after`. Valid until the next call.
static struct slice repeated(const char *before, size_t count, const char *middle,
                             const char *after) {
    static struct buffer text;
    buffer_reset(&text); // the server is in this process, and counts our buffers as its own
    buffer_append(&text, slice_of(before));
    // By doubling, or a large one would outlast the shortest timeouts.
    size_t start = text.len, len = count * strlen(middle);
    buffer_reserve(&text, len);
    buffer_append(&text, slice_head(slice_of(middle), len));
    while (text.len < start + len)
        buffer_append(&text,
                      slice_head(slice_skip(buffer_slice(&text), start), start + len - text.len));
    buffer_printf(&text, "%s", after);
    return buffer_slice(&text);
}

static const struct http_reply *ask(struct http *http, const char *request, struct slice body) {
    http_send_bytes(http->client, request, body);
    return http_receive(http->client);
}

static const struct http_reply *put_raw(struct http *http, size_t len) {
    return ask(http, "PUT /string/k\nContent-Type: application/octet-stream",
               repeated("", len, "x", ""));
}

#define assert_next_starts(client, text)                                                           \
    assert_slice_is(slice_head(resp_next(client), strlen(text)), text)

static void the_size_of_a_body_is_limited(void **state) {
    struct http *http = *state;
    assert_answer(ask(http, "PUT /string/k", repeated("{\"value\":\"", 16 * MIB - 12, "x", "\"}")),
                  200, NULL);
    assert_answer(
        http_ask_raw(
            http,
            SLICE("PUT /string/k HTTP/1.1\r\nHost: localhost\r\nContent-Length: 16777217\r\n\r\n")),
        413, NULL);
    assert_answer(http_ask_raw(http, SLICE(PUT_RAW "Content-Length: 1000000000000\r\n\r\n")), 413,
                  NULL);
}

static void a_value_may_have_512_mib_and_no_more(void **state) {
    struct config config = http_config();
    config.max_buffered = GIB;
    struct resp_test *test = resp_test_open(config);
    struct http *http = test->http;
    struct slice piece = repeated("", MIB, "x", "");
    http_send_raw(http->client, SLICE(PUT_RAW "Content-Length: 536870912\r\n\r\n"));
    for (int i = 0; i < 512; i++)
        http_send_raw(http->client, piece);
    assert_answer(http_receive(http->client), 200, NULL);
    assert_answer(http_ask_raw(http, SLICE(PUT_RAW "Content-Length: 536870913\r\n\r\n")), 413,
                  NULL);
    assert_resp(&test->a, "STRLEN k", "536870912");
    assert_resp(&test->a, "DEL k", "1");

    resp_send_raw(&test->a, SLICE("*3\r\n$6\r\nAPPEND\r\n$1\r\nk\r\n$536870912\r\n"));
    for (int i = 0; i < 512; i++)
        resp_send_raw(&test->a, piece);
    resp_send_raw(&test->a, SLICE("\r\n"));
    assert_next(&test->a, "536870912");
    resp_send(&test->a, "APPEND k x");
    assert_next_starts(&test->a, "-ERR string exceeds");
    resp_send_raw(&test->b, SLICE("*2\r\n$4\r\nECHO\r\n$536870913\r\n"));
    assert_next_starts(&test->b, "-ERR Protocol error");
    resp_test_close(test);
}

static void a_chunked_body_without_end_is_cut_off(void **state) {
    struct config config = http_config();
    config.max_body = 1000;
    struct http *http = http_open(config);
    struct slice request = repeated("PUT /string/k HTTP/1.1\r\nHost: "
                                    "localhost\r\nTransfer-Encoding: chunked\r\n\r\nfffffffff\r\n",
                                    4 * MIB, " ", "");
    assert_answer_problem(http_ask_raw(http, request), 413, "too_large", "--max-body");
    http_close(http);
}

static void the_depth_of_a_body_is_limited(void **state) {
    struct http *http = *state;
    char *closing = strdup(repeated("", 255, "]", "}").data);
    assert_answer(ask(http, "PUT /string/k", repeated("{\"value\":", 255, "[", closing)), 200,
                  NULL);
    assert_answer_problem(ask(http, "PUT /string/k", repeated("{\"value\":", 1000000, "[", "")),
                          413, "too_large", "256");
    free(closing);
}

static void the_values_in_a_body_are_limited(void **state) {
    struct http *http = *state;
    assert_answer(ask(http, "PUT /string/k", repeated("{\"value\":[", 1999990, "null,", "0]}")),
                  200, NULL);
    assert_answer_problem(
        ask(http, "PUT /string/k", repeated("{\"value\":[", 8000000, "0,", "0]}")), 413,
        "too_large", "values");
}

static void the_length_of_a_batch_is_limited(void **state) {
    struct http *http = *state;
#define ITEM "{\"path\":\"/list/l\"}"
    assert_answer(ask(http, "POST /batch", repeated("{\"requests\":[", 99999, ITEM ",", ITEM "]}")),
                  200, NULL);
    assert_answer_problem(
        ask(http, "POST /batch", repeated("{\"requests\":[", 1000000, "0,", "0]}")), 413,
        "too_large", "100000");
}

static void the_size_of_a_reply_is_limited(void **state) {
    struct config config = http_config();
    config.engine.max_reply = 1000000;
    struct resp_test *test = resp_test_open(config);
    struct http *http = test->http;
    assert_answer(put_raw(http, 99000), 200, NULL);
    assert_answer(ask(http, "POST /strings/get", repeated("{\"keys\":[", 9, "\"k\",", "\"k\"]}")),
                  200, NULL);
    assert_answer(
        ask(http, "POST /strings/get", repeated("{\"keys\":[", 100000, "\"k\",", "\"k\"]}")), 413,
        NULL);
    resp_send(&test->a, repeated("MGET", 100000, " k", "").data);
    assert_next_starts(&test->a, "-TOOLARGE");

    // Nor does it help to ask in many commands, or in ones that write.
    assert_answer(ask(http, "POST /batch",
                      repeated("{\"atomic\":true,\"requests\":[", 10000,
                               "{\"path\":\"/string/k\"},", ITEM "]}")),
                  413, NULL);
    assert_in_range(ask(http, "POST /redis/pipeline",
                        repeated("[", 5000, "[\"get\",\"k\"],[\"getex\",\"k\"],", "[\"ping\"]]"))
                        ->body.len,
                    1000000, 3000000);

    // What counts is the reply as it is rendered, and a write that would answer more is undone.
    assert_ok(http, "POST /redis ['setrange','zeros',199999,'x']");
    assert_problem(http, "GET /string/zeros", 413, "too_large", NULL);
    assert_problem(http, "POST /string/zeros/take", 413, "too_large", NULL);
    assert_ok(http, "POST /string/zeros/take\nAccept: application/octet-stream");
    for (int i = 0; i < 11; i++)
        assert_answer(ask(http, "POST /list/q/push", repeated("{\"value\":\"", 99000, "x", "\"}")),
                      200, NULL);
    assert_problem(http, "POST /list/q/pop {'count':11}", 413, "too_large", NULL);
    resp_send(&test->a, "LPOP q 11");
    assert_next_starts(&test->a, "-TOOLARGE");
    assert_http(http, "POST /redis ['llen','q']", "{'result':11}");

    // The RESP port sends each answer as it goes, so there the limit is for each.
    resp_send_raw(&test->a, repeated("", 50, "GET k\r\n", ""));
    for (int i = 0; i < 50; i++)
        assert_next_starts(&test->a, "\"xxx");
    resp_test_close(test);
}

static void the_size_of_a_resp_command_is_limited(void **state) {
    struct resp_test *test = *state;
    resp_send_raw(&test->a, repeated("ECHO ", 64 * KIB - 8, "x", "\r\n"));
    assert_next_starts(&test->a, "\"xxx");
    resp_send_raw(&test->a, SLICE("*2\r\n$4\r\nECHO\r\n$1000000000000\r\n"));
    assert_next_starts(&test->a, "-ERR Protocol error");
    resp_send_raw(&test->b, SLICE("*1000000000000\r\n"));
    assert_next_starts(&test->b, "-ERR Protocol error");
}

static void the_number_of_connections_is_limited(void **state) {
    struct config config = http_config();
    config.max_connections = 3;
    struct resp_test *test = resp_test_open(config);
    assert_ok(test->http, "GET /health");
    assert_resp(&test->a, "PING", "+PONG");
    assert_resp(&test->b, "PING", "+PONG");
    for (int i = 0; i < 100; i++) {
        struct http_client *client = http_client_open(test->http->port);
        http_send(client, "GET /health");
        assert_answer_problem(http_receive(client), 503, "unavailable", "--max-connections");
        http_client_close(client);
    }
    resp_client_close(&test->a);
    await(test->http->server->connections->open == 2);
    resp_client_connect(&test->a, &test->port);
    assert_resp(&test->a, "PING", "+PONG");

    struct resp_client extra;
    resp_client_connect(&extra, &test->port);
    assert_next_starts(&extra, "-ERR max number of clients reached");
    resp_client_close(&extra);
    resp_test_close(test);
}

static void bytes_buffered_over_all_connections_are_limited(void **state) {
    struct config config = http_config();
    config.max_buffered = MIB;
    struct resp_test *test = resp_test_open(config);
    struct http *http = test->http;
    const struct quota *buffered = http->server->buffered;
    assert_answer(put_raw(http, MIB), 200, NULL);
    assert_answer_problem(http_ask_raw(http, SLICE(PUT_RAW "Content-Length: 100000000\r\n\r\n")),
                          413, "too_large", "--max-buffered");

    resp_send_raw(&test->a, repeated("*2\r\n$6\r\nEXISTS\r\n$900001\r\n", 900000, "x", ""));
    await(quota_used(buffered) > 800000);
    assert_answer_problem(put_raw(http, 500000), 503, "unavailable", "--max-buffered");
    assert_problem(http, "GET /string/k", 503, "unavailable", "--max-buffered");
    resp_send(&test->b, "GET k");
    assert_next_starts(&test->b, "-UNAVAILABLE");
    assert_ok(http, "PUT /string/small {'value':1}");
    resp_send_raw(&test->b, repeated("*2\r\n$4\r\nECHO\r\n$100000000\r\n", 4 * MIB, "x", ""));
    assert_next_starts(&test->b, "-ERR clients have sent more than --max-buffered");
    await(quota_used(buffered) < 900000);

    resp_send_raw(&test->a, SLICE("x\r\n"));
    assert_next(&test->a, "0");
    await(quota_used(buffered) == 0);
    assert_ok(http, "GET /string/k");
    resp_test_close(test);
}

static void a_body_is_parsed_only_within_the_working_memory(void **state) {
    struct config config = http_config();
    config.max_buffered = 4 * MIB;
    struct http *http = http_open(config);
    // An empty object takes over 200 bytes once it is parsed.
    http_send_bytes(http->client, "PUT /string/k", repeated("{\"value\":[", 1000000, "{},", "1]}"));
    assert_answer_problem(http_receive(http->client), 413, "too_large", "Once parsed");

    size_t held = quota_scratch_limit(http->server->buffered);
    struct slice body = repeated("{\"value\":[", 10000, "{},", "1]}");
    memory_promise((int64_t)held);
    http_send_bytes(http->client, "PUT /string/k", body);
    assert_answer_problem(http_receive(http->client), 503, "unavailable", "--max-buffered");
    assert_ok(http, "PUT /string/k {'value':'small'}");
    memory_promise(-(int64_t)held);
    http_send_bytes(http->client, "PUT /string/k", body);
    assert_answer(http_receive(http->client), 200, NULL);
    http_close(http);
}

static void the_work_of_a_glob_is_limited(void **state) {
    struct resp_test *test = *state;
    struct http *http = test->http;
    resp_send(&test->a, repeated("KEYS *", 256, "?", "").data);
    assert_next(&test->a, "[]");
    static const char *const commands[] = {"KEYS *", "SCAN 0 MATCH *", "PUBSUB CHANNELS *",
                                           "PSUBSCRIBE *"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        resp_send(&test->a, repeated(commands[i], 4000, "?", "").data);
        assert_next_starts(&test->a, "-TOOLARGE");
    }
    assert_ok(http, repeated("GET /keys?match=*", 4094, "a", "*").data);
    assert_problem(http, repeated("GET /keys?match=*", 1000, "%3F", "").data, 413, "too_large",
                   "glob");
    assert_problem(http,
                   repeated("GET /watch?match=*", 1000, "%3F", "\nAccept: text/event-stream").data,
                   413, "too_large", "glob");
}

static void the_work_of_a_regular_expression_is_limited(void **state) {
    struct http *http = *state;
    assert_answer(ask(http, "PUT /json/d", repeated("[\"", 5000, "a", "!\"]")), 200, NULL);
    assert_http(http, "POST /json/d/query {'path':'$[?match(@, \\'a*b\\')]'}", "{'values':[]}");
    assert_problem(http, "POST /json/d/query {'path':'$[?match(@, \\'(a|aa)*a\\')]'}", 413,
                   "too_large", NULL);
}

// One test, so that the seconds pass once.
static void slow_and_idle_clients_are_dropped_but_waiters_stay(void **state) {
    struct config config = http_config();
    config.request_seconds = config.idle_seconds = 1;
    struct resp_test *test = resp_test_open(config);
    struct http *http = test->http;
    const struct server *server = http->server;
    struct port port = {.number = http->port};
    assert_answer(put_raw(http, 30 * MIB), 200, NULL);

    struct http_client *waiter = http_client_open(http->port),
                       *of_body = http_client_open(http->port);
    http_send(waiter, "POST /list/q/pop {'wait':60}");
    http_send_raw(of_body, SLICE(PUT_RAW "Content-Length: 10000\r\n\r\n"));
    struct resp_client deaf;
    resp_client_connect(&deaf, &test->port);
    resp_send(&deaf, "GET k");
    resp_send_raw(&test->a, SLICE("*2\r\n$4\r\nECHO\r\n$10000\r\n"));
    int silent = port_connect(&port), of_line = port_connect(&port);
    for (int i = 0; i < 300 && send(of_line, "G", 1, MSG_NOSIGNAL) == 1; i++) {
        if (!http_arrives(of_body, 0))
            http_send_raw(of_body, SLICE("x"));
        usleep(100000);
    }
    assert_int_equal(send(of_line, "G", 1, MSG_NOSIGNAL), -1);
    assert_answer_problem(http_receive(of_body), 408, "request_timeout", "--request-timeout");
    assert_next_starts(&test->a, "-ERR the command did not arrive");
    await(server->connections->open == 2 && quota_used(server->buffered) == 0);

    assert_resp(&test->b, "RPUSH q job", "1");
    assert_answer(http_receive(waiter), 200, "{'key':'q','values':['job']}");
    close(silent);
    close(of_line);
    resp_client_close(&deaf);
    http_client_close(of_body);
    http_client_close(waiter);
    resp_test_close(test);
}

// A worker counts seconds by calls, so hours can pass at once.
struct time_skip {
    struct task task;
    struct worker *worker;
    _Atomic size_t seconds;
};

static void skip_time(struct task *task) {
    struct time_skip *skip = CONTAINER_OF(task, struct time_skip, task);
    for (size_t left = skip->seconds; left; left--)
        http_drop_slow(skip->worker->http);
    skip->seconds = 0;
}

static void skip_seconds(struct worker *worker, size_t seconds) {
    struct time_skip skip = {{skip_time}, worker, seconds};
    loop_post(worker->loop, &skip.task);
    await(!skip.seconds);
}

static void a_reader_has_a_second_for_each_4_kib_of_its_reply(void **state) {
    struct config config = http_config();
    config.threads = 1;
    config.idle_seconds = 100000;
    struct http *http = http_open(config);
    const struct server *server = http->server;
    assert_answer(put_raw(http, 32 * MIB), 200, NULL);
    struct http_client *patient = http_client_open(http->port),
                       *deaf = http_client_open(http->port);
    http_send(patient, "GET /string/k");
    http_send(deaf, "GET /string/k");
    assert_true(http_arrives(patient, 30000) && http_arrives(deaf, 30000));

    skip_seconds(server->workers, 32 * MIB / (4 * KIB) - 100);
    assert_answer(http_receive(patient), 200, NULL);
    assert_int_equal(server->connections->open, 3);
    skip_seconds(server->workers, 100 + config.request_seconds + 1);
    await(server->connections->open == 2 && quota_used(server->buffered) == 0);
    http_client_close(patient);
    http_client_close(deaf);
    http_close(http);
}

static void a_resp_client_must_sign_in_soon(void **state) {
    struct config config = http_config();
    config.request_seconds = 1;
    config.token = "0123456789abcdef0123";
    struct resp_test *test = resp_test_open(config);
    assert_resp(&test->b, "AUTH 0123456789abcdef0123", "+OK");
    assert_next_starts(&test->a, "-ERR no AUTH");
    assert_resp(&test->b, "PING", "+PONG");
    resp_test_close(test);
}

static void packing_follows_its_flags(void **state) {
    struct config config = http_config();
    char *flags[] = {"--packed-hash-items=1", "--packed-set-bytes=0", "--packed-zset-items=0"};
    assert_true(config_parse(&config, &(int){COUNT_OF(flags)}, flags, &(struct failure){0}));
    struct resp_test *test = resp_test_open(config);
    assert_resp(&test->a, "HSET h a 1", "1");
    assert_resp(&test->a, "OBJECT ENCODING h", "\"listpack\"");
    assert_resp(&test->a, "HSET h b 1", "1");
    assert_resp(&test->a, "OBJECT ENCODING h", "\"hashtable\"");
    assert_resp(&test->a, "SADD s a", "1");
    assert_resp(&test->a, "OBJECT ENCODING s", "\"hashtable\"");
    assert_resp(&test->a, "ZADD z 1 a", "1");
    assert_resp(&test->a, "OBJECT ENCODING z", "\"btree\"");
    resp_test_close(test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(the_size_of_a_body_is_limited),
        cmocka_unit_test(a_value_may_have_512_mib_and_no_more),
        cmocka_unit_test(a_chunked_body_without_end_is_cut_off),
        HTTP_TEST(the_depth_of_a_body_is_limited),
        HTTP_TEST(the_values_in_a_body_are_limited),
        HTTP_TEST(the_length_of_a_batch_is_limited),
        cmocka_unit_test(the_size_of_a_reply_is_limited),
        RESP_TEST(the_size_of_a_resp_command_is_limited),
        cmocka_unit_test(the_number_of_connections_is_limited),
        cmocka_unit_test(bytes_buffered_over_all_connections_are_limited),
        cmocka_unit_test(a_body_is_parsed_only_within_the_working_memory),
        RESP_TEST(the_work_of_a_glob_is_limited),
        HTTP_TEST(the_work_of_a_regular_expression_is_limited),
        cmocka_unit_test(slow_and_idle_clients_are_dropped_but_waiters_stay),
        cmocka_unit_test(a_reader_has_a_second_for_each_4_kib_of_its_reply),
        cmocka_unit_test(a_resp_client_must_sign_in_soon),
        cmocka_unit_test(packing_follows_its_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
