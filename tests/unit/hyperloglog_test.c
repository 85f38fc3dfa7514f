#include <math.h>

#include "base/number.h"
#include "tests/support/test.h"
#include "types/hyperloglog.h"

#define STANDARD_ERROR (1.04 / 128)

// The relative error of a sketch of `size` consecutive numbers from `first`.
static double error_of(int64_t first, int64_t size) {
    struct hll_union all = {0};
    for (int64_t member = first; member < first + size; member++) {
        char text[NUMBER_TEXT_MAX];
        struct hll_update update = hll_update_of(number_format_integer(member, text));
        all.registers[update.index] = MAX(all.registers[update.index], update.rank);
    }
    struct buffer sketch = {0};
    int64_t count;
    hll_union_save(&all, &sketch);
    assert_in_range(sketch.len, HLL_HEADER_LEN, HLL_DENSE_LEN);
    assert_true(hll_count(buffer_slice(&sketch), &count));
    buffer_free(&sketch);
    return (double)(count - size) / (double)size;
}

// HLL_TRIALS=100 runs that many at every size, and takes some minutes.
static void the_error_is_within_the_standard_from_ten_to_ten_million_members(void **state) {
    const char *asked = getenv("HLL_TRIALS");
    int64_t first = 0;
    for (int64_t size = 10; size <= 10000000; size *= 10) {
        int64_t trials = asked ? strtol(asked, NULL, 10) : MIN(10000000 / size, 200);
        double sum = 0, squares = 0, n = (double)trials;
        for (int64_t trial = 0; trial < trials; trial++, first += size) {
            double error = error_of(first, size);
            sum += error;
            squares += error * error;
        }
        print_message("%8ld members, %3ld trials: bias %+.3f%%, RMS error %.3f%%\n", (long)size,
                      (long)trials, 100 * sum / n, 100 * sqrt(squares / n));
        // Each may stray by three of its own standard deviations. Rounding adds to the bias.
        assert_true(sqrt(squares / n) < STANDARD_ERROR * (1 + 3 / sqrt(2 * n)));
        assert_true(fabs(sum / n) < 3 * STANDARD_ERROR / sqrt(n) + 0.5 / (double)size);
    }
}

static void a_rank_too_high_for_a_sparse_sketch_makes_it_dense(void **state) {
    struct hll_update updates[] = {{0, 3}, {HLL_REGISTERS - 1, 33}};
    struct buffer sketch = {0};
    assert_true(hll_sparse_add(hll_empty(), updates, COUNT_OF(updates), &sketch));
    assert_true(hll_is_dense(buffer_slice(&sketch)));
    assert_true(hll_dense_has(buffer_slice(&sketch), updates[0]));
    assert_true(hll_dense_has(buffer_slice(&sketch), updates[1]));
    assert_false(hll_dense_has(buffer_slice(&sketch), (struct hll_update){HLL_REGISTERS - 1, 34}));
    buffer_free(&sketch);
}

static void a_full_sketch_has_the_largest_count(void **state) {
    struct hll_union all = {0};
    memset(all.registers, 51, sizeof all.registers);
    assert_int_equal(hll_union_count(&all), INT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_error_is_within_the_standard_from_ten_to_ten_million_members),
        cmocka_unit_test(a_rank_too_high_for_a_sparse_sketch_makes_it_dense),
        cmocka_unit_test(a_full_sketch_has_the_largest_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
