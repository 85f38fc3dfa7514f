// Commands' arguments, on keys of every type. An input has a command on each line, with a tab
// between its words.
#include "tests/fuzz/fuzz.h"

#define MOST_LINES 8

void fuzz_start(void) {
    EXAMPLES_FOREACH (example, example_commands) {
        struct slice *words;
        struct buffer line = {0};
        size_t count =
            words_split(example_spell(example->text, "", &fuzz_arena), &fuzz_arena, &words);
        for (size_t i = 0; i < count; i++) {
            buffer_append(&line, words[i]);
            buffer_append_byte(&line, i + 1 < count ? '\t' : '\n');
        }
        fuzz_seed(buffer_slice(&line));
        buffer_free(&line);
    }
    // Numbers at the edges, for the fuzzer to splice into the others.
    FUZZ_SEEDS("ECHO\t9223372036854775807\t-9223372036854775808\t4294967295\t1e308\t-inf\t-1\t0");
    fuzz_refill(fuzz_session());
}

void fuzz_one(struct slice input) {
    bool wrote = false;
    for (size_t lines = 0; input.len && lines < MOST_LINES; lines++) {
        struct slice line = slice_split(&input, '\n'), error;
        struct slice *argv = ARENA_ARRAY(&fuzz_arena, struct slice, line.len + 1);
        size_t argc = 0;
        while (line.data)
            argv[argc++] = slice_split(&line, '\t');
        const struct command *command = command_resolve(argv, argc, &fuzz_arena, &error);
        bool failed = fuzz_run(argv, argc).kind == REPLY_ERROR;
        wrote |= command && command->flags & COMMAND_WRITES &&
                 (!failed || command->flags & COMMAND_NO_SCRIPT);
    }
    if (wrote)
        fuzz_refill(fuzz_session());
}
