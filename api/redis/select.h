// After a refused SELECT. Some clients report the error and carry on, and would then write another
// database's keys into database 0.
#pragma once

#include "protocol/command.h"

static inline bool select_is_command(const struct command *command) {
    return command->arity == 2 && !command->keys.first && strcmp(command->name, "select") == 0;
}

// Returns the error for this command, or NULL if it may run. `*refused` is the client's state: it
// is set by a SELECT of any other database, and cleared by SELECT 0.
const char *select_check(bool *refused, const struct command *command, const struct slice *argv);
