// The index of deadlines, against a table in which it is known what expires when.
#include "keyspace/deadlines.h"

#include "base/digest.h"
#include "tests/support/test.h"

#define ITEMS 40000

struct item {
    uint32_t number;
    bool present;
    int64_t deadline;
};

struct world {
    struct table table;
    struct deadlines deadlines;
    struct item items[ITEMS];
    struct item *soonest;
    size_t visits;
};

static struct slice key_of(const void *item) {
    return (struct slice){item, sizeof(uint32_t)};
}

static struct world *world_new(void) {
    struct world *world = calloc(1, sizeof *world);
    assert_non_null(world);
    table_init(&world->table, key_of);
    world->deadlines.earliest = NO_DEADLINE;
    return world;
}

static void world_free(struct world *world) {
    table_free(&world->table, NULL);
    deadlines_free(&world->deadlines);
    free(world);
}

static void put(struct world *world, uint32_t number, int64_t deadline) {
    struct item *item = &world->items[number];
    bool present = item->present;
    *item = (struct item){number, true, deadline};
    if (!present)
        table_insert(&world->table, item, digest_keyed(key_of(item)));
    if (deadline != NO_DEADLINE)
        deadlines_add(&world->deadlines, &world->table, digest_keyed(key_of(item)), deadline);
}

static void take_out(struct world *world, struct item *item) {
    if (item->present)
        table_remove(&world->table, item, digest_keyed(key_of(item)));
    item->present = false;
}

static int64_t visit(void *context, void *visited) {
    struct world *world = context;
    struct item *item = visited;
    world->visits++;
    if (!world->soonest || item->deadline < world->soonest->deadline)
        world->soonest = item;
    return item->deadline;
}

static int64_t pop_soonest(struct world *world) {
    for (int64_t earliest; (earliest = world->deadlines.earliest) != NO_DEADLINE;) {
        world->soonest = NULL;
        deadlines_scan_earliest(&world->deadlines, &world->table, visit, world);
        if (world->soonest && world->soonest->deadline == earliest) {
            take_out(world, world->soonest);
            return earliest;
        }
    }
    return NO_DEADLINE;
}

static void the_soonest_is_found_while_the_table_grows_and_shrinks(void **state) {
    struct world *world = world_new();
    struct random dice = {1};
    for (size_t round = 0; round < 200; round++) {
        uint64_t puts_in_ten = round / 25 % 2 ? 0 : 9;
        for (size_t i = 0; i < 600; i++) {
            uint32_t number = (uint32_t)random_below(&dice, 4000);
            int64_t deadline = (int64_t)random_below(&dice, 100000);
            if (random_below(&dice, 10) < puts_in_ten)
                put(world, number, deadline % 3 ? NO_DEADLINE : deadline);
            else
                take_out(world, &world->items[number]);
        }
        deadlines_shrink(&world->deadlines, &world->table);
        for (size_t pops = 0; pops < 5; pops++) {
            int64_t expected = NO_DEADLINE;
            for (const struct item *item = world->items; item < world->items + 4000; item++)
                expected = item->present ? MIN(expected, item->deadline) : expected;
            assert_int_equal(pop_soonest(world), expected);
        }
    }
    world_free(world);
}

static void items_without_a_deadline_add_nothing_to_the_cost(void **state) {
    struct world *world = world_new();
    for (uint32_t number = 0; number < ITEMS; number++)
        put(world, number, number < ITEMS - 10 ? NO_DEADLINE : number);
    for (int64_t deadline = ITEMS - 10; deadline < ITEMS; deadline++)
        assert_int_equal(pop_soonest(world), deadline);
    assert_int_equal(pop_soonest(world), NO_DEADLINE);
    assert_in_range(world->visits, 10, 1500);
    world_free(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_soonest_is_found_while_the_table_grows_and_shrinks),
        cmocka_unit_test(items_without_a_deadline_add_nothing_to_the_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
