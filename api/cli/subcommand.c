#include "api/cli/subcommand.h"

REGISTRY_DECLARE(subcommands);

bool subcommand_run(const struct config *config, char **words, int count, struct failure *failure) {
    REGISTRY_FOREACH (registered, subcommands) {
        const struct subcommand *subcommand = *registered;
        if (strcmp(subcommand->name, words[0]) != 0)
            continue;
        int extra = count - 1 - subcommand->operand_count;
        if (extra < 0 || extra > subcommand->optional_count)
            return failure_set(failure, "usage: structd %s %s", subcommand->name,
                               subcommand->operands);
        words[count] = NULL;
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
