#include "containers/table.h"

#include "base/digest.h"
#include "base/memory.h"
#include "tests/support/test.h"

#define ITEM_COUNT 20000

struct item {
    uint64_t key;
    bool present;
    unsigned visits;
};

struct fixture {
    struct table table;
    struct random random;
    struct item items[ITEM_COUNT];
};

static struct slice key_of(const void *item) {
    return (struct slice){item, sizeof(uint64_t)};
}

static uint64_t hash_of(const struct item *item) {
    return digest_keyed(key_of(item));
}

static int setup(void **state) {
    struct fixture *f = *state = memory_alloc_zeroed(sizeof *f);
    table_init(&f->table, key_of);
    for (size_t i = 0; i < ITEM_COUNT; i++)
        f->items[i].key = i;
    return 0;
}

static int teardown(void **state) {
    table_free(&((struct fixture *)*state)->table, NULL);
    memory_free(*state);
    return 0;
}

static void set_present(struct fixture *f, struct item *item, bool present) {
    assert_ptr_equal(table_find(&f->table, key_of(item), hash_of(item)),
                     item->present ? item : NULL);
    if (present && !item->present)
        table_insert(&f->table, item, hash_of(item));
    if (!present && item->present)
        table_remove(&f->table, item, hash_of(item));
    item->present = present;
}

static void fill(struct fixture *f, size_t first, size_t end, bool present) {
    for (size_t i = first; i < end; i++)
        set_present(f, &f->items[i], present);
}

static void count_visit(void *context, void *item) {
    ((struct item *)item)->visits++;
}

static void assert_walks_visit_each_once(struct fixture *f) {
    uint64_t cursor = 0;
    do
        cursor = table_scan(&f->table, cursor, count_visit, NULL);
    while (cursor);
    struct table_iterator iterator = {&f->table};
    for (struct item *item; (item = table_next(&iterator));)
        item->visits += 100;
    size_t size = 0;
    for (struct item *item = f->items; item < f->items + ITEM_COUNT; item++) {
        assert_int_equal(item->visits, item->present ? 101 : 0);
        item->visits = 0;
        size += item->present;
    }
    assert_int_equal(table_size(&f->table), size);
}

static void random_changes_agree_with_a_model(void **state) {
    struct fixture *f = *state;
    for (size_t range = 5; range <= ITEM_COUNT; range *= 2) {
        for (unsigned phase = 0; phase < 4; phase++) {
            double share = (double[]){0.95, 0.6, 0.1, 0}[phase];
            for (size_t i = 0; i < range * 5; i++) {
                struct item *item = &f->items[random_below(&f->random, range)];
                set_present(f, item, random_fraction(&f->random) < share);
                if (i % range == 0 || (f->table.next.count && i % 32 == 0))
                    assert_walks_visit_each_once(f);
            }
        }
    }
}

static void a_scan_misses_nothing_while_the_table_grows_and_shrinks(void **state) {
    struct fixture *f = *state;
    fill(f, 0, 1000, true);
    uint64_t cursor = 0;
    size_t round = 0;
    do {
        cursor = table_scan(&f->table, cursor, count_visit, NULL);
        size_t first = 1000 + round % 100 * 150;
        fill(f, first, first + 150, round++ / 100 % 2 == 0);
    } while (cursor);
    assert_true(round > 200);
    for (size_t i = 0; i < 1000; i++)
        assert_true(f->items[i].visits >= 1);
}

static void count_item(void *count, void *item) {
    ++*(size_t *)count;
}

// The most items that one step of a scan visits, which is the most that share a home.
static size_t largest_step(const struct table *table) {
    size_t largest = 0;
    uint64_t cursor = 0;
    do {
        size_t count = 0;
        cursor = table_scan(table, cursor, count_item, &count);
        largest = MAX(largest, count);
    } while (cursor);
    return largest;
}

static void deleting_in_scan_order_keeps_the_rest_reachable(void **state) {
    struct fixture *f = *state;
    fill(f, 0, ITEM_COUNT, true);
    uint64_t cursor = 0;
    do {
        for (int i = 0; i < 10 && (cursor = table_scan(&f->table, cursor, count_visit, NULL));)
            i++;
        for (struct item *item = f->items; item < f->items + ITEM_COUNT; item++) {
            if (item->visits)
                set_present(f, item, false);
            item->visits = 0;
        }
        assert_walks_visit_each_once(f);
        assert_true(largest_step(&f->table) < 250);
    } while (cursor);
    assert_int_equal(table_allocated(&f->table), 0);
}

static void insert_item(void *table, void *item) {
    table_insert(table, item, hash_of(item));
}

static void copying_in_scan_order_crowds_nothing(void **state) {
    struct fixture *f = *state;
    fill(f, 0, ITEM_COUNT, true);
    struct table copy;
    table_init(&copy, key_of);
    for (uint64_t cursor = 0; table_size(&copy) < 1000;)
        cursor = table_scan(&f->table, cursor, insert_item, &copy);
    assert_true(largest_step(&copy) < 40);
    table_free(&copy, NULL);
}

static void a_table_shrinks_as_it_empties(void **state) {
    struct fixture *f = *state;
    fill(f, 0, ITEM_COUNT, true);
    fill(f, 100, ITEM_COUNT, false);
    assert_true(table_allocated(&f->table) < 100 * 40);
}

static void an_item_costs_at_most_thirteen_bytes_once_settled(void **state) {
    struct fixture *f = *state;
    for (size_t size = 100; size <= ITEM_COUNT; size += 100) {
        fill(f, size - 100, size, true);
        assert_false(table_rehash(&f->table, SIZE_MAX));
        assert_true(table_allocated(&f->table) <= size * 13);
    }
}

static void reserved_room_is_enough(void **state) {
    struct fixture *f = *state;
    fill(f, 0, 100, true);
    table_reserve(&f->table, ITEM_COUNT);
    size_t allocated = table_allocated(&f->table);
    fill(f, 0, ITEM_COUNT, true);
    assert_int_equal(table_allocated(&f->table), allocated);
}

static void a_replaced_item_is_never_read(void **state) {
    struct fixture *f = *state;
    fill(f, 1, 1000, true);
    struct item *old = memory_alloc_zeroed(sizeof *old);
    table_insert(&f->table, old, hash_of(old));
    memory_free(old);
    table_replace(&f->table, old, f->items, hash_of(f->items));
    f->items[0].present = true;
    assert_walks_visit_each_once(f);
}

static void random_items_are_equally_likely(void **state) {
    struct fixture *f = *state;
    assert_null(table_random(&f->table, &f->random));
    size_t size = 0;
    while (!f->table.next.count)
        set_present(f, &f->items[size++], true);
    for (size_t i = 0; i < size * 1000; i++)
        count_visit(NULL, table_random(&f->table, &f->random));
    for (size_t i = 0; i < size; i++)
        assert_in_range(f->items[i].visits, 800, 1200);
}

#define TABLE_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TABLE_TEST(random_changes_agree_with_a_model),
        TABLE_TEST(a_scan_misses_nothing_while_the_table_grows_and_shrinks),
        TABLE_TEST(deleting_in_scan_order_keeps_the_rest_reachable),
        TABLE_TEST(an_item_costs_at_most_thirteen_bytes_once_settled),
        TABLE_TEST(copying_in_scan_order_crowds_nothing),
        TABLE_TEST(a_table_shrinks_as_it_empties),
        TABLE_TEST(reserved_room_is_enough),
        TABLE_TEST(a_replaced_item_is_never_read),
        TABLE_TEST(random_items_are_equally_likely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
