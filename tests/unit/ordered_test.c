#include "base/random.h"
#include "containers/ordered.h"
#include "tests/support/test.h"

#define ITEMS 2000

struct item {
    struct ordered_node node;
    int key;
    bool linked;
};

static struct item items[ITEMS];

static struct item *item_of(const struct ordered_node *node) {
    return ORDERED_ITEM(node, struct item, node);
}

static int compare(const void *key, const struct ordered_node *node) {
    return *(const int *)key - item_of(node)->key;
}

static void toggle(struct ordered *set, int key) {
    struct item *item = &items[key];
    item->key = key;
    if (item->linked)
        ordered_remove(set, &item->node);
    else
        ordered_insert(set, &item->node, &key, compare);
    item->linked = !item->linked;
}

static void assert_matches_items(const struct ordered *set) {
    const struct ordered_node *node = set->last, *above = NULL;
    size_t size = 0;
    for (int key = ITEMS - 1; key >= 0; key--) {
        if (items[key].linked) {
            assert_ptr_equal(node, &items[key].node);
            assert_ptr_equal(ordered_next(node), above);
            above = node;
            node = ordered_previous(node);
            size++;
        }
        assert_ptr_equal(ordered_seek(set, &key, compare), above);
        assert_ptr_equal(ordered_find(set, &key, compare), items[key].linked ? above : NULL);
    }
    assert_null(node);
    assert_ptr_equal(ordered_first(set), above);
    assert_int_equal(set->size, size);
}

static void it_stays_in_order_through_random_changes(void **state) {
    struct ordered set = {0};
    struct random random = {1};
    memset(items, 0, sizeof items);
    for (int round = 0; round < 60; round++) {
        for (int i = 0; i < round * 5; i++)
            toggle(&set, (int)random_below(&random, 1 + round * ITEMS / 60));
        assert_matches_items(&set);
    }
}

static void rising_keys_do_not_make_it_deep(void **state) {
    struct ordered set = {0};
    memset(items, 0, sizeof items);
    for (int key = 0; key < ITEMS; key++)
        toggle(&set, key);
    size_t total_depth = 0;
    for (int key = 0; key < ITEMS; key++)
        for (const struct ordered_node *node = &items[key].node; node; node = node->parent)
            total_depth++;
    assert_in_range(total_depth / ITEMS, 1, 30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_stays_in_order_through_random_changes),
        cmocka_unit_test(rising_keys_do_not_make_it_deep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
