#include "channels/prefix_tree.h"

#include "base/random.h"
#include "tests/support/test.h"

#define ITEMS 64
#define LONGEST 6

struct filed {
    struct prefix_item item;
    char bytes[LONGEST];
    struct slice prefix; // `data` is NULL while it is not in the tree
};

static struct slice random_text(struct random *random, char bytes[static LONGEST]) {
    for (size_t i = 0; i < LONGEST; i++)
        bytes[i] = (char)random_below(random, 3);
    return (struct slice){bytes, random_below(random, LONGEST + 1)};
}

static void it_finds_exactly_the_prefixes_of_a_name(void **state) {
    struct quota quota = {.limit = SIZE_MAX};
    struct prefix_tree tree = {0};
    struct filed all[ITEMS] = {0};
    struct random random = {1};
    for (size_t round = 0; round < 20000; round++) {
        struct filed *one = &all[random_below(&random, 1 + round % 4000 * ITEMS / 4000)];
        if (one->prefix.data)
            prefix_tree_remove(&tree, one->prefix, &one->item, &quota);
        one->prefix = one->prefix.data ? (struct slice){0} : random_text(&random, one->bytes);
        if (one->prefix.data)
            prefix_tree_add(&tree, one->prefix, &one->item, &quota);

        char bytes[LONGEST];
        struct slice name = random_text(&random, bytes);
        uint64_t expected = 0, found = 0;
        for (size_t i = 0; i < ITEMS; i++)
            if (all[i].prefix.data && slice_starts_with(name, all[i].prefix))
                expected |= UINT64_C(1) << i;
        const struct prefix_item *item;
        for (const struct prefix_node *node = NULL; (node = prefix_tree_next(&tree, node, name));)
            LIST_FOREACH (item, &node->items, siblings)
                found |= UINT64_C(1) << (CONTAINER_OF(item, struct filed, item) - all);
        assert_int_equal(found, expected);
    }
    for (size_t i = 0; i < ITEMS; i++)
        if (all[i].prefix.data)
            prefix_tree_remove(&tree, all[i].prefix, &all[i].item, &quota);
    assert_int_equal(quota_used(&quota), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_finds_exactly_the_prefixes_of_a_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
