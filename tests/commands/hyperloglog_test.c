#include "base/random.h"
#include "tests/support/resp_client.h"
#include "tests/support/session.h"

// PFADD of the members from `first` up to `end`, to both servers unless `redis` is NULL.
static void add_members(struct session *session, struct resp_client *redis, int first, int end) {
    struct arena arena = {0};
    struct slice *argv = ARENA_ARRAY(&arena, struct slice, 2 + end - first);
    size_t argc = 0;
    argv[argc++] = SLICE("PFADD");
    argv[argc++] = SLICE("k");
    for (int i = first; i < end; i++)
        argv[argc++] = arena_printf(&arena, "%.*s%d", i % 20, "a-member-of-some-length", i);
    struct reply_reader changed = session_run(session, argv, argc);
    if (redis)
        assert_true(reply_equal(changed, resp_client_run(redis, argv, argc)));
    arena_free(&arena);
}

static void sketches_move_to_and_from_redis(void **state) {
    struct session *session = *state;
    struct process server;
    struct resp_client redis;
    process_open(&server);
    process_start_redis(&server, "redis-server", NULL);
    resp_client_connect(&redis, &server.ports[0]);
    struct buffer ours = {0}, theirs = {0};
    const struct slice get[] = {SLICE("GET"), SLICE("k")}, count[] = {SLICE("PFCOUNT"), SLICE("k")};

    // Both add the same members, swap their sketches, and go on with the other's.
    for (int first = 0, end = 1; end < 200000; first = end, end += 1 + end / 8) {
        add_members(session, &redis, first, end);
        ours.len = theirs.len = 0;
        buffer_append(&ours, reply_peek(session_run(session, get, 2)).bytes);
        buffer_append(&theirs, reply_peek(resp_client_run(&redis, get, 2)).bytes);
        int64_t expected = reply_peek(resp_client_run(&redis, count, 2)).integer;
        assert_int_equal(reply_peek(session_run(session, count, 2)).integer, expected);
        assert_in_range(ours.len, theirs.len - 2, theirs.len + 2);

        session_run(session, SLICE_LIST(SLICE("SET"), SLICE("k"), buffer_slice(&theirs)));
        resp_client_run(&redis, SLICE_LIST(SLICE("SET"), SLICE("k"), buffer_slice(&ours)));
        assert_int_equal(reply_peek(resp_client_run(&redis, count, 2)).integer, expected);
        assert_int_equal(reply_peek(session_run(session, count, 2)).integer, expected);
    }
    assert_reply(session, "STRLEN k", "12304");
    buffer_free(&ours);
    buffer_free(&theirs);
    resp_client_close(&redis);
    process_close(&server);
}

static void a_damaged_sketch_gives_an_answer_or_an_error_that_changes_nothing(void **state) {
    static const char *const commands[] = {"PFCOUNT bad", "PFCOUNT bad k", "PFMERGE bad k",
                                           "PFADD bad a b c"};
    struct session *session = *state;
    struct random random = {1};
    struct buffer sketch = {0};
    size_t errors = 0;
    for (int round = 0; round < 2000; round++) {
        add_members(session, NULL, round, round + 1);
        sketch.len = 0;
        buffer_append(&sketch, reply_peek(session_ask(session, "GET k")).bytes);
        sketch.data[random_below(&random, sketch.len)] = (char)random_next(&random);
        if (round % 5 == 0)
            sketch.len = random_below(&random, sketch.len);
        session_run(session, SLICE_LIST(SLICE("SET"), SLICE("bad"), buffer_slice(&sketch)));
        struct reply_item answer = reply_peek(session_ask(session, "%s", commands[round % 4]));
        if (answer.kind != REPLY_ERROR)
            continue;
        errors++;
        assert_true(slice_starts_with(answer.bytes, SLICE("INVALIDOBJ")) ||
                    slice_starts_with(answer.bytes, SLICE("WRONGTYPE")));
        assert_slice_equal(reply_peek(session_ask(session, "GET bad")).bytes,
                           buffer_slice(&sketch));
    }
    assert_in_range(errors, 500, 1900);
    buffer_free(&sketch);
}

static void members_count_once_in_a_sketch_and_in_a_union(void **state) {
    struct session *session = *state;
    assert_reply(session, "PFADD a", "1");
    assert_reply(session, "PFADD a", "0");
    assert_reply(session, "PFADD a x y z", "1");
    assert_reply(session, "PFADD a x", "0");
    assert_reply(session, "GET a",
                 "\"HYLL\\x01\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x80a\\x84\\x80X\\x"
                 "cd\\x88E\\xa0\\x84\\x08\"");
    assert_reply(session, "PFADD b z w", "1");
    assert_reply(session, "PFCOUNT a", "3");
    assert_reply(session, "PFCOUNT a b absent", "4");
    assert_reply(session, "EXPIRE a 100", "1");
    assert_reply(session, "PFMERGE a b", "+OK");
    assert_reply(session, "PFCOUNT a", "4");
    assert_reply(session, "TTL a", "100");
    assert_reply(session, "PFCOUNT absent", "0");
}

static void a_remembered_count_is_forgotten_at_any_change(void **state) {
    struct session *session = *state;
    add_members(session, NULL, 0, 5000);
    int64_t count = reply_peek(session_ask(session, "PFCOUNT k")).integer;
    assert_in_range(count, 4900, 5100);
    assert_int_equal(reply_peek(session_ask(session, "PFCOUNT k")).integer, count);
    add_members(session, NULL, 5000, 6000);
    assert_in_range(reply_peek(session_ask(session, "PFCOUNT k")).integer, 5880, 6120);
    assert_reply(session, "SETRANGE k 100 \"\\xff\\xff\"", "12304");
    assert_reply(session, "PFCOUNT k", "-INVALIDOBJ Corrupted HLL object detected");
}

static void a_string_that_is_no_sketch_is_refused(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k text", "+OK");
    assert_reply(session, "PFADD k x", "-WRONGTYPE Key is not a valid HyperLogLog string value.");
    assert_reply(
        session,
        "SET k \"HYLL\\x01\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x80\\x7f\\xfe\"",
        "+OK");
    assert_reply(session, "PFCOUNT k", "-INVALIDOBJ Corrupted HLL object detected");
    assert_reply(session, "PFMERGE out k", "-INVALIDOBJ Corrupted HLL object detected");
    assert_reply(session, "EXISTS out", "0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(members_count_once_in_a_sketch_and_in_a_union),
        SESSION_TEST(a_remembered_count_is_forgotten_at_any_change),
        SESSION_TEST(a_string_that_is_no_sketch_is_refused),
        SESSION_TEST(sketches_move_to_and_from_redis),
        SESSION_TEST(a_damaged_sketch_gives_an_answer_or_an_error_that_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
