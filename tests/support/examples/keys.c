#include "tests/support/examples/examples.h"

// Too long for a packed encoding.
#define LONG "0123456789012345678901234567890123456789012345678901234567890123456789"

// Some members have the names that the examples in openapi.yaml use.
const char *const example_keys[] = {
    "SET @string 10 EX 1000",
    "SET @text @secret",
    "HSET @hash a 1 b 2 name @secret\nHEXPIRE @hash 1000 FIELDS 1 b",
    "HSET @hash2 a " LONG " b 2\nHEXPIRE @hash2 1000 FIELDS 1 b",
    "RPUSH @list 3 1 2",
    "RPUSH @list2 a @secret",
    "SADD @set 1 2 3",
    "SADD @set2 1 a " LONG,
    "ZADD @zset 1 a 2 b 3 ana",
    "ZADD @zset2 0 a 0 " LONG,
    "XADD @stream 1-1 a 1\nXADD @stream 2-1 a 2\nXADD @stream 1800000000000-0 b @secret\n"
    "XGROUP CREATE @stream workers 0\nXREADGROUP GROUP workers w1 STREAMS @stream >\n"
    "XGROUP CREATE @stream g 0\nXREADGROUP GROUP g c COUNT 2 STREAMS @stream >",
    "XADD @stream2 IDMP p 1 * a 1\nXGROUP CREATE @stream2 g 0\n"
    "XNACK @stream2 g FAIL IDS 1 1800000000000-0 FORCE",
    "SETBIT @bitmap 7 1",
    "SETBIT @bitmap2 100000 1",
    "PFADD @hll a b c",
    "PFADD @hll2 d",
    "GEOADD @geo 13.4 52.5 a 13.5 52.6 ana",
    "JSON.SET @json $ {\"n\":1,\"s\":\"@secret\",\"b\":true,\"a\":[1,2.5,{\"n\":null}]}",
    "VADD @vector VALUES 2 1 0 a SETATTR {\"n\":1,\"s\":\"x\",\"a\":[1,\"y\"]}\n"
    "VADD @vector VALUES 2 0 1 ana",
    NULL,
};

struct slice example_spell(const char *text, const char *prefix, struct arena *arena) {
    char *spelled = arena_alloc(arena, strlen(text) * (strlen(prefix) + 1) + 1), *end = spelled;
    for (; *text; text++)
        end = slice_copy_to(end, *text == '@' ? slice_of(prefix) : (struct slice){text, 1});
    *end = '\0';
    return (struct slice){spelled, (size_t)(end - spelled)};
}

const struct command *example_command(const char *text, struct arena *arena) {
    struct slice *argv, error;
    size_t argc = words_split(slice_of(text), arena, &argv);
    const struct command *command = command_resolve(argv, argc, arena, &error);
    if (!command)
        fail_msg("%s: %.*s", text, SLICE_ARGS(error));
    return command;
}

void example_run_lines(struct session *session, const char *lines, const char *prefix) {
    struct arena arena = {0};
    for (struct slice rest = example_spell(lines, prefix, &arena); rest.data;) {
        struct slice line = slice_split(&rest, '\n');
        struct reply_item answer = reply_peek(session_ask(session, "%.*s", SLICE_ARGS(line)));
        if (answer.kind == REPLY_ERROR)
            fail_msg("%.*s: %.*s", SLICE_ARGS(line), SLICE_ARGS(answer.bytes));
    }
    arena_free(&arena);
}

void examples_fill(struct session *session, const char *prefix) {
    for (const char *const *lines = example_keys; *lines; lines++)
        example_run_lines(session, *lines, prefix);
    example_run_lines(session, "SCRIPT LOAD \"return redis.call(ARGV[1],KEYS[1])\"", prefix);
}
