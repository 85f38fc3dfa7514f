#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/cli/subcommand.h"
#include "api/config/version.h"
#include "api/observe/access_log.h"
#include "api/server/server.h"
#include "base/rdb.h"

#define EXIT_USAGE 2
#define LONGEST_STOP_SECONDS 60

static void print_help(void) {
    puts("A data-structure server that speaks HTTP and JSON.\n\n"
         "Usage:\n  structd [FLAG...]\n        serve");
    subcommand_print_all(stdout);
    puts("\nFlags, with their defaults:");
    config_print_options(stdout);
    puts("  --help, --version\n\n"
         "Every flag is also an environment variable: --max-body is STRUCTD_MAX_BODY.\n"
         "STRUCTD_TOKEN sets one token with the admin role.\n"
         "STRUCTD_SENTINEL_PASSWORD is for Sentinels whose password is not the one in --upstream.");
}

static void raise_open_file_limit(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static void reload(struct server *server) {
    struct failure failure;
    if (server->access_log)
        access_log_reopen(server->access_log);
    if (server->config.tls_cert || server->config.upstream_ca || server->config.upstream_cert) {
        if (server_reload_certificates(server, &failure))
            notice("read the certificates again");
        else
            notice_error("%s; the old certificate stays in use", failure.message);
    } else if (!server->access_log && !server->config.tokens) {
        notice_warning("there is no --tokens file to read again");
    }
    if (!server->config.tokens)
        return;
    if (server_reload_tokens(server, &failure))
        notice("read the tokens in %s again", server->config.tokens);
    else
        notice_error("%s; the tokens stay as they were", failure.message);
}

static void exit_now(int number) {
    static const char text[] =
        "structd: stopping at once. The next start will recover from the log\n";
    (void)!write(STDERR_FILENO, text, sizeof text - 1);
    _Exit(EXIT_FAILURE);
}

// Stopping ends with a snapshot, which can take long and is safe to interrupt.
static void exit_on_second_signal_or_timeout(sigset_t signals) {
    signal(SIGINT, exit_now);
    signal(SIGTERM, exit_now);
    signal(SIGALRM, exit_now);
    alarm(LONGEST_STOP_SECONDS);
    sigdelset(&signals, SIGHUP);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static bool serve(const struct config *config, struct failure *failure) {
    if (config->prefix)
        return failure_set(failure, "--prefix is only for structd import and structd export");
    if (!config->ephemeral && !config->upstream && !rdb_check_folder(config->data, failure))
        notice_warning("%s\nStop this server first, and remove the file afterwards.",
                       failure->message);

    // Blocked before any thread starts, so that only sigwait sees them.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); // a limit on file size then looks like a full disk
    raise_open_file_limit();

    notice_begin_log();
    struct server *server = server_start(config, failure);
    if (!server)
        return false;
    char resp_address[ADDRESS_TEXT_MAX] = "";
    if (server->resp_listener)
        address_format(&server->resp_address, resp_address);
    notice("version " STRUCTD_VERSION " is listening on %s%s%s", server->url,
           *resp_address ? " and, for Redis clients, on " : "", resp_address);
    for (int received; sigwait(&signals, &received) == 0 && received == SIGHUP;)
        reload(server);
    exit_on_second_signal_or_timeout(signals);
    server_stop(server);
    return true;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        bool help = strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0;
        if (help)
            print_help();
        else if (strcmp(argv[i], "--version") == 0)
            puts("structd " STRUCTD_VERSION);
        else
            continue;
        return EXIT_SUCCESS;
    }

    struct config config = config_defaults();
    struct failure failure;
    int count = argc - 1;
    if (!config_parse(&config, &count, argv + 1, &failure)) {
        notice("%s", failure.message);
        return EXIT_USAGE;
    }
    if (count ? subcommand_run(&config, argv + 1, count, &failure) : serve(&config, &failure))
        return EXIT_SUCCESS;
    notice_error("%s", failure.message);
    return EXIT_FAILURE;
}
