// An engine in the test's own process, with a clock that stands still until the test moves it.
#pragma once

#include <stdatomic.h>

#include "engine/engine.h"
#include "tests/support/test.h"

#define TEST_CLOCK_START 1800000000000

struct test_clock {
    struct clock clock;
    _Atomic int64_t now;
};

void test_clock_init(struct test_clock *clock, int64_t now);

struct session {
    struct test_clock clock;
    struct engine *engine;
    struct engine_worker *worker;
    struct arena arena;
    struct unit unit;
    struct buffer text;
    struct disk *checked_disk; // see durable.h
};

// The session's own clock replaces the one in the options, if any, and starts at its time.
struct session *session_open(struct engine_options options);
struct session *session_open_at(struct engine_options options, int64_t now);
void session_close(struct session *session);
// On an engine that another owns, such as a server's, and with that engine's clock.
struct session *session_join(struct engine *engine);
void session_leave(struct session *session);

// These run one command. The reply is valid until the next.
struct reply_reader session_run(struct session *session, const struct slice *argv, size_t argc);
// The line is split at spaces. Double quotes keep a word together, with \" \\ \n and \xHH inside.
PRINTF_LIKE(2) struct reply_reader session_ask(struct session *session, const char *format, ...);

// Splits a line as session_ask does, and returns the number of words.
size_t words_split(struct slice line, struct arena *arena, struct slice **words);
// The reverse, for one word.
void word_quote(struct slice bytes, struct buffer *out);

// A reply on one line: nil  7  1.5 (a double)  "bytes"  +OK  -ERR text  [a, b] (any container)
void reply_describe(struct reply_reader *reader, struct buffer *out);
struct slice session_describe(struct session *session, struct reply_reader reader);

// assert_reply(session, "LRANGE k 0 -1", "[\"a\", \"b\"]")
#define assert_reply(session, line, expected)                                                      \
    assert_slice_is(session_describe(session, session_ask(session, "%s", line)), expected)

// For cmocka: `*state` is a new session, and the teardown checks that all its data survives a
// restart, from the log and from a snapshot.
int session_setup(void **state);
int session_teardown(void **state);
#define SESSION_TEST(test) cmocka_unit_test_setup_teardown(test, session_setup, session_teardown)
