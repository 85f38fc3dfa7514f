#include "base/memory.h"
#include "base/random.h"
#include "containers/deque.h"
#include "tests/support/test.h"

#define MODEL_MAX 4000

// Items are runs of one text, so the model needs no memory of its own for them.
struct trial {
    struct random random;
    char text[20000];
    size_t longest;
    struct deque *deque;
    struct slice model[MODEL_MAX];
    size_t size;
};

static struct slice random_item(struct trial *trial) {
    struct random *random = &trial->random;
    size_t len = random_below(random, 8) ? 3 * random_below(random, 4)
                                         : random_below(random, trial->longest);
    return (struct slice){trial->text + random_below(random, 3), len};
}

static void model_insert(struct trial *trial, size_t index, struct slice item) {
    struct slice *at = &trial->model[index];
    memmove(at + 1, at, (trial->size++ - index) * sizeof *at);
    *at = item;
}

static void model_remove(struct trial *trial, size_t index, size_t count) {
    struct slice *at = &trial->model[index];
    trial->size -= count;
    memmove(at, at + count, (trial->size - index) * sizeof *at);
}

static void remove_equal(struct trial *trial, enum deque_end end, struct slice item, size_t limit) {
    size_t removed = 0;
    for (size_t passed = 0; passed < trial->size && removed < limit;) {
        size_t index = end == DEQUE_FRONT ? passed : trial->size - 1 - passed;
        if (slice_equal(trial->model[index], item)) {
            model_remove(trial, index, 1);
            removed++;
        } else {
            passed++;
        }
    }
    assert_int_equal(deque_remove_equal(&trial->deque, end, item, limit), removed);
}

static void change_at_random(struct trial *trial, bool growing) {
    struct random *random = &trial->random;
    enum deque_end end = random_below(random, 2);
    struct slice item = random_item(trial);
    size_t index = random_below(random, trial->size), choice = random_below(random, 100);
    size_t count = 1 + random_below(random, growing || choice % 8 ? 2 : 600);
    if (trial->size == 0 || (choice < (growing ? 55 : 10) && trial->size < MODEL_MAX)) {
        deque_push(&trial->deque, end, item);
        model_insert(trial, end == DEQUE_FRONT ? 0 : trial->size, item);
    } else if (choice < (growing ? 75 : 20) && trial->size < MODEL_MAX) {
        deque_insert(&trial->deque, index + end, item);
        model_insert(trial, index + end, item);
    } else if (choice < (growing ? 88 : 40)) {
        deque_replace(&trial->deque, index, item);
        trial->model[index] = item;
    } else if (choice < (growing ? 92 : 70)) {
        remove_equal(trial, end, trial->model[index], count);
    } else {
        count = MIN(count, trial->size);
        deque_drop(&trial->deque, end, count);
        model_remove(trial, end == DEQUE_FRONT ? 0 : trial->size - count, count);
    }
}

static void check_run(struct trial *trial, size_t most) {
    assert_int_equal(deque_size(trial->deque), trial->size);
    if (trial->size == 0) {
        assert_null(trial->deque);
        return;
    }
    enum deque_end from = random_below(&trial->random, 2);
    size_t skipped = most < trial->size ? random_below(&trial->random, trial->size) : 0;
    struct deque_reader reader = deque_reader_at(trial->deque, from, skipped);
    for (size_t i = skipped; i < MIN(trial->size, skipped + most); i++)
        assert_slice_equal(deque_read(&reader),
                           trial->model[from == DEQUE_FRONT ? i : trial->size - 1 - i]);
}

static void random_changes_match_an_array(void **state) {
    static const size_t longest[] = {20, 300, 3000, 19000};
    static struct trial trial;
    for (size_t seed = 0; seed < 3 * COUNT_OF(longest); seed++) {
        trial = (struct trial){.random = {seed}, .longest = longest[seed % COUNT_OF(longest)]};
        for (size_t i = 0; i < sizeof trial.text; i++)
            trial.text[i] = (char)random_next(&trial.random);
        for (size_t step = 0; step < 12000; step++) {
            change_at_random(&trial, step % 6000 < 5000);
            if (step % 700 == 0 && trial.deque) {
                struct deque *original = trial.deque;
                trial.deque = deque_copy(original);
                deque_free(original);
            }
            check_run(&trial, step % 200 ? 3 : MODEL_MAX);
        }
        deque_free(trial.deque);
    }
}

static void a_queue_keeps_its_order_and_its_size(void **state) {
    struct deque *deque = NULL;
    for (uint64_t i = 0; i < 200000; i++) {
        deque_push(&deque, DEQUE_FRONT, (struct slice){(char *)&i, sizeof i});
        if (i < 2000)
            continue;
        uint64_t oldest = i - 2000;
        assert_memory_equal(deque_at(deque, DEQUE_BACK, 0).data, &oldest, sizeof oldest);
        deque_drop(&deque, DEQUE_BACK, 1);
    }
    assert_in_range(deque_allocated(deque), 20000, 32000);
    deque_free(deque);
}

static void a_million_items_of_16_bytes_take_under_19_each(void **state) {
    struct deque *deque = NULL;
    size_t before = memory_used();
    for (size_t i = 0; i < 1000000; i++)
        deque_push(&deque, i % 2, SLICE("0123456789abcdef"));
    assert_in_range(memory_used() - before, 16000000, 19000000);
    assert_in_range(deque_allocated(deque), 16000000, 19000000);

    deque_drop(&deque, DEQUE_FRONT, 999998);
    assert_true(deque_is_one_block(deque));
    assert_in_range(memory_used() - before, 32, 100);
    deque_free(deque);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_match_an_array),
        cmocka_unit_test(a_queue_keeps_its_order_and_its_size),
        cmocka_unit_test(a_million_items_of_16_bytes_take_under_19_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
