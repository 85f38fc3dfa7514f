#include "api/config/config.h"

#include <ctype.h>

#include <unistd.h>

#include "api/config/memory_budget.h"
#include "base/machine.h"
#include "channels/hub.h"

#define VARIABLE_PREFIX "STRUCTD_"
#define MAX_THREADS 256
#define MAX_REPLICAS 1000
#define LONGEST_TIMEOUT_SECONDS 86400
#define LONGEST_RETENTION_SECONDS 31536000

static const char *setting_fsync(const char *text, void *every_second) {
    *(bool *)every_second = slice_is(slice_of(text), "everysec");
    return *(bool *)every_second || slice_is(slice_of(text), "always") ? NULL
                                                                       : "always or everysec";
}

static const char *setting_eviction(const char *text, void *value) {
    for (enum eviction_policy policy = 0; policy < EVICTION_POLICY_COUNT; policy++) {
        if (slice_is(slice_of(text), eviction_policy_name(policy))) {
            *(enum eviction_policy *)value = policy;
            return NULL;
        }
    }
    return "none, lru, lfu or ttl";
}

static const char *setting_notifications(const char *text, void *flags) {
    return notifications_parse(slice_of(text), flags) ? "made of g, x, e, K and E" : NULL;
}

static const char *setting_count_or_zero(const char *text, void *value) {
    *(size_t *)value = 0;
    return strcmp(text, "0") != 0 && setting_count(text, value) ? "a whole number" : NULL;
}

static const char *setting_packing(const char *text, void *value) {
    bool valid = !setting_count_or_zero(text, value) && *(size_t *)value <= PACKING_MAX;
    return valid ? NULL : "a whole number up to 4096";
}

static const char *setting_replicas(const char *text, void *value) {
    bool valid = !setting_count_or_zero(text, value) && *(size_t *)value <= MAX_REPLICAS;
    return valid ? NULL : "a whole number up to 1000";
}

static const char *setting_timeout(const char *text, void *value) {
    bool valid = !setting_count(text, value) && *(size_t *)value <= LONGEST_TIMEOUT_SECONDS;
    return valid ? NULL : "a whole number of seconds from 1 to 86400";
}

static const char *setting_retention(const char *text, void *value) {
    bool valid = !setting_count(text, value) && *(size_t *)value <= LONGEST_RETENTION_SECONDS;
    return valid ? NULL : "a whole number of seconds from 1 to 31536000";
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
    {"notify-keyspace-events", "FLAGS", setting_notifications, AT(notifications),
     "Redis's keyspace notifications, such as Ex for expired keys (none)"},
    {"data", "DIR", setting_text, AT(data), "the folder for the log and snapshots (./data)"},
    {"fsync", "always|everysec", setting_fsync, AT(engine.durability.sync_every_second),
     "sync each write before its reply, or all once a second (always)"},
    {"yes", NULL, setting_switch, AT(confirmed), "let structd repair go ahead"},
    {"prefix", "TEXT", setting_text, AT(prefix),
     "let structd import or export put this before the name of every key (nothing)"},
    {"ephemeral", NULL, setting_switch, AT(ephemeral), "keep nothing on disk"},
    {"upstream", "URL", setting_text, AT(upstream),
     "keep the data in this Redis or Valkey, its cluster, or the primary of this Sentinel: "
     "redis[s]://:PASSWORD@HOST:PORT (none)"},
    {"upstream-replicas", "N", setting_replicas, AT(upstream_replicas),
     "how many replicas must have a write before it is answered; 0 waits for none (all healthy ones)"},
    {"upstream-ca", "FILE", setting_text, AT(upstream_ca),
     "the PEM authorities that a rediss:// server is verified against (the system's)"},
    {"upstream-cert", "FILE", setting_text, AT(upstream_cert),
     "show a rediss:// server this PEM client certificate (none)"},
    {"upstream-key", "FILE", setting_text, AT(upstream_key), "and this PEM key"},
    {"threads", "N", setting_count, AT(threads), "worker threads (the usable CPUs, within any cgroup quota)"},
    {"max-memory", "SIZE", setting_size, AT(engine.max_memory),
     "the memory that data may take (about 60% of the cgroup's or the machine's)"},
    {"eviction", "none|lru|lfu|ttl", setting_eviction, AT(engine.eviction),
     "which keys make room when that is full; with none, growing writes are refused (none)"},
    {"idempotency-memory", "SIZE", setting_size, AT(engine.idempotency_memory),
     "the memory for records of Idempotency-Keys (a tenth of --max-memory, beside it)"},
    {"idempotency-ttl", "SECONDS", setting_retention, AT(idempotency_seconds),
     "how long such a record lasts (86400)"},
    {"max-connections", "N", setting_count, AT(max_connections),
     "open connections, HTTP and RESP together (one for each 512KB of memory, at most 50000)"},
    {"max-buffered", "SIZE", setting_size, AT(max_buffered),
     "large requests and replies on their way, in all (1/32 of the memory, at most 2GB)"},
    {"request-timeout", "SECONDS", setting_timeout, AT(request_seconds),
     "time to send a request or read a reply, plus a second for each 4KB (30)"},
    {"idle-timeout", "SECONDS", setting_timeout, AT(idle_seconds),
     "how long a silent HTTP connection stays open (60)"},
    {"slow-time-ms", "N", setting_count_or_zero, AT(slow_milliseconds),
     "a call that runs this long goes into /admin/slowlog (10)"},
    {"access-log", "FILE", setting_text, AT(access_log),
     "append a line of JSON for each HTTP request; - is standard output (nowhere)"},
    {"max-body", "SIZE", setting_size, AT(max_body), "the largest JSON body (16MB)"},
    {"max-reply", "SIZE", setting_size, AT(engine.max_reply), "the largest reply (1GB)"},
    {"script-time-ms", "N", setting_count, AT(engine.script_milliseconds),
     "how long a Lua script may run, in milliseconds (5000)"},
    {"script-memory", "SIZE", setting_size, AT(engine.script_bytes),
     "how much a Lua script may hold, write and reply (256MB)"},
    {"tokens", "FILE", setting_text, AT(tokens),
     "a JSON array of {\"token\",\"role\",\"keys\"}, read again on SIGHUP (none)"},
    {"cors-origin", "ORIGIN", setting_listed, AT(cors_origins),
     "a site whose pages may use the server; repeat it, or use commas (none)"},
    {"tls-cert", "FILE", setting_text, AT(tls_cert),
     "serve HTTPS with this PEM certificate chain, read again on SIGHUP"},
    {"tls-key", "FILE", setting_text, AT(tls_key), "and this PEM key"},
    {"resp-tls", NULL, setting_switch, AT(resp_tls), "use that certificate on --resp-listen too"},
    {"packed-hash-items", "N", setting_packing, AT(packing.hash.items),
     "a hash stays packed in one block up to this many fields (512)"},
    {"packed-hash-bytes", "N", setting_packing, AT(packing.hash.item_len),
     "and while none is longer than this (128)"},
    {"packed-set-items", "N", setting_packing, AT(packing.set.items),
     "a set stays packed in one block up to this many members (128)"},
    {"packed-set-bytes", "N", setting_packing, AT(packing.set.item_len),
     "and while none is longer than this (64)"},
    {"packed-zset-items", "N", setting_packing, AT(packing.zset.items),
     "a sorted set stays packed in one block up to this many members (128)"},
    {"packed-zset-bytes", "N", setting_packing, AT(packing.zset.item_len),
     "and while none is longer than this (64)"},
    {"token", "TOKEN", setting_text, AT(token), NULL},
    {"sentinel-password", "PASSWORD", setting_text, AT(sentinel_password), NULL},
};
// clang-format on

struct config config_defaults(void) {
    struct config config = {.listen = "127.0.0.1:7380",
                            .data = "data",
                            .upstream_replicas = ALL_HEALTHY_REPLICAS,
                            .threads = MIN(machine_cpus(""), MAX_THREADS),
                            .max_body = 16 * MIB,
                            .packing = PACKING_DEFAULTS,
                            .request_seconds = 30,
                            .idle_seconds = 60,
                            .slow_milliseconds = 10,
                            .idempotency_seconds = 24 * 60 * 60,
                            .engine.max_reply = ENGINE_DEFAULT_MAX_REPLY};
    memory_budget_fit(&config, machine_memory(""));
    return config;
}

// `source` is the flag or the variable, as the user spelled it.
static bool apply(struct config *config, const struct option *option, struct slice source,
                  const char *value, struct failure *failure) {
    const char *expected = option->parse(value, (char *)config + option->offset);
    return !expected ||
           failure_set(failure, "%.*s must be %s, not '%s'", SLICE_ARGS(source), expected, value);
}

// Whether one letter is missing, added or wrong, or two neighbours are swapped.
static bool differs_by_a_typo(struct slice a, struct slice b) {
    while (a.len && b.len && *a.data == *b.data) {
        a = slice_skip(a, 1);
        b = slice_skip(b, 1);
    }
    for (; a.len && b.len && a.data[a.len - 1] == b.data[b.len - 1]; b.len--)
        a.len--;
    return MAX(a.len, b.len) == 1 ||
           (a.len == 2 && b.len == 2 && a.data[0] == b.data[1] && a.data[1] == b.data[0]);
}

// A misspelt setting is an error. Any other name only gets a notice, since it may not be meant for
// the server: Kubernetes sets STRUCTD_PORT for a service called structd.
static bool apply_variable(struct config *config, struct slice name, const char *value,
                           struct failure *failure) {
    char meant[64] = "", known[sizeof meant];
    for (const struct option *option = options; option < options + COUNT_OF(options); option++) {
        snprintf(known, sizeof known, VARIABLE_PREFIX "%s", option->name);
        for (char *at = known; *at; at++)
            *at = *at == '-' ? '_' : (char)toupper(*at);
        if (slice_equal(name, slice_of(known)))
            return apply(config, option, name, value, failure);
        if (differs_by_a_typo(name, slice_of(known)))
            memcpy(meant, known, sizeof meant);
    }
    if (*meant)
        return failure_set(failure, "unknown variable %.*s; did you mean %s?", SLICE_ARGS(name),
                           meant);
    notice_warning("ignoring %.*s, which is not a setting; see structd --help", SLICE_ARGS(name));
    return true;
}

static bool apply_environment(struct config *config, struct failure *failure) {
    for (char **variable = environ; *variable; variable++) {
        struct slice value = slice_of(*variable), name = slice_split(&value, '=');
        if (value.len && slice_starts_with(name, SLICE(VARIABLE_PREFIX)) &&
            !apply_variable(config, name, value.data, failure))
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
