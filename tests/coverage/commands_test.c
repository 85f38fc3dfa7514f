#include "tests/support/exercised.h"
#include "tests/support/test.h"

static void every_command_has_run_in_a_test(void **state) {
    json_t *exercised = exercised_read("commands");
    size_t missing = 0;
    for (size_t i = 0; i < command_count(); i++) {
        if (!json_object_get(exercised, command_at(i)->name)) {
            print_error("%s was never exercised\n", command_at(i)->name);
            missing++;
        }
    }
    json_decref(exercised);
    assert_int_equal(missing, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_command_has_run_in_a_test)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
