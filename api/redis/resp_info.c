// What the server says about itself in Redis's terms: INFO, CONFIG and ROLE.
#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

#include "api/config/version.h"
#include "api/redis/connection_command.h"
#include "base/glob.h"
#include "base/machine.h"

#define LONGEST_PATTERN 128

struct setting {
    const char *name;
    struct slice value;
};

enum { SETTING_COUNT = 9 };

static const char *const policy_names[EVICTION_POLICY_COUNT] = {"noeviction", "allkeys-lru",
                                                                "allkeys-lfu", "volatile-ttl"};

static void list_settings(const struct connection_call *call,
                          struct setting settings[SETTING_COUNT]) {
    const struct server *server = call->connection->worker->server;
    const struct config *config = &server->config;
    const struct setting all[SETTING_COUNT] = {
        {"appendfsync",
         config->engine.durability.sync_every_second ? SLICE("everysec") : SLICE("always")},
        {"appendonly", config->ephemeral ? SLICE("no") : SLICE("yes")},
        {"databases", SLICE("1")},
        {"maxclients", arena_integer(call->arena, (int64_t)server->connections->most)},
        {"maxmemory", arena_integer(call->arena, (int64_t)config->engine.max_memory)},
        {"maxmemory-policy", slice_of(policy_names[config->engine.eviction])},
        {"proto-max-bulk-len", arena_integer(call->arena, RESP_LONGEST_ARGUMENT)},
        {"save", SLICE("")}, // snapshots follow the log's size, not a schedule
        {"timeout", SLICE("0")},
    };
    memcpy(settings, all, sizeof all);
}

static void run_config_get(struct connection_call *call) {
    struct setting settings[SETTING_COUNT];
    list_settings(call, settings);
    bool wanted[SETTING_COUNT] = {0};
    for (size_t i = 2; i < call->argc; i++) {
        struct slice pattern = arena_copy(call->arena, slice_head(call->argv[i], LONGEST_PATTERN));
        for (char *at = (char *)pattern.data; *at; at++)
            *at = (char)tolower((uint8_t)*at);
        bool known = strpbrk(pattern.data, "*?[");
        for (size_t j = 0; j < SETTING_COUNT; j++)
            if (glob_match(pattern, slice_of(settings[j].name)))
                known = wanted[j] = true;
        if (!known) {
            reply_error(call->reply, "ERR structd has no setting '%s'", pattern.data);
            return;
        }
    }
    size_t opened = reply_open(call->reply, REPLY_MAP), count = 0;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (wanted[i]) {
            reply_text(call->reply, settings[i].name);
            reply_bytes(call->reply, settings[i].value);
            count += 2;
        }
    }
    reply_close(call->reply, opened, count);
}

static void run_config_set(struct connection_call *call) {
    reply_error(call->reply, "ERR structd takes its settings at start-up; see structd --help");
}

static void write_server(const struct server *server, struct buffer *out) {
    buffer_printf(out,
                  "redis_version:" REDIS_COMMANDS_VERSION "\r\nserver_name:structd\r\n"
                  "structd_version:" STRUCTD_VERSION "\r\nredis_mode:standalone\r\n"
                  "process_id:%d\r\ntcp_port:%d\r\nuptime_in_seconds:%" PRIu64 "\r\n",
                  getpid(), address_port(&server->resp_address), server_uptime(server));
}

static void write_clients(const struct server *server, struct buffer *out) {
    pthread_mutex_lock(&server->resp->lock);
    buffer_printf(out, "connected_clients:%zu\r\n", server->resp->count);
    pthread_mutex_unlock(&server->resp->lock);
    buffer_printf(out, "blocked_clients:%zu\r\n", server_waiters(server));
}

static void write_memory(const struct server *server, struct buffer *out) {
    size_t used = database_totals(server->database).data_bytes;
    buffer_printf(out, "used_memory:%zu\r\nused_memory_human:%.2fM\r\n", used, (double)used / MIB);
    buffer_printf(out, "used_memory_rss:%zu\r\nmaxmemory:%zu\r\nmaxmemory_policy:%s\r\n",
                  machine_resident_memory(), server->config.engine.max_memory,
                  policy_names[server->config.engine.eviction]);
}

static void write_persistence(const struct server *server, struct buffer *out) {
    struct durability_status status = database_durability(server->database);
    buffer_printf(out,
                  "loading:%d\r\naof_enabled:%d\r\nrdb_bgsave_in_progress:%d\r\n"
                  "rdb_last_bgsave_status:%s\r\nrdb_last_save_time:%" PRId64 "\r\n",
                  status.loading, status.persistent, status.saving,
                  status.last_save_failed ? "err" : "ok", status.saved_at / 1000);
}

static void write_stats(const struct server *server, struct buffer *out) {
    struct engine_totals totals = database_totals(server->database);
    pthread_mutex_lock(&server->resp->lock);
    buffer_printf(out, "total_connections_received:%" PRIu64 "\r\n", server->resp->accepted);
    pthread_mutex_unlock(&server->resp->lock);
    buffer_printf(out, "total_commands_processed:%" PRIu64 "\r\nexpired_keys:%" PRIu64 "\r\n",
                  totals.commands, totals.expired_keys);
    buffer_printf(out, "keyspace_hits:%" PRIu64 "\r\nkeyspace_misses:%" PRIu64 "\r\n", totals.hits,
                  totals.misses);
    buffer_printf(out, "evicted_keys:%" PRIu64 "\r\nrejected_connections:%" PRIu64 "\r\n",
                  totals.evicted_keys, server->connections->refused);
}

static void write_replication(const struct server *server, struct buffer *out) {
    buffer_append(out, SLICE("role:master\r\nconnected_slaves:0\r\n"));
}

static void write_cluster(const struct server *server, struct buffer *out) {
    buffer_append(out, SLICE("cluster_enabled:0\r\n"));
}

static void write_keyspace(const struct server *server, struct buffer *out) {
    struct engine_totals totals = database_totals(server->database);
    if (totals.keys)
        buffer_printf(out, "db0:keys=%zu,expires=%zu\r\n", totals.keys, totals.expiring_keys);
}

static const struct section {
    const char *name;
    void (*write)(const struct server *server, struct buffer *out);
    bool is_server_wide; // so it is hidden from a token with key patterns
    bool needs_engine;
} sections[] = {
    {"Server", write_server},
    {"Clients", write_clients, true},
    {"Memory", write_memory, true, true},
    {"Persistence", write_persistence, false, true},
    {"Stats", write_stats, true, true},
    {"Replication", write_replication},
    {"Cluster", write_cluster},
    {"Keyspace", write_keyspace, true, true},
};

static bool asks_for(const struct connection_call *call, const char *section) {
    for (const struct slice *word = call->argv + 1; word < call->argv + call->argc; word++)
        if (slice_is(*word, section) || slice_is(*word, "all") || slice_is(*word, "everything") ||
            slice_is(*word, "default"))
            return true;
    return call->argc == 1;
}

static void run_info(struct connection_call *call) {
    const struct access *access = resp_access(call->connection);
    const struct server *server = call->connection->worker->server;
    struct buffer text = {0};
    for (const struct section *section = sections; section < sections + COUNT_OF(sections);
         section++) {
        if (asks_for(call, section->name) &&
            (database_is_embedded(server->database) || !section->needs_engine) &&
            !(section->is_server_wide && access_is_scoped(access))) {
            buffer_printf(&text, "%s# %s\r\n", text.len ? "\r\n" : "", section->name);
            section->write(server, &text);
        }
    }
    reply_bytes(call->reply, buffer_slice(&text));
    buffer_free(&text);
}

static void run_role(struct connection_call *call) {
    reply_array(call->reply, 3);
    reply_text(call->reply, "master");
    reply_integer(call->reply, 0);
    reply_array(call->reply, 0);
}

static const struct connection_command info_commands[] = {
    {"info", run_info, -1},
    {"role", run_role, 1},
    {"config|get", run_config_get, -3},
    {"config|set", run_config_set, -4},
};
REGISTER_CONNECTION_COMMANDS(info_commands);
