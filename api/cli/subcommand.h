// Subcommands, as in `structd NAME OPERAND...`.
#pragma once

#include "api/config/config.h"
#include "base/registry.h"

struct subcommand {
    const char *name;
    const char *operands; // for the help: "FILE"
    int operand_count;
    const char *help;
    bool (*run)(const struct config *config, char **operands, struct failure *failure);
    int optional_count; // operands that may follow those; NULL ends the ones that were given
};

#define REGISTER_SUBCOMMAND(subcommand) REGISTRY_ADD(subcommands, subcommand)

// `words` are the name and the operands, with room for one more.
bool subcommand_run(const struct config *config, char **words, int count, struct failure *failure);
void subcommand_print_all(FILE *out);
