// Loading a large key from its parts.
#include <unistd.h>

#include "base/number.h"
#include "engine/snapshot_parts.h"
#include "tests/support/test.h"
#include "types/zset.h"

#define MEMBERS 50000

// As on some ARM and POWER systems.
int getpagesize(void) {
    return 64 * KIB;
}

static void a_sorted_set_loads_where_pages_are_large(void **state) {
    struct value value = {TYPE_ZSET};
    char text[NUMBER_TEXT_MAX];
    for (int64_t i = 0; i < MEMBERS; i++)
        zset_put(&value.zset, number_format_integer(i, text), &(double){(double)i}, 0);
    struct buffer saved = {0};
    value_save(&value, &saved);
    value_free(&value);

    struct decoder in = {.rest = buffer_slice(&saved), .is_disposable = true};
    value = value_load(&in);
    assert_false(in.failed || in.rest.len);
    assert_int_equal(zset_size(value.zset), MEMBERS);
    value_free(&value);
    buffer_free(&saved);
}

// A slice may save nothing, and another thread may load the blocks after it first.
static void an_empty_part_may_come_after_its_key_is_whole(void **state) {
    struct part_store store = {PTHREAD_MUTEX_INITIALIZER};
    struct slice whole = {0};
    assert_true(part_store_add(&store, (struct snapshot_part){7, 2, SLICE("c"), true}, &whole));
    assert_true(part_store_add(&store, (struct snapshot_part){7, 0, SLICE("ab")}, &whole));
    assert_true(slice_equal(whole, SLICE("abc")));
    memory_free((char *)whole.data);
    assert_true(part_store_add(&store, (struct snapshot_part){7, 2, SLICE("")}, &whole));
    assert_true(part_store_free(&store));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sorted_set_loads_where_pages_are_large),
        cmocka_unit_test(an_empty_part_may_come_after_its_key_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
