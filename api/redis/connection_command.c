#include "api/redis/connection_command.h"

#include <assert.h>
#include <stdlib.h>

#define MAX_COMMANDS 64
#define INITIALS 32 // a letter modulo this is the same in upper and lower case

REGISTRY_DECLARE(connection_commands);

static const struct connection_command *sorted[MAX_COMMANDS];
static size_t sorted_count;
// A quick filter: for each first letter, bit N is set if a command's name has N letters.
static uint32_t lengths[INITIALS];

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const struct connection_command *const *)a)->name,
                  (*(const struct connection_command *const *)b)->name);
}

__attribute__((constructor)) static void index_commands(void) {
    REGISTRY_FOREACH (registered, connection_commands) {
        const struct connection_command_group *group = *registered;
        for (const struct connection_command *command = group->connection_commands;
             command < group->connection_commands + group->count; command++) {
            assert(sorted_count < MAX_COMMANDS);
            sorted[sorted_count++] = command;
            lengths[command->name[0] % INITIALS] |= 1U << command_first_word(command->name).len;
        }
    }
    qsort(sorted, sorted_count, sizeof sorted[0], compare_names);
}

size_t connection_command_count(void) {
    return sorted_count;
}

const struct connection_command *connection_command_at(size_t index) {
    return sorted[index];
}

static bool has_first_word(const struct connection_command *command, struct slice name) {
    return command->name[0] == (name.data[0] | 0x20) &&
           command_first_word(command->name).len == name.len &&
           strncasecmp(command->name, name.data, name.len) == 0;
}

bool is_connection_command(struct slice name) {
    if (!name.len || name.len >= 32 || !(lengths[(uint8_t)name.data[0] % INITIALS] >> name.len & 1))
        return false;
    for (size_t i = 0; i < sorted_count; i++)
        if (has_first_word(sorted[i], name))
            return true;
    return false;
}

const struct connection_command *connection_command_resolve(const struct slice *argv, size_t argc,
                                                            struct arena *arena,
                                                            struct slice *error) {
    const struct connection_command *found = NULL;
    struct slice name = {0};
    bool has_subcommands = false;
    for (size_t i = 0; i < sorted_count; i++) {
        if (!has_first_word(sorted[i], argv[0]))
            continue;
        name = command_first_word(sorted[i]->name);
        const char *rest = sorted[i]->name + name.len;
        has_subcommands = *rest;
        if (has_subcommands ? argc > 1 && slice_is(argv[1], rest + 1) : true)
            found = sorted[i];
    }
    if (has_subcommands && argc > 1 && (!found || !found->name[name.len]))
        *error = command_unknown_subcommand(name, argv[1], arena);
    else if (!found || !command_arity_allows(found->arity, argc))
        *error = command_wrong_arity(found ? slice_of(found->name) : name, arena);
    else
        return found;
    return NULL;
}
