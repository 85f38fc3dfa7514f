#include "api/cli/subcommand.h"

static bool show(struct buffer *report, bool result) {
    printf("%.*s", SLICE_ARGS(buffer_slice(report)));
    fflush(stdout);
    buffer_free(report);
    return result;
}

static bool run_check(const struct config *config, char **operands, struct failure *failure) {
    struct buffer report = {0};
    return show(&report, data_check(config->data, &report, failure));
}

static bool run_repair(const struct config *config, char **operands, struct failure *failure) {
    struct buffer report = {0};
    return show(&report, data_repair(config->data, config->confirmed, &report, failure));
}

static bool run_restore(const struct config *config, char **operands, struct failure *failure) {
    struct buffer report = {0};
    return show(&report, data_restore(config->data, operands[0], &report, failure));
}

// clang-format off
static const struct subcommand {
    const char *name;
    bool (*run)(const struct config *config, char **operands, struct failure *failure);
    int min_operands, max_operands;
    const char *usage, *help;
} subcommands[] = {
    {"check", run_check, 0, 0, "[--data DIR]", "verify the data folder, and change nothing"},
    {"repair", run_repair, 0, 0, "[--data DIR] [--yes]",
     "say what a log that cannot be replayed would lose; with --yes, drop that and keep a copy"},
    {"restore", run_restore, 1, 1, "FILE [--data DIR]",
     "load a backup (- for standard input) into an empty folder"},
    {"import", subcommand_import, 1, 1, "redis://HOST:PORT [--data DIR] [--prefix TEXT]",
     "copy the keys of a Redis or Valkey into a data folder that no server is using"},
    {"export", subcommand_export, 0, 1, "[redis://HOST:PORT | --data DIR]",
     "write the keys of a running server, or of a data folder, as JSON Lines for POST /batch"},
};
// clang-format on

bool subcommand_run(const struct config *config, char **words, int count, struct failure *failure) {
    for (const struct subcommand *it = subcommands; it < subcommands + COUNT_OF(subcommands);
         it++) {
        if (strcmp(it->name, words[0]) != 0)
            continue;
        if (count - 1 < it->min_operands || count - 1 > it->max_operands)
            return failure_set(failure, "usage: structd %s %s", it->name, it->usage);
        words[count] = NULL;
        return it->run(config, words + 1, failure);
    }
    return failure_set(failure, "unknown command '%s'; see structd --help", words[0]);
}

void subcommand_print_all(FILE *out) {
    for (const struct subcommand *it = subcommands; it < subcommands + COUNT_OF(subcommands); it++)
        fprintf(out, "  structd %s %s\n        %s\n", it->name, it->usage, it->help);
}
