// Every command has an example, and gives that example's answer. None of this needs a Redis.
#include "tests/support/examples/examples.h"
#include "tests/support/http_client.h"

// As struct example describes the expected text.
static bool fits(struct slice actual, const char *expected) {
    for (; *expected; expected++, actual = slice_skip(actual, 1)) {
        if (strncmp(expected, "...", 3) == 0) {
            for (size_t skipped = 0; skipped <= actual.len; skipped++)
                if (fits(slice_skip(actual, skipped), expected + 3))
                    return true;
            return false;
        }
        if (!actual.len || actual.data[0] != http_requote(*expected))
            return false;
    }
    return !actual.len;
}

static void every_command_has_an_example_with_an_answer(void **state) {
    struct arena arena = {0};
    bool answered[COMMAND_MAX] = {0};
    EXAMPLES_FOREACH (example, example_commands)
        answered[command_index(example_command(example->text, &arena))] |=
            example->answer && example->answer[strspn(example->answer, ".")];
    arena_free(&arena);
    for (size_t i = 0; i < command_count(); i++)
        if (!answered[i] && !(command_at(i)->flags & COMMAND_INTERNAL))
            fail_msg("add %s to tests/support/examples/commands.c", command_at(i)->name);
}

static void every_example_gives_its_answer(void **state) {
    struct session *session = *state;
    struct arena arena = {0};
    size_t faults = 0;
    examples_fill(session, "");
    EXAMPLES_FOREACH (example, example_commands) {
        const char *line = example_spell(example->text, "", &arena).data;
        struct slice answer = session_describe(session, session_ask(session, "%s", line));
        if (!fits(answer, example->answer)) {
            print_error("%s\n  expected %s\n  received %.*s\n", line, example->answer,
                        SLICE_ARGS(answer));
            faults++;
        }
        if (example->role != ROLE_READ) {
            assert_reply(session, "FLUSHALL", "+OK");
            examples_fill(session, "");
        }
    }
    arena_free(&arena);
    assert_int_equal(faults, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_an_example_with_an_answer),
        SESSION_TEST(every_example_gives_its_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
