// RESTORE's payloads. An input is one without its checksum, which is added. A value that is
// accepted must dump to one that is accepted too, and must bear every command of its type.
#include "base/codec.h"
#include "base/digest.h"
#include "tests/fuzz/fuzz.h"

void fuzz_start(void) {
    struct session *session = fuzz_session();
    for (const char *const *lines = example_keys; *lines; lines++) {
        session_ask(session, "FLUSHALL");
        example_run_lines(session, *lines, "");
        struct slice key = reply_peek(session_ask(session, "RANDOMKEY")).bytes;
        struct slice payload = FUZZ_RUN("DUMP", key).bytes;
        fuzz_seed(slice_head(payload, payload.len - sizeof(uint64_t)));
    }
}

static bool restore(struct slice key, struct slice payload) {
    return FUZZ_RUN("RESTORE", key, SLICE("0"), payload, SLICE("REPLACE")).kind != REPLY_ERROR;
}

// Each runs on a fresh copy, which stands for every key that the example names.
static void run_examples_on(struct slice payload, struct slice type) {
    EXAMPLES_FOREACH (example, example_commands) {
        const char *first_key = strchr(example->text, '@');
        if (!first_key || !slice_starts_with(slice_of(first_key + 1), type))
            continue;
        struct slice *argv;
        size_t argc = words_split(slice_of(example->text), &fuzz_arena, &argv);
        for (size_t i = 0; i < argc; i++)
            argv[i] = slice_starts_with(argv[i], SLICE("@")) ? SLICE("key") : argv[i];
        fuzz_run(argv, argc);
        if (example->role == ROLE_WRITE)
            assert_true(restore(SLICE("key"), payload));
    }
}

void fuzz_one(struct slice input) {
    struct buffer payload = {0};
    buffer_append(&payload, input);
    encode_word(&payload, digest_stable(input, 0));
    if (restore(SLICE("key"), buffer_slice(&payload))) {
        struct reply_item dumped = FUZZ_RUN("DUMP", SLICE("key"));
        assert_true(dumped.kind != REPLY_BYTES || restore(SLICE("copy"), dumped.bytes));
        struct slice type = FUZZ_RUN("TYPE", SLICE("key")).bytes;
        type = slice_is(type, "rejson-rl") ? SLICE("json") : slice_head(type, strlen("vector"));
        run_examples_on(buffer_slice(&payload), arena_copy(&fuzz_arena, type));
    }
    buffer_free(&payload);
}
