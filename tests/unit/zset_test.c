#include "tests/support/test.h"

#include <math.h>

#include "base/random.h"
#include "types/zset.h"

#define NAMES 600

// The model is a score for each possible member, NaN if it is absent.
struct trial {
    struct value value;
    struct slice names[NAMES];
    double scores[NAMES];
    size_t name_count;
    struct random random;
};

static double random_score(struct random *random) {
    static const double edges[] = {0,       -0.0,   127,    128,     -128,     -129,      0x1p53,
                                   -0x1p55, 0x1p55, 0x1p62, -0x1p63, INFINITY, -INFINITY, 5e-324};
    switch (random_below(random, 4)) {
    case 0:
        return edges[random_below(random, COUNT_OF(edges))];
    case 1:
        return random_fraction(random) - 0.5;
    case 2:
        return (double)((int64_t)random_next(random) >> random_below(random, 64));
    default:
        return (double)random_below(random, 5);
    }
}

static size_t model_entries(const struct trial *trial, struct zset_entry *entries) {
    size_t count = 0;
    for (size_t i = 0; i < trial->name_count; i++)
        if (!isnan(trial->scores[i]))
            entries[count++] = (struct zset_entry){trial->names[i], trial->scores[i]};
    zset_sort(entries, count);
    return count;
}

static void check(struct trial *trial, const struct zset *zset) {
    struct zset_entry entries[NAMES];
    size_t count = model_entries(trial, entries);
    assert_int_equal(zset_size(zset), count);
    bool descending = random_below(&trial->random, 2);
    struct zset_reader reader;
    zset_reader_start(&reader, zset, 0, count, descending);
    double bound = random_score(&trial->random);
    size_t below = 0, up_to = 0;
    for (size_t i = 0; i < count; i++) {
        size_t rank, expected = descending ? count - 1 - i : i;
        double score;
        assert_int_equal(zset_entry_compare(zset_reader_next(&reader), &entries[expected]), 0);
        assert_true(zset_rank(zset, entries[i].member, &rank, &score));
        assert_true(rank == i && score == entries[i].score && (score != 0 || !signbit(score)));
        below += score < bound;
        up_to += score <= bound;
    }
    assert_null(zset_reader_next(&reader));
    assert_int_equal(zset_count_below_score(zset, bound, false), below);
    assert_int_equal(zset_count_below_score(zset, bound, true), up_to);
}

static void remove_random_ranks(struct trial *trial) {
    struct zset_entry entries[NAMES];
    size_t size = model_entries(trial, entries);
    size_t first = random_below(&trial->random, size);
    size_t count = random_below(&trial->random, size - first + 1);
    zset_remove_ranks(&trial->value.zset, first, count);
    for (size_t i = 0; i < trial->name_count; i++)
        for (size_t rank = first; rank < first + count; rank++)
            if (entries[rank].member.data == trial->names[i].data)
                trial->scores[i] = NAN;
}

static void change(struct trial *trial) {
    size_t i = random_below(&trial->random, trial->name_count);
    double score = random_score(&trial->random);
    if (random_below(&trial->random, 500) == 0) {
        remove_random_ranks(trial);
    } else if (random_below(&trial->random, 4) == 0) {
        assert_int_equal(zset_remove(&trial->value.zset, trial->names[i]),
                         !isnan(trial->scores[i]));
        trial->scores[i] = NAN;
    } else {
        enum zset_outcome changed = isnan(trial->scores[i]) ? ZSET_ADDED : ZSET_MOVED;
        assert_int_equal(zset_put(&trial->value.zset, trial->names[i], &score, 0),
                         score == trial->scores[i] ? ZSET_UNCHANGED : changed);
        trial->scores[i] = score;
    }
}

static void both_encodings_and_their_saved_form_agree_with_a_model(void **state) {
    static const size_t name_counts[] = {2, 20, 128, 180, NAMES};
    for (size_t round = 0; round < COUNT_OF(name_counts); round++) {
        struct arena arena = {0};
        struct trial trial = {{TYPE_ZSET}, .name_count = name_counts[round], .random = {round}};
        for (size_t i = 0; i < trial.name_count; i++) {
            trial.names[i] = arena_printf(&arena, "%.0zu", i); // the first is empty
            trial.scores[i] = NAN;
        }
        for (size_t step = 0; step < 6000; step++) {
            change(&trial);
            if (step % 100 || !trial.value.zset)
                continue;
            check(&trial, trial.value.zset);
            struct value copy = value_copy(&trial.value, &arena);
            struct buffer saved = {0};
            value_save(&copy, &saved);
            value_free(&copy);
            copy = value_load(&(struct decoder){buffer_slice(&saved)});
            buffer_free(&saved);
            check(&trial, copy.zset);
            assert_string_equal(value_encoding(&copy),
                                zset_size(copy.zset) <= 128 ? "listpack" : "btree");
            value_free(&copy);
        }
        value_free(&trial.value);
        arena_free(&arena);
    }
}

static bool loads(struct slice saved) {
    struct decoder in = {.rest = saved};
    struct value value = value_load(&in);
    value_free(&value);
    return !in.failed;
}

static void a_saved_set_that_breaks_a_rule_is_refused(void **state) {
    assert_true(loads(SLICE("\5\2\1a\4\1b\10")));
    assert_false(loads(SLICE("\5\2\1a\10\1b\4")));               // out of order
    assert_false(loads(SLICE("\5\2\1a\4\1a\10")));               // repeated
    assert_false(loads(SLICE("\5\2\1a\4\1b")));                  // cut short
    assert_false(loads(SLICE("\5\1\1a\2\0\0\0\0\0\0\370\177"))); // NaN
    assert_false(loads(SLICE("\5\0")));

    struct arena arena = {0};
    struct zset_entry entries[200];
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        entries[i] = (struct zset_entry){arena_integer(&arena, (int64_t)i % 199), (double)i};
    assert_null(zset_from_sorted(entries, COUNT_OF(entries)));
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_encodings_and_their_saved_form_agree_with_a_model),
        cmocka_unit_test(a_saved_set_that_breaks_a_rule_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
