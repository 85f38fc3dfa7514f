#include "tests/support/test.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/random.h"

static void integers_have_one_spelling(void **state) {
    static const char *const good[] = {"0", "7", "-1", "9223372036854775807",
                                       "-9223372036854775808"};
    static const char *const bad[] = {"",
                                      "-",
                                      "-0",
                                      "01",
                                      "+1",
                                      " 1",
                                      "1 ",
                                      "1.0",
                                      "9223372036854775808",
                                      "-9223372036854775809",
                                      "18446744073709551617"};
    char text[NUMBER_TEXT_MAX];
    int64_t value;
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_true(number_parse_integer(slice_of(good[i]), &value));
        assert_slice_is(number_format_integer(value, text), good[i]);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(number_parse_integer(slice_of(bad[i]), &value));
    assert_slice_is(number_format_unsigned(UINT64_MAX, text), "18446744073709551615");
}

static void assert_spelled_as_by_printf(int64_t value) {
    char ours[NUMBER_TEXT_MAX], theirs[NUMBER_TEXT_MAX];
    snprintf(theirs, sizeof theirs, "%" PRId64, value);
    assert_slice_is(number_format_integer(value, ours), theirs);
    if (llabs(value) <= INT64_C(1) << 53)
        assert_slice_is(number_format_double((double)value, ours), theirs);
}

// Each half of eight digits is split by itself, so the first loop covers all of them.
static void integers_of_every_length_are_spelled_as_by_printf(void **state) {
    for (int64_t half = 0; half < 10000; half++) {
        assert_spelled_as_by_printf(half);
        assert_spelled_as_by_printf(half * 10000 + 9999 - half);
    }
    for (int64_t power = 1; power <= INT64_MAX / 10; power *= 10) {
        assert_spelled_as_by_printf(10 * power - 1);
        assert_spelled_as_by_printf(-10 * power);
    }
}

static void doubles_keep_their_shortest_spelling(void **state) {
    static const char *const texts[] = {"0",          "-0",
                                        "0.1",        "19.99",
                                        "-2.5",       "0.30000000000000004",
                                        "1e+21",      "1e-7",
                                        "0.001",      "5e-324",
                                        "1.5e+300",   "inf",
                                        "-inf",       "1.7976931348623157e+308",
                                        "3200",       "0.000001",
                                        "1234567.125"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        char text[NUMBER_TEXT_MAX];
        double value;
        assert_true(number_parse_double(slice_of(texts[i]), &value));
        assert_slice_is(number_format_double(value, text), texts[i]);
    }
}

static void what_is_not_a_double_is_refused(void **state) {
    static const char *const bad[] = {"", "-", ".", "nan", " 1", "1 ", "1..2", "1e999", "1e-999"};
    double value;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(number_parse_double(slice_of(bad[i]), &value));
}

static int significant_digits(struct slice text) {
    int count = 0, zeros = 0;
    for (size_t i = 0; i < text.len && text.data[i] != 'e'; i++) {
        if (text.data[i] == '0') {
            zeros += count > 0;
        } else if (text.data[i] > '0') {
            count += zeros + 1;
            zeros = 0;
        }
    }
    return count;
}

static void random_doubles_read_back_and_cannot_be_shorter(void **state) {
    struct random random = {1};
    for (int i = 0; i < 100000; i++) {
        double value = ldexp(1 + random_fraction(&random), (int)random_below(&random, 85) - 35);
        if (i % 3 == 0)
            value = (double)(1 + random_below(&random, 1000000000)) / pow(10, i % 12);
        if (i % 1000 == 1)
            value = ldexp(1 + random_fraction(&random), (int)random_below(&random, 2000) - 1000);
        char text[NUMBER_TEXT_MAX], shorter[64];
        struct slice spelled = number_format_double(value, text);
        double read_back;
        assert_true(number_parse_double(spelled, &read_back));
        assert_true(read_back == value);
        int digits = significant_digits(spelled);
        if (digits < 2 || value == floor(value))
            continue;
        snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
        assert_true(strtod(shorter, NULL) != value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_have_one_spelling),
        cmocka_unit_test(integers_of_every_length_are_spelled_as_by_printf),
        cmocka_unit_test(doubles_keep_their_shortest_spelling),
        cmocka_unit_test(what_is_not_a_double_is_refused),
        cmocka_unit_test(random_doubles_read_back_and_cannot_be_shorter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
