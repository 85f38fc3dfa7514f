#include "tests/support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "types/vector/filter.h"

static const char film[] =
    "{\"year\":1999, \"title\":\"It's Heat\", \"tags\":[\"crime\",7,[8],null], \"seen\":true,"
    " \"sequel\":null, \"code\":\"12\", \"note\":\"\", \"cast\":{\"lead\":1}, \"pg-13\":0,"
    " \"date\":\"1999-12-15\", \"ann\\u00e9e\":2}";

enum verdict { REJECTS, ACCEPTS, IS_MALFORMED };

static enum verdict judge(struct slice text) {
    struct arena arena = {0};
    struct attributes *attributes = attributes_parse(slice_of(film), &(struct json_fault){0});
    struct slice error;
    const struct filter *filter = filter_compile(text, &arena, &error);
    enum verdict verdict = filter ? filter_accepts(filter, attributes) : IS_MALFORMED;
    memory_free(attributes);
    arena_free(&arena);
    return verdict;
}

static void assert_verdicts(enum verdict expected, const char *const *texts) {
    for (; *texts; texts++)
        if (judge(slice_of(*texts)) != expected)
            fail_msg("%s", *texts);
}

#define ASSERT_VERDICTS(expected, ...)                                                             \
    assert_verdicts(expected, (const char *[]){__VA_ARGS__, NULL})

static void operators_have_the_precedence_that_they_have_in_redis(void **state) {
    ASSERT_VERDICTS(ACCEPTS, "1 + 2 * 3 == 7", "(1+2)*3==9", "2**3**2 == 512", "-2**2 == 4",
                    "8 - 2 - 1 == 5", "8/2/2 == 2", "7.5 % 2 == 1.5", "1 or 0 and 0", "3 == 3 < 2",
                    "!1 + 1", "1e+2 == 100", "2-1 == 1", "1 || 0", " 1\n&& 1 ", "1 AND not 0");
    ASSERT_VERDICTS(REJECTS, "not 1 == 2", "0/0", "1 != 1", "2 <= 1", "1 >= 2", "1 > 1");
}

static void fields_of_every_kind_are_compared(void **state) {
    ASSERT_VERDICTS(ACCEPTS, ".year >= 1980 and .year<2000", ".title == 'It\\'s Heat'",
                    "\"Heat\" in .title", "'crime' in .tags", "7 in .tags", "null in .tags",
                    ".year in [-1, '1999',]", ".seen", ".seen == true", ".sequel == null",
                    ".code == 12", ".code > '9'", ".date < '2000-01-01'", ".pg-13 == false",
                    ".tags", ".année == 2");
    ASSERT_VERDICTS(REJECTS, ".note", ".sequel", ".sequel == 0", ".title == 0", ".title < 1",
                    "8 in .tags", ".year in []", ".year in 1999", ".code == '12.0'");
}

static void a_field_that_is_missing_rejects_whatever_else_holds(void **state) {
    ASSERT_VERDICTS(REJECTS, "1 or .rating > 5", "not .rating", ".cast != 1");
}

static void a_malformed_or_oversized_filter_is_refused(void **state) {
    ASSERT_VERDICTS(IS_MALFORMED, "", ".year ==", ".year = 1", "year > 1", "(1", "1)", "1 2", ".",
                    "'open", "'open\\'", "[1 2]", "[.year]", "[[1]]", ".cast.lead", "1e999", "--1");
    static const char *const pieces[] = {"(", "!", "1+", "2**", " "};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        struct buffer text = {0};
        while (text.len < (i + 1 < COUNT_OF(pieces) ? FILTER_MAX_LEN - 9 : FILTER_MAX_LEN))
            buffer_append(&text, slice_of(pieces[i]));
        buffer_append_byte(&text, '1');
        assert_int_equal(judge(buffer_slice(&text)), IS_MALFORMED);
        buffer_free(&text);
    }
}

static void any_run_of_tokens_gets_a_verdict(void **state) {
    static const char *const tokens[] = {".year ", ".tags ", ".title ", "1",  "'a'", "'",
                                         "\\",     "(",      ")",       "[",  "]",   ",",
                                         "-",      "!",      "<",       "in "};
    struct random random = {1};
    size_t counts[IS_MALFORMED + 1] = {0};
    for (size_t round = 0; round < 8000; round++) {
        struct buffer text = {0};
        for (size_t left = random_below(&random, 7); left; left--)
            buffer_append(&text, slice_of(tokens[random_below(&random, COUNT_OF(tokens))]));
        counts[judge(buffer_slice(&text))]++;
        buffer_free(&text);
    }
    assert_true(counts[REJECTS] && counts[ACCEPTS] && counts[IS_MALFORMED]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_have_the_precedence_that_they_have_in_redis),
        cmocka_unit_test(fields_of_every_kind_are_compared),
        cmocka_unit_test(a_field_that_is_missing_rejects_whatever_else_holds),
        cmocka_unit_test(a_malformed_or_oversized_filter_is_refused),
        cmocka_unit_test(any_run_of_tokens_gets_a_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
