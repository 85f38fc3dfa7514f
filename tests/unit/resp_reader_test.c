#include "api/backend/upstream/answer.h"
#include "base/random.h"
#include "tests/support/test.h"

#define EVERY_TYPE                                                                                 \
    "%2\r\n+a\r\n~2\r\n,1.5\r\n#t\r\n$4\r\n\r\n\r\n\r\n*4\r\n_\r\n:-7\r\n-ERR x\r\n*0\r\n"

static struct arena arena;

static void assert_rewritten(struct slice text, enum resp_version version, struct slice expected) {
    struct reply reply = {0};
    struct buffer written = {0};
    answer_copy(&reply, resp_read_value(text, &arena));
    struct reply_reader reader = reply_reader_at(&reply, 0);
    resp_write(&written, &reader, version);
    assert_true(slice_equal(buffer_slice(&written), expected));
    buffer_free(&written);
    reply_free(&reply);
    arena_free(&arena);
}

static void every_type_is_written_as_it_was_read(void **state) {
    assert_rewritten(SLICE(EVERY_TYPE), RESP3, SLICE(EVERY_TYPE));
    assert_rewritten(SLICE("*2\r\n$-1\r\n*-1\r\n"), RESP2, SLICE("*2\r\n$-1\r\n*-1\r\n"));
    assert_rewritten(SLICE("=6\r\ntxt:hi\r\n"), RESP3, SLICE("$2\r\nhi\r\n"));
}

static void a_value_may_arrive_a_byte_at_a_time(void **state) {
    struct slice text = SLICE(EVERY_TYPE);
    struct resp_scan scan = {0};
    for (size_t len = 0; len < text.len; len++)
        assert_int_equal(resp_scan(&scan, slice_head(text, len)), RESP_INCOMPLETE);
    assert_int_equal(resp_scan(&scan, SLICE(EVERY_TYPE "+next\r\n")), RESP_COMPLETE);
    assert_int_equal(scan.len, text.len);
}

static void what_is_too_deep_is_skipped_and_its_sibling_is_read(void **state) {
    struct buffer text = {0};
    buffer_append(&text, SLICE("*2\r\n"));
    for (int i = 0; i < 100000; i++)
        buffer_append(&text, SLICE("*1\r\n"));
    buffer_append(&text, SLICE(":1\r\n:2\r\n"));
    const struct resp_value *value = resp_read_value(buffer_slice(&text), &arena);
    assert_int_equal(value->element[1]->integer, 2);
    for (int i = 0; i < RESP_MAX_DEPTH; i++)
        value = value->element[0];
    assert_true(link_error_is(value, "ERR the reply is nested too deeply"));
    buffer_free(&text);
    arena_free(&arena);
}

// The sanitizer checks that nothing is read outside the text.
static void damaged_input_is_refused_or_read_within_its_bounds(void **state) {
    struct random random = {1};
    size_t refused = 0, len = strlen(EVERY_TYPE);
    for (int round = 0; round < 20000; round++) {
        char *text = malloc(len);
        slice_copy_to(text, SLICE(EVERY_TYPE));
        for (int i = 0; i < 2; i++)
            text[random_below(&random, len)] = "*$%=-19\r\n"[random_below(&random, 9)];
        const struct resp_value *value = resp_read_value((struct slice){text, len}, &arena);
        struct reply reply = {0};
        refused += !value;
        if (value)
            answer_copy(&reply, value);
        reply_free(&reply);
        arena_free(&arena);
        free(text);
    }
    assert_in_range(refused, 1, 19999);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_written_as_it_was_read),
        cmocka_unit_test(a_value_may_arrive_a_byte_at_a_time),
        cmocka_unit_test(what_is_too_deep_is_skipped_and_its_sibling_is_read),
        cmocka_unit_test(damaged_input_is_refused_or_read_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
