// Subcommands, as in `structd NAME OPERAND...`.
#pragma once

#include "api/config/config.h"

// `words` are the name and the operands, with room for one more.
bool subcommand_run(const struct config *config, char **words, int count, struct failure *failure);
void subcommand_print_all(FILE *out);

// NULL ends the operands.
bool subcommand_import(const struct config *config, char **operands, struct failure *failure);
bool subcommand_export(const struct config *config, char **operands, struct failure *failure);
