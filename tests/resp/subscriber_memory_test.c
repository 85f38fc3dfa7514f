// Subscriptions, messages and waiters count towards --max-buffered, and never towards the data.
#include "api/state/server.h"
#include "base/memory.h"
#include "tests/support/events.h"
#include "tests/support/resp.h"

#define BUFFERED (8 * MIB)

static int setup(void **state) {
    struct config config = http_config();
    config.max_buffered = BUFFERED;
    *state = resp_test_open(config);
    return 0;
}

static int teardown(void **state) {
    resp_test_close(*state);
    return 0;
}

static bool is_refusal(struct slice reply) {
    return slice_starts_with(reply, SLICE("-UNAVAILABLE"));
}

static void subscriptions_are_refused_at_the_limit_and_are_no_data(void **state) {
    struct resp_test *test = *state;
    size_t kept = memory_kept(), count = 0;
    do {
        char line[4100];
        snprintf(line, sizeof line, "%sSUBSCRIBE %04000zu", count % 2 ? "P" : "", count);
        resp_send(&test->a, line);
        assert_true(++count < BUFFERED / 4000);
    } while (!is_refusal(resp_next(&test->a)));
    assert_in_range(quota_used(test->http->server->buffered), BUFFERED / 2, BUFFERED);
    assert_true(memory_kept() < kept + MIB / 2);
    http_client_close(events_open(test->http, "GET /channel/small"));
}

static void send_pop(struct resp_client *client, size_t keys) {
    struct buffer line = {0};
    buffer_printf(&line, "BLPOP");
    for (size_t i = 0; i < keys; i++)
        buffer_printf(&line, " k%zu", i);
    buffer_printf(&line, " 0");
    resp_send(client, line.data);
    buffer_free(&line);
}

static void a_wait_for_many_keys_is_counted_or_refused(void **state) {
    struct resp_test *test = *state;
    size_t kept = memory_kept();
    send_pop(&test->a, 30000);
    await_waiters(test->http, 1);
    assert_ok(test->http, "GET /health");
    assert_true(memory_kept() < kept + MIB / 2);
    while (quota_used(test->http->server->buffered) < BUFFERED / 2)
        assert_ok(test->http, "GET /health");
    send_pop(&test->b, 30000);
    assert_true(is_refusal(resp_next(&test->b)));
    assert_ok(test->http, "POST /list/k7/push {'value':'v'}");
    assert_false(is_refusal(resp_next(&test->a)));
    assert_true(quota_used(test->http->server->buffered) < MIB);
}

static void a_large_message_reaches_each_subscriber_whole(void **state) {
    struct resp_test *test = *state;
    struct resp_client *clients[] = {&test->a, &test->b};
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        resp_send(clients[i], "SUBSCRIBE c");
        resp_next(clients[i]);
    }
    struct arena arena = {0};
    for (int digit = 1; digit <= 3; digit++) {
        struct slice payload = arena_printf(&arena, "%0100000d", digit);
        http_send_bytes(test->http->client, "POST /redis/publish/c", payload);
        assert_answer(http_receive(test->http->client), 200, "{'result':2}");
    }
    for (size_t i = 0; i < 3 * COUNT_OF(clients); i++) {
        struct slice payload = arena_printf(&arena, "%0100000zu", i / 2 + 1);
        struct slice message = resp_next(clients[i % 2]);
        assert_non_null(memmem(message.data, message.len, payload.data, payload.len));
    }
    arena_free(&arena);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(subscriptions_are_refused_at_the_limit_and_are_no_data),
        TEST(a_wait_for_many_keys_is_counted_or_refused),
        TEST(a_large_message_reaches_each_subscriber_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
