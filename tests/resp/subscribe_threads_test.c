#include "tests/support/resp.h"

static void a_subscriber_gets_messages_by_name_and_by_pattern(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "SUBSCRIBE news sport", "[\"subscribe\", \"news\", 1]");
    assert_next(&test->a, "[\"subscribe\", \"sport\", 2]");
    assert_resp(&test->a, "PSUBSCRIBE chat:*", "[\"psubscribe\", \"chat:*\", 3]");
    assert_resp(&test->b, "PUBLISH news hello", "1");
    assert_resp(&test->b, "PUBLISH chat:1 hi", "1");
    assert_next(&test->a, "[\"message\", \"news\", \"hello\"]");
    assert_next(&test->a, "[\"pmessage\", \"chat:*\", \"chat:1\", \"hi\"]");
    assert_resp(&test->a, "UNSUBSCRIBE news", "[\"unsubscribe\", \"news\", 2]");
    assert_resp(&test->a, "UNSUBSCRIBE", "[\"unsubscribe\", \"sport\", 1]");
    assert_resp(&test->a, "UNSUBSCRIBE", "[\"unsubscribe\", nil, 1]");
    assert_resp(&test->b, "PUBLISH news again", "0");
    assert_resp(&test->a, "PUNSUBSCRIBE chat:*", "[\"punsubscribe\", \"chat:*\", 0]");
    assert_resp(&test->a, "PING", "+PONG");
}

static void in_resp2_a_subscriber_may_only_listen(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    assert_resp(a, "SUBSCRIBE news", "[\"subscribe\", \"news\", 1]");
    assert_resp(a, "PING", "[\"pong\", \"\"]");
    resp_send(a, "GET k");
    assert_true(slice_starts_with(resp_next(a), SLICE("-ERR Can't execute 'get': ")));
    resp_send(a, "MULTI");
    assert_true(slice_starts_with(resp_next(a), SLICE("-ERR Can't execute 'multi': ")));
    assert_resp(a, "RESET", "+RESET");
    assert_resp(a, "PUBLISH news hello", "0");
}

static void in_resp3_messages_are_pushed_even_during_a_blocking_command(void **state) {
    struct resp_test *test = *state;
    resp_client_run(&test->a, SLICE_LIST(SLICE("HELLO"), SLICE("3")));
    resp_send_raw(&test->a, SLICE("SUBSCRIBE news\r\nBLPOP q 0\r\n"));
    assert_next(&test->a, "[\"subscribe\", \"news\", 1]");
    assert_resp(&test->b, "PUBLISH news hello", "1");
    assert_next(&test->a, "[\"message\", \"news\", \"hello\"]");
    assert_true(test->a.pushed);
    assert_resp(&test->b, "RPUSH q x", "1");
    assert_next(&test->a, "[\"q\", \"x\"]");
    assert_false(test->a.pushed);
}

static void shard_channels_are_apart_from_the_others(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "PSUBSCRIBE *", "[\"psubscribe\", \"*\", 1]");
    assert_resp(&test->a, "SSUBSCRIBE news", "[\"ssubscribe\", \"news\", 1]");
    assert_resp(&test->b, "SPUBLISH news x", "1");
    assert_resp(&test->b, "PUBLISH news y", "1");
    assert_next(&test->a, "[\"smessage\", \"news\", \"x\"]");
    assert_next(&test->a, "[\"pmessage\", \"*\", \"news\", \"y\"]");
    assert_resp(&test->b, "PUBSUB SHARDCHANNELS n*", "[\"news\"]");
    assert_resp(&test->b, "PUBSUB SHARDNUMSUB news", "[\"news\", 1]");
    assert_resp(&test->b, "PUBSUB CHANNELS", "[]");
    assert_resp(&test->a, "PUNSUBSCRIBE", "[\"punsubscribe\", \"*\", 0]");
    assert_resp(&test->a, "SUNSUBSCRIBE", "[\"sunsubscribe\", \"news\", 0]");
    assert_resp(&test->a, "PING", "+PONG");
}

static void publish_megabytes(struct resp_client *client, size_t count) {
    static char bytes[MIB];
    while (count--)
        resp_client_run(client, SLICE_LIST(SLICE("PUBLISH"), SLICE("news"), {bytes, sizeof bytes}));
}

// Returns how many there were, and leaves what followed them in the client's reply.
static size_t skip_messages(struct resp_client *client) {
    for (size_t count = 0;; count++) {
        struct reply_reader reply = resp_client_receive(client);
        if (!reply_read_count(&reply) || !slice_is(reply_read_bytes(&reply), "message"))
            return count;
    }
}

static void no_message_follows_the_last_unsubscription(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "SUBSCRIBE news", "[\"subscribe\", \"news\", 1]");
    publish_megabytes(&test->b, 14);
    resp_send(&test->a, "UNSUBSCRIBE");
    assert_int_equal(skip_messages(&test->a), 14);
    assert_resp(&test->a, "PING", "+PONG");
}

static void a_subscriber_that_falls_behind_is_told_and_dropped(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "SUBSCRIBE news", "[\"subscribe\", \"news\", 1]");
    publish_megabytes(&test->b, 80);
    assert_in_range(skip_messages(&test->a), 1, 79);
    assert_slice_is(reply_peek(reply_reader_at(&test->a.reply, 0)).bytes,
                    "ERR this subscriber has fallen too far behind");
    assert_hung_up(&test->a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RESP_TEST(a_subscriber_gets_messages_by_name_and_by_pattern),
        RESP_TEST(in_resp2_a_subscriber_may_only_listen),
        RESP_TEST(in_resp3_messages_are_pushed_even_during_a_blocking_command),
        RESP_TEST(shard_channels_are_apart_from_the_others),
        RESP_TEST(no_message_follows_the_last_unsubscription),
        RESP_TEST(a_subscriber_that_falls_behind_is_told_and_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
