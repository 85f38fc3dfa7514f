#include "containers/pack.h"

#include "base/memory.h"
#include "base/random.h"
#include "tests/support/test.h"

#define MAX_ITEMS 40

static char noise[20000];

static struct slice random_item(struct random *random) {
    static const size_t lengths[] = {0, 1, 2, 9, 127, 128, 129, 16383, 16384};
    return (struct slice){noise + random_below(random, 4),
                          lengths[random_below(random, COUNT_OF(lengths))]};
}

static void assert_holds(const struct pack *pack, const struct slice *model, size_t count) {
    assert_int_equal(pack_count(pack), count);
    if (!pack)
        return;
    size_t at = 0;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(pack_seek(pack, i), at);
        size_t first_equal = 0;
        while (!slice_equal(model[first_equal], model[i]))
            first_equal++;
        assert_int_equal(pack_find(pack, model[i], 1), pack_seek(pack, first_equal));
        assert_slice_equal(pack_next(pack, &at), model[i]);
    }
    assert_int_equal(at, pack_end(pack));
    while (count)
        assert_slice_equal(pack_previous(pack, &at), model[--count]);
    assert_int_equal(at, 0);
}

static void random_splices_agree_with_an_array(void **state) {
    struct random random = {1};
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)random_next(&random);
    struct pack *pack = NULL;
    struct slice model[MAX_ITEMS];
    size_t count = 0;
    for (int round = 0; round < 2000; round++) {
        size_t index = random_below(&random, count + 1);
        size_t removed = random_below(&random, MIN(count - index, 3) + 1);
        size_t added = random_below(&random, MIN(MAX_ITEMS - count, 3) + 1);
        memmove(model + index + added, model + index + removed,
                (count - index - removed) * sizeof *model);
        for (size_t i = 0; i < added; i++)
            model[index + i] = random_item(&random);
        pack_splice(&pack, pack_seek(pack, index), removed, model + index, added);
        count += added - removed;
        assert_holds(pack, model, count);
    }
    memory_free(pack);
}

static void a_search_with_a_stride_passes_over_values(void **state) {
    struct pack *pack = NULL;
    assert_int_equal(pack_find(pack, SLICE("a"), 2), 0);
    pack_splice(&pack, 0, 0, SLICE_LIST(SLICE("a"), SLICE("b"), SLICE("b"), SLICE("c")));
    assert_int_equal(pack_find(pack, SLICE("b"), 2), pack_seek(pack, 2));
    assert_int_equal(pack_find(pack, SLICE("c"), 2), pack_end(pack));
    memory_free(pack);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_splices_agree_with_an_array),
        cmocka_unit_test(a_search_with_a_stride_passes_over_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
