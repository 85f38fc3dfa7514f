// Who may ask, how much they may send, and the places where libmicrohttpd needs our help.
#include <sys/resource.h>

#include "tests/support/events.h"

#define PUT_HEAD "PUT /string/k HTTP/1.1\r\nHost: localhost\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n"
#define CHUNKS "\r\n9\r\n{\"value\":\r\n2\r\n1}\r\n0\r\n\r\n"
#define INCR "POST /string/n/incr HTTP/1.1\r\nHost: localhost\r\n\r\n"

// The names here are only ever header values, sent to this test's own server.
static void only_a_local_host_is_answered(void **state) {
    struct http *http = *state;
    assert_ok(http, "GET /list/l\nHost: localhost:7380");
    assert_ok(http, "GET /list/l\nHost: [::1]:7380");
    assert_problem(http, "GET /list/l\nHost: site.example", 403, "forbidden", "Host");
    assert_status(http, "GET /list/l\nHost: localhost.site.example", 403);
    assert_status(http, "GET /list/l\nHost: 127.0.0.1.site.example", 403);
}

static void a_page_on_another_site_changes_nothing(void **state) {
    struct http *http = *state;
    assert_problem(http, "POST /string/n/incr\nOrigin: https://site.example", 403, "forbidden",
                   "--cors-origin");
    assert_status(http, "POST /string/n/incr\nOrigin: null", 403);
    assert_status(http, "POST /string/n/incr\nHost: localhost:1\nOrigin: http://localhost:2", 403);
    assert_status(http, "POST /string/n/incr\nSec-Fetch-Site: cross-site", 403);
    assert_status(http, "POST /string/n/incr\nSec-Fetch-Site: same-site", 403);
    assert_status(http, "POST /redis ['incr','n']\nOrigin: https://site.example", 403);
    assert_http(http,
                "POST /string/n/incr\nHost: localhost:1\nOrigin: http://localhost:1\n"
                "Sec-Fetch-Site: same-origin",
                "{'value':1}");
}

static void a_body_has_a_limit_that_a_raw_value_may_pass(void **state) {
    struct config config = http_config();
    config.max_body = 10;
    struct http *http = http_open(config);
    assert_problem(http, "PUT /string/k {'value':1}", 413, "too_large", "--max-body");
    assert_answer(http_ask_raw(http, SLICE(PUT_HEAD CHUNKED CHUNKS)), 413, NULL);
    assert_answer(http_ask_raw(http, SLICE(PUT_HEAD "Content-Type: application/octet-stream\r\n"
                                                    "Content-Length: 536870913\r\n\r\n")),
                  413, NULL);
    assert_not_found(http, "GET /string/k");
    assert_ok(http, "PUT /string/k\nContent-Type: application/octet-stream\n\nmore than ten bytes");
    http_close(http);
}

static void a_body_has_a_limit_on_its_number_of_values(void **state) {
    struct http *http = *state;
    struct buffer body = {0};
    for (size_t i = 0; i < 3000000; i++)
        buffer_append(&body, SLICE("{},"));
    buffer_append(&body, SLICE("{}]}"));
    http_send_bytes(http->client, "POST /set/s/add {'members':[", buffer_slice(&body));
    assert_answer_problem(http_receive(http->client), 413, "too_large", "values");
    buffer_free(&body);
}

static void a_body_of_doubtful_length_is_refused(void **state) {
    struct http *http = *state;
    const struct slice requests[] = {
        SLICE(PUT_HEAD "Content-Length: 11\r\nContent-Length: 12\r\n\r\n{\"value\":1} "),
        SLICE(PUT_HEAD "Content-Length: 11\r\n" CHUNKED CHUNKS)};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        const struct http_reply *reply = http_ask_raw(http, requests[i]);
        assert_answer(reply, 400, NULL);
        assert_true(slice_is(http_header(reply, "Connection"), "close"));
    }
    // Later versions of libmicrohttpd refuse an unknown coding themselves, with 501 and HTML.
    const struct http_reply *reply =
        http_ask_raw(http, SLICE(PUT_HEAD "Transfer-Encoding: gzip, chunked\r\n" CHUNKS));
    assert_answer(reply, reply->json ? 400 : 501, NULL);
    assert_true(slice_is(http_header(reply, "Connection"), "close"));
    assert_not_found(http, "GET /string/k");
    assert_answer(http_ask_raw(http, SLICE(PUT_HEAD CHUNKED CHUNKS)), 200, "{'ok':true}");
}

static void a_body_may_follow_later(void **state) {
    struct http *http = *state;
    const struct http_reply *reply =
        http_ask_raw(http, SLICE(PUT_HEAD "Expect: 100-continue\r\nContent-Length: 11\r\n\r\n"));
    assert_int_equal(reply->status, 100);
    http_send_raw(http->client, SLICE("{\"val"));
    assert_false(http_arrives(http->client, 20));
    http_send_raw(http->client, SLICE("ue\":1}"));
    assert_answer(http_receive(http->client), 200, "{'ok':true}");
}

static void a_request_that_is_cut_short_changes_nothing(void **state) {
    struct http *http = *state;
    struct http_client *client = http_client_open(http->port);
    http_send_raw(client, SLICE(PUT_HEAD "Content-Length: 12\r\n\r\n{\"value\":1}"));
    assert_false(http_arrives(client, 20));
    http_client_close(client);
    assert_not_found(http, "GET /string/k");
}

static void the_connection_outlives_errors_and_head(void **state) {
    struct http *http = *state;
    static const char *const requests[] = {"GET /string/absent", "POST /nowhere {'a':1}",
                                           "HEAD /list/l",       "POST /string/k {}",
                                           "PUT /string/k {",    "HEAD /openapi.yaml"};
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_false(slice_is(http_header(http_ask(http, requests[i]), "Connection"), "close"));
    assert_ok(http, "GET /health");
}

static void pipelined_requests_are_answered_in_order(void **state) {
    struct http *http = *state;
    http_send_raw(http->client, SLICE(INCR INCR INCR));
    assert_answer(http_receive(http->client), 200, "{'value':1}");
    assert_answer(http_receive(http->client), 200, "{'value':2}");
    assert_answer(http_receive(http->client), 200, "{'value':3}");
}

// libmicrohttpd takes events 128 at a time, and by default 1,020 connections in all.
static void many_ready_connections_are_all_served(void **state) {
    static const size_t counts[] = {127, 128, 129, 256, 1100};
    static struct http_client *clients[1100];
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    struct config config = http_config();
    config.threads = 1;
    struct http *http = http_open(config);
    size_t opened = 0;
    for (size_t round = 0; round < COUNT_OF(counts); round++) {
        while (opened < counts[round])
            clients[opened++] = http_client_open(http->port);
        for (size_t i = 0; i < opened; i++)
            http_send_raw(clients[i], SLICE(INCR));
        for (size_t i = 0; i < opened; i++)
            assert_answer(http_receive(clients[i]), 200, NULL);
    }
    assert_http(http, "GET /string/n", "{'value':'1740'}");
    while (opened)
        http_client_close(clients[--opened]);
    http_close(http);
}

static void the_target_may_be_a_whole_url(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/k {'value':'v'}");
    struct http_client *client = http_client_open(http->port);
    http_send_raw(client, SLICE("GET http://localhost:1/string/k?encoding=base64 HTTP/1.1\r\n"
                                "Host: localhost:1\r\n\r\n"));
    assert_answer(http_receive(client), 200, "{'value':'dg=='}");
    http_client_close(client);
}

static void a_long_query_is_answered(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /hash/h/f {'value':1}");
    struct buffer request = {0};
    buffer_printf(&request, "GET /hash/h?field=f");
    for (int i = 1; i <= 2000; i++) {
        buffer_printf(&request, "&field=%d", i);
        buffer_reserve(&request, 1)[0] = '\0';
        if (i % 100)
            continue;
        int status = http_ask(http, request.data)->status;
        assert_true(status == 200 || (i > 100 && (status == 414 || status == 431)));
    }
    buffer_free(&request);
}

static void a_waiter_that_has_gone_takes_nothing(void **state) {
    struct http *http = *state;
    struct http_client *worker = poll_open(http, "POST /list/q/pop {'wait':30}");
    assert_false(http_arrives(worker, 50));
    http_client_close(worker);
    assert_ok(http, "POST /list/q/push {'value':'job'}");
    assert_http(http, "POST /list/other/pop {'wait':0.05}", "{'key':'other','values':[]}");
    assert_http(http, "GET /list/q/0", "{'value':'job'}");
}

static void stopping_answers_those_who_wait(void **state) {
    struct config config = http_config();
    struct http *http = http_open(config);
    struct http_client *worker = poll_open(http, "POST /list/q/pop {'wait':30}");
    http_close(http);
    assert_answer_problem(http_receive(worker), 503, "unavailable", "stopping");
    http_client_close(worker);
}

static size_t count_in(struct slice text, const char *word) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += slice_starts_with(slice_skip(text, i), slice_of(word));
    return count;
}

// Replies of one length share libmicrohttpd's object for a response.
static void a_reply_has_nothing_of_the_one_before(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/k {'value':'a'}");
    assert_ok(http, "POST /list/l/push {'value':'b'}");
    for (size_t round = 0; round < 3; round++) {
        const struct http_reply *reply = http_ask(http, "GET /string/k");
        assert_answer(reply, 200, "{'value':'a'}");
        assert_int_equal(count_in(reply->headers, "ETag:"), 1);
        reply = http_ask(http, "GET /list/l/0");
        assert_answer(reply, 200, "{'value':'b'}");
        assert_int_equal(count_in(reply->headers, "ETag:"), 0);
        assert_int_equal(count_in(reply->headers, "Date:"), 1);
        assert_slice_is(http_header(reply, "Cache-Control"), "no-store");
    }
}

static time_t date_of(const struct http_reply *reply) {
    struct tm date = {0};
    assert_non_null(strptime(http_header(reply, "Date").data, "%a, %d %b %Y %T GMT", &date));
    return timegm(&date);
}

static void the_date_moves_on(void **state) {
    time_t first = date_of(http_ask(*state, "GET /list/l"));
    while (time(NULL) <= first)
        usleep(10000);
    time_t before = time(NULL), second = date_of(http_ask(*state, "GET /list/l"));
    assert_in_range(second, before, time(NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(only_a_local_host_is_answered),
        HTTP_TEST(a_page_on_another_site_changes_nothing),
        cmocka_unit_test(a_body_has_a_limit_that_a_raw_value_may_pass),
        HTTP_TEST(a_body_has_a_limit_on_its_number_of_values),
        HTTP_TEST(a_body_of_doubtful_length_is_refused),
        HTTP_TEST(a_body_may_follow_later),
        HTTP_TEST(a_request_that_is_cut_short_changes_nothing),
        HTTP_TEST(the_connection_outlives_errors_and_head),
        HTTP_TEST(pipelined_requests_are_answered_in_order),
        cmocka_unit_test(many_ready_connections_are_all_served),
        HTTP_TEST(the_target_may_be_a_whole_url),
        HTTP_TEST(a_reply_has_nothing_of_the_one_before),
        HTTP_TEST(the_date_moves_on),
        HTTP_TEST(a_long_query_is_answered),
        HTTP_TEST(a_waiter_that_has_gone_takes_nothing),
        cmocka_unit_test(stopping_answers_those_who_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
