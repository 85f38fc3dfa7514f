// structd check, repair and restore: work on a data folder that no server is using.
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

static const struct subcommand check = {"check", "[--data DIR]", 0,
                                        "verify the data folder, and change nothing", run_check};
static const struct subcommand repair = {
    "repair", "[--data DIR] [--yes]", 0,
    "say what a log that cannot be replayed would lose; with --yes, drop that and keep a copy",
    run_repair};
static const struct subcommand restore = {
    "restore", "FILE [--data DIR]", 1, "load a backup (- for standard input) into an empty folder",
    run_restore};

REGISTER_SUBCOMMAND(check);
REGISTER_SUBCOMMAND(repair);
REGISTER_SUBCOMMAND(restore);
