#include "containers/intset_merge.h"

#include "tests/support/test.h"

#define UNIVERSE 6000

// The members that a test may use, in ascending order, and a set of them.
static int64_t universe[UNIVERSE];

struct pair {
    struct intset *set;
    bool model[UNIVERSE];
};

// Runs of gaps of every width, from the smallest integer to the largest.
static int make_universe(void **state) {
    struct random random = {1};
    universe[0] = INT64_MIN;
    for (size_t i = 1; i < UNIVERSE; i++) {
        unsigned bits = (unsigned[]){0, 7, 20, 52, 8, 24}[i / 1000];
        universe[i] = universe[i - 1] + 1 + (int64_t)random_below(&random, (uint64_t)1 << bits);
    }
    for (size_t i = 0; i < 300; i++)
        universe[UNIVERSE - 1 - i] = INT64_MAX - (int64_t)i;
    return 0;
}

static void assert_agrees(const struct pair *pair, size_t from) {
    struct intset_reader reader;
    intset_reader_start(&reader, pair->set, universe[from]);
    size_t size = 0;
    int64_t value = 0;
    for (size_t i = 0; i < UNIVERSE; i++) {
        assert_int_equal(intset_contains(pair->set, universe[i]), pair->model[i]);
        size += pair->model[i];
        if (pair->model[i] && i >= from) {
            assert_true(intset_reader_next(&reader, &value));
            assert_int_equal(value, universe[i]);
        }
    }
    assert_false(intset_reader_next(&reader, &value));
    assert_int_equal(intset_size(pair->set), size);
}

static void change(struct pair *pair, size_t index, bool present) {
    bool changed = (present ? intset_add : intset_remove)(&pair->set, universe[index]);
    assert_int_equal(changed, pair->model[index] != present);
    pair->model[index] = present;
}

static void random_changes_agree_with_a_model(void **state) {
    struct random random = {2};
    struct pair pair = {0};
    for (int round = 0; round < 150; round++) {
        size_t first = random_below(&random, UNIVERSE), count = 1 + random_below(&random, UNIVERSE);
        size_t stride = (size_t[]){1, UNIVERSE - 1, 1777}[random_below(&random, 3)];
        double share = (double[]){0, 0, 0.5, 1}[random_below(&random, 4)];
        for (size_t i = 0; i < count; i++)
            change(&pair, (first + i * stride) % UNIVERSE, random_fraction(&random) < share);
        assert_agrees(&pair, random_below(&random, UNIVERSE));
    }
    for (size_t i = 0; i < UNIVERSE; i++)
        change(&pair, i, false);
    assert_null(pair.set);
}

static void fill(struct pair *pair, struct random *random) {
    double share = (double[]){0, 0.001, 0.02, 0.5, 1}[random_below(random, 5)];
    for (size_t i = 0; i < UNIVERSE; i++)
        if (random_fraction(random) < share)
            change(pair, i, true);
}

static void merges_agree_with_a_model_whatever_the_sizes(void **state) {
    struct random random = {3};
    for (int round = 0; round < 80; round++) {
        struct pair a = {0}, b = {0};
        fill(&a, &random);
        fill(&b, &random);
        const enum merge_rule rules[] = {MERGE_INTERSECTION, MERGE_UNION, MERGE_DIFFERENCE};
        for (size_t r = 0; r < COUNT_OF(rules); r++) {
            struct pair result = {intset_copy(a.set)};
            intset_merge(&result.set, b.set, rules[r]);
            for (size_t i = 0; i < UNIVERSE; i++) {
                bool x = a.model[i], y = b.model[i];
                result.model[i] = (bool[]){x && y, x || y, x && !y}[r];
            }
            assert_agrees(&result, 0);
            for (size_t i = UNIVERSE; i > UNIVERSE - 1000; i--)
                change(&result, i - 1, false);
            intset_free(result.set);
        }
        intset_free(a.set);
        intset_free(b.set);
    }
}

static void random_members_are_equally_likely(void **state) {
    struct random random = {4};
    struct intset *set = NULL;
    unsigned picks[700] = {0};
    for (size_t i = 0; i < COUNT_OF(picks); i++)
        intset_add(&set, (int64_t)i);
    for (size_t i = 0; i < COUNT_OF(picks) * 1000; i++)
        picks[intset_random(set, &random)]++;
    for (size_t i = 0; i < COUNT_OF(picks); i++)
        assert_in_range(picks[i], 850, 1150);
    intset_free(set);
}

static void close_members_take_under_three_bytes_and_scattered_ones_under_ten(void **state) {
    struct random random = {5};
    struct intset *close = NULL, *scattered = NULL;
    for (int i = 0; i < 50000; i++) {
        intset_add(&close, (int64_t)random_below(&random, 500000));
        intset_add(&scattered, (int64_t)random_next(&random));
    }
    assert_true(intset_allocated(close) < 3 * intset_size(close));
    assert_true(intset_allocated(scattered) < 10 * intset_size(scattered));
    intset_free(close);
    intset_free(scattered);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_agree_with_a_model),
        cmocka_unit_test(merges_agree_with_a_model_whatever_the_sizes),
        cmocka_unit_test(random_members_are_equally_likely),
        cmocka_unit_test(close_members_take_under_three_bytes_and_scattered_ones_under_ten),
    };
    return cmocka_run_group_tests(tests, make_universe, NULL);
}
