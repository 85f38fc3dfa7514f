// structd import and export.
#include <signal.h>

#include "api/cli/subcommand.h"
#include "api/transfer/transfer.h"
#include "base/rdb.h"

// From the server at `url`, or from the data folder if that is NULL. Closes the sink, and returns
// whether the transfer ran to its end.
static bool copy_all(struct transfer *transfer, const struct redis_url *url,
                     const struct config *config) {
    signal(SIGPIPE, SIG_IGN);
    transfer->prefix = slice_of(config->prefix ? config->prefix : "");
    bool whole = url ? transfer_from_url(transfer, url)
                     : transfer_from(transfer, folder_source_open(config, transfer->failure));
    struct failure later;
    whole &= transfer->sink->close(transfer->sink, whole ? transfer->failure : &later);
    if (!whole && transfer->copied)
        notice("stopped early; keys copied: %zu", transfer->copied);
    return whole;
}

static bool report(const struct transfer *transfer) {
    const char *noun = transfer->copied == 1 ? "key" : "keys";
    if (transfer->left_out)
        return failure_set(transfer->failure, "copied %zu %s, and left out the %zu listed above",
                           transfer->copied, noun, transfer->left_out);
    notice("copied %zu %s", transfer->copied, noun);
    return true;
}

static bool parse_source(const char *operand, const struct config *config, struct redis_url *url,
                         struct failure *failure) {
    return rdb_check_file(operand, config->data, failure) &&
           redis_url_open(operand, config, url, failure);
}

static bool import_from(const struct redis_url *url, const struct config *config,
                        struct failure *failure) {
    bool was_empty = data_is_empty(config->data);
    struct transfer transfer = {folder_sink_open(config, failure), failure};
    if (!transfer.sink)
        return false;
    if (copy_all(&transfer, url, config))
        return report(&transfer);
    // Part of a database must not pass for the whole, nor stand in the way of a restore.
    if (was_empty && data_discard(config->data, &(struct failure){0}) && transfer.copied)
        notice("%s is empty again", config->data);
    return false;
}

bool subcommand_import(const struct config *config, char **operands, struct failure *failure) {
    struct redis_url url = {0};
    bool imported =
        parse_source(operands[0], config, &url, failure) && import_from(&url, config, failure);
    tls_context_free(url.tls);
    return imported;
}

bool subcommand_export(const struct config *config, char **operands, struct failure *failure) {
    struct redis_url url = {0};
    if (operands[0] && !parse_source(operands[0], config, &url, failure))
        return false;
    struct transfer transfer = {lines_sink_open(stdout, config->max_body, failure), failure};
    bool exported = transfer.sink && copy_all(&transfer, operands[0] ? &url : NULL, config) &&
                    report(&transfer);
    tls_context_free(url.tls);
    return exported;
}
