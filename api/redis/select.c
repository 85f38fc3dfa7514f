#include "api/redis/select.h"

static bool touches_data(const struct command *command) {
    return command->keys.first || command->keys.count_at || command->keys.find ||
           command->flags & COMMAND_ALL_KEYS;
}

const char *select_check(bool *refused, const struct command *command, const struct slice *argv) {
    if (select_is_command(command)) {
        *refused = !slice_equal(argv[1], SLICE("0"));
        return *refused ? "ERR DB index is out of range: structd has only database 0" : NULL;
    }
    if (*refused && touches_data(command))
        return "ERR an earlier SELECT was refused, and this command would go to database 0. Remove "
               "the database number from the client's URL, or send SELECT 0";
    return NULL;
}
