#include "tests/fuzz/fuzz.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/digest.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *data, size_t len);

struct arena fuzz_arena;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    setenv("CMOCKA_TEST_ABORT", "1", true);
    fuzz_start();
    arena_free(&fuzz_arena);
    return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t len) {
    fuzz_one((struct slice){data, len});
    arena_free(&fuzz_arena);
    return 0;
}

void fuzz_seed(struct slice input) {
    const char *corpus = getenv("FUZZ_CORPUS");
    if (!corpus)
        return;
    struct slice path = arena_printf(&fuzz_arena, "%s/%" PRIx64, corpus, digest_stable(input, 0));
    FILE *file = fopen(path.data, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(input.data, 1, input.len, file), input.len);
    assert_int_equal(fclose(file), 0);
}

void fuzz_seed_texts(const char *const *texts) {
    for (; *texts; texts++)
        fuzz_seed(slice_of(*texts));
}

struct engine_options fuzz_engine_options(void) {
    return (struct engine_options){
        .max_reply = 64 * KIB, .script_milliseconds = 50, .script_bytes = 4 * MIB};
}

static void close_session(void) {
    session_close(fuzz_session());
}

struct session *fuzz_session(void) {
    static struct session *session;
    if (!session) {
        session = session_open(fuzz_engine_options());
        assert_int_equal(atexit(close_session), 0);
    }
    return session;
}

void fuzz_refill(struct session *session) {
    session_ask(session, "FLUSHALL");
    examples_fill(session, "");
}

struct reply_item fuzz_run(const struct slice *argv, size_t argc) {
    struct session *session = fuzz_session();
    struct reply_reader reply = session_run(session, argv, argc), rest = reply;
    reply_skip(&rest);
    struct reply_reader end =
        reply_reader_at(&session->unit.reply, reply_mark(&session->unit.reply));
    assert_ptr_equal(rest.next, end.next);
    return reply_peek(reply);
}
