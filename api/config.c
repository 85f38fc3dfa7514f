#include "api/config.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>

#define MAX_THREADS 256

static const char *setting_fsync(const char *text, void *every_second) {
    *(bool *)every_second = slice_is(slice_of(text), "everysec");
    return *(bool *)every_second || slice_is(slice_of(text), "always") ? NULL
                                                                       : "always or everysec";
}

// clang-format off
#define AT(member) offsetof(struct config, member)

static const struct option {
    const char *name;
    const char *value_name; // NULL for a switch
    setting_parser *parse;
    size_t offset;
    const char *help; // NULL for a secret, which only the environment may give: ps shows flags
} options[] = {
    {"listen", "HOST:PORT", setting_text, AT(listen),
     "where to serve HTTP; also [::1]:7380 or unix:PATH (127.0.0.1:7380)"},
    {"resp-listen", "HOST:PORT", setting_text, AT(resp_listen),
     "where to serve Redis's wire protocol too (nowhere)"},
    {"data", "DIR", setting_text, AT(data), "the folder for the log and snapshots (./data)"},
    {"fsync", "always|everysec", setting_fsync, AT(engine.durability.sync_every_second),
     "sync each write before its reply, or all once a second (always)"},
    {"yes", NULL, setting_switch, AT(confirmed), "let structd repair go ahead"},
    {"ephemeral", NULL, setting_switch, AT(ephemeral), "keep nothing on disk"},
    {"threads", "N", setting_count, AT(threads), "worker threads (the usable CPUs)"},
    {"max-body", "SIZE", setting_size, AT(max_body), "the largest JSON body (16MB)"},
    {"max-reply", "SIZE", setting_size, AT(engine.max_reply), "the largest reply to a read (1GB)"},
    {"script-time-ms", "N", setting_count, AT(engine.script_milliseconds),
     "how long a Lua script may run, in milliseconds (5000)"},
    {"script-memory", "SIZE", setting_size, AT(engine.script_bytes),
     "how much a Lua script may hold, write and reply (256MB)"},
    {"tokens", "FILE", setting_text, AT(tokens),
     "a JSON array of {\"token\",\"role\",\"keys\"}, read again on SIGHUP (none)"},
    {"cors-origin", "ORIGIN", setting_listed, AT(cors_origins),
     "a site whose pages may use the server; repeat it, or use commas (none)"},
    {"tls-cert", "FILE", setting_text, AT(tls_cert), "serve HTTPS with this PEM certificate chain"},
    {"tls-key", "FILE", setting_text, AT(tls_key), "and this PEM key"},
    {"token", "TOKEN", setting_text, AT(token), NULL},
};
// clang-format on

struct config config_defaults(void) {
    cpu_set_t cpus;
    bool known = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    return (struct config){.listen = "127.0.0.1:7380",
                           .data = "data",
                           .threads = known ? (size_t)MIN(CPU_COUNT(&cpus), MAX_THREADS) : 1,
                           .max_body = 16 * MIB,
                           .engine.max_reply = ENGINE_DEFAULT_MAX_REPLY};
}

// `source` is the flag or the variable, as the user spelled it.
static bool apply(struct config *config, const struct option *option, struct slice source,
                  const char *value, struct failure *failure) {
    const char *expected = option->parse(value, (char *)config + option->offset);
    return !expected ||
           failure_set(failure, "%.*s must be %s, not '%s'", SLICE_ARGS(source), expected, value);
}

static bool apply_environment(struct config *config, struct failure *failure) {
    for (const struct option *option = options; option < options + COUNT_OF(options); option++) {
        char name[64];
        snprintf(name, sizeof name, "STRUCTD_%s", option->name);
        for (char *at = name; *at; at++)
            *at = *at == '-' ? '_' : (char)toupper(*at);
        const char *value = getenv(name);
        if (value && *value && !apply(config, option, slice_of(name), value, failure))
            return false;
    }
    return true;
}

static const struct option *find_flag(struct slice flag) {
    for (const struct option *option = options; option < options + COUNT_OF(options); option++)
        if (option->help && slice_starts_with(flag, SLICE("--")) &&
            slice_equal(slice_skip(flag, 2), slice_of(option->name)))
            return option;
    return NULL;
}

bool config_parse(struct config *config, int *argc, char **argv, struct failure *failure) {
    if (!apply_environment(config, failure))
        return false;
    int kept = 0;
    for (int i = 0; i < *argc; i++) {
        if (argv[i][0] != '-' || !argv[i][1]) {
            argv[kept++] = argv[i];
            continue;
        }
        struct slice rest = slice_of(argv[i]);
        struct slice flag = slice_split(&rest, '=');
        const struct option *option = find_flag(flag);
        if (!option)
            return failure_set(failure, "unknown flag %.*s; see structd --help", SLICE_ARGS(flag));
        const char *value = rest.data;
        if (!value && !option->value_name)
            value = "true";
        else if (!value && i + 1 < *argc && !slice_starts_with(slice_of(argv[i + 1]), SLICE("--")))
            value = argv[++i];
        if (!value)
            return failure_set(failure, "--%s needs a value: %s", option->name, option->value_name);
        if (!apply(config, option, flag, value, failure))
            return false;
    }
    *argc = kept;
    return config->threads <= MAX_THREADS ||
           failure_set(failure, "--threads must be at most %d", MAX_THREADS);
}

void config_print_options(FILE *out) {
    for (const struct option *option = options; option < options + COUNT_OF(options); option++) {
        if (!option->help)
            continue;
        fprintf(out, "  --%s %s\n        %s\n", option->name,
                option->value_name ? option->value_name : "", option->help);
    }
}
