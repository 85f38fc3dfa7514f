#include "api/redis/resp_parser.h"
#include "base/random.h"
#include "tests/support/resp_transcript.h"
#include "tests/support/session.h"

static const struct {
    const char *input, *expected;
} cases[] = {
    {"*2\r\n$3\r\nGET\r\n$0\r\n\r\n*1\r\n$2\r\n\r\n\r\n", "\"GET\"\"\";\"\\x0d\\n\";"},
    {"*0\r\n\r\n  \nPING\n", ";;;\"PING\";"},
    {"a \t\"b c\" 'd\\'e' \"\\x41\\n\\\"\" '\\n' \"\"\r\n",
     "\"a\"\"b c\"\"d'e\"\"A\\n\\\"\"\"\\\\n\"\"\";"},
    {"*1\r\n$4\r\nPIN", ""},
    {"a \"b\n", "unbalanced quotes in request"},
    {"a \"b\"c\n", "unbalanced quotes in request"},
    {"*9\r\n", "invalid multibulk length"},
    {"*-1\r\n", "invalid multibulk length"},
    {"*18446744073709551617\r\n", "invalid multibulk length"},
    {"*1\r\n:1\r\n", "expected '$'"},
    {"*1\r\n$101\r\n", "invalid bulk length"},
    {"*1\r\n$\r\n", "invalid bulk length"},
    {"*1\r\n$1\r\nab\r\n", "a bulk string is longer than its length says"},
    {"GET / HTTP/1.1\r\n", "foreign"},
    {"POST x\r\n", "foreign"},
    {"PING\r\nhost: x\r\n", "\"PING\";foreign"},
    {"\x16\x03\x01", "foreign"},
    {"SET version HTTP/1.1\n", "\"SET\"\"version\"\"HTTP/1.1\";"},
};

static void each_form_is_read_or_refused(void **state) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        resp_transcribe(slice_of(cases[i].input), 1000, &text);
        assert_slice_is(buffer_slice(&text), cases[i].expected);
        buffer_free(&text);
    }
}

static void a_line_without_end_is_refused_at_the_limit(void **state) {
    static char line[RESP_LONGEST_LINE];
    memset(line, 'a', sizeof line);
    struct buffer text = {0};
    resp_transcribe((struct slice){line, sizeof line}, 5000, &text);
    assert_slice_is(buffer_slice(&text), "too big inline request");
    buffer_free(&text);
}

static void damaged_input_reads_the_same_however_it_is_cut_up(void **state) {
    static const char alphabet[] = "*$\r\n\"'\\x019- \0\xff";
    struct random random = {8};
    for (size_t round = 0; round < 20000; round++) {
        struct buffer input = {0}, whole = {0}, pieces = {0};
        for (size_t i = 0; i < 2; i++)
            buffer_append(&input, slice_of(cases[random_below(&random, COUNT_OF(cases))].input));
        for (uint64_t left = random_below(&random, 4); left; left--)
            input.data[random_below(&random, input.len)] =
                alphabet[random_below(&random, sizeof alphabet - 1)];
        resp_transcribe(buffer_slice(&input), input.len, &whole);
        resp_transcribe(buffer_slice(&input), 1 + random_below(&random, 3), &pieces);
        assert_slice_equal(buffer_slice(&pieces), buffer_slice(&whole));
        buffer_free(&input);
        buffer_free(&whole);
        buffer_free(&pieces);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_is_read_or_refused),
        cmocka_unit_test(a_line_without_end_is_refused_at_the_limit),
        cmocka_unit_test(damaged_input_reads_the_same_however_it_is_cut_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
