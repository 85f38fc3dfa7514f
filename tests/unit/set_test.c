#include "types/set.h"

#include "tests/support/test.h"

#define MEMBER_COUNT 3000

// Integers near zero, around 2^50 where cursors stop being exact, and at both ends.
static struct slice integer_member(size_t index, char text[static NUMBER_TEXT_MAX]) {
    const int64_t starts[] = {INT64_MIN,        -((int64_t)1 << 50) - 250000,
                              -250000,          ((int64_t)1 << 50) - 250000,
                              (int64_t)1 << 60, INT64_MAX - 499000};
    return number_format_integer(starts[index / 500] + (int64_t)(index % 500) * 1000, text);
}

static struct set *new_integers(void) {
    struct set *set = NULL;
    char text[NUMBER_TEXT_MAX];
    for (size_t i = 0; i < MEMBER_COUNT; i++)
        assert_true(set_add(&set, integer_member(i, text)));
    return set;
}

static void add_once(void *set, struct slice member) {
    assert_true(set_add(set, member));
}

static void add(void *set, struct slice member) {
    set_add(set, member);
}

static void a_scan_of_integers_sees_each_once_with_cursors_that_fit_a_double(void **state) {
    struct set *set = new_integers(), *seen = NULL;
    size_t steps = 0;
    for (uint64_t cursor = 0; (cursor = set_scan(set, cursor, add_once, &seen)); steps++)
        assert_true(cursor < (uint64_t)1 << 53);
    assert_int_equal(set_size(seen), MEMBER_COUNT);
    assert_true(steps > MEMBER_COUNT / 20);
    set_scan(set, UINT64_MAX, add, &seen);
    set_free(set);
    set_free(seen);
}

static void a_scan_misses_nothing_when_the_encoding_changes(void **state) {
    struct set *set = new_integers(), *seen = NULL;
    uint64_t cursor = set_scan(set, 0, add, &seen);
    set_add(&set, SLICE("word"));
    while (cursor)
        cursor = set_scan(set, cursor, add, &seen);
    assert_int_equal(set_size(seen), MEMBER_COUNT + 1);
    set_free(set);
    set_free(seen);
}

static void assert_is_member(void *set, struct slice member) {
    assert_true(set_contains(set, member));
}

static void assert_copies(struct set *set, const char *encoding) {
    struct value copy = value_copy(&(struct value){TYPE_SET, .set = set}, NULL);
    assert_string_equal(value_encoding(&copy), encoding);
    assert_int_equal(set_size(copy.set), set_size(set));
    set_each(copy.set, assert_is_member, set);
    value_free(&copy);
}

static void every_encoding_is_saved_and_loaded(void **state) {
    struct set *set = new_integers(), *small = NULL;
    assert_copies(set, "intset");
    set_add(&set, SLICE(""));
    assert_copies(set, "hashtable");
    set_add(&small, SLICE("a\0b"));
    assert_copies(small, "listpack");
    set_free(set);
    set_free(small);
}

static void a_saved_set_that_repeats_or_overflows_is_refused(void **state) {
    const struct slice damaged[] = {
        SLICE("\4\0\2\1a\1a"),
        SLICE("\4\1\2\5\0"),
        SLICE("\4\1\2\5\377\377\377\377\377\377\377\377\377\1"),
        SLICE("\4\2\1\1a"),
    };
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        struct decoder in = {damaged[i]};
        assert_null(value_load(&in).set);
        assert_true(in.failed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_of_integers_sees_each_once_with_cursors_that_fit_a_double),
        cmocka_unit_test(a_scan_misses_nothing_when_the_encoding_changes),
        cmocka_unit_test(every_encoding_is_saved_and_loaded),
        cmocka_unit_test(a_saved_set_that_repeats_or_overflows_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
