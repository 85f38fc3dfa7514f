// Waiters whose clients leave or do not read, and those that outlast the server.
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "api/state/worker.h"
#include "base/memory.h"
#include "tests/support/events.h"
#include "tests/support/process.h"
#include "tests/support/stall.h"

#define DEPARTURES 60
#define FLOOD_MESSAGES 80

static int send_by_hand(const struct http *http, const char *request) {
    int fd = port_connect(&(struct port){.number = http->port});
    assert_true(dprintf(fd, "%s HTTP/1.1\r\nHost: localhost\r\n%s\r\n", request,
                        request[0] == 'G' ? "Accept: text/event-stream\r\n" : "") > 0);
    return fd;
}

// The item comes at once after the hang-up, so the server has had no time to notice that by itself.
static void a_waiter_whose_client_has_gone_takes_nothing(void **state) {
    static const struct {
        const char *wait, *give, *take, *taken;
    } cases[] = {
        {"POST /list/q/pop?wait=60", "POST /redis/rpush/q/x", "POST /redis/lpop/q", "'x'"},
        {"GET /list/q/pop/left?move_to=t", "POST /redis/rpush/q/x", "POST /redis/lpop/q", "'x'"},
        {"POST /redis/blpop/q/0", "POST /redis/rpush/q/x", "POST /redis/lpop/q", "'x'"},
        {"GET /zset/z/pop/min", "POST /redis/zadd/z/1/x", "POST /redis/zrem/z/x", "1"},
        {"GET /stream/s?group=g", "POST /redis/xadd/s/*/a/b", "POST /redis/xpending/s/g",
         "[0,null,null,null]"},
    };
    struct http *http = *state;
    assert_ok(http, "PUT /stream/s/groups/g");
    for (size_t i = 0; i < DEPARTURES * COUNT_OF(cases); i++) {
        char expected[64], opening[1024];
        const typeof(*cases) *one = &cases[i % COUNT_OF(cases)];
        assert_ok(http, "POST /redis/xgroup/setid/s/g/$");
        int fd = send_by_hand(http, one->wait);
        await_waiters(http, 1);
        if (i % 2)
            socket_reset_on_close(fd);
        else if (one->wait[0] == 'G') // unread bytes would turn the FIN into a reset too
            assert_true(read(fd, opening, sizeof opening) > 0 && shutdown(fd, SHUT_WR) == 0);
        close(fd);
        assert_ok(http, one->give);
        await_waiters(http, 0);
        snprintf(expected, sizeof expected, "{'result':%s}", one->taken);
        assert_http(http, one->take, expected);
    }
}

static void the_next_in_line_gets_what_the_departed_was_woken_for(void **state) {
    struct http *http = *state;
    for (size_t i = 0; i < DEPARTURES; i++) {
        struct http_client *gone = poll_open(http, "POST /list/q/pop?wait=60");
        struct http_client *next = poll_open(http, "POST /list/q/pop?wait=60");
        http_client_close(gone);
        assert_ok(http, "POST /list/q/push {'value':'job'}");
        assert_answer(http_receive(next), 200, "{'key':'q','values':['job']}");
        http_client_close(next);
    }
}

struct departure {
    struct task task;
    struct http_client *client;
};

static void depart(struct task *task) {
    http_client_close(CONTAINER_OF(task, struct departure, task)->client);
}

// The client leaves just before its wake, so the worker has not yet heard of the hang-up.
static void a_departed_waiter_is_no_error_of_the_server(void **state) {
    struct http *http = *state;
    assert_ok(http, "GET /health"); // so the first worker has this connection
    struct departure departure = {{depart}, poll_open(http, "POST /list/q/pop?wait=60")};
    stall_begin(http, 1);
    loop_post(http->server->workers[1].loop, &departure.task);
    assert_ok(http, "POST /list/q/push {'value':'job'}");
    stall_end();

    const char *metrics = "", *counted = "route=\"/list/{key}/pop\",status=";
    for (int tries = 0; !strstr(metrics, counted) && tries < 30000; tries++, usleep(1000))
        metrics = http_ask(http, "GET /metrics")->body.data;
    assert_non_null(strstr(metrics, "route=\"/list/{key}/pop\",status=\"5xx\"} 0\n"));
    assert_http(http, "POST /list/q/pop?wait=60", "{'key':'q','values':['job']}");
}

static void send_large(struct http *http, const char *request, size_t len) {
    char *bytes = memset(memory_alloc(len), 'x', len);
    http_send_bytes(http->client, request, (struct slice){bytes, len});
    assert_answer(http_receive(http->client), 200, NULL);
    memory_free(bytes);
}

static void a_subscriber_that_does_not_read_is_dropped_and_delays_nobody(void **state) {
    struct http *http = *state;
    struct http_client *deaf = events_open(http, "GET /channel/c");
    size_t before = memory_used(), most = 0;
    for (size_t i = 0; i < FLOOD_MESSAGES; i++) {
        struct http_client *reader = events_open(http, "GET /channel/c");
        send_large(http, "POST /redis/publish/c", MIB / 2);
        assert_true(strlen(http_receive_event(reader)) > MIB / 2);
        http_client_close(reader);
        most = MAX(most, memory_used());
    }
    // Each message in its queue has also been rendered, for the reader.
    assert_in_range(most - before, SUBSCRIBER_MAX_BACKLOG / 2,
                    2 * SUBSCRIBER_MAX_BACKLOG + 8 * MIB);
    assert_true(memory_used() < before + 8 * MIB);
    const char *event;
    while (slice_starts_with(slice_of(event = http_receive_event(deaf)), SLICE("data: ")))
        ;
    assert_non_null(strstr(event, "event: problem\ndata: {\"status\":503,\"code\":\"too_slow\""));
    assert_event(deaf, "retry: 1000");
    assert_event(deaf, NULL);
    http_client_close(deaf);
}

static void a_follower_that_does_not_read_is_paused_and_misses_nothing(void **state) {
    struct http *http = *state;
    struct http_client *deaf = events_open(http, "GET /stream/s");
    size_t before = memory_used();
    for (size_t i = 0; i < FLOOD_MESSAGES; i++)
        send_large(http, "POST /redis/xadd/s/1-*/f", MIB / 2);
    assert_true(memory_used() < before + FLOOD_MESSAGES * MIB / 2 + 8 * MIB);
    for (size_t i = 0; i < FLOOD_MESSAGES; i++) {
        char start[32];
        snprintf(start, sizeof start, "id: 1-%zu\n", i);
        assert_true(slice_starts_with(slice_of(http_receive_event(deaf)), slice_of(start)));
    }
    http_client_close(deaf);
}

static void an_endless_pop_that_is_not_read_stops_taking(void **state) {
    struct http *http = *state;
    struct http_client *deaf = events_open(http, "GET /list/q/pop/left?count=all");
    for (size_t i = 0; i < FLOOD_MESSAGES; i++)
        send_large(http, "POST /redis/rpush/q", MIB / 2);
    json_t *size = json_object_get(http_ask(http, "GET /redis/llen/q")->json, "result");
    assert_in_range(json_integer_value(size), FLOOD_MESSAGES / 2, FLOOD_MESSAGES);
    http_client_close(deaf);
}

static void a_full_server_tells_a_request_for_events_to_retry(void **state) {
    struct config config = http_config();
    config.max_connections = 1;
    struct http *http = http_open(config);
    assert_ok(http, "GET /health");
    // The request is awaited only briefly, so on a stalled machine it may come too late.
    char text[1024] = "";
    for (int tries = 0; tries < 20 && !strstr(text, "event: problem"); tries++) {
        int fd = send_by_hand(http, "GET /watch");
        ssize_t got = read(fd, text, sizeof text - 1);
        text[MAX(got, 0)] = '\0';
        close(fd);
    }
    assert_non_null(strstr(text, "\r\n\r\nevent: problem\ndata: {\"status\":503"));
    assert_non_null(strstr(text, "}\n\nretry: 1000\n\n"));
    http_close(http);
}

static void open_streams_are_told_of_a_shutdown(void **state) {
    const char *requests[] = {"GET /list/q/pop/left", "GET /stream/s", "GET /watch",
                              "GET /channel/c"};
    struct http_client *clients[COUNT_OF(requests)];
    struct process process;
    process_open(&process);
    process_start_structd(&process, TEST_STRUCTD, ARGUMENTS("--ephemeral", "--threads", "2"));
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        clients[i] = events_connect(process.ports[0].number, requests[i]);
        http_receive_event(clients[i]);
    }
    assert_int_equal(process_stop(&process, SIGTERM), 0);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        assert_event(clients[i], "event: shutdown\ndata: {}");
        assert_event(clients[i], "retry: 1000");
        assert_event(clients[i], NULL);
        http_client_close(clients[i]);
    }
    process_close(&process);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_waiter_whose_client_has_gone_takes_nothing),
        HTTP_TEST(the_next_in_line_gets_what_the_departed_was_woken_for),
        HTTP_TEST(a_departed_waiter_is_no_error_of_the_server),
        HTTP_TEST(a_subscriber_that_does_not_read_is_dropped_and_delays_nobody),
        HTTP_TEST(a_follower_that_does_not_read_is_paused_and_misses_nothing),
        HTTP_TEST(an_endless_pop_that_is_not_read_stops_taking),
        cmocka_unit_test(a_full_server_tells_a_request_for_events_to_retry),
        cmocka_unit_test(open_streams_are_told_of_a_shutdown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
