#include <stdio.h>

#include "base/codec.h"
#include "base/digest.h"
#include "base/random.h"
#include "protocol/access.h"
#include "tests/support/session.h"

static void describe_gives_type_encoding_size_bytes_and_ttl(void **state) {
    struct session *session = *state;
    session_ask(session, "RPUSH k a b c");
    session_ask(session, "PEXPIRE k 1500");
    int64_t bytes = reply_peek(session_ask(session, "MEMORY USAGE k")).integer;
    assert_in_range(bytes, 30, 120);
    char expected[64];
    snprintf(expected, sizeof expected, "[\"list\", \"listpack\", 3, %d, 1500]", (int)bytes);
    assert_reply(session, "DESCRIBE k", expected);
    session_ask(session, "PEXPIREAT k 9000000000000");
    snprintf(expected, sizeof expected, "[\"list\", \"listpack\", 3, %d, 9000000000000]",
             (int)bytes);
    assert_reply(session, "DESCRIBE k DEADLINE", expected);
    assert_reply(session, "DESCRIBE k SOON", "-ERR syntax error");
}

static void a_scoped_caller_is_shown_only_its_own_keys(void **state) {
    struct session *session = *state;
    for (int i = 0; i < 2000; i++)
        session_ask(session, "SET theirs:%d 1", i);
    session_ask(session, "RPUSH mine:list 1");
    session->unit.access = &(struct access){ROLE_WRITE, true, SLICE_LIST(SLICE("mine:*"))};
    assert_reply(session, "KEYS *", "[\"mine:list\"]");
    assert_reply(session, "SCAN 0 COUNT 100000", "[\"0\", [\"mine:list\"]]");
    assert_reply(session, "RANDOMKEY", "\"mine:list\"");
    assert_reply(session, "SORT mine:list GET mine:*", "[nil]");
    assert_reply(session, "SORT mine:list GET theirs:*",
                 "-NOPERM this token's key patterns do not cover a key that BY or GET names");
    assert_reply(session, "SORT mine:list STORE theirs:1",
                 "-NOPERM this token's key patterns do not cover one of the keys");
}

static struct buffer dump(struct session *session, const char *key) {
    struct buffer payload = {0};
    buffer_append(&payload, reply_peek(session_ask(session, "DUMP %s", key)).bytes);
    return payload;
}

static struct slice restore(struct session *session, const char *ttl, struct buffer payload) {
    return session_describe(
        session, session_run(session, SLICE_LIST(SLICE("RESTORE"), SLICE("copy"), slice_of(ttl),
                                                 buffer_slice(&payload), SLICE("REPLACE"))));
}

static const char *const samples[] = {"SET k text", "SET k -17", "RPUSH k a \"\" ccc",
                                      "BITFIELD k SET u16 9 21845 SET u8 4000000000 129"};

static void a_restored_dump_equals_the_original(void **state) {
    struct session *session = *state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        session_ask(session, "DEL k");
        assert_reply(session, "DUMP k", "nil");
        session_ask(session, "%s", samples[i]);
        struct buffer original = dump(session, "k");
        assert_slice_is(restore(session, "500", original), "+OK");
        assert_reply(session, "PTTL copy", "500");
        struct buffer copy = dump(session, "copy");
        assert_slice_equal(buffer_slice(&copy), buffer_slice(&original));
        buffer_free(&copy);
        buffer_free(&original);
    }
    assert_reply(session, "BITPOS copy 1 100", "4000000000");
    assert_reply(session, "RESTORE copy 0 x", "-BUSYKEY Target key name already exists.");
}

static void a_damaged_payload_is_refused_or_is_a_sound_value(void **state) {
    struct session *session = *state;
    struct random random = {1};
    size_t refused = 0, accepted = 0;
    for (size_t i = 0; i < 4000; i++) {
        session_ask(session, "DEL k copy");
        session_ask(session, "%s", samples[i % COUNT_OF(samples)]);
        struct buffer payload = dump(session, "k");
        payload.data[3 + random_below(&random, payload.len - 11)] ^= 1 << random_below(&random, 8);
        assert_slice_is(restore(session, "0", payload),
                        "-ERR DUMP payload version or checksum are wrong");

        payload.len -= 8;
        encode_word(&payload, digest_stable(buffer_slice(&payload), 0));
        if (slice_equal(restore(session, "0", payload), SLICE("-ERR Bad data format"))) {
            assert_reply(session, "EXISTS copy", "0");
            refused++;
        } else {
            assert_reply(session, "COPY copy k REPLACE", "1");
            accepted++;
        }
        buffer_free(&payload);
    }
    assert_true(refused > 100 && accepted > 100);
}

static void a_key_expires_just_after_its_deadline(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k v", "+OK");
    assert_reply(session, "EXPIRE k 10", "1");
    assert_reply(session, "EXPIRETIME k", "1800000010");
    session->clock.now += 10000;
    assert_reply(session, "PTTL k", "0");
    session->clock.now += 1;
    assert_reply(session, "TTL k", "-2");
    assert_reply(session, "PERSIST k", "0");
}

static void a_deadline_changes_only_if_its_conditions_hold(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k v", "+OK");
    assert_reply(session, "EXPIRE k 100 XX", "0");
    assert_reply(session, "EXPIRE k 100 GT", "0");
    assert_reply(session, "EXPIRE k 100 LT", "1");
    assert_reply(session, "PEXPIRE k 200000 NX", "0");
    assert_reply(session, "PEXPIRE k 200000 GT", "1");
    assert_reply(session, "PEXPIRETIME k", "1800000200000");
    assert_reply(session, "EXPIRE k 1 NX GT",
                 "-ERR NX and XX, GT or LT options at the same time are not compatible");
    assert_reply(session, "EXPIRE k 9223372036854775807",
                 "-ERR invalid expire time in 'expire' command");
    assert_reply(session, "PERSIST k", "1");
    assert_reply(session, "TTL k", "-1");
    assert_reply(session, "PEXPIREAT k 4000000000000", "1");
    static const int64_t far[] = {(INT64_C(1) << 47) - 1, INT64_C(1) << 47, INT64_MAX - 1};
    for (size_t i = 0; i < COUNT_OF(far); i++) { // on either side of an entry's short form
        session_ask(session, "PEXPIREAT k %lld", (long long)far[i]);
        assert_int_equal(reply_peek(session_ask(session, "PEXPIRETIME k")).integer, far[i]);
    }
    assert_reply(session, "EXPIREAT k -1", "1");
    assert_reply(session, "EXISTS k", "0");
}

static void renaming_and_copying_carry_the_value_and_the_deadline(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET a short EX 100", "+OK");
    assert_reply(session, "RPUSH list x y", "2");
    assert_reply(session, "RENAMENX a list", "0");
    assert_reply(session, "COPY list copy", "1");
    assert_reply(session, "RENAME a list", "+OK");
    assert_reply(session, "TTL list", "100");
    assert_reply(session, "GET list", "\"short\"");
    assert_reply(session, "RENAME list list", "+OK");
    assert_reply(session, "RENAME a b", "-ERR no such key");
    assert_reply(session, "COPY list copy", "0");
    assert_reply(session, "LRANGE copy 0 -1", "[\"x\", \"y\"]");
    assert_reply(session, "COPY list copy DB 0 REPLACE", "1");
    assert_reply(session, "TTL copy", "100");
    assert_reply(session, "EXISTS a list copy copy", "3");
    assert_reply(session, "TOUCH a list", "1");
    assert_reply(session, "DEL list list a", "1");
    assert_reply(session, "UNLINK copy", "1");
    assert_reply(session, "DBSIZE", "0");
}

static void a_copy_of_a_long_string_changes_alone(void **state) {
    struct session *session = *state;
    assert_reply(session, "SETRANGE k 1000 x", "1001");
    assert_reply(session, "COPY k copy", "1");
    assert_reply(session, "SETRANGE copy 1000 y", "1001");
    assert_reply(session, "GETRANGE k -1 -1", "\"x\"");
}

static void there_is_one_database(void **state) {
    struct session *session = *state;
    assert_reply(session, "SELECT 0", "+OK");
    assert_reply(session, "SELECT 1", "-ERR DB index is out of range");
    assert_reply(session, "MOVE k 0", "-ERR source and destination objects are the same");
    assert_reply(session, "COPY a b DB 1", "-ERR DB index is out of range");
    assert_reply(session, "PING", "+PONG");
    assert_reply(session, "PING hi", "\"hi\"");
    assert_reply(session, "ECHO hi", "\"hi\"");
    session->clock.now += 1500;
    assert_reply(session, "TIME", "[\"1800000001\", \"500000\"]");
}

static void listings_filter_by_pattern_and_by_type(void **state) {
    struct session *session = *state;
    assert_reply(session, "RANDOMKEY", "nil");
    assert_reply(session, "SET user:1 v", "+OK");
    assert_reply(session, "RANDOMKEY", "\"user:1\"");
    assert_reply(session, "RPUSH queue a", "1");
    assert_reply(session, "KEYS user:*", "[\"user:1\"]");
    assert_reply(session, "SCAN 0 TYPE list COUNT 10000", "[\"0\", [\"queue\"]]");
    assert_reply(session, "SCAN 0 MATCH u* COUNT 10000", "[\"0\", [\"user:1\"]]");
    assert_reply(session, "TYPE queue", "+list");
    assert_reply(session, "FLUSHALL NOW", "-ERR syntax error");
    assert_reply(session, "FLUSHDB ASYNC", "+OK");
    assert_reply(session, "KEYS *", "[]");
    assert_reply(session, "FLUSHALL", "+OK");
}

static void a_key_can_be_inspected_without_being_used(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k v", "+OK");
    session->clock.now += 5000;
    assert_reply(session, "OBJECT REFCOUNT k", "1");
    assert_reply(session, "OBJECT IDLETIME k", "5");
    assert_reply(session, "TOUCH k", "1");
    assert_reply(session, "OBJECT IDLETIME k", "0");
    assert_reply(session, "OBJECT FREQ absent", "nil");
    assert_reply(session, "MEMORY USAGE absent SAMPLES 5", "nil");
    assert_reply(session, "DESCRIBE absent", "nil");
    assert_int_equal(reply_peek(session_ask(session, "OBJECT HELP")).count, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_key_expires_just_after_its_deadline),
        SESSION_TEST(a_deadline_changes_only_if_its_conditions_hold),
        SESSION_TEST(renaming_and_copying_carry_the_value_and_the_deadline),
        SESSION_TEST(a_copy_of_a_long_string_changes_alone),
        SESSION_TEST(there_is_one_database),
        SESSION_TEST(listings_filter_by_pattern_and_by_type),
        SESSION_TEST(a_key_can_be_inspected_without_being_used),
        SESSION_TEST(describe_gives_type_encoding_size_bytes_and_ttl),
        SESSION_TEST(a_scoped_caller_is_shown_only_its_own_keys),
        SESSION_TEST(a_restored_dump_equals_the_original),
        SESSION_TEST(a_damaged_payload_is_refused_or_is_a_sound_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
