// The table of commands in docs/redis.md is made here, from their declarations.
#include <ctype.h>

#include "api/redis/connection_command.h"
#include "base/file.h"
#include "tests/support/test.h"

#define MANUAL "docs/redis.md"

static void add_name(struct buffer *table, const char *name, bool is_own) {
    buffer_append(table, SLICE(" `"));
    for (; *name; name++)
        buffer_append_byte(table, *name == '|' ? ' ' : (char)toupper(*name));
    buffer_append(table, is_own ? SLICE("`†") : SLICE("`"));
}

static void add_row(struct buffer *table, const char *title, enum value_type type) {
    buffer_printf(table, "| %s |", title);
    for (size_t i = 0; i < command_count(); i++) {
        const struct command *command = command_at(i);
        if (command->type == type && !(command->flags & COMMAND_INTERNAL))
            add_name(table, command->name, command->flags & COMMAND_OWN);
    }
    buffer_append(table, SLICE(" |\n"));
}

static void the_manual_lists_exactly_the_commands_that_exist(void **state) {
    struct buffer table = {0}, manual = {0};
    buffer_append(&table, SLICE("| For | Commands |\n|---|---|\n"));
    for (enum value_type type = TYPE_STRING; type < TYPE_COUNT; type++)
        add_row(&table, value_type_name(type), type);
    add_row(&table, "any key, or none", TYPE_NONE);
    buffer_append(&table, SLICE("| the RESP port only |"));
    for (size_t i = 0; i < connection_command_count(); i++)
        add_name(&table, connection_command_at(i)->name, false);
    buffer_append(&table, SLICE(" |\n\n"));

    assert_true(file_read(MANUAL, &manual, &(struct failure){0}));
    bool is_current = memmem(manual.data, manual.len, table.data, table.len);
    if (!is_current)
        printf("Put this table in " MANUAL ":\n\n%.*s", SLICE_ARGS(buffer_slice(&table)));
    buffer_free(&table);
    buffer_free(&manual);
    assert_true(is_current);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_lists_exactly_the_commands_that_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
