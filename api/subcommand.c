#include "api/subcommand.h"

REGISTRY_DECLARE(subcommands);

bool subcommand_run(const struct config *config, char **words, int count, struct failure *failure) {
    REGISTRY_FOREACH (registered, subcommands) {
        const struct subcommand *subcommand = *registered;
        if (strcmp(subcommand->name, words[0]) != 0)
            continue;
        if (count - 1 != subcommand->operand_count)
            return failure_set(failure, "usage: structd %s %s", subcommand->name,
                               subcommand->operands);
        return subcommand->run(config, words + 1, failure);
    }
    return failure_set(failure, "unknown command '%s'; see structd --help", words[0]);
}

void subcommand_print_all(FILE *out) {
    REGISTRY_FOREACH (registered, subcommands) {
        const struct subcommand *subcommand = *registered;
        fprintf(out, "  structd %s %s\n        %s\n", subcommand->name, subcommand->operands,
                subcommand->help);
    }
}
