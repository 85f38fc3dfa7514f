// structd import and export.
#include <signal.h>

#include "api/cli/subcommand.h"
#include "api/transfer/transfer.h"

static bool transfer_from_folder(struct transfer *transfer, const struct config *config) {
    struct transfer_source *source = folder_source_open(config, transfer->failure);
    if (!source)
        return false;
    bool whole = transfer_from(transfer, source);
    source->close(source);
    return whole;
}

// From the server at `url`, or from the data folder if that is NULL. Closes the sink.
static bool copy_into(struct transfer_sink *sink, const struct redis_url *url,
                      const struct config *config, struct failure *failure) {
    if (!sink)
        return false;
    signal(SIGPIPE, SIG_IGN);
    struct transfer transfer = {sink, failure};
    bool whole = url ? transfer_from_url(&transfer, url) : transfer_from_folder(&transfer, config);
    struct failure later;
    if (!sink->close(sink, whole ? failure : &later) || !whole) {
        if (transfer.copied)
            notice("stopped early; keys copied: %zu", transfer.copied);
        return false;
    }
    const char *noun = transfer.copied == 1 ? "key" : "keys";
    if (transfer.left_out)
        return failure_set(failure, "copied %zu %s, and left out the %zu listed above",
                           transfer.copied, noun, transfer.left_out);
    notice("copied %zu %s", transfer.copied, noun);
    return true;
}

static bool run_import(const struct config *config, char **operands, struct failure *failure) {
    struct redis_url url;
    return redis_url_parse(operands[0], &url, failure) &&
           copy_into(folder_sink_open(config, failure), &url, config, failure);
}

static bool run_export(const struct config *config, char **operands, struct failure *failure) {
    struct redis_url url;
    return (!operands[0] || redis_url_parse(operands[0], &url, failure)) &&
           copy_into(lines_sink_open(stdout, config->max_body, failure), operands[0] ? &url : NULL,
                     config, failure);
}

static const struct subcommand import = {
    "import", "redis://HOST:PORT [--data DIR]", 1,
    "copy the keys of a Redis or Valkey into a data folder that no server is using", run_import};
static const struct subcommand export = {
    "export",
    "[redis://HOST:PORT | --data DIR]",
    0,
    "write the keys of a running server, or of a data folder, as JSON Lines for POST /batch",
    run_export,
    .optional_count = 1};

REGISTER_SUBCOMMAND(import);
REGISTER_SUBCOMMAND(export);
