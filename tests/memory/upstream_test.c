// A front end keeps to its stated peak, whatever its upstream answers.
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/nodes.h"

#define IDLE_READERS 40

static struct node redis;
static struct process front_end;
static struct http http;

static int setup(void **state) {
    process_open(&redis.process);
    node_start(&redis, NULL);
    process_open(&front_end);
    process_start_structd(&front_end, "build/slabs/structd",
                          ARGUMENTS("--upstream", redis.process.ports[0].address, "--resp-listen",
                                    front_end.ports[1].address, "--max-memory=32MB",
                                    "--max-buffered=2MB", "--max-connections=100", "--threads=2"));
    process_await(&front_end, &front_end.ports[1]);
    http.client = http_client_open(front_end.ports[0].number);
    return 0;
}

static int teardown(void **state) {
    http_client_close(http.client);
    process_close(&front_end);
    node_close(&redis);
    return 0;
}

static void assert_within_peak(void) {
    assert_ok(&http, "PUT /string/small {'value':'x'}");
    assert_http(&http, "GET /string/small", "{'value':'x'}");
    json_int_t peak =
        json_integer_value(json_object_get(http_ask(&http, "GET /info")->json, "peak_memory"));
    assert_in_range(process_peak_resident(&front_end), 1, peak);
}

// The value is zeros, which JSON spells in six bytes each.
static void store(const char *key, int len) {
    assert_true(node_says(&redis, "", "SETRANGE %s %d x", key, len - 1));
}

static void a_read_that_does_not_fit_is_refused(void **state) {
    store("huge", 120000000);
    store("escaped", 15000000);
    assert_true(node_says(&redis, "1", "SADD one 1"));
    assert_problem(&http, "GET /string/huge", 413, "too_large", "--max-buffered");
    assert_problem(&http, "GET /string/escaped", 413, "too_large", "--max-buffered");
    assert_status(&http, "POST /redis/srandmember/one/-2000000", 413);
    assert_status(
        &http,
        "POST /batch {'atomic':true,'requests':[{'path':'/string/huge'},{'path':'/string/small'}]}",
        413);
    assert_true(node_says(&redis, "3", "DEL huge escaped one"));
    assert_within_peak();
}

static void a_write_has_more_room_and_says_when_its_answer_was_dropped(void **state) {
    store("taken", 4000000);
    assert_status(&http, "GET /string/taken", 413);
    assert_int_equal(http_ask(&http, "POST /string/taken/take")->status, 200);
    store("taken", 120000000);
    assert_problem(&http, "POST /string/taken/take", 413, "too_large", "has run this");
    assert_within_peak();
}

static void the_answers_of_a_pipeline_do_not_add_up(void **state) {
    store("k", 9000);
    struct buffer body = {0};
    for (int i = 0; i < 12000; i++)
        buffer_append(&body, i ? SLICE(",[\"get\",\"k\"]") : SLICE("[[\"get\",\"k\"]"));
    buffer_append_byte(&body, ']');
    http_send_bytes(http.client, "POST /redis/pipeline", buffer_slice(&body));
    assert_in_range(http_receive(http.client)->body.len, MIB, 64 * MIB);
    buffer_free(&body);
    assert_within_peak();
}

static void nor_do_those_of_clients_that_never_read(void **state) {
    static const char *const requests[] = {
        "GET /string/wide HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "MGET wide wide wide wide\r\n",
    };
    store("wide", 1500000);
    int sockets[IDLE_READERS];
    for (size_t i = 0; i < IDLE_READERS; i++) {
        sockets[i] = port_connect(&front_end.ports[i % 2]);
        socket_reset_on_close(sockets[i]);
        setsockopt(sockets[i], SOL_SOCKET, SO_RCVBUF, &(int){4 * KIB}, sizeof(int));
        send(sockets[i], requests[i % 2], strlen(requests[i % 2]), MSG_NOSIGNAL);
    }
    for (size_t i = 0; i < IDLE_READERS; i++)
        assert_int_equal(recv(sockets[i], &(char){0}, 1, MSG_PEEK), 1);
    assert_within_peak();
    for (size_t i = 0; i < IDLE_READERS; i++)
        close(sockets[i]);
    AWAIT(http_ask(&http, "GET /string/wide")->status == 200);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_read_that_does_not_fit_is_refused),
        TEST(a_write_has_more_room_and_says_when_its_answer_was_dropped),
        TEST(the_answers_of_a_pipeline_do_not_add_up),
        TEST(nor_do_those_of_clients_that_never_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
