#include <fnmatch.h>

#include "base/glob.h"
#include "base/random.h"
#include "tests/support/test.h"

#define matches(pattern, text) glob_match(SLICE(pattern), SLICE(text))

static void classes_and_escapes_read_as_in_redis(void **state) {
    assert_true(matches("h[ae]llo", "hallo"));
    assert_false(matches("h[^e]llo", "hello"));
    assert_true(matches("[z-a]", "m"));
    assert_true(matches("[\\]]", "]"));
    assert_true(matches("[ab", "b"));
    assert_true(matches("a\\*", "a*"));
    assert_false(matches("a\\*", "ab"));
    assert_true(matches("a\\", "a\\"));
}

static void any_byte_is_ordinary(void **state) {
    assert_true(matches("a?b*", "a\0b\xff"));
    assert_false(matches("a", "a\0"));
    assert_true(matches("[\x01-\xff]", "\x80"));
}

static void random_patterns_agree_with_fnmatch(void **state) {
    static const char *const elements[] = {"a", "b", "*", "*", "?", "[ab]", "[^a]", "[b-c]"};
    struct random random = {1};
    for (size_t round = 0; round < 50000; round++) {
        char pattern[64] = "", text[8] = "", *end = pattern;
        for (size_t left = random_below(&random, 7); left > 0; left--)
            end = stpcpy(end, elements[random_below(&random, COUNT_OF(elements))]);
        for (size_t i = random_below(&random, sizeof text); i > 0; i--)
            text[i - 1] = "abc"[random_below(&random, 3)];
        if (glob_match(slice_of(pattern), slice_of(text)) != !fnmatch(pattern, text, 0))
            fail_msg("%s against %s", pattern, text);
    }
}

// A matcher that retried every star would never finish this.
static void many_stars_do_not_multiply_the_work(void **state) {
    char pattern[201], text[1000];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = i % 2 ? '*' : 'a';
    pattern[sizeof pattern - 1] = 'b';
    memset(text, 'a', sizeof text);
    assert_false(
        glob_match((struct slice){pattern, sizeof pattern}, (struct slice){text, sizeof text}));
}

static void long_plain_pieces_are_allowed_and_long_wild_ones_are_not(void **state) {
    static char pattern[4097], text[4000000];
    memset(pattern, 'a', sizeof pattern);
    memset(text, 'a', sizeof text);
    pattern[0] = pattern[4095] = '*';
    pattern[4094] = 'b';
    struct slice longest = {pattern, 4096}, all = {text, sizeof text};
    assert_true(glob_is_bounded(longest));
    assert_false(glob_is_bounded((struct slice){pattern, sizeof pattern}));
    assert_false(glob_match(longest, all));
    text[sizeof text - 1] = 'b';
    assert_true(glob_match(longest, all));

    pattern[1] = '?';
    assert_true(glob_is_bounded(slice_head(longest, 257)));
    assert_false(glob_is_bounded(slice_head(longest, 258)));
    assert_true(glob_is_bounded(slice_skip(longest, 1)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_and_escapes_read_as_in_redis),
        cmocka_unit_test(long_plain_pieces_are_allowed_and_long_wild_ones_are_not),
        cmocka_unit_test(any_byte_is_ordinary),
        cmocka_unit_test(random_patterns_agree_with_fnmatch),
        cmocka_unit_test(many_stars_do_not_multiply_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
