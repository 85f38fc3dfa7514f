// Keyspace notifications.
#include "tests/support/guarded.h"

#define TURN_ON(flags) "CONFIG SET notify-keyspace-events " flags

// Every event that the commands cause, as "channel message; ...".
static struct slice events_of(struct resp_client *listener, struct resp_client *writer,
                              const char *const *commands, struct buffer *out) {
    assert_resp(listener, "PSUBSCRIBE __key*", "[\"psubscribe\", \"__key*\", 1]");
    for (; *commands; commands++) {
        resp_send(writer, *commands);
        assert_false(slice_starts_with(resp_next(writer), SLICE("-")));
    }
    assert_resp(writer, "PUBLISH __key_end .", "1");
    for (;;) {
        struct reply_reader push = resp_client_receive(listener);
        reply_read_count(&push);
        reply_skip(&push);
        reply_skip(&push);
        struct slice channel = reply_read_bytes(&push), message = reply_read_bytes(&push);
        if (slice_is(channel, "__key_end"))
            return buffer_slice(out);
        buffer_printf(out, "%.*s %.*s; ", SLICE_ARGS(channel), SLICE_ARGS(message));
    }
}

static void generic_events_are_those_of_redis(void **state) {
    const char *const *commands =
        ARGUMENTS(TURN_ON("KEg"), "SET a 1", "EXPIRE a 100", "PERSIST a", "PERSIST a",
                  "SET a 2 EX 100", "SET a 3 KEEPTTL", "SET a 4", "GETEX a EX 100",
                  "GETEX a PERSIST", "SETEX b 100 1", "RENAME b a", "COPY a c", "INCR c", "DEL a b",
                  "UNLINK c", "RPUSH l 1", "LPOP l", "SET d 1", "GETDEL d", "SET e 1",
                  "EXPIRE e -1", "SADD s 1", "SINTERSTORE s none", "SET f 1", "FLUSHALL");
    struct process redis;
    struct resp_client listener, writer;
    process_open(&redis);
    process_start_redis(&redis, "redis-server", NULL);
    resp_client_connect(&listener, &redis.ports[0]);
    resp_client_connect(&writer, &redis.ports[0]);
    struct resp_test *test = *state;
    struct buffer ours = {0}, theirs = {0};
    events_of(&listener, &writer, commands, &theirs);
    assert_non_null(
        strstr(theirs.data, "__keyspace@0__:b rename_from; __keyevent@0__:rename_from b;"));
    assert_slice_is(events_of(&test->a, &test->b, commands, &ours), theirs.data);
    buffer_free(&ours);
    buffer_free(&theirs);
    resp_client_close(&listener);
    resp_client_close(&writer);
    process_close(&redis);
}

static void a_listener_hears_of_an_expiry_that_no_command_meets(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->b, TURN_ON("Ex"), "+OK");
    assert_resp(&test->b, "CONFIG GET notify-keyspace-events",
                "[\"notify-keyspace-events\", \"xE\"]");
    assert_resp(&test->a, "PSUBSCRIBE __key*", "[\"psubscribe\", \"__key*\", 1]");
    assert_resp(&test->b, "SET session 1 EX 5", "+OK");
    http_pass_time(test->http, 6000);
    assert_next(&test->a, "[\"pmessage\", \"__key*\", \"__keyevent@0__:expired\", \"session\"]");
}

static void an_eviction_is_announced(void **state) {
    struct config config = http_config();
    config.notifications = NOTIFY_EVICTED | NOTIFY_KEYSPACE;
    config.engine.eviction = EVICTION_LRU;
    config.engine.max_memory = 16 * MIB;
    struct resp_test *test = resp_test_open(config);
    assert_resp(&test->a, "PSUBSCRIBE __key*", "[\"psubscribe\", \"__key*\", 1]");
    static char value[MIB];
    for (const char *name = "abcdefghijklmnopqrstuvwxyz"; *name; name++)
        resp_client_run(&test->b, SLICE_LIST(SLICE("SET"), {name, 1}, {value, sizeof value}));
    struct slice event = resp_next(&test->a);
    assert_non_null(memmem(event.data, event.len, "\"evicted\"]", strlen("\"evicted\"]")));
    resp_test_close(test);
}

static void other_classes_are_refused_by_name(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, TURN_ON("KEA"),
                "-ERR structd has no event class 'A'; notify-keyspace-events takes g, x and e, "
                "with K and E");
    assert_resp(&test->a, "CONFIG GET notify*", "[\"notify-keyspace-events\", \"\"]");
}

static void a_token_hears_only_of_its_keys_and_cannot_silence_others(void **state) {
    struct guarded *guarded = *state;
    struct resp_client *listener = &guarded->resp->a, *other = &guarded->resp->b;
    guarded_log_in(guarded, other, "reader");
    resp_send(other, TURN_ON("Eg"));
    assert_true(slice_starts_with(resp_next(other), SLICE("-NOPERM")));
    guarded_log_in(guarded, listener, SCOPED_WRITER);
    assert_resp(listener, TURN_ON("Eg"), "+OK");
    assert_resp(listener, TURN_ON("K"), "+OK");
    assert_resp(other, "CONFIG GET notify*", "[\"notify-keyspace-events\", \"gKE\"]");
    assert_resp(listener, "SUBSCRIBE __keyevent@0__:del",
                "[\"subscribe\", \"__keyevent@0__:del\", 1]");
    assert_resp(listener, "PSUBSCRIBE __keyspace@*", "[\"psubscribe\", \"__keyspace@*\", 2]");
    assert_reply(guarded->session, "DEL theirs:text mine:text", "2");
    assert_next(listener,
                "[\"pmessage\", \"__keyspace@*\", \"__keyspace@0__:mine:text\", \"del\"]");
    assert_next(listener, "[\"message\", \"__keyevent@0__:del\", \"mine:text\"]");
    guarded_log_in(guarded, other, "admin");
    assert_resp(other, TURN_ON("\"\""), "+OK");
    assert_resp(other, "CONFIG GET notify*", "[\"notify-keyspace-events\", \"\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RESP_TEST(generic_events_are_those_of_redis),
        RESP_TEST(a_listener_hears_of_an_expiry_that_no_command_meets),
        cmocka_unit_test(an_eviction_is_announced),
        RESP_TEST(other_classes_are_refused_by_name),
        GUARDED_TEST(a_token_hears_only_of_its_keys_and_cannot_silence_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
