// Globs, against the C library's where the two mean the same. An input is "pattern\ntext".
#include <fnmatch.h>

#include "base/glob.h"
#include "tests/fuzz/fuzz.h"

void fuzz_start(void) {
    FUZZ_SEEDS("user:*:?\nuser:42:a", "[^a-c\\]]*\\*\nd*", "*a*a*b\naaaab", "[z-a\nm");
}

static bool has_byte(struct slice text, char byte) {
    return memchr(text.data, byte, text.len);
}

void fuzz_one(struct slice input) {
    struct slice text = input, pattern = slice_split(&text, '\n');
    if (!text.data)
        return;
    bool matches = glob_match(pattern, text);
    if (has_byte(input, '\0') || has_byte(pattern, '[') ||
        (pattern.len && pattern.data[pattern.len - 1] == '\\'))
        return;
    assert_int_equal(matches, fnmatch(arena_copy(&fuzz_arena, pattern).data,
                                      arena_copy(&fuzz_arena, text).data, 0) == 0);
}
