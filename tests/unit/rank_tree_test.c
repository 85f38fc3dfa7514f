#include "tests/support/test.h"

#include "base/arena.h"
#include "base/random.h"
#include "containers/rank_tree.h"

#define MOST 6000

// The model is a sorted array of the same items.
struct trial {
    struct rank_tree tree;
    struct ranked *items[MOST];
    size_t count;
    struct arena arena;
    struct random random;
    uint64_t score_range;
};

static int compare(const struct ranked *a, const struct ranked *b) {
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    return slice_compare(ranked_name(a), ranked_name(b));
}

static size_t model_below(const struct trial *trial, const struct ranked *item) {
    size_t low = 0, high = trial->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare(trial->items[middle], item) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Names that share prefixes of many lengths, differ late, hold NUL, or are a prefix of others.
static struct slice random_name(struct trial *trial) {
    static const struct slice stems[] = {SLICE_INIT(""), SLICE_INIT("player:000000"),
                                         SLICE_INIT("player:000000"), SLICE_INIT("player:\xff")};
    static const char letters[] = {'\0', '0', '1', '\xff'};
    struct slice stem = stems[random_below(&trial->random, COUNT_OF(stems))];
    size_t len = stem.len + random_below(&trial->random, 14);
    char *name = arena_alloc(&trial->arena, len);
    for (char *at = slice_copy_to(name, stem); at < name + len; at++)
        *at = letters[random_below(&trial->random, sizeof letters)];
    return (struct slice){name, len};
}

static struct ranked *random_item(struct trial *trial) {
    struct slice name = random_name(trial);
    double score = (double)random_below(&trial->random, trial->score_range);
    return ranked_init(arena_alloc(&trial->arena, ranked_size(name)), score, name);
}

static void add_one(struct trial *trial) {
    struct ranked *item;
    size_t rank;
    do {
        item = random_item(trial);
        rank = model_below(trial, item);
    } while (rank < trial->count && compare(trial->items[rank], item) == 0);
    struct rank_place place = {item->score, ranked_name(item), .is_new = true};
    rank_tree_prefetch(&trial->tree, &place, 1);
    assert_int_equal(rank_tree_count_below(&trial->tree, item->score, ranked_name(item), true),
                     rank);
    rank_tree_insert(&trial->tree, item);
    memmove(trial->items + rank + 1, trial->items + rank, (trial->count++ - rank) * sizeof item);
    trial->items[rank] = item;
}

static void remove_some(struct trial *trial, size_t most) {
    size_t rank = random_below(&trial->random, trial->count);
    size_t count = 1 + random_below(&trial->random, MIN(most, trial->count - rank));
    if (count == 1)
        rank_tree_remove(&trial->tree, trial->items[rank]);
    else
        rank_tree_remove_ranks(&trial->tree, rank, count);
    trial->count -= count;
    memmove(trial->items + rank, trial->items + rank + count,
            (trial->count - rank) * sizeof trial->items[0]);
}

static void check(const struct trial *trial) {
    static struct ranked *read[MOST];
    const struct rank_tree *tree = &trial->tree;
    assert_int_equal(tree->size, trial->count);
    rank_tree_read(tree, 0, trial->count, read);
    for (size_t i = 0; i < trial->count; i++) {
        const struct ranked *item = trial->items[i];
        assert_ptr_equal(read[i], item);
        assert_int_equal(rank_tree_rank(tree, item), i);
        assert_int_equal(rank_tree_count_below(tree, item->score, ranked_name(item), i % 2),
                         i + i % 2);
    }
}

static void it_agrees_with_a_sorted_array_as_it_grows_and_shrinks(void **state) {
    static const uint64_t score_ranges[] = {1, 40, 1000000};
    static struct trial trial;
    for (size_t i = 0; i < 2 * COUNT_OF(score_ranges); i++) {
        trial = (struct trial){.random = {i}, .score_range = score_ranges[i / 2]};
        for (size_t step = 0; trial.count < MOST; step++) {
            if (trial.count && step % 4 == 0)
                remove_some(&trial, 1);
            else
                add_one(&trial);
            if (step % 1500 == 0)
                check(&trial);
        }
        assert_int_equal(trial.tree.height, 2);
        for (size_t step = 0; trial.count; step++) {
            remove_some(&trial, i % 2 ? 200 : 1);
            if (step % (i % 2 ? 10 : 700) == 0)
                check(&trial);
        }
        assert_null(trial.tree.root);
        assert_int_equal(trial.tree.allocated, 0);
        arena_free(&trial.arena);
    }
}

static void a_tree_that_is_built_at_once_can_be_changed(void **state) {
    static const size_t sizes[] = {0, 1, 60, 61, 121, 1680, 1681, 5000};
    static struct trial trial;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        trial = (struct trial){.random = {i}, .score_range = 500};
        while (trial.count < sizes[i])
            add_one(&trial);
        rank_tree_clear(&trial.tree, NULL);
        rank_tree_build(&trial.tree, trial.items, trial.count);
        check(&trial);
        for (size_t step = 0; step < 500; step++) {
            add_one(&trial);
            add_one(&trial);
            remove_some(&trial, 2);
        }
        check(&trial);
        rank_tree_clear(&trial.tree, NULL);
        arena_free(&trial.arena);
    }
}

static void nodes_stay_well_filled_in_any_order_of_insertion(void **state) {
    enum { COUNT = 30000 };
    for (int direction = -1; direction <= 1; direction++) {
        static struct trial trial;
        trial = (struct trial){.score_range = 1000000};
        for (int i = 0; i < COUNT; i++) {
            struct ranked *item = random_item(&trial);
            item->score = direction ? direction * i : item->score + (double)i / COUNT;
            rank_tree_insert(&trial.tree, item);
        }
        assert_in_range(trial.tree.allocated, 8 * COUNT, 12 * COUNT);
        rank_tree_clear(&trial.tree, NULL);
        arena_free(&trial.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_a_sorted_array_as_it_grows_and_shrinks),
        cmocka_unit_test(a_tree_that_is_built_at_once_can_be_changed),
        cmocka_unit_test(nodes_stay_well_filled_in_any_order_of_insertion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
