#include "api/redis/select.h"

const char *select_check(bool *refused, const struct command *command, const struct slice *argv) {
    if (select_is_command(command)) {
        *refused = !slice_equal(argv[1], SLICE("0"));
        return *refused ? "ERR DB index is out of range: structd has only database 0" : NULL;
    }
    if (*refused && (command_takes_keys(command) || command->flags & COMMAND_ALL_KEYS))
        return "ERR an earlier SELECT was refused, and this command would go to database 0. Remove "
               "the database number from the client's URL, or send SELECT 0";
    return NULL;
}
