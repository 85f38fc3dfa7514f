#include "types/hash.h"

#include <pthread.h>

#include "base/memory.h"
#include "base/number.h"
#include "tests/support/test.h"

#define MAX_FIELDS 1500

static const char letters[300] = "abcdefghijklmnopqrstuvwxyz";

// Field N is named by the number N.
struct pair {
    struct value value;
    struct expected {
        bool present;
        struct slice value;
        int64_t deadline;
        unsigned visits;
    } model[MAX_FIELDS];
};

static void check_field(void *context, const struct hash_field *field) {
    int64_t number = -1;
    number_parse_integer(field->name, &number);
    assert_in_range(number, 0, MAX_FIELDS - 1);
    struct expected *expected = (struct expected *)context + number;
    assert_slice_equal(field->value, expected->value);
    assert_int_equal(field->deadline, expected->deadline);
    expected->visits++;
}

static void assert_agrees(struct pair *pair) {
    hash_each(pair->value.hash, check_field, pair->model);
    for (uint64_t cursor = 0;
         (cursor = hash_scan(pair->value.hash, cursor, check_field, pair->model));)
        continue;
    size_t size = 0;
    for (struct expected *field = pair->model; field < pair->model + MAX_FIELDS; field++) {
        assert_int_equal(field->visits, 2 * field->present);
        assert_true(!field->present || value_next_deadline(&pair->value) <= field->deadline);
        field->visits = 0;
        size += field->present;
    }
    assert_int_equal(hash_size(pair->value.hash), size);
}

struct workload {
    size_t fields, longest;
    bool timed;
};

static void change(struct pair *pair, struct workload load, int64_t now, struct random *random) {
    char text[NUMBER_TEXT_MAX];
    size_t number = random_below(random, load.fields);
    struct expected *expected = &pair->model[number];
    struct hash **hash = &pair->value.hash;
    struct hash_field found,
        field = {
            number_format_unsigned(number, text),
            {letters + random_below(random, 20), random_below(random, load.longest + 1)},
            load.timed && random_below(random, 2) ? now + (int64_t)random_below(random, 5000)
                                                  : NO_DEADLINE,
        };
    assert_int_equal(hash_get(*hash, field.name, &found), expected->present);
    uint64_t action = random_below(random, 6);
    if (action == 0) {
        assert_int_equal(hash_remove(hash, field.name), expected->present);
        expected->present = false;
    } else if (action == 1 && expected->present) {
        hash_set_deadline(hash, field.name, expected->deadline = field.deadline);
    } else {
        int64_t kept = expected->present ? expected->deadline : NO_DEADLINE;
        expected->deadline = action == 2 ? kept : field.deadline;
        if (action == 2)
            field.deadline = HASH_KEEP_DEADLINE;
        assert_int_equal(hash_put(hash, field), !expected->present);
        expected->present = true;
        expected->value = field.value;
    }
    hash_share_names(hash);
}

static void expire(struct pair *pair, int64_t now) {
    while (value_next_deadline(&pair->value) < now) {
        value_expire(&pair->value, now, 3);
    }
    for (struct expected *field = pair->model; field < pair->model + MAX_FIELDS; field++)
        field->present &= field->deadline >= now;
}

static void run(struct workload load, const char *encoding) {
    struct random random = {load.fields};
    struct pair *pair = memory_alloc_zeroed(sizeof *pair);
    pair->value.type = TYPE_HASH;
    for (int64_t now = 1; now < 10000; now++) {
        change(pair, load, now, &random);
        if (now % 50)
            continue;
        expire(pair, now);
        assert_agrees(pair);
        if (now % 1000 == 0 && hash_size(pair->value.hash)) {
            struct value copy = value_copy(&pair->value, NULL);
            value_free(&pair->value);
            pair->value = copy;
        }
    }
    assert_string_equal(value_encoding(&pair->value), encoding);
    value_free(&pair->value);
    memory_free(pair);
}

static void every_encoding_agrees_with_a_model(void **state) {
    run((struct workload){4, 10, false}, "listpack");
    run((struct workload){100, 128, false}, "listpack");
    run((struct workload){60, 128, true}, "listpackex");
    run((struct workload){MAX_FIELDS, 2, true}, "hashtable");
    run((struct workload){20, 250, true}, "hashtable");
}

static struct value new_user(void) {
    struct value user = {TYPE_HASH};
    hash_put(&user.hash, (struct hash_field){SLICE("a rather long name"), SLICE("1"), NO_DEADLINE});
    hash_put(&user.hash, (struct hash_field){SLICE("another long name"), SLICE("2"), NO_DEADLINE});
    hash_share_names(&user.hash);
    return user;
}

static void names_are_shared_from_their_second_use_and_freed_after_their_last(void **state) {
    size_t used = memory_used();
    struct value first = new_user(), second = new_user();
    assert_true(value_allocated(&first) > 50);
    assert_true(value_allocated(&second) < 30);
    value_free(&first);
    value_free(&second);
    assert_int_equal(memory_used(), used);
}

static void *make_and_free_users(void *misread) {
    for (int i = 0; i < 5000; i++) {
        struct value user = new_user();
        struct hash_field field;
        *(int *)misread += !hash_get(user.hash, SLICE("another long name"), &field);
        value_free(&user);
    }
    return NULL;
}

static void threads_share_names_safely(void **state) {
    pthread_t thread;
    int misread[2] = {0};
    assert_int_equal(pthread_create(&thread, NULL, make_and_free_users, &misread[0]), 0);
    make_and_free_users(&misread[1]);
    pthread_join(thread, NULL);
    assert_int_equal(misread[0] + misread[1], 0);
}

static void a_saved_hash_with_a_repeated_name_or_a_wild_deadline_is_refused(void **state) {
    const struct slice damaged[] = {
        SLICE("\2\2\0\1a\1x\1a\1y"),
        SLICE("\2\1\1\1a\1x\377\377\377\377\377\377\177"),
        SLICE("\2\2\0\1a\1x"),
    };
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        struct decoder in = {damaged[i]};
        assert_null(value_load(&in).hash);
        assert_true(in.failed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_agrees_with_a_model),
        cmocka_unit_test(names_are_shared_from_their_second_use_and_freed_after_their_last),
        cmocka_unit_test(threads_share_names_safely),
        cmocka_unit_test(a_saved_hash_with_a_repeated_name_or_a_wild_deadline_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
